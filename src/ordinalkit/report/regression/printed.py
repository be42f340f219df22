"""The tables that the command prints for the effects that its flags ask for."""

import pandas as pd

from ordinalkit.analysis.regression.post_estimation.effects import average_effects
from ordinalkit.analysis.regression.post_estimation.trial import trial_figures
from ordinalkit.core.output.document import Block, as_table
from ordinalkit.report.regression import effect_tables
from ordinalkit.report.regression.requests import Requests


def requested_blocks(requests: Requests, confidence: float) -> list[Block]:
    """Return the tables of the `effects` and of the `contrasts`."""
    analysis = requests.analysis
    blocks: list[Block] = []
    for name in requests.effects:
        for change in requests.changes(name):
            if change.values is None:
                of = "mean" if analysis.sample.is_continuous else "levels"
                table = average_effects(analysis, change, of, confidence)
                blocks.append(
                    effect_tables.average_effects_block(analysis, change, table, confidence)
                )
            else:
                table = trial_figures(analysis, change, confidence)
                blocks += effect_tables.trial_blocks(analysis, change, table)
    for term in requests.contrasts:
        for held, table in requests.contrast_tables(term, confidence):
            blocks.append(effect_tables.contrasts_block(term, held, table))
    return blocks


def frame_block(caption: str, table: pd.DataFrame) -> Block:
    """Show a table whose first column names its rows."""
    block = as_table(caption, table.set_index(table.columns[0]))
    return block._replace(header=[str(table.columns[0]), *block.header[1:]])
