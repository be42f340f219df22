"""A regression's odds ratios as forest plots: of its terms, at each cut, and within subgroups."""

from typing import Any

import numpy as np
import pandas as pd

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


def coefficient_lines(summary: RegressionSummary, curves: list[str]) -> pd.DataFrame:
    """Return the coefficients to draw. The effect between quartiles stands for a curve's."""
    scale = summary.scale_coefficients.rename(index="scale: {}".format)
    own = summary.coefficients.drop(index=curves)
    table = pd.concat([own, summary.quartile_effects, scale])[_INTERVAL]
    return table.drop(index=summary.aliased, errors="ignore")


def coefficients(
    summary: RegressionSummary, curves: list[str], ax: Any, most: int | None = None
) -> Any:
    """Draw the odds ratios, or the first `most`; or the coefficients, under another link."""
    if not len(table := coefficient_lines(summary, curves).iloc[:most]):
        raise ValueError("The model has thresholds alone, and so no coefficient to draw.")
    more = ", or ratio of scales" if len(summary.scale_coefficients) else ""
    return _draw_latent(summary.link, list(table.index), table, ax, more=more)


def by_cut(link: str, table: pd.DataFrame, ax: Any) -> Any:
    """Draw a table of `Regression.slopes_by_cut`."""
    names, lines, headings = _with_headings(table, "name", table["cut"].tolist(), None)
    return _draw_latent(link, names, lines, ax, headings=headings)


def subgroups(link: str, table: pd.DataFrame, column: str, of: str, ax: Any) -> Any:
    """Draw a table of `Regression.subgroups`."""
    changes = table["change"].unique()
    labels = [
        f"{row['subgroup']} (n = {row['n']:,})"
        + (f", {row['change']}" if len(changes) > 1 else "")
        + (f", at most {row['level']}" if of == "cumulative" else "")
        for _, row in table.iterrows()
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
