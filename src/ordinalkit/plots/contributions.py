"""Plots of Shapley values: a waterfall for one row, and a beeswarm for many."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable

from ordinalkit.core.types import Floats
from ordinalkit.plots import style

_MOST_DOTS, _N_BINS = 2_000, 60


def size_for(n_columns: int, most: int) -> tuple[float, float]:
    """Return the size of a figure that has room for the columns."""
    return 7.6, 1.7 + 0.36 * min(max(n_columns, 2), most + 1)


def waterfall(steps: pd.Series, base: float, levels: list[Any], most: int, ax: Any) -> Any:
    """Draw a waterfall from `base` to the row's expected rank, the largest step at the top."""
    (ax,) = style.panels(ax, 1, size_for(len(steps), most))
    if len(steps) > most + 1:
        others = pd.Series({f"{len(steps) - most} other columns": steps.iloc[most:].sum()})
        steps = pd.concat([steps.iloc[:most], others])
    sizes, places = steps.to_numpy(), np.arange(len(steps))
    path = base + np.cumsum([0, *sizes])
    colours = np.where(sizes > 0, style.ACCENT, style.BLUE).tolist()
    style.tidy(ax).barh(places, sizes, 0.62, path[:-1], color=colours)
    ax.vlines(path[1:-1], places[:-1], places[1:], color=style.MUTED, linewidth=0.8, zorder=0)
    for place, size, right in zip(places, sizes, np.maximum(path[:-1], path[1:]), strict=True):
        ax.annotate(
            f"{size:+.2f}".replace("-", "\N{MINUS SIGN}"),
            (right, place),
            (4, 0),
            textcoords="offset points",
            va="center",
            fontsize="small",
            bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.5},
        )
    ax.axvline(base, **style.THRESHOLD, zorder=0, label=f"reference, {base:.2f}")
    ax.axvline(
        path[-1], color=style.INK, linewidth=1.2, zorder=0, label=f"this row, {path[-1]:.2f}"
    )
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, fontsize="small")
    ax.set_yticks(places, labels=[style.plain(label, 38, 2) for label in steps.index])
    ax.set_ylim(max(len(steps), 1) - 0.4, -0.6)
    _level_axis(ax, path, levels)
    return style.drawn([ax])


def beeswarm(contributions: pd.DataFrame, values: pd.DataFrame, most: int, ax: Any) -> Any:
    """Draw a beeswarm for each of the columns whose contributions are largest on average."""
    rows = np.flatnonzero(contributions.notna().all(axis="columns"))
    sizes = contributions.iloc[rows].abs().mean().sort_values(ascending=False, kind="stable")
    names = [name for name in sizes.index[:most] if name in values]
    rows = np.random.default_rng(0).permutation(rows)[:_MOST_DOTS]
    (ax,) = style.panels(ax, 1, size_for(len(names), most))
    style.tidy(ax).axvline(0, **style.THRESHOLD, zorder=0)
    span = np.ptp(contributions[names].to_numpy()[rows]) if names else 0
    for place, name in enumerate(names):
        x, shades = contributions[name].to_numpy()[rows], _shades(values[name].iloc[rows])
        colours = style.RAMP.with_extremes(bad=style.MUTED)(np.ma.masked_invalid(shades))
        ax.scatter(x, place + _swarm(x, span), c=colours, **style.dots(len(rows)))
    labels = [f"{style.plain(name, 30, 2)}  ({sizes[name]:.2f})" for name in names]
    ax.set_yticks(range(len(names)), labels=labels)
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    ax.set_xlabel("contribution to the expected rank, in levels (mean size in brackets)")
    bar = style.colour_bar(ax, ScalarMappable(cmap=style.RAMP), "value (grey: blank or no order)")
    bar.set_ticks([0, 1], labels=["low", "high"])
    return style.drawn([ax])


def _level_axis(ax: Axes, path: Floats, levels: list[Any]) -> None:
    """Span the path and the levels on either side of it, and name those."""
    low = min(np.floor(path.min()), len(levels) - 2)
    high = max(np.ceil(path.max()), low + 1)
    ranks = np.arange(max(int(low), 0), min(int(high), len(levels) - 1) + 1)
    ranks = ranks[:: -(-len(ranks) // 7)]
    ax.set_xticks(ranks, labels=[f"{style.plain(levels[k], 12, 2)}\n({k})" for k in ranks])
    margin = 0.04 * (high - low)
    ax.set_xlim(low - margin, max(high + margin, path.max() + 4 * margin))
    ax.set_xlabel("level (expected rank)")


def _shades(values: pd.Series) -> Floats:
    """Return each value's place from 0 to 1 among the others, or NaN if they have no order."""
    if values.dtype.kind not in "biufmM" and not getattr(values.dtype, "ordered", False):
        return np.full(len(values), np.nan)
    ranks = values.rank().to_numpy(np.float64, na_value=np.nan)
    low, high = np.fmin.reduce(ranks), np.fmax.reduce(ranks)
    return np.asarray((ranks - low) / (high - low) if high > low else ranks * 0 + 0.5)


def _swarm(x: Floats, span: float) -> Floats:
    """Return offsets that stack the dots of like value about their line."""
    bins = pd.Series(np.round(x * _N_BINS / (span or 1)))
    turns = bins.groupby(bins).cumcount().to_numpy()
    heights = (turns + 1) // 2 * (-1) ** turns
    return np.asarray(heights * min(0.08, 0.38 / max(np.abs(heights).max(), 1)))
