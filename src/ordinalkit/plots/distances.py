"""The pairwise class distances projection."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from scipy import sparse

from ordinalkit.core.nesting import common_order, given_order, model_and_features
from ordinalkit.core.scale import Scale
from ordinalkit.core.types import Floats, Ints
from ordinalkit.plots import style
from ordinalkit.plots.latent import draw_thresholds, strips


def pcd(
    X: Any, y: Any, *, order: Any = None, model: Any = None, kind: str = "auto", ax: Any = None
) -> Any:
    """Draw `pcd_projection`: where each row lies within its class's interval, and why.

    Parameters
    ----------
    X, y : rows and their labels
    order : list, optional
        The labels from lowest to highest.
    model : fitted model, Pipeline or search, optional
        Supplies the order, and the preprocessing that the rows go through first.
    kind : {"auto", "classes", "neighbors"}
        "classes" is z by class, with the intervals. "neighbors", for two features, is the points
        coloured by z, each with lines to its nearest rows in the classes below and above. "auto"
        is both for two features, unless `ax` is a single Axes, and otherwise "classes".
    ax : Axes or a pair of them, optional
    """
    from ordinalkit.prediction.models.kernel.projection import pcd_projection

    style.check_kind(kind, "auto", "classes", "neighbors")
    if model is not None:
        order, X = common_order([order, given_order(model)]), model_and_features(model, X)[1]
    result = pcd_projection(X, y, order=order)
    n_features = np.shape(X)[1]
    if kind == "neighbors" and n_features != 2:
        raise ValueError(
            f"kind='neighbors' draws two features, and X has {n_features}. Use kind='classes'."
        )
    both = kind == "auto" and n_features == 2 and not isinstance(ax, Axes)
    axes = style.panels(ax, 1 + both, (10, 4.2) if both else style.SIZE)
    if kind != "neighbors":
        scale = Scale.of(y, order=result.order)
        bounds = np.clip(np.concatenate(([0], result.thresholds, [1])), 0, 1)
        strips(axes[0], result.z, scale.ranks(y), scale.levels.tolist(), bounds)
        draw_thresholds(axes[0], np.setdiff1d(bounds, [0, 1]))
        style.tidy(axes[0]).set(xlim=(-0.02, 1.02), xlabel="PCD projection z", ylabel="Class")
    if both or kind == "neighbors":
        _neighbors(axes[-1], X, result.z, result.neighbors)
    return style.drawn(axes)


def _neighbors(ax: Axes, X: Any, z: Floats, neighbors: Ints) -> None:
    points = X.toarray() if sparse.issparse(X) else np.asarray(X, dtype=float)
    rows, sides = np.nonzero(neighbors >= 0)
    dots = style.dots(len(z))
    lines = LineCollection(
        list(np.stack([points[rows], points[neighbors[rows, sides]]], axis=1)),
        color=style.MUTED,
        linewidth=0.4,
        alpha=0.6 * dots["alpha"],
        rasterized=dots["rasterized"],
    )
    ax.add_collection(lines)
    dots["alpha"] = 1
    cloud = ax.scatter(
        points[:, 0], points[:, 1], c=z, cmap=style.RAMP, vmin=0, vmax=1, zorder=3, **dots
    )
    across, up = (style.plain(n, 40, 2) for n in getattr(X, "columns", ["Feature 1", "Feature 2"]))
    style.tidy(ax).set(xlabel=across, ylabel=up)
    if np.ptp(points, axis=0).max() < 3 * np.ptp(points, axis=0).min():
        ax.set_aspect("equal", adjustable="datalim")  # so that the nearest row looks nearest
    style.colour_bar(ax, cloud, "PCD projection z")
