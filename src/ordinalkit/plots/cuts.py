"""Discrimination at each cut, "this level or above": its figures, and the cumulative gains."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from ordinalkit.plots import style

_FIGURES = {
    "roc_auc": ("ROC AUC", "o", style.BLUE),
    "average_precision": ("Average precision", "s", style.ACCENT),
    "recall": ("Recall", "^", "#009e73"),
    "precision": ("Precision", "D", "#a05195"),
}
_POINTS_OF_A_CURVE = 200


def draw_cut_figures(ax: Axes, cuts: pd.DataFrame) -> Axes:
    """Draw some rows of `Comparison.cuts`: each figure with its interval, and what chance gives."""
    places = np.arange(len(cuts))
    offsets = np.linspace(-0.27, 0.27, len(_FIGURES))
    for offset, (name, (title, marker, colour)) in zip(offsets, _FIGURES.items(), strict=True):
        if cuts[name].isna().all():
            continue
        ax.hlines(places + offset, cuts[f"{name}_lower"], cuts[f"{name}_upper"], color=colour)
        ax.plot(cuts[name], places + offset, marker, color=colour, markersize=4.5, label=title)
    if cuts["roc_auc"].notna().any():
        chance = np.concatenate([np.full(len(cuts), 0.5), cuts["share"]])
        rows = np.concatenate([places + offsets[0], places + offsets[1]])
        ax.plot(chance, rows, "|", color=style.INK, markersize=8, label="Baseline")
    for place in places[1:]:
        ax.axhline(place - 0.5, color=style.MUTED, linewidth=0.4)
    ax.set_yticks(places, style.level_names(cuts.index.tolist()))
    ax.set(xlim=(-0.03, 1.03), ylim=(len(cuts) - 0.5, -0.5), ylabel="This level or above")
    ax.legend(
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=3,
        frameon=False,
        fontsize="small",
        handletextpad=0.1,
        columnspacing=0.6,
    )
    return style.tidy(ax)


def draw_gains(ax: Axes, curves: Sequence[pd.DataFrame], levels: Sequence[Any]) -> Axes:
    """Draw recall against the flagged share, from each level's `Comparison.operating_points`."""
    ax.plot([0, 1], [0, 1], **style.THRESHOLD)
    shares = np.linspace(0, 1, _POINTS_OF_A_CURVE) ** 2  # finest where few rows are flagged
    for curve, colour in zip(curves, style.palette(len(levels)), strict=True):
        recall = np.interp(shares, np.append(0, curve["flagged"]), np.append(0, curve["recall"]))
        ax.plot(shares, recall, color=colour, linewidth=1.6, clip_on=False)
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="Rows flagged", ylabel="Cases found (recall)")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    style.class_key(ax, levels, "This level or above", {"Baseline": style.THRESHOLD})
    return style.tidy(ax)
