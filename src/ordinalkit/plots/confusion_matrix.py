"""The confusion matrix."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import PercentFormatter

from ordinalkit.core.confusion import ConfusionMatrix
from ordinalkit.core.nesting import given_order
from ordinalkit.core.scale import Scale
from ordinalkit.plots import style
from ordinalkit.plots.complete_cases import with_rows

_SHADES = LinearSegmentedColormap.from_list("shades", ["#f7f9fb", style.BLUE])


def confusion(
    model: Any,
    X: Any,
    y: Any,
    *,
    normalize: bool = False,
    sample_weight: Any = None,
    ax: Any = None,
) -> Axes:
    """Draw the confusion matrix in rank order, each cell shaded by its share of its true class.

    Parameters
    ----------
    model : fitted classifier, Pipeline or search
    X, y : the rows to predict, and their true labels
    normalize : bool
        Write those shares in the cells, in place of the counts.
    sample_weight : array, optional
    ax : Axes, optional
    """
    model, X, y, sample_weight = with_rows(model, X, y, sample_weight)
    predicted, order = model.predict(X), given_order(model)
    predicted = with_rows(model, X, predicted)[2]  # a measurement is drawn in its groups
    levels = Scale.of(y, predicted, order=order).levels
    margin = min(max(len(str(level)) for level in levels), 26) * 0.06
    side = float(np.clip(2.4 + 0.3 * len(levels), 3.2, 5.6)) + margin
    (ax,) = style.panels(ax, size=(side + 0.9, side))
    draw_confusion(ax, y, predicted, order, normalize=normalize, sample_weight=sample_weight)
    return style.drawn([ax])


def draw_confusion(
    ax: Axes,
    y_true: Any,
    y_pred: Any,
    order: Any,
    *,
    normalize: bool = False,
    sample_weight: Any = None,
) -> Axes:
    """Draw `confusion` from labels, such as out-of-fold predictions."""
    levels = Scale.of(y_true, y_pred, order=order).levels.tolist()
    counts = ConfusionMatrix.of(y_true, y_pred, order, sample_weight).counts
    totals = counts.sum(axis=1, keepdims=True)
    shares = counts / np.where(totals > 0, totals, 1)
    few = len(levels) <= style.MOST_NAMED

    edges = np.arange(len(levels) + 1) - 0.5
    grout: dict[str, Any] = {"edgecolors": "white", "linewidth": 1 if few else 0}
    mesh = ax.pcolormesh(edges, edges, shares, cmap=_SHADES, vmin=0, vmax=1, **grout)
    for (row, column), count in np.ndenumerate(counts) if few else ():
        share = shares[row, column]
        ax.text(
            column,
            row,
            f"{share:.0%}" if normalize else _amount(count),
            ha="center",
            va="center",
            color=style.text_colour(_SHADES(share)) if count else style.MUTED,
            fontsize="medium" if len(levels) <= 5 else "x-small",
            fontweight="bold" if row == column else "normal",
        )
    style.colour_bar(ax, mesh, "Share of the true class").formatter = PercentFormatter(1)

    ticks = style.ticked(len(levels))
    names = [style.level_names(levels)[tick] for tick in ticks]
    crowded = max(map(len, names)) * len(ticks) > 42
    slant: dict[str, Any] = {"rotation": 55, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(ticks, names, **(slant if crowded else {}))
    ax.set_yticks(ticks, names)
    ax.set(xlabel="Predicted class", ylabel="True class", ylim=(edges[-1], edges[0]))
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0, labelsize="small")
    return ax


def _amount(count: float) -> str:
    """Write a count, or a sum of weights, in about five characters."""
    if count >= 1e5:
        return f"{count / 1e6:.3g}M" if count >= 999_500 else f"{count / 1e3:.0f}k"
    return f"{count:.0f}" if count >= 100 else f"{count:.3g}"
