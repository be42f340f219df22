"""The critical-difference diagram (Demšar, 2006)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ordinalkit.core.types import Floats
from ordinalkit.plots.fonts import add_fallback_fonts
from ordinalkit.plots.style import ACCENT, INK, MUTED, new_axes, plain

_AXIS_INCHES = 5.0  # the names get what they need on either side


def critical_difference_figure(names: Sequence[str], ranks: Floats, difference: float) -> Any:
    """Place the models along their mean ranks, and join those less than `difference` apart."""
    order = np.argsort(ranks, kind="stable")
    n_models, bars = len(names), indistinct_groups(ranks[order], difference)
    labels = [plain(names[model], 26) for model in order]
    step = 1 + 0.7 * max(label.count("\n") for label in labels)
    n_left = (n_models + 1) // 2
    first_row = 0.9 + 0.4 * len(bars)
    bottom = first_row + step * (n_left - 0.5)
    ax = new_axes((_AXIS_INCHES, 0.27 * (bottom + 2.6)))
    figure: Any = ax.figure
    margin = 0.14 * (n_models - 1)
    left, right = 1 - margin, n_models + margin
    ax.set(xlim=(left, max(right, 1 + difference * 1.02)), ylim=(bottom, -2.6))
    ax.set_axis_off()

    ax.plot([1, n_models], [0, 0], color=INK, linewidth=1)
    for rank in range(1, n_models + 1):
        ax.plot([rank, rank], [0, -0.2], color=INK, linewidth=1)
        if (rank - 1) % (1 + n_models // 20) == 0:
            ax.text(rank, -0.3, str(rank), ha="center", va="bottom", color=INK, fontsize=9)
    ax.plot([1, 1 + difference], [-1.5, -1.5], color=INK, linewidth=1, marker="|")
    ax.text(1, -1.8, f"critical difference {difference:.2f}", color=INK, fontsize=9, va="bottom")

    widest = 0.0
    for place, (model, label) in enumerate(zip(order, labels, strict=True)):
        on_left = place < n_left
        row = first_row + step * (place if on_left else n_models - 1 - place)
        edge, inward, outward = (left, "left", "right") if on_left else (right, "right", "left")
        rank = ranks[model]
        ax.plot([rank, rank, edge], [0, row, row], color=MUTED, linewidth=0.9)
        ax.text(edge, row - 0.05, f"{rank:.2f}", ha=inward, va="bottom", color=INK, fontsize=8)
        text = ax.annotate(
            label,
            (edge, row),
            (-4 if on_left else 4, 0),
            textcoords="offset points",
            ha=outward,
            va="center",
            color=INK,
            annotation_clip=False,
        )
        add_fallback_fonts(figure)
        widest = max(widest, text.get_window_extent().width / figure.dpi)
    for level, (first, last) in enumerate(bars):
        ends = ranks[order[[first, last]]] + np.array([-0.05, 0.05]) * margin
        ax.plot(ends, [0.45 + 0.4 * level] * 2, color=ACCENT, linewidth=3, solid_capstyle="round")
    figure.set_layout_engine("none")
    figure.set_figwidth(_AXIS_INCHES + 2 * (widest + 0.15))
    side = (widest + 0.15) / figure.get_figwidth()
    ax.set_position((side, 0, 1 - 2 * side, 1))
    return figure


def indistinct_groups(rising: Floats, difference: float) -> list[tuple[int, int]]:
    """Return the first and last place of each longest run of ranks within `difference`."""
    groups: list[tuple[int, int]] = []
    for first, rank in enumerate(rising):
        last = int(np.searchsorted(rising, rank + difference)) - 1
        if last > max(first, groups[-1][1] if groups else 0):
            groups.append((first, last))
    return groups
