"""A regression's odds ratios as forest plots: of its terms, at each cut, and within subgroups."""

from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.post_estimation import grid
from ordinalkit.analysis.regression.post_estimation.interactions import (
    modifiers,
    where_coefficients_hold,
)
from ordinalkit.analysis.regression.post_estimation.latent import conditional_effects
from ordinalkit.core.output.document import format_p_value
from ordinalkit.inference.summary import RegressionSummary
from ordinalkit.plots import style
from ordinalkit.plots.forest import draw_forest, forest_size

_INTERVAL = ["estimate", "lower", "upper"]
_SUBGROUP_FIGURES = {
    "odds_ratio": ("odds ratio", 1.0),
    "mean": ("difference in the mean", 0.0),
    "cumulative": ("risk difference", 0.0),
    "win_probability": ("win probability", 0.5),
}


def coefficient_lines(
    analysis: Analysis, summary: RegressionSummary, curves: list[str], at: Any
) -> pd.DataFrame:
    """Return the effects to draw, by their labels. That between quartiles stands for a curve's.

    A term within an interaction says where its coefficient holds. Given `at`, even an empty one,
    the columns that interact have their effects at the other columns' values instead.
    """
    design, fit = analysis.designs.location, analysis.fit
    own = summary.coefficients.drop(index=[*curves, *summary.aliased], errors="ignore")
    quartiles = summary.quartile_effects
    parts: list[pd.DataFrame] = []
    modified = [name for name in design.inputs if modifiers(analysis, name)]
    if at is None:
        where = {
            name: f"{name}, at {label}" for name, label in where_coefficients_hold(analysis).items()
        }
        for label in quartiles.index:
            if others := modifiers(analysis, label.rpartition(": ")[0]):
                where[label] = f"{label}, averaged over {' and '.join(others)}"
        own, quartiles = own.rename(index=where), quartiles.rename(index=where)
    else:
        held = grid.read_values(analysis, at)
        drawn = [name for name in modified if _add_effects(parts, analysis, name, held)]
        terms = [t for t, term in design.terms.items() if design.columns_of(term) & set(drawn)]
        names = [fit.names[i] for term in terms for i in fit.places(design.term_columns[term])]
        own = own.drop(index=names, errors="ignore")
        quartiles = quartiles.loc[
            [n for n in quartiles.index if n.rpartition(": ")[0] not in drawn]
        ]
    scale = summary.scale_coefficients.rename(index="scale: {}".format)
    table = pd.concat([part[_INTERVAL] for part in (*parts, own, quartiles, scale)])
    return table.drop(index=summary.aliased, errors="ignore")


def _add_effects(
    parts: list[pd.DataFrame], analysis: Analysis, name: str, at: dict[str, list[Any]]
) -> bool:
    """Add a column's lines, unless a term has no value at the settings."""
    try:
        table = conditional_effects(analysis, name, at, 0.95)
    except ValueError:
        return False
    labels = [
        f"{name}: {change}, at {place}" + (f" [{cut}]" if cut else "")
        for change, cut, place in zip(table["change"], table["cut"], table["at"], strict=True)
    ]
    parts.append(table.set_axis(labels))
    return True


def coefficients(summary: RegressionSummary, lines: pd.DataFrame, ax: Any) -> Any:
    """Draw `coefficient_lines`: as odds ratios, under the logit link."""
    if not len(lines):
        raise ValueError("The model has thresholds alone, and so no coefficient to draw.")
    more = ", or ratio of scales" if len(summary.scale_coefficients) else ""
    return _draw_latent(summary.link, list(lines.index), lines, ax, more=more)


def by_cut(link: str, table: pd.DataFrame, ax: Any) -> Any:
    """Draw a table of `Regression.slopes_by_cut`."""
    places = grid.describe_rows(table.iloc[:, : table.columns.get_loc("name")])
    pairs = zip(table["name"], places, strict=True)
    table = table.assign(name=[f"{name}, at {place}" if place else name for name, place in pairs])
    names, lines, headings = _with_headings(table, "name", table["cut"].tolist(), None)
    return _draw_latent(link, names, lines, ax, headings=headings)


def subgroups(link: str, table: pd.DataFrame, column: str, of: str, ax: Any) -> Any:
    """Draw a table of `Regression.subgroups`."""
    changes = table["change"].unique()
    places = grid.describe_rows(
        table.iloc[:, 4 : table.columns.get_loc("estimate")].drop(columns="level", errors="ignore")
    )
    labels = [
        f"{row['subgroup']} (n = {row['n']:,})"
        + (f", {row['change']}" if len(changes) > 1 else "")
        + (f", at most {row['level']}" if of == "cumulative" else "")
        + (f", at {place}" if place else "")
        for (_, row), place in zip(table.iterrows(), places, strict=True)
    ]
    names, lines, headings = _with_headings(table, "by", labels, "p_interaction")
    figure, no_effect = _SUBGROUP_FIGURES[of]
    if of == "odds_ratio" and link != "logit":
        figure, no_effect = "latent difference", 0.0
    label = (
        f"{figure} for {column}"
        + (f", {changes[0]}" if len(changes) == 1 else "")
        + ", with its 95% interval"
    )
    (ax,) = style.panels(ax, size=forest_size(len(lines)))
    draw_forest(
        ax,
        names,
        lines,
        no_effect=no_effect,
        is_ratio=no_effect == 1,
        label=label,
        headings=headings,
    )
    return style.drawn([ax])


def _draw_latent(
    link: str,
    names: list[str],
    table: pd.DataFrame,
    ax: Any,
    *,
    more: str = "",
    headings: dict[int, str] | None = None,
) -> Any:
    is_ratio = link == "logit"
    lines = np.exp(table[_INTERVAL].clip(-50, 50)) if is_ratio else table
    label = (f"odds ratio{more}" if is_ratio else "coefficient") + ", with its 95% interval"
    (ax,) = style.panels(ax, size=forest_size(len(table)))
    draw_forest(
        ax,
        names,
        lines,
        no_effect=float(is_ratio),
        is_ratio=is_ratio,
        label=label,
        headings=headings,
    )
    return style.drawn([ax])


def _with_headings(
    table: pd.DataFrame, key: str, labels: list[str], test: str | None
) -> tuple[list[str], pd.DataFrame, dict[int, str]]:
    """Put an empty line with its name above each run of rows that share a `key`."""
    names: list[str] = []
    rows: list[int] = []
    headings = {}
    for row, (own, label) in enumerate(zip(table[key], labels, strict=True)):
        if row == 0 or own != table[key].iloc[row - 1]:
            p = np.nan if test is None else table[test].iloc[row]
            headings[len(names)] = "" if np.isnan(p) else f"interaction p {format_p_value(p, '= ')}"
            names.append(str(own))
            rows.append(-1)
        names.append(label)
        rows.append(row)
    return names, table.reset_index(drop=True).reindex(rows), headings
