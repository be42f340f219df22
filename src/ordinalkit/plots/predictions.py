"""The reliability diagram of any model's probabilities."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.special import expit, logit

from ordinalkit.core.nesting import final_model, given_order
from ordinalkit.core.scale import Scale
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.core.weights import check_weights
from ordinalkit.plots import style
from ordinalkit.plots.complete_cases import with_rows

_ROWS_IN_A_BIN = 40
_MOST_CUTS = 30
_CASES_IN_A_BIN = 15
_LOGIT_TICKS = np.array([0.0001, 0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999, 0.9999])


def calibration(
    model: Any, X: Any, y: Any, *, kind: str = "linear", sample_weight: Any = None, ax: Any = None
) -> Any:
    """Draw a reliability diagram (calibration curve) for each cumulative probability.

    It shows how often rows are at or below each level, against the probability that they were
    given. A well calibrated model's lines follow the diagonal. Each point stands for an equal share
    of the rows. Use rows that the model was not fitted on.

    Parameters
    ----------
    model : fitted model with probabilities, Pipeline or search
    X, y, sample_weight
    kind : {"linear", "logit"}
        "logit" is for rare levels. It draws the probability of each level or above, on axes that
        are stretched near 0 and 1, and each point stands for about as many cases.
    ax : Axes, optional
    """
    style.check_kind(kind, "linear", "logit")
    model, X, y, sample_weight = with_rows(model, X, y, sample_weight)
    scale = probability_scale(model, y)
    ranks, probabilities = scale.ranks(y), level_probabilities(model, X, scale)
    if len(ranks) != len(probabilities):
        raise ValueError(f"X has {len(probabilities)} rows and y has {len(ranks)}.")
    weights = check_weights(sample_weight, len(ranks))
    (ax,) = style.panels(ax, size=(6.2, 4.4))
    draw = draw_calibration if kind == "linear" else draw_logit_calibration
    return style.drawn([draw(ax, probabilities, ranks, scale.levels.tolist(), weights)])


def draw_calibration(
    ax: Axes, probabilities: Floats, ranks: Ints, levels: Sequence[Any], weights: Floats | None
) -> Axes:
    """Draw `calibration` from probabilities whose columns are in rank order."""
    weights = check_weights(weights, len(ranks))
    n_bins = int(np.clip(np.count_nonzero(weights) // _ROWS_IN_A_BIN, 3, 10))
    cumulative, cuts = np.cumsum(probabilities, axis=1), _drawn_ranks(ranks, weights, len(levels))
    levels = [levels[cut] for cut in cuts.tolist()]
    ax.plot([0, 1], [0, 1], **style.THRESHOLD)
    for cut, colour in zip(cuts[:-1], style.palette(len(levels)), strict=False):
        predicted = cumulative[:, cut]
        points = _bin_means(predicted, ranks <= cut, weights, n_bins, weights)
        ax.plot(*points, "o-", color=colour, linewidth=1.5, markersize=4, clip_on=False)
    ax.set(xlim=(0, 1), ylim=(0, 1), aspect="equal")
    ax.set(xlabel="Predicted probability of this level or lower", ylabel="Observed share")
    style.class_key(ax, levels, "Level", {"Perfect": style.THRESHOLD}, count=len(levels) - 1)
    return style.tidy(ax)


def draw_logit_calibration(
    ax: Axes, probabilities: Floats, ranks: Ints, levels: Sequence[Any], weights: Floats | None
) -> Axes:
    """Draw `calibration` of the kind "logit". A share of 0 or 1 lies on the edge."""
    weights = check_weights(weights, len(ranks))
    cuts = _drawn_ranks(ranks, weights, len(levels))[:-1] + 1
    curves = []
    for cut in cuts:
        predicted = np.clip(probabilities[:, cut:].sum(axis=1), 1e-9, 1 - 1e-9)
        n_cases = min(np.sum(ranks >= cut), np.sum(ranks < cut))
        n_bins = int(np.clip(n_cases // _CASES_IN_A_BIN, 2, 8))
        information = weights * predicted * (1 - predicted)
        curves.append(_bin_means(predicted, ranks >= cut, weights, n_bins, information))
    shares = np.concatenate(curves, axis=None)
    inner = np.append(shares[(shares > 1e-5) & (shares < 1 - 1e-5)], [0.1, 0.5])
    ends = expit(logit(np.array([inner.min(), inner.max()])) + np.array([-0.5, 0.5]))
    ax.plot(ends, ends, **style.THRESHOLD)
    for curve, colour in zip(curves, style.palette(len(cuts)), strict=True):
        points = np.clip(curve, ends[0], ends[1])
        ax.plot(*points, "o-", color=colour, linewidth=1.5, markersize=4, clip_on=False)
    ax.set(xscale="logit", yscale="logit")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_ticks(_LOGIT_TICKS, [f"{100 * tick:g}%" for tick in _LOGIT_TICKS])
        axis.set_ticks([], minor=True)
    ax.set(xlim=ends, ylim=ends, box_aspect=1)
    ax.set(xlabel="Predicted probability of this level or above", ylabel="Observed share")
    style.class_key(
        ax, [levels[cut] for cut in cuts.tolist()], "Level", {"Perfect": style.THRESHOLD}
    )
    return style.tidy(ax)


def _drawn_ranks(ranks: Ints, weights: Floats, n_levels: int) -> Ints:
    """Return every rank or, of as many as a measurement has, some quantiles and the highest."""
    if n_levels <= _MOST_CUTS:
        return np.arange(n_levels)
    reached = np.cumsum(np.bincount(ranks, weights, n_levels)) / weights.sum()
    return np.union1d(np.searchsorted(reached, [0.1, 0.25, 0.5, 0.75, 0.9]), n_levels - 1)


def _bin_means(
    predicted: Floats, happened: Array, weights: Floats, n_bins: int, mass: Floats
) -> Floats:
    """Return the mean predicted and observed shares, in bins that hold equal parts of `mass`."""
    quantiles = np.arange(1, n_bins) / n_bins
    edges = np.quantile(predicted, quantiles, weights=mass, method="inverted_cdf")
    bins = np.searchsorted(edges, predicted)
    totals, *sums = (np.bincount(bins, weights * values) for values in (1, predicted, happened))
    return np.array([values[totals > 0] / totals[totals > 0] for values in sums])


def probability_scale(model: Any, *labels: Any) -> Scale:
    """Return the scale of a model and some labels, and refuse a model with no probabilities."""
    if not hasattr(model, "predict_proba"):
        raise ValueError(
            f"{type(final_model(model)).__name__} has no probabilities. Wrap it in "
            "CalibratedOrdinal to get them."
        )
    return Scale.of(*labels, model.classes_, order=given_order(model))


def level_probabilities(model: Any, X: Any, scale: Scale) -> Floats:
    """Return a column for each level of the scale, in rank order."""
    given = np.asarray(model.predict_proba(X))
    probabilities = np.zeros((len(given), len(scale)))
    probabilities[:, scale.ranks(model.classes_)] = given
    return probabilities
