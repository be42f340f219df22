"""Probabilities as curves along the latent axis."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ordinalkit.core.links import LINKS
from ordinalkit.core.nesting import model_and_features
from ordinalkit.core.regression_result import estimator_of
from ordinalkit.plots import style
from ordinalkit.plots.complete_cases import with_rows
from ordinalkit.plots.latent import draw_thresholds, threshold_model

_DASHES = ["-", (0, (5, 2)), (0, (5, 1.5, 1, 1.5)), (0, (1, 1.2)), (0, (9, 2))]
_MOST_RUG_MARKS = 2000


def probabilities(model: Any, X: Any = None, *, kind: str = "both", ax: Any = None) -> Any:
    """Draw P(y ≤ level) and each level's probability against the projection.

    Parameters
    ----------
    model : fitted threshold model with probabilities, Pipeline or search
        Such as `POM`, `NNPOM`, `CalibratedOrdinal` or an ensemble.
    X : rows, optional
        Their projections are marked below the curves, which then span them.
    kind : {"both", "cumulative", "class"}
    ax : Axes or a pair of them, optional
        "both" makes two panels, unless it is given a single Axes to share.
    """
    style.check_kind(kind, "both", "cumulative", "class")
    model, X, _, _ = with_rows(model, X)
    inner = threshold_model(model)
    link, levels = LINKS[_link_name(inner)], inner.order_.tolist()
    if np.size(getattr(inner, "nonproportional_coef_", ())):
        raise ValueError(
            "With nonproportional columns, the probabilities are not a function of one latent "
            "axis. Draw a POM without them, or plot predict_proba against a feature."
        )
    cuts = inner.thresholds_[np.isfinite(inner.thresholds_)]
    rug = np.empty(0) if X is None else inner.project(model_and_features(model, X)[1])
    margin = min(float(np.abs(link.quantile(np.array([0.02, 0.98]))).max()), 6)
    ends = np.concatenate([cuts - margin, cuts + margin, rug])
    # Steep curves need points near the thresholds, however far the rows reach.
    near = (cuts[:, None] + np.linspace(-margin, margin, 41)).ravel()
    latent = np.union1d(np.linspace(ends.min(), ends.max(), 400), near)
    gaps = inner.thresholds_ - latent[:, None]
    curves = {"cumulative": link.cdf(gaps), "class": link.probabilities(gaps)}

    shared = kind == "both" and isinstance(ax, Axes)
    kinds = list(curves) if kind == "both" else [kind]
    count = 1 if shared else len(kinds)
    axes = style.panels(ax, count, (9.6, 4.0) if count == 2 else style.SIZE)
    colours, lines = style.palette(len(levels)), {"Threshold": style.THRESHOLD}
    for panel, which in zip(axes * 2, kinds, strict=False):
        dotted = shared and which == "cumulative"
        for curve, colour in zip(curves[which].T, colours, strict=False):
            panel.plot(latent, curve, ":" if dotted else "-", color=colour, linewidth=1.8)
        panel.set_ylabel("P(y ≤ class)" if which == "cumulative" else "P(y = class)")
    if shared:
        axes[0].set_ylabel("Probability")
        lines["P(y ≤ class)"] = {"color": style.INK, "linestyle": ":", "linewidth": 1.8}
    for panel in axes:
        draw_thresholds(panel, cuts)
        if len(rug):
            marks = np.sort(rug)[:: -(-len(rug) // _MOST_RUG_MARKS)]
            panel.vlines(marks, -0.06, -0.025, color=style.INK, linewidth=0.5, alpha=0.35)
        panel.set(xlabel="Projection", xlim=latent[[0, -1]], ylim=(-0.06 if len(rug) else 0, 1.02))
        style.tidy(panel)
    style.class_key(axes[-1], levels, "Class", lines)
    return style.drawn(axes)


def _link_name(model: Any) -> str:
    if not hasattr(model, "predict_cumulative"):
        raise ValueError(
            f"{type(model).__name__} has no probabilities. Wrap it in CalibratedOrdinal to get "
            "them, or draw plots.projection."
        )
    return getattr(model, "link", "logit")


def links(model: Any = None, *, ax: Any = None) -> Any:
    """Draw the five links side by side: each distribution F, and its density.

    Parameters
    ----------
    model : fitted threshold model with probabilities, Pipeline or search, optional
        Its link is marked.
    ax : five Axes, or one, optional
        One gets the five distributions together.
    """
    own = None if model is None else _link_name(threshold_model(estimator_of(model)))
    titles = {name: f"{name} (this model)" if name == own else name for name in LINKS}
    t = np.linspace(-5, 5, 301)
    colours = style.palette(len(LINKS))
    axes = style.panels(ax, 1 if isinstance(ax, Axes) else len(LINKS), (9.6, 2.4), sharey=True)
    if len(axes) == 1:
        for (name, link), colour, dashes in zip(LINKS.items(), colours, _DASHES, strict=True):
            axes[0].plot(t, link.cdf(t), color=colour, linestyle=dashes, label=titles[name])
        axes[0].set_ylabel("F(t)")
    else:
        for panel, (name, link) in zip(axes, LINKS.items(), strict=True):
            for other in LINKS.values():
                panel.plot(t, other.cdf(t), color=style.MUTED, linewidth=0.5, alpha=0.6)
            panel.fill_between(
                t, link.pdf(t), color=colours[2], alpha=0.3, linewidth=0, label="Density"
            )
            panel.plot(t, link.cdf(t), color=colours[0], linewidth=2, label="F(t)")
            panel.set_title(titles[name], fontsize="medium")
        axes[0].set_ylabel("Probability")
    axes[0].legend(frameon=False, loc="upper left", fontsize="small", borderaxespad=0.1)
    for panel in axes:
        style.tidy(panel).set(xlabel="t", xlim=(-5, 5), ylim=(0, 1.02), xticks=range(-4, 5, 2))
    return style.drawn(axes)
