"""The part of a regression's page that shows its blanks, and what was imputed for them."""

from functools import partial

import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.sample import Sample
from ordinalkit.core.output.document import Block, Heading
from ordinalkit.plots import blanks
from ordinalkit.report.pictures import picture

_MOST_COLUMNS = 20


def imputation_blocks(analysis: Analysis) -> list[Block]:
    """Return nothing, unless some cells were imputed."""
    filled = dict(sorted(analysis.sample.imputed_cells.items(), key=lambda item: -item[1].sum()))
    if not (filled := dict(list(filled.items())[:_MOST_COLUMNS])):
        return []
    caption = "The commonest patterns of blanks, which are orange, and each column's number of them"
    size = min(3.5 + 0.5 * len(filled), 9), min(2 + 0.3 * 2 ** len(filled), 5)
    blocks: list[Block] = [
        Heading("Missing values"),
        picture(caption, size, lambda ax: blanks.draw_pattern(ax, filled)),
    ]
    for name, cells in filled.items():
        if not cells.all():
            observed = _column(analysis.sample, name)[~cells]
            imputed = [_column(one.sample, name)[cells] for one in analysis.imputed]
            caption = (
                f"Imputed and observed values of {name}. They differ as far as the rows with "
                "blanks differ in their other columns."
            )
            draw = partial(blanks.draw_imputed, observed=observed, imputed=imputed)
            blocks.append(picture(caption, (6.0, 3.0), draw))
    return blocks


def _column(sample: Sample, name: str) -> pd.Series:
    if name != sample.response:
        return sample.X[name]
    if sample.is_continuous:
        return pd.Series(sample.scores[sample.value_ranks], name=name)
    return pd.Series(pd.Categorical.from_codes(sample.ranks, sample.levels), name=name)
