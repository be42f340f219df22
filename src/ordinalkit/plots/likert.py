"""Stacked bars: a diverging (Likert) chart for a scale's items, and Grotta bars for arms."""

from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MultipleLocator

from ordinalkit.core.output.bars import Bars
from ordinalkit.core.types import Floats
from ordinalkit.plots import style

MOST_BARS = 150
WIDTH = 9.0

_NAME_WIDTH, _NAME_LINES = 44, 4
_KEY_CHARACTERS, _LEVEL_WIDTH = 85, 13  # in one line of the legend, and of one level


def draw_panels(panels: list[Bars], ax: Any) -> Any:
    """Draw each in an Axes of its own, one below the other."""
    if (count := sum(len(bars.names) for bars in panels)) > MOST_BARS:
        raise ValueError(
            f"That is {count:,} bars, and a picture has room for {MOST_BARS}. Name fewer columns."
        )
    heights = [height(bars) for bars in panels]
    rooms = [len(bars.names) * _bar_height(bars) for bars in panels]
    layout: dict[str, Any] = {"ncols": 1, "nrows": len(panels), "height_ratios": rooms}
    axes = style.panels(ax, len(panels), (WIDTH, sum(heights)), **layout)
    return style.drawn([draw_bars(own, bars) for own, bars in zip(axes, panels, strict=True)])


def height(bars: Bars) -> float:
    """Return the inches that the bars need, with their names, their title and their key."""
    key_lines = -(-len(bars.levels) // _key_columns(bars))
    return (
        0.7
        + 0.3 * key_lines
        + 0.2 * min(-(-len(bars.title) // 65), 3)
        + len(bars.names) * _bar_height(bars)
    )


def draw_bars(ax: Axes, bars: Bars) -> Axes:
    """Draw one panel. A scale's bars diverge from its middle, and unordered ones start at 0."""
    percents, n_levels = 100 * np.nan_to_num(bars.shares), len(bars.levels)
    starts, places = percents.cumsum(axis=1) - percents, np.arange(len(bars.names))
    colours = style.palette(n_levels) if bars.are_arms else _diverging(n_levels)
    if not bars.ordered:
        colours = _qualitative(n_levels)
        ax.set_xlim(0, 100)
    elif bars.are_arms:
        is_empty = percents.sum(axis=1) == 0
        for place in places[:-1][~(is_empty[:-1] | is_empty[1:])]:
            ax.plot(
                starts[place : place + 2, 1:],
                [place + 0.3, place + 0.7],
                color=style.MUTED,
                linewidth=0.9,
            )
        ax.set_xlim(0, 100)
    else:
        middle = (
            percents[:, : n_levels // 2].sum(axis=1) + n_levels % 2 * percents[:, n_levels // 2] / 2
        )
        starts -= middle[:, None]
        ax.axvline(0, color=style.MUTED, linewidth=0.9, zorder=0)
        ax.set_xlim(starts.min() - 2, (starts + percents).max() + 2)
    least = 0.045 * np.ptp(ax.get_xlim())  # the width that two digits need
    for start, percent, colour in zip(starts.T, percents.T, colours, strict=True):
        thickness = 0.6 if bars.are_arms else 0.72
        ax.barh(places, percent, thickness, start, color=colour, edgecolor="white", linewidth=0.5)
        for place in places[percent >= least]:
            centre, ink = start[place] + percent[place] / 2, style.text_colour(colour)
            ax.text(
                centre,
                place,
                f"{percent[place]:.0f}",
                ha="center",
                va="center",
                color=ink,
                fontsize="small",
            )

    ax.set_yticks(places, labels=_names(bars))
    for place, size in enumerate(bars.sizes):
        beside: dict[str, Any] = {"xycoords": ("axes fraction", "data"), "va": "center"}
        ax.annotate(f"n = {size:,}", (1.01, place), fontsize="small", color="#666666", **beside)
    ax.set_ylim(len(places) - 0.5, -0.5)
    ax.xaxis.set(major_locator=MultipleLocator(20), major_formatter=FuncFormatter(_percent))
    style.tidy(ax).spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)
    _add_key(ax, bars, colours)
    return ax


def _add_key(ax: Axes, bars: Bars, colours: Floats) -> None:
    columns = _key_columns(bars)
    order = sorted(
        range(len(colours)), key=lambda level: level % columns
    )  # to read along the lines
    legend = ax.legend(
        [Patch(facecolor=colours[level]) for level in order],
        ["level"] * len(order),
        title=style.plain(bars.title, 70, 3) or None,
        title_fontproperties={"weight": "bold", "size": "medium"},
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=columns,
        frameon=False,
        fontsize="small",
        handlelength=1.1,
        handletextpad=0.4,
        columnspacing=1.0,
    )
    # Named afterwards, since a legend drops labels that start with an underscore.
    for text, level in zip(legend.get_texts(), order, strict=True):
        text.set_text(style.plain(bars.levels[level], _LEVEL_WIDTH, 4))


def _key_columns(bars: Bars) -> int:
    widths = [min(len(str(level)), _LEVEL_WIDTH) + 4 for level in bars.levels]
    return -(-len(widths) // -(-sum(widths) // _KEY_CHARACTERS))


def _names(bars: Bars) -> list[str]:
    return [style.plain(name, _NAME_WIDTH, _NAME_LINES) for name in bars.names]


def _bar_height(bars: Bars) -> float:
    lines = 1 + max(name.count("\n") for name in _names(bars))
    return max(0.55 if bars.are_arms else 0.34, 0.16 * lines + 0.1)


def _diverging(n_levels: int) -> Floats:
    """Return browns for the low levels and blue-greens for the high, with grey in the middle."""
    colours = matplotlib.colormaps["BrBG"](np.linspace(0.12, 0.88, n_levels))
    if n_levels % 2:
        colours[n_levels // 2] = (0.85, 0.85, 0.85, 1)
    return np.asarray(colours)


def _qualitative(n_levels: int) -> Floats:
    """Return colours that suggest no order. Past twenty, they recur."""
    colours = matplotlib.colormaps["tab10" if n_levels <= 10 else "tab20"]
    return np.asarray(colours(np.arange(n_levels) % colours.N))


def _percent(value: float, _: Any) -> str:
    return f"{abs(value):.0f}%"
