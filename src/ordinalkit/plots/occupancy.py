"""Pictures of a transition model's state occupancy over time."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ordinalkit.analysis.regression.longitudinal.occupancy import Occupancy
from ordinalkit.core.types import Floats
from ordinalkit.plots import style

_ARM_COLOURS = (style.BLUE, style.ACCENT, "#009e73", "#cc79a7", "#56b4e9", style.INK)
_MOST_ACROSS = 3
_MOST_TICKS = 10


def stacked_size(n_arms: int) -> tuple[float, float]:
    """Return the size of a figure with a panel for each arm."""
    return 2.4 + 3.3 * min(n_arms, _MOST_ACROSS), 0.6 + 3.2 * -(-n_arms // _MOST_ACROSS)


def stacked(found: Occupancy, table: pd.DataFrame, ax: Any) -> Any:
    """Draw the `table` of occupancies as a stacked bar for each visit."""
    n_arms, times = len(found.arms), found.course.times
    across = min(n_arms, _MOST_ACROSS)
    layout: dict[str, Any] = {"ncols": across, "nrows": -(-n_arms // across), "sharey": True}
    axes = style.panels(ax, n_arms, stacked_size(n_arms), **layout)
    shares = np.nan_to_num(table["estimate"].to_numpy()).reshape(n_arms, len(times), -1)
    width = 0.85 * found.course.gaps.min()
    for place, (each, arm, own) in enumerate(zip(axes, found.arms, shares, strict=True)):
        below = own.cumsum(axis=1) - own
        for level, colour in enumerate(style.palette(own.shape[1])):
            each.bar(times, own[:, level], width, bottom=below[:, level], color=colour)
        title = "" if found.by is None else f"{found.by} = {arm}"
        each.set_title(style.plain(title, 34, 2), fontsize="medium")
        each.set_ylabel("probability" if place % across == 0 else "")
        _axes_over_time(each, found, times)
    response = style.plain(found.analysis.sample.response, 22)
    style.class_key(axes[across - 1], found.levels, response, upwards=True)
    return style.drawn(axes)


def in_levels(found: Occupancy, levels: Any, confidence: float, ax: Any) -> Any:
    """Draw each arm's probability of some levels with its band, and print its time in them."""
    (ax,), times = style.panels(ax, size=(6.8, 4.2)), found.course.times
    columns = ["estimate", "lower", "upper"]
    curves = found.in_levels(levels, confidence)[columns].to_numpy()
    totals = found.time_in(levels, confidence)[columns].to_numpy()
    lines, names = [], []
    for place, curve in enumerate(curves.reshape(len(found.arms), len(times), 3)):
        colour = _ARM_COLOURS[place % len(_ARM_COLOURS)]
        ax.fill_between(times, curve[:, 1], curve[:, 2], color=colour, alpha=0.18, linewidth=0)
        lines += ax.plot(times, curve[:, 0], color=colour, marker="o", markersize=3)
        arm = "all" if found.by is None else style.plain(found.arms[place], 24, 1)
        names.append("{}: {:.3g} ({:.3g} to {:.3g})".format(arm, *totals[place]))
    legend = ax.legend(
        lines,
        ["arm"] * len(lines),
        title="expected time",
        frameon=False,
        alignment="left",
        fontsize="small",
        title_fontsize="small",
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)
    ax.set_ylabel(style.plain(f"probability that {found.describe(levels)}", 44, 2))
    _axes_over_time(ax, found, times)
    return style.drawn([ax])


def _axes_over_time(ax: Axes, found: Occupancy, times: Floats) -> None:
    columns = found.columns
    style.tidy(ax).set_ylim(0, 1)
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    is_dated = columns.time_kind == "date"
    ax.set_xlabel("days since the first visit" if is_dated else style.plain(columns.time, 34))
    if columns.visit_times:
        shown = times[:: -(-len(times) // _MOST_TICKS)]
        labels = [style.plain(columns.value_at(time), 14, 1) for time in shown]
        ax.set_xticks(shown, labels=labels, rotation=35, ha="right", rotation_mode="anchor")
    elif len(times) <= _MOST_TICKS:
        ax.set_xticks(times, labels=[f"{time:.4g}" for time in times])
    else:
        ax.xaxis.set_major_locator(MaxNLocator(7, integer=True))
