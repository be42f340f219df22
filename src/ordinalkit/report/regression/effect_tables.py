"""Tables of effects as blocks, each labelled with the values at which it holds."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.longitudinal.cohort import is_transition_model
from ordinalkit.analysis.regression.post_estimation import grid
from ordinalkit.analysis.regression.post_estimation.effects import Change
from ordinalkit.analysis.regression.post_estimation.interactions import averaged_over, time_column
from ordinalkit.analysis.regression.post_estimation.trial import FIGURES
from ordinalkit.core.output.document import TableBlock, as_table, format_number

#: A page folds the earlier visits' figures and, with more tables than this, all but the last.
_MOST_OPEN = 4


def places_of(change: Change, table: pd.DataFrame) -> pd.DataFrame:
    """Return the other columns' values, for each row of a table of the change's effects."""
    labels = change.labels().drop(columns=change.column)
    return labels.iloc[np.repeat(labels.index, len(table) // len(labels))].reset_index(drop=True)


def as_listed(name: str, places: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Return rows for a CSV file, with where each holds: as text in ``at``, and as values."""
    listed = table.reset_index(drop=True).assign(at=grid.describe_rows(places))
    listed.insert(0, "column", name)
    return listed.join(places.rename(columns={own: f"{own}_at" for own in listed}))


def average_effects_block(
    analysis: Analysis, change: Change, table: pd.DataFrame, confidence: float
) -> TableBlock:
    """Show the changes in each level's probability or, if there is no ``level``, in the mean."""
    names = _row_names(table["change"], places_of(change, table))
    over = averaged_over(analysis, change)
    if analysis.sample.is_continuous:
        caption = f"Average change in the mean of {analysis.sample.response}{over}"
        return as_table(caption, table.set_axis(names)[FIGURES[2:-1]])
    cells = [
        f"{format_number(estimate)} ± {format_number(upper - estimate)}"
        for estimate, upper in zip(table["estimate"], table["upper"], strict=True)
    ]
    levels = analysis.fit.levels
    wide = pd.DataFrame(np.reshape(cells, (-1, len(levels))), names[:: len(levels)], levels)
    caption = (
        f"Average change in each level's probability{over}, with {100 * confidence:g}% margins"
    )
    return as_table(caption, wide)


def trial_blocks(analysis: Analysis, change: Change, table: pd.DataFrame) -> Iterator[TableBlock]:
    """Show `trial_figures`, in a table for each setting of the other columns."""
    places = places_of(change, table)
    labels, time = pd.Series(grid.describe_rows(places)), time_column(analysis)
    is_open = labels == labels.iloc[-1]
    if time in places:
        is_open = places[time] == places[time].iloc[-1]
    for label, own in table.groupby(labels, sort=False):
        caption = f"Adjusted differences by {change.column}"
        caption += f", at {label}" if label else ""
        caption += averaged_over(analysis, change)
        caption += ", in one step from the previous level" if is_transition_model(analysis) else ""
        if not analysis.sample.is_continuous:
            caption += " (nnt: the number needed to treat)"
        shown = own.assign(nnt=own["nnt"].abs()).set_axis(own["change"] + ": " + own["figure"])
        is_folded = (time in places or labels.nunique() > _MOST_OPEN) and not is_open[own.index[0]]
        yield as_table(caption, shown[FIGURES[2:]])._replace(collapsed=is_folded)


def contrast_places(held: list[str], table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Part a table of `contrasts` into the columns that are held, and the figures."""
    places = table.iloc[:, : len(held)].set_axis(held, axis=1).reset_index(drop=True)
    return places, table.iloc[:, len(held) :]


def contrasts_block(term: str, held: list[str], table: pd.DataFrame) -> TableBlock:
    """Show a table of `contrasts`."""
    places, figures = contrast_places(held, table)
    caption = (
        f"Contrasts of {term} on the latent scale, with Holm's p-values and joint intervals"
        + (" within each setting" if len(places.drop_duplicates()) > 1 and held else "")
    )
    shown = figures.set_axis(_row_names(figures.index, places))
    return as_table(caption, shown.drop(columns=["p_unadjusted", "df"], errors="ignore"))


def _row_names(names: pd.Series | pd.Index, places: pd.DataFrame) -> list[str]:
    pairs = zip(names, grid.describe_rows(places), strict=True)
    return [f"{name}, at {place}" if place else name for name, place in pairs]
