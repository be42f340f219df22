"""A forest plot: estimates with their intervals, one below the other, with the numbers printed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from ordinalkit.plots import style


def forest_size(n_lines: int) -> tuple[float, float]:
    """Return the size of a figure that has room for this many lines."""
    return 8.0, min(1.1 + 0.34 * n_lines, 100)


def draw_forest(
    ax: Axes,
    names: Sequence[str],
    table: pd.DataFrame,
    *,
    no_effect: float,
    is_ratio: bool,
    label: str,
    headings: dict[int, str] | None = None,
) -> Axes:
    """Draw ``estimate``, ``lower`` and ``upper``. A line in `headings` has just that text."""
    headings, places = headings or {}, np.arange(len(table))
    figures = table[["estimate", "lower", "upper"]].to_numpy(dtype=float)
    known = np.isfinite(figures).all(axis=1) & ((figures[:, 1] > 0) | (not is_ratio))
    style.tidy(ax).axvline(no_effect, **style.THRESHOLD)
    ax.hlines(places[known], *figures[known, 1:].T, color=style.BLUE, linewidth=1.6)
    ax.plot(figures[known, 0], places[known], "o", color=style.BLUE, markersize=5)
    if is_ratio:
        _log_axis(ax)
    for place in places:
        text = headings.get(int(place), _spelt(*figures[place]) if known[place] else "no interval")
        beside: dict[str, Any] = {"xycoords": ("axes fraction", "data"), "va": "center"}
        colour = style.INK if known[place] or place in headings else style.ACCENT
        ax.annotate(text, (1.03, place), color=colour, fontsize="small", **beside)
    ax.set_yticks(places, labels=[style.plain(name, 40, 2) for name in names])
    ax.tick_params(axis="y", length=0)
    for line in headings:
        ax.get_yticklabels()[line].set_fontweight("bold")
    ax.set_ylim(len(table) - 0.4, -0.6)
    ax.set_xlabel(style.plain(label, 60, 2))
    return ax


def _log_axis(ax: Axes) -> None:
    ax.set_xscale("log")
    low, high = ax.get_xlim()
    if high / low < 4:
        ax.xaxis.set_major_locator(MaxNLocator(6))
    else:
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 300 else (1,)))
    ax.xaxis.set(
        major_formatter=FuncFormatter(lambda x, _: f"{x:g}"), minor_formatter=NullFormatter()
    )


def _spelt(estimate: float, lower: float, upper: float) -> str:
    """Give two decimals, or as many as it takes to show the interval's width."""
    decimals = max(2, 1 - int(np.floor(np.log10(max(upper - lower, 1e-300)))))
    form = f".{decimals}f" if decimals <= 6 and abs(upper) < 1e5 else ".4g"
    return f"{estimate:{form}} ({lower:{form}} to {upper:{form}})"
