"""Pictures of scales: response curves, information, loadings, and the scree plot."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ordinalkit.analysis.psychometrics.scales.factors import SALIENT, parallel_analysis
from ordinalkit.analysis.psychometrics.scales.scale import FittedScale
from ordinalkit.analysis.psychometrics.scales.study import Study
from ordinalkit.plots import style

MOST_CURVES = 30

_TRAIT = np.linspace(-4, 4, 161)
_TRAIT_LABEL = "trait, in standard deviations"
_MOST_EIGENVALUES = 20
#: Survey tools name a grid's columns "Question [Statement]" or "Question - Statement".
_GRID_COLUMN = re.compile(r"(.+?)\s(?:\[(.+)\]|- (.+))", re.S)


def draw_curves(
    items: list[tuple[FittedScale, int]], ax: Any = None, *, on_page: bool = False
) -> list[Axes]:
    """Draw a panel for each item, given as its scale and its place there."""
    if len(items) > MOST_CURVES and ax is None:
        raise ValueError(
            f"That is {len(items)} items, and a picture has room for {MOST_CURVES}. Draw one of "
            "the `scales`, or give an Axes for each item."
        )
    columns = [scale.responses.items[place] for scale, place in items]
    has_one_key = len({tuple(column.levels) for column in columns}) == 1
    across = min(len(items), (3 if len(items) == 6 else 5) if has_one_key else 3)
    key_width = 0.08 * max(
        len(line)
        for c in columns
        for name in style.level_names(c.levels)
        for line in name.split("\n")
    )
    size = (2.0 + key_width / across if has_one_key else 2.8 + key_width, 2.1)
    axes = _grid(ax, len(items), across, size, on_page)
    titles = _short_names([column.name for column in columns])
    for number, (each, column, (scale, place)) in enumerate(zip(axes, columns, items, strict=True)):
        colours = style.palette(len(column.levels))[scale.responses.used_levels[place]]
        for curve, colour in zip(scale.probabilities(place, _TRAIT).T, colours, strict=True):
            each.plot(_TRAIT, curve, color=colour, linewidth=1.6)
        turned = " (turned)" if scale.responses.reversed[place] else ""
        each.set_title(style.plain(titles[number] + turned, 24, 3), fontsize="small")
        each.set(xlim=(-4, 4), ylim=(0, 1.02), yticks=[0, 0.5, 1])
        if number % across == 0:
            each.set_ylabel("probability")
        if number >= len(items) - across:
            each.set_xlabel("trait")
        if not has_one_key or number == across - 1:
            style.class_key(each, column.levels, "answer")
    return axes


def draw_information(
    scales: list[FittedScale], ax: Any = None, *, on_page: bool = False
) -> list[Axes]:
    """Draw each scale's test information, above that of its items."""
    size = (5.4, 3.2) if len(scales) == 1 else (3.4, 2.7)
    axes = _grid(ax, len(scales), min(len(scales), 3), size, on_page)
    for each, scale in zip(axes, scales, strict=True):
        of_items = scale.information(_TRAIT)
        total = each.plot(_TRAIT, of_items.sum(axis=0), color=style.BLUE, linewidth=2.2)
        parts = each.plot(_TRAIT, of_items.T, color=style.MUTED, linewidth=1)
        enough = each.axhline(4, **style.THRESHOLD)  # 4 / (4 + 1) = 0.8
        each.set(xlim=(-4, 4), xlabel=_TRAIT_LABEL, ylabel="information")
        each.set_ylim(0, 1.3 * max(of_items.sum(axis=0).max(), 4))
        each.set_title(style.plain(scale.name, 30, 1), fontsize="medium")
        if each is axes[0]:
            each.legend(
                [total[0], parts[0], enough],
                ["scale", "items", "reliability 0.8"],
                loc="upper center",
                ncols=3,
                frameon=False,
                fontsize="small",
                columnspacing=1,
                handlelength=1.3,
            )
    return axes


def draw_loadings(study: Study, ax: Any = None, *, on_page: bool = False) -> list[Axes]:
    """Draw a panel of bars for each factor, with the items in the order of their factors."""
    factors, names = study.factors, _short_names(study.responses.names)
    order = np.argsort(factors.homes % (factors.count + 1), kind="stable")
    size = (max(1.5, 4 / factors.count), 1 + 0.19 * len(names))
    axes = _grid(ax, factors.count, factors.count, size, on_page)
    for each, loadings, name in zip(
        axes, factors.loadings[order].T, study.factor_names, strict=True
    ):
        colours = np.where(loadings > 0, style.BLUE, style.ACCENT)
        colours = np.where(np.abs(loadings) >= SALIENT, colours, style.MUTED)
        each.barh(np.arange(len(names)), loadings, color=colours.tolist())
        each.axvline(0, color=style.INK, linewidth=0.6)
        each.set(xlim=(-1, 1), ylim=(len(names) - 0.4, -0.6), xticks=[-1, 0, 1], yticks=[])
        each.set_xlabel("loading")
        each.set_title(style.plain(name, 14, 2), fontsize="medium")
    axes[0].set_yticks(range(len(names)), labels=[style.plain(names[i], 32, 1) for i in order])
    return axes


def draw_scree(study: Study, ax: Any = None, *, on_page: bool = False) -> list[Axes]:
    """Draw the largest eigenvalues beside those of chance."""
    observed, chance = study.eigenvalues or parallel_analysis(study.responses)
    shown = min(len(observed), max(_MOST_EIGENVALUES, study.factors.count + 3))
    numbers, (each,) = np.arange(1, shown + 1), _grid(ax, 1, 1, (5.4, 3.2), on_page)
    each.plot(numbers, observed[:shown], "o-", color=style.BLUE, markersize=4, label="the items")
    each.plot(numbers, chance[:shown], label="chance (95th percentile)", **style.THRESHOLD)
    each.xaxis.set_major_locator(MaxNLocator(integer=True))
    each.set(xlabel="component", ylabel="eigenvalue", ylim=(0, None))
    each.legend(frameon=False, fontsize="small")
    return [each]


def _short_names(names: list[str]) -> list[str]:
    """Leave out the question that the items of a grid share, if that keeps them distinct."""
    matches = [_GRID_COLUMN.fullmatch(name) for name in names]
    n_sharing = Counter(match[1] for match in matches if match)
    short = [
        match[2] or match[3] if match and n_sharing[match[1]] > 1 else name
        for name, match in zip(names, matches, strict=True)
    ]
    return short if len(set(short)) == len(names) else names


def _grid(
    ax: Any, count: int, across: int, panel: tuple[float, float], on_page: bool
) -> list[Axes]:
    """Return the caller's Axes, or new ones. Those for a page are unknown to pyplot."""
    down = -(-count // across)
    size = (1 + panel[0] * across, 0.3 + panel[1] * down)
    if on_page:
        figure = Figure(figsize=size, layout="constrained")
        ax = [figure.add_subplot(down, across, number + 1) for number in range(count)]
    return [style.tidy(each) for each in style.panels(ax, count, size, ncols=across, nrows=down)]


def _all_items(study: Study) -> list[tuple[FittedScale, int]]:
    return [(scale, place) for scale in study.scales for place in range(len(scale.loadings))]


PLOTS: dict[str, Callable[[Study, Any], Any]] = {
    "curves": lambda study, ax: style.drawn(draw_curves(_all_items(study), ax)),
    "information": lambda study, ax: style.drawn(draw_information(study.scales, ax)),
    "loadings": lambda study, ax: style.drawn(draw_loadings(study, ax)),
    "scree": lambda study, ax: style.drawn(draw_scree(study, ax)),
}
