"""The parts of a regression's page on state occupancy and on the tipping point."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.imputation import tipping
from ordinalkit.analysis.regression.longitudinal.cohort import is_transition_model
from ordinalkit.analysis.regression.longitudinal.occupancy import Occupancy
from ordinalkit.core.output.document import Block, Heading, Paragraph, as_table, format_p_value
from ordinalkit.plots import occupancy as plots
from ordinalkit.plots.tipping import effect_by_delta, tipping_size
from ordinalkit.report.pictures import picture

TABLES = ("occupancy", "time_in", "tipping_point")

_MOST_PANELS = 4


def longitudinal_report(
    analysis: Analysis, confidence: float, time_in: Any = None, tipping_point: str | None = None
) -> tuple[list[Block], dict[str, pd.DataFrame]]:
    """Return the blocks, and each of the `TABLES`. One with nothing to hold has only a header."""
    tables = {name: pd.DataFrame(columns=["estimate"]) for name in TABLES}
    blocks: list[Block] = []
    if is_transition_model(analysis) or time_in is not None:
        blocks.append(Heading("The levels over time"))
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                found = Occupancy.of(analysis)
        except ValueError as error:
            if time_in is not None:
                raise
            blocks.append(Paragraph(str(error)))
        else:
            if time_in is not None:
                tables["time_in"] = found.time_in(time_in, confidence)
                blocks += _time_in(found, time_in, tables["time_in"], confidence)
            tables["occupancy"] = found.table(confidence)
            blocks += _occupancy(found, tables["occupancy"], confidence)
            blocks += map(Paragraph, dict.fromkeys(str(each.message) for each in caught))
    if tipping_point is not None:
        table = tipping.tipping_point(analysis, tipping_point, None, None, None, confidence)
        tables["tipping_point"] = table
        blocks += _tipping_point(analysis, table, confidence)
    return blocks, tables


def _occupancy(found: Occupancy, table: pd.DataFrame, confidence: float) -> list[Block]:
    n_arms, n_times, n_levels = len(found.arms), len(found.course.times), len(found.levels)
    start, last = map(found.columns.describe, (found.course.start, found.course.times[-1]))

    def at_last(rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows[np.arange(len(rows)) // n_levels % n_times == n_times - 1]
        levels = rows["level"].astype(str)
        names = levels if found.by is None else rows.iloc[:, 0].astype(str) + ": " + levels
        return rows.loc[:, "estimate":].set_axis(names.tolist())

    blocks: list[Block] = []
    intervals = f"at {last}, with {confidence:.0%} intervals"
    tables = [as_table(f"The probability of each level {intervals}", at_last(table))]
    if n_arms > 1:
        differences = at_last(found.differences(confidence))
        tables.append(as_table(f"The difference in each level {intervals}", differences))
        blocks.append(_at_the_ends(found, differences, last, confidence))
    if n_arms <= _MOST_PANELS:
        caption = (
            f"The probability of each level at each visit. The {found.n_subjects:,} subjects who "
            f"have a level at {start} start there, and the model carries them forward"
            + (f", once with each value of {found.by}." if found.by else ".")
        )
        size = (2.4 + 3.0 * n_arms, 3.8)
        blocks.append(picture(caption, size, partial(plots.stacked, found, table), n_arms))
    return [*blocks, *tables]


def _at_the_ends(
    found: Occupancy, differences: pd.DataFrame, last: str, confidence: float
) -> Block:
    """State each arm's difference in the lowest and the highest level, at the last visit."""
    rows, n_levels, sentences = list(differences.itertuples()), len(found.levels), []
    for place, arm in enumerate(found.arms[1:]):
        lowest, highest = rows[place * n_levels], rows[(place + 1) * n_levels - 1]
        sentences.append(
            f"At {last}, a change of {found.by} from {found.arms[0]} to {arm} changes the "
            f"probability that {found.describe(found.levels[:1])} by "
            f"{_with_interval(lowest, confidence)}, and that it is {found.levels[-1]} by "
            f"{_with_interval(highest, confidence)}."
        )
    return Paragraph(" ".join(sentences))


def _time_in(found: Occupancy, levels: Any, table: pd.DataFrame, confidence: float) -> list[Block]:
    columns, course = found.columns, found.course
    span = f"{columns.describe(course.start)} to {columns.describe(course.times[-1])}"
    names = ["all"] if found.by is None else table.iloc[:, 0].tolist()
    n_arms, rows = len(found.arms), list(table.itertuples(index=False))
    each = ", ".join(
        f"{row.estimate:.3g}" + (f" with {found.by} = {name}" if found.by else "")
        for name, row in zip(names, rows[:n_arms], strict=False)
    )
    sentences = [
        f"From {span}, the expected time for which {found.describe(levels)} is {each}, of "
        f"{course.gaps.sum():g} in all."
    ]
    sentences += [
        f"The difference, {name}, is {_with_interval(row, confidence)}."
        for name, row in zip(names[n_arms:], rows[n_arms:], strict=True)
    ]
    caption = f"The probability that {found.describe(levels)}, with {confidence:.0%} bands"
    shown = table.iloc[:, int(found.by is not None) :].set_axis(names)
    return [
        Paragraph(" ".join(sentences)),
        picture(caption, (6.8, 4.2), partial(plots.in_levels, found, levels, confidence)),
        as_table(f"The expected time for which {found.describe(levels)}", shown),
    ]


def _tipping_point(analysis: Analysis, table: pd.DataFrame, confidence: float) -> list[Block]:
    link, contrasts = analysis.fit.layout.link, table.groupby("contrast", sort=False)
    where = table.columns[1 : table.columns.get_loc("shifted")]
    blocks: list[Block] = [Heading("Sensitivity to dropout")]
    for contrast, rows in contrasts:
        start = next(rows[rows["delta"] == 0].itertuples())
        name = ", ".join([str(contrast), *(f"at {n} = {rows[n].iloc[0]}" for n in where)])
        effect = "log odds ratio" if link == "logit" else "latent difference"
        finding = (
            f"If the responses are missing at random, the {effect} ({name}) is "
            f"{_with_interval(start, confidence)}. {_verdict(rows, link)}"
        )
        shown = rows.set_index(rows["delta"].map("delta = {:g}".format))[tipping.FIGURES]
        caption = f"{name}, with delta added to the imputed responses of {start.shifted}"
        blocks += [Paragraph(finding), as_table(caption, shown)]
    if len(contrasts) <= _MOST_PANELS:
        caption = f"The effect and its {confidence:.0%} interval at each delta"
        draw = partial(effect_by_delta, table, link)
        blocks.insert(2, picture(caption, tipping_size(len(contrasts)), draw, len(contrasts)))
    return blocks


def _verdict(rows: pd.DataFrame, link: str) -> str:
    shifted, tipped = rows["shifted"].iloc[0], rows.loc[rows["tipping_point"], "delta"]
    if not len(tipped):
        return (
            f"There is no tipping point: the interval leaves out 0 even with the imputed "
            f"responses of {shifted} shifted by {rows['delta'].iloc[-1]:+g}, which puts nearly "
            "all of them at one end of the scale."
        )
    if (delta := tipped.iloc[0]) == 0:
        return "Its interval holds 0 with no shift."
    odds = (
        f" That takes their odds of a {'higher' if delta > 0 else 'lower'} level to be "
        f"{np.exp(abs(delta)):,.1f} times those of similar subjects who were seen."
    )
    return (
        f"The tipping point is a shift of {delta:+g} in the imputed responses of {shifted}: there "
        "the interval first holds 0." + (odds if link == "logit" else "")
    )


def _with_interval(row: Any, confidence: float) -> str:
    return (
        f"{row.estimate:.3g} ({confidence:.0%} interval {row.lower:.3g} to {row.upper:.3g}, "
        f"p {format_p_value(row.p_value, '= ')})"
    )
