"""Rows along a threshold model's latent axis."""

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from ordinalkit.core.messages import listing
from ordinalkit.core.nesting import final_model, given_order, model_and_features
from ordinalkit.core.scale import Scale
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.core.weights import check_weights
from ordinalkit.plots import style
from ordinalkit.plots.complete_cases import with_rows


@runtime_checkable
class Projecting(Protocol):
    """A fitted model that places each row on a latent axis."""

    order_: Array

    def project(self, X: Any) -> Floats:
        """Return each row's place on the axis."""

    def predict(self, X: Any) -> Array:
        """Return each row's level."""


@runtime_checkable
class ThresholdModel(Projecting, Protocol):
    """A model whose thresholds cut its latent axis into the levels."""

    thresholds_: Floats


@runtime_checkable
class ThresholdEnsemble(ThresholdModel, Protocol):
    """A threshold model over its members' projections."""

    estimators_: list[Any]

    def transform(self, X: Any) -> Floats:
        """Return a column for each member's projection."""

    def get_feature_names_out(self) -> Array:
        """Return the members' names."""


def threshold_model(model: Any) -> ThresholdModel:
    """Return the fitted threshold model inside a Pipeline or a search."""
    check_is_fitted(model)
    inner = final_model(model)
    if not isinstance(inner, ThresholdModel):
        raise ValueError(
            f"{type(inner).__name__} has no projection and thresholds to draw. Use a fitted "
            "threshold model, such as POM or SVORIM, or draw plots.confusion."
        )
    return inner


def cuts_in_use(model: Projecting, values: Floats, predicted: Array) -> Floats | None:
    """Return the Q − 1 places on the axis where a model's `predicted` level changes.

    They are its ``thresholds_`` or ``decision_cuts_``, if those give the predictions for the
    projections `values`. A rule on the probabilities has no stored cuts, so those are taken halfway
    between the rows. The result is None if the predictions don't rise with the projection.
    """
    ranks = Scale.of(order=model.order_).ranks(predicted)
    n_cuts = len(model.order_) - 1
    for name in ("decision_cuts_", "thresholds_"):
        cuts = np.asarray(getattr(model, name, ()), dtype=float)
        if len(cuts) == n_cuts and np.array_equal(np.searchsorted(cuts, values), ranks):
            return cuts
    below = np.array([values[ranks <= cut].max(initial=-np.inf) for cut in range(n_cuts)])
    above = np.array([values[ranks > cut].min(initial=np.inf) for cut in range(n_cuts)])
    return np.asarray((below + above) / 2) if np.all(below < above) else None


def unreachable_levels(cuts: Floats, levels: Sequence[Any]) -> list[Any]:
    """Return the levels whose interval between the Q − 1 `cuts` is empty."""
    ends = zip(levels, [-np.inf, *cuts], [*cuts, np.inf], strict=True)
    return [level for level, low, high in ends if low >= high]


def projection(
    model: Any,
    X: Any,
    y: Any,
    *,
    kind: str = "histogram",
    sample_weight: Any = None,
    ax: Any = None,
) -> Axes:
    """Draw the rows' projections by true class, with the thresholds.

    With a `decision` of the user's, such as "qwk", those are where its prediction changes. The
    title names any level that they leave no room for.

    Parameters
    ----------
    model : fitted threshold model, Pipeline or search
    X, y : the rows to project, and their true labels
    kind : {"histogram", "strip"}
        A histogram coloured by class, or a strip of points for each class, over the interval that
        the thresholds give it.
    sample_weight : array, optional
    ax : Axes, optional
    """
    style.check_kind(kind, "histogram", "strip")
    model, X, y, sample_weight = with_rows(model, X, y, sample_weight)
    inner = threshold_model(model)
    features = model_and_features(model, X)[1]
    values, cuts = inner.project(features), None
    if not isinstance(decision := getattr(inner, "decision", "auto"), str) or decision != "auto":
        cuts = cuts_in_use(inner, values, inner.predict(features))
    cuts = inner.thresholds_ if cuts is None else cuts
    scale = Scale.of(y, inner.order_, order=given_order(model))
    scale.ranks(y)  # refuse stray labels before a figure opens
    # y may hold a level that the model never saw, whose interval is then empty.
    below = np.searchsorted(scale.ranks(inner.order_), np.arange(len(scale) - 1), side="right")
    thresholds = np.concatenate(([-np.inf], cuts, [np.inf]))[below]
    (ax,) = style.panels(ax)
    draw_projection(ax, values, y, thresholds, scale.levels, kind=kind, sample_weight=sample_weight)
    return style.drawn([ax])


def draw_projection(
    ax: Axes,
    values: Any,
    y: Any,
    thresholds: Any,
    order: Any,
    *,
    kind: str = "histogram",
    sample_weight: Any = None,
) -> Axes:
    """Draw `projection` from arrays. There are Q − 1 `thresholds`, or None."""
    style.check_kind(kind, "histogram", "strip")
    scale = Scale.of(y, order=order)
    values, ranks, levels = np.asarray(values, dtype=float), scale.ranks(y), scale.levels.tolist()
    check_consistent_length(values, ranks)
    weights = check_weights(sample_weight, len(values))
    cuts = np.asarray([] if thresholds is None else thresholds, dtype=float)
    finite = np.unique(cuts[np.isfinite(cuts)])
    low, high = _span(np.concatenate([values, finite]))

    if kind == "histogram":
        _histogram(ax, values, ranks, weights, len(levels))
        ax.set_ylabel("Rows" if sample_weight is None else "Weighted rows")
        lines = {"Threshold": style.THRESHOLD} if len(finite) else None
        style.class_key(ax, levels, "True class", lines)
    else:
        bounds = np.clip(np.concatenate(([low], cuts, [high])), low, high)
        strips(ax, values, ranks, levels, bounds if len(cuts) == len(levels) - 1 else None, weights)
        ax.set_ylabel("True class")
    draw_thresholds(ax, finite)
    if len(cuts) == len(levels) - 1 and (unreachable := unreachable_levels(cuts, levels)):
        title = f"Never predicted: {', '.join(map(str, unreachable))}"
        ax.set_title(style.plain(title, 70, 2), fontsize="small", loc="left")
    ax.set(xlim=(low, high), xlabel="Projection")
    return style.tidy(ax)


def draw_thresholds(ax: Axes, cuts: Any) -> None:
    """Draw a vertical line at each cut, fainter where there are many."""
    for cut in cuts:
        look = {"gapcolor": "white"} if len(cuts) < style.MOST_NAMED else {"alpha": 0.25}
        ax.axvline(cut, **(style.THRESHOLD | look))


def _span(values: Floats) -> tuple[float, float]:
    margin = 0.04 * np.ptp(values) or 0.5
    return values.min() - margin, values.max() + margin


def _histogram(ax: Axes, values: Floats, ranks: Ints, weights: Floats, n_levels: int) -> None:
    edges = np.histogram_bin_edges(values, int(np.clip(2 * np.sqrt(len(values)), 10, 50)))
    bottom = np.zeros(len(edges) - 1)
    for rank, colour in enumerate(style.palette(n_levels)):
        heights = np.histogram(values[ranks == rank], edges, weights=weights[ranks == rank])[0]
        used = heights > 0
        ax.bar(
            edges[:-1][used],
            heights[used],
            np.diff(edges)[used],
            bottom[used],
            align="edge",
            color=colour,
            edgecolor="white",
            linewidth=0.3,
        )
        bottom = bottom + heights
    ax.set_ylim(0, 1.05 * bottom.max())
    ax.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))


def strips(
    ax: Axes,
    values: Floats,
    ranks: Ints,
    levels: Sequence[Any],
    bounds: Floats | None,
    weights: Floats | None = None,
) -> None:
    """Draw a row of points for each level, over its interval between two of the Q + 1 `bounds`."""
    colours, dots = style.palette(len(levels)), style.dots(len(values))
    if bounds is not None:
        rows = np.arange(len(levels))
        ax.barh(rows, np.diff(bounds), 0.9, bounds[:-1], color=colours, alpha=0.16, linewidth=0)
    if weights is not None:
        dots["s"] = dots["s"] * np.minimum(weights / weights.mean(), 10)
    jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(values))
    ax.scatter(values, ranks + jitter, c=colours[ranks], zorder=3, **dots)
    ticks, names = style.ticked(len(levels)), style.level_names(levels)
    ax.set_yticks(ticks, [names[tick] for tick in ticks])
    ax.set_ylim(-0.6, len(levels) - 0.4)


def members(
    model: Any, X: Any, y: Any, *, pair: Sequence[int | str] = (0, 1), ax: Any = None
) -> Axes:
    """Draw one ensemble member's projection against another's, coloured by true class.

    Points near one rising curve mean that the two members agree, and add little to each other.

    Parameters
    ----------
    model : fitted ProjectionStacking, SubspaceEnsemble or ParameterEnsemble, Pipeline or search
    X, y : the rows to project, and their true labels
    pair : two members, by number or by their names in ``get_feature_names_out()``
    ax : Axes, optional
    """
    check_is_fitted(model)
    ensemble, features = model_and_features(model, X)
    if not isinstance(ensemble, ThresholdEnsemble):
        raise ValueError(
            f"{type(ensemble).__name__} has no members' projections to compare. Use "
            "ProjectionStacking, SubspaceEnsemble or ParameterEnsemble."
        )
    names = ensemble.get_feature_names_out().tolist()
    numbers = {key: number for number, name in enumerate(names) for key in (name, number)}
    if np.ndim(pair) != 1 or len(pair) != 2 or any(key not in numbers for key in pair):
        raise ValueError(
            f"pair must be two members, by number from 0 to {len(names) - 1} or by name: "
            f"{listing(names)}. Got {pair!r}."
        )
    chosen = [numbers[key] for key in pair]
    points = np.asarray(ensemble.transform(features))[:, chosen]
    scale = Scale.of(y, ensemble.order_, order=given_order(model))
    ranks = scale.ranks(y)
    check_consistent_length(points, ranks)

    (ax,) = style.panels(ax, size=(6.4, 4.4))
    shuffled = np.random.default_rng(0).permutation(len(ranks))  # so that no class hides the rest
    colours = style.palette(len(scale))[ranks[shuffled]]
    ax.scatter(*points[shuffled].T, c=colours, zorder=3, **style.dots(len(ranks)))
    faint = style.THRESHOLD | {"color": style.MUTED, "linewidth": 0.6}
    for line, number in zip((ax.axvline, ax.axhline), chosen, strict=True):
        cuts = final_model(ensemble.estimators_[number]).thresholds_
        for cut in cuts if len(scale) <= style.MOST_NAMED else ():
            line(cut, **faint)
    across, up = (f"Projection of {style.plain(names[number], 30, 2)}" for number in chosen)
    ax.set(xlabel=across, ylabel=up)
    style.class_key(ax, scale.levels.tolist(), "True class", {"Threshold": faint})
    return style.drawn([style.tidy(ax)])
