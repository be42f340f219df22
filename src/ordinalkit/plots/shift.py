"""A column's distribution in training, beside that in new rows."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from ordinalkit.core.types import Floats
from ordinalkit.plots import style

_MOST_BARS = 8


def draw_distributions(
    ax: Axes, name: str, cuts: list[float], below: list[float], new: Floats
) -> Axes:
    """Draw the cumulative distributions. That of training is known only at the `cuts`."""
    ax.plot(cuts, below, "o-", markersize=3, color=style.BLUE, label="training")
    shares = np.linspace(0.02, 0.98, 49)
    ax.plot(np.quantile(new, shares), shares, color=style.ACCENT, label="new")
    ax.set(ylabel="share below", ylim=(0, 1))
    return _finished(ax, name)


def draw_shares(ax: Axes, name: str, labels: list[str], before: Floats, now: Floats) -> Axes:
    """Draw pairs of bars, for the labels whose shares have changed most."""
    shown = np.sort(np.argsort(-np.abs(now - before), kind="stable")[:_MOST_BARS])
    places = np.arange(len(shown))
    ax.bar(places - 0.2, before[shown], 0.4, color=style.BLUE, label="training")
    ax.bar(places + 0.2, now[shown], 0.4, color=style.ACCENT, label="new")
    width = max(64 // len(shown), 6)
    ax.set_xticks(places, labels=[style.plain(labels[place], width, 2) for place in shown])
    ax.set_ylabel("share")
    return _finished(ax, name)


def _finished(ax: Axes, name: str) -> Axes:
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set_xlabel(style.plain(name, 60, 1))
    ax.legend(frameon=False, fontsize="small")
    return style.tidy(ax)
