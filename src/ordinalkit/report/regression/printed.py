"""The tables that the command prints for the effects that its flags ask for."""

from collections.abc import Iterator

import pandas as pd

from ordinalkit.analysis.regression.post_estimation.effects import average_effects
from ordinalkit.analysis.regression.post_estimation.grid import describe_rows
from ordinalkit.analysis.regression.post_estimation.trial import trial_figures
from ordinalkit.core.output.document import Block, Paragraph, as_table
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


def time_in_block(levels: str, table: pd.DataFrame) -> Block:
    """Show a table of `Regression.time_in`."""
    names = ["all"] if table.columns[0] == "estimate" else table.iloc[:, 0].tolist()
    return as_table(
        f"Expected time in the levels {levels}", table.loc[:, "estimate":].set_axis(names)
    )


def tipping_blocks(table: pd.DataFrame) -> Iterator[Block]:
    """Show a table of `Regression.tipping_point`."""
    for contrast, rows in table.groupby("contrast", sort=False):
        place = describe_rows(rows.iloc[:1, 1 : rows.columns.get_loc("shifted")])[0]
        caption = (
            f"{contrast} on the latent scale{f', at {place}' if place else ''}, with delta added "
            f"to the imputed responses of {rows['shifted'].iloc[0]}"
        )
        names = [f"delta = {delta:g}" for delta in rows["delta"]]
        yield as_table(caption, rows.loc[:, "estimate":"p_value"].set_axis(names))
        tipped = rows.loc[rows["tipping_point"], "delta"].tolist()
        yield Paragraph(
            f"The tipping point is delta = {tipped[0]:g}."
            if tipped
            else "There is no tipping point."
        )
