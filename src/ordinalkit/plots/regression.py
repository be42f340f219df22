"""Pictures of a fitted regression, behind its methods."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.post_estimation import grid, interactions, predicted
from ordinalkit.analysis.regression.post_estimation.residuals import (
    fitted_distributions,
    surrogate_residuals,
)
from ordinalkit.analysis.regression.state import FittedState
from ordinalkit.core.links import LINKS
from ordinalkit.core.types import Floats
from ordinalkit.plots import style

MOST_PANELS = 12
MOST_CATEGORIES = 40

_POINTS = 41
#: A design's bands count the rows' own sampling, which only an average over all of them can.
_AVERAGED_ROWS, _AVERAGED_IN_A_DESIGN = 2_000, 20_000
_SUMMARIES = ("lower quartile", "median", "upper quartile", "mean")
_INTERVAL = ["estimate", "lower", "upper"]
_DRAWN_ROWS = 10_000


def effects(
    analysis: Analysis,
    state: FittedState,
    column: str,
    by: str | None,
    at: Any,
    cumulative: bool,
    ax: Any,
) -> Any:
    """Draw the probabilities, or a measurement's quartiles, in panels of other columns' values."""
    name, levels = analysis.find(column), analysis.fit.levels
    held = grid.read_values(analysis, at)
    categories = grid.usual_values(analysis, name)
    if categories is not None and len(categories) > MOST_CATEGORIES:
        raise ValueError(
            f"{name!r} has {len(categories):,} categories, and the plot has room for "
            f"{MOST_CATEGORIES}. Use probabilities for a table."
        )
    values: Any = held.pop(name, None) or categories
    if values is None:
        values = values_between(analysis, name, np.unique(analysis.sample.X[name]).tolist())
    if by is not None:
        if (other := analysis.find(by)) == name:
            raise ValueError(f"`by` must be a column other than {name!r}.")
        panels = grid.usual_values(analysis, other) or interactions.shown_values(analysis, other)
        held = {other: panels} | held
    titles, at = grid.describe_rows(grid.read_at(analysis, held)[0]), held | {name: values}
    _check_panels(len(titles))
    is_measured = analysis.sample.is_continuous
    averaged = _with_fewer_rows(analysis)
    if is_measured:
        levels = list(_SUMMARIES)
        quartiles = predicted.quantiles(averaged, at, [0.25, 0.5, 0.75], 0.95)[_INTERVAL]
        means = predicted.means(averaged, at, 0.95)[_INTERVAL].to_numpy()
        figures = np.hstack((quartiles.to_numpy(dtype=float).reshape(len(means), -1), means))
    else:
        figures = predicted.probabilities(averaged, at, cumulative, 0.95)[_INTERVAL].to_numpy()
    curves = figures.reshape(len(titles), len(values), len(levels), 3)
    if np.isnan(curves[..., 0]).all():
        raise ValueError(f"The effect of {name!r} rests on aliased coefficients, so it is unknown.")

    axes, across = effect_panels(ax, len(titles))
    is_time = name == interactions.time_column(analysis)
    for i, (each, title, own) in enumerate(zip(axes, titles, curves, strict=True)):
        _draw_levels(style.tidy(each), values, own, categories is not None, is_time)
        each.set_title(style.plain(title, 34, 2), fontsize="medium")
        each.set_xlabel(style.plain(_label(state, name), 50 if across == 1 else 34))
        if not is_measured:
            each.set_ylim(0, min(1.02, 1.05 * np.nanmax(curves)))
        if i % across == 0:
            shown = "probability" + (" of the level or a lower one" if cumulative else "")
            response = style.plain(_label(state, analysis.sample.response), 40, 2)
            each.set_ylabel(response if is_measured else shown)
    style.class_key(axes[across - 1], levels, style.plain(analysis.sample.response, 22))
    return style.drawn(axes)


def values_between(analysis: Analysis, name: str, seen: list[Any]) -> list[Any]:
    """Return the points of a curve over the range of some values, or else those values."""
    is_named = analysis.sample.X[name].dtype == "category" or grid.usual_values(analysis, name)
    if is_named or (len(seen) <= _POINTS and _in_factor(analysis, name)):
        return seen
    return list(np.linspace(seen[0], seen[-1], _POINTS // 2 if analysis.imputed else _POINTS))


def panel_shape(count: int) -> tuple[int, int]:
    """Return the number of panels down, and across."""
    across = min(count, 3 if count != 4 else 2)
    return -(-count // across), across


def effect_panels(ax: Any, count: int) -> tuple[list[Axes], int]:
    """Return the caller's Axes or new ones, and how many are in a row."""
    _check_panels(count)
    down, across = panel_shape(count)
    size = (3.4 + 3.2 * across, 0.8 + 3.2 * down)
    return style.panels(ax, count, size, ncols=across, nrows=down, sharey=True), across


def _check_panels(count: int) -> None:
    if count > MOST_PANELS:
        raise ValueError(
            f"That is {count:,} panels, and the plot has room for {MOST_PANELS}. Give fewer values "
            "in `at`."
        )


def residuals(
    analysis: Analysis, state: FittedState, column: str | None, random_state: Any, ax: Any
) -> Any:
    """Draw surrogate residuals against a column or the fit, and against the link's quantiles."""
    random = np.random.default_rng(random_state)
    name = None if column is None else analysis.find(column)
    rows, link = analysis.sample.drawn(_DRAWN_ROWS, random), LINKS[analysis.fit.layout.link]
    values, data = surrogate_residuals(analysis, state, rows, random), analysis.sample.X.iloc[rows]
    left, right = map(style.tidy, style.panels(ax, 2, (9.0, 3.8)))

    categories = None if name is None else grid.usual_values(analysis, name)
    if name is None:
        x = fitted_distributions(analysis, state, rows).means(
            np.arange(1.0, len(analysis.fit.levels) + 1)
        )
    elif categories is None:
        x = data[name].to_numpy()
    else:
        x = pd.Index(categories).get_indexer(np.asarray(data[name]))
        name_ticks(left, categories)
    jitter = 0 if categories is None else random.uniform(-0.2, 0.2, len(x))
    left.scatter(x + jitter, values, color=style.MUTED, **style.dots(len(x)))
    bins: Any = x
    if categories is None and len(np.unique(x)) > 12:
        bins = np.searchsorted(
            np.quantile(x, np.linspace(0, 1, np.clip(len(x) // 40, 3, 13))[1:-1]), x
        )
    groups = pd.DataFrame({"x": x, "value": values}).groupby(bins)
    for share in (0.25, 0.5, 0.75):
        left.axhline(float(link.quantile(np.array(share))), **style.THRESHOLD)
        found = groups["value"].quantile(share)
        left.plot(groups["x"].mean(), found, "o-", color=style.ACCENT, markersize=3, linewidth=1.3)
    left.set_xlabel(style.plain("expected rank" if name is None else _label(state, name), 44))
    left.set_ylabel("surrogate residual")
    left.set_title("Quartiles, against those of a right model", fontsize="medium")

    expected = link.quantile((np.arange(len(values)) + 0.5) / len(values))
    right.axline((0, 0), slope=1, **style.THRESHOLD)
    right.scatter(expected, np.sort(values), color=style.BLUE, **style.dots(len(values)))
    right.set_xlabel(f"quantile of the {analysis.fit.layout.link} link")
    right.set_ylabel("sorted residual")
    right.set_title("Distribution", fontsize="medium")
    if not link.convex:  # the tails of the Cauchy distribution would flatten all else
        left.set_ylim(-10, 10)
        right.set(xlim=(-10, 10), ylim=(-10, 10))
    return style.drawn([left, right])


def _with_fewer_rows(analysis: Analysis) -> Analysis:
    sample = analysis.sample
    most = _AVERAGED_ROWS if sample.survey is None else _AVERAGED_IN_A_DESIGN
    if len(sample.X) <= most:
        return analysis
    rows = sample.drawn(most, np.random.default_rng(0))
    return analysis.mapped(lambda one: one._replace(averaged_rows=rows))


def _draw_levels(ax: Axes, values: Any, curves: Floats, as_points: bool, joined: bool) -> None:
    """Draw an estimate, a lower and an upper limit, given for each value and level."""
    for rank, colour in enumerate(style.palette(curves.shape[1])):
        estimate, lower, upper = curves[:, rank].T
        if as_points:
            x = np.arange(len(values)) + 0.6 * ((rank + 0.5) / curves.shape[1] - 0.5)
            ax.vlines(x, lower, upper, color=colour, linewidth=1.6)
            ax.plot(x, estimate, "o-" if joined else "o", color=colour, markersize=4.5)
        else:
            ax.fill_between(values, lower, upper, color=colour, alpha=0.18, linewidth=0)
            ax.plot(values, estimate, color=colour, linewidth=1.8)
    if as_points:
        name_ticks(ax, values)
    else:
        ax.margins(x=0)


def name_ticks(ax: Axes, categories: list[Any]) -> None:
    if len(categories) > 6:
        names = [style.plain(category, 24, 1) for category in categories]
        ax.set_xticks(
            range(len(names)), labels=names, rotation=45, ha="right", rotation_mode="anchor"
        )
    else:
        names = [style.plain(category, 60 // max(len(categories), 3)) for category in categories]
        ax.set_xticks(range(len(names)), labels=names)
    ax.set_xlim(-0.5, len(categories) - 0.5)


def _in_factor(analysis: Analysis, name: str) -> bool:
    """Tell whether a term has categories made from a numeric column, and so only its values."""
    designs = analysis.designs
    return any(name in d.variables[text].columns() for d in designs.every for text in d.levels)


def _label(state: FittedState, name: str) -> str:
    return str(state.facts.labels.get(name, name))
