"""A hyperparameter search's validation scores: a heatmap, a contour plot or a validation curve."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from sklearn.pipeline import Pipeline

from ordinalkit.core.arguments import is_finite_number
from ordinalkit.core.messages import suggestion
from ordinalkit.core.output.metric_names import metric_title
from ordinalkit.core.types import Floats, Ints
from ordinalkit.plots import style
from ordinalkit.prediction.selection.search.grid import best_cell

_PREFIX = "mean_test_"


def search(
    search: Any,
    *,
    parameters: Any = None,
    metrics: Any = None,
    kind: str = "heatmap",
    ax: Any = None,
) -> Any:
    """Draw a search's validation scores over two parameters, with a panel for each metric.

    Lighter is better, and errors are shown as positive. Each panel marks its own metric's best
    cell. One parameter gives a line. With more than two, a cell shows the best over the others.

    Parameters
    ----------
    search : fitted OrdinalSearchCV or scikit-learn search, or a Pipeline that ends in one
    parameters : one or two names, optional
        For the horizontal axis and the vertical one; "C" will do for "svorim__C". By default, the
        two that take the most values. Positive values that span a factor of 8 get a log axis.
    metrics : one or more names, optional
        By default, all that the search recorded or, for a single Axes, the one that it refits on.
    kind : {"heatmap", "contour"}
    ax : an Axes for each metric, optional
    """
    style.check_kind(kind, "heatmap", "contour")
    while isinstance(search, Pipeline):
        search = search.steps[-1][1]
    if not hasattr(search, "cv_results_"):
        raise ValueError(
            f"This {type(search).__name__} has no cv_results_. Give a fitted search, such as "
            "OrdinalSearchCV(model).fit(X, y)."
        )
    results = search.cv_results_
    keys = [key.removeprefix(_PREFIX) for key in results if key.startswith(_PREFIX)]
    recorded = {_metric_name(search, key) if key == "score" else key: key for key in keys}
    deciding = search.refit if search.refit in keys else keys[0]
    if metrics is None:
        metrics = [n for n, key in recorded.items() if key == deciding or not isinstance(ax, Axes)]
    metrics = [metrics] if isinstance(metrics, str) else list(metrics)
    for name in metrics or [None]:
        if name not in recorded:
            raise ValueError(f"The search did not record {name!r}. {suggestion(name, recorded)}")
    _choose(results["params"], parameters)  # refuse before a figure opens

    columns = 2 if len(metrics) == 4 else min(len(metrics), 3)
    rows = -(-len(metrics) // columns)
    axes = style.panels(ax, len(metrics), (5.2 * columns, 4.1 * rows), nrows=rows, ncols=columns)
    for panel, name in zip(axes, metrics, strict=True):
        key = recorded[name]
        best = getattr(search, "best_index_", None) if key == deciding else None
        draw_search(
            panel,
            results["params"],
            results[_PREFIX + key],
            _metric_name(search, key),
            _sign(search, key),
            best=best,
            parameters=parameters,
            kind=kind,
        )
    return style.drawn(axes)


def _metric_name(search: Any, key: str) -> str:
    """Return the scoring name behind a column of ``cv_results_``."""
    scoring = search.scoring
    if isinstance(scoring, Mapping):
        key = next(iter(scoring)) if key not in scoring else key
        scoring = scoring[key]
    elif isinstance(scoring, list | tuple | set):
        scoring = next(iter(scoring)) if key == "score" else key
    return scoring if isinstance(scoring, str) else getattr(scoring, "name", key)


def _sign(search: Any, key: str) -> int:
    """Return -1 if the scorer behind a column of ``cv_results_`` negates an error, and else 1."""
    scorer = search.scorer_
    if isinstance(scorer, Mapping):
        scorer = scorer.get(key, next(iter(scorer.values())))
    # scikit-learn's scorers show their direction only in their text.
    return int(getattr(scorer, "sign", -1 if "greater_is_better=False" in repr(scorer) else 1))


def draw_search(
    ax: Axes,
    params: Sequence[Mapping[str, Any]],
    scores: Any,
    metric: str,
    sign: int,
    *,
    best: int | None = None,
    parameters: Any = None,
    kind: str = "heatmap",
) -> Axes:
    """Draw one panel of `search` from each cell's parameters and its greater-is-better score.

    `sign` is the factor from a score to the metric's value.
    """
    axes = [_Axis.of(name, params) for name in _choose(params, parameters)]
    scores = np.where(np.isfinite(scores := np.asarray(scores, dtype=float)), scores, np.nan)
    if np.isnan(scores).all():
        raise ValueError(f"No cell of the search has a finite {metric}: there is nothing to draw.")
    best = best_cell(params, scores) if best is None else best
    name = metric_title(metric).removeprefix("neg_")
    table = np.full([len(axis.positions) for axis in axes], np.nan)
    np.fmax.at(table, tuple(axis.places for axis in axes), scores)
    table = sign * table + 0.0  # adding 0 turns -0 into 0
    spot = [axis.positions[axis.places[best]] for axis in axes]

    for axis, which in zip(axes, "xy", strict=False):
        axis.dress(ax, which)
    star: dict[str, Any] = {"marker": "*", "ms": 15, "mfc": style.ACCENT, "mec": "white"}
    if len(axes) == 1:
        joined = "o-" if axes[0].numeric else "o"
        ax.plot(axes[0].positions, table, joined, color=style.BLUE, markersize=5)
        spot.append(sign * scores[best])
        ax.set_ylabel(style.plain(name))
    else:
        full = len({*zip(*(axis.places for axis in axes), strict=True)}) > table.size / 4
        mappable = _surface(ax, axes, table, sign, kind if full else "points")
        style.colour_bar(ax, mappable, style.plain(name))
        if full and kind == "heatmap":
            (left, right), (low, high) = (a.edges[a.places[best] :][:2] for a in axes)
            frame: dict[str, Any] = {
                "fill": False,
                "edgecolor": style.ACCENT,
                "linewidth": 2.2,
                "clip_on": False,
            }
            ax.add_patch(Rectangle((left, low), right - left, high - low, zorder=4, **frame))
            spot = []
    if spot:
        ax.plot(*spot, zorder=4, clip_on=False, **star)
    where = ", ".join(f"{axis.title} = {axis.labels[axis.places[best]]}" for axis in axes)
    title = f"Best {name}: {_figure(sign * scores[best] + 0.0, 3)} at {where}"
    ax.set_title(style.plain(title, 52, 2), fontsize="medium")
    return style.tidy(ax)


def _figure(value: float, decimals: int) -> str:
    return f"{value:.{decimals}f}" if abs(value) < 10 else f"{value:.3g}"


def _surface(ax: Axes, axes: list["_Axis"], table: Floats, sign: int, kind: str) -> Any:
    across, up = axes
    shades = (style.RAMP if sign > 0 else style.RAMP.reversed()).with_extremes(bad="#eeeeee")
    if kind == "points":
        columns, rows = np.nonzero(~np.isnan(table))
        points = across.positions[columns], up.positions[rows]
        return ax.scatter(*points, c=table[columns, rows], cmap=shades, s=40, linewidths=0)
    if kind == "contour" and min(table.shape) > 1:
        return ax.contourf(across.positions, up.positions, table.T, levels=12, cmap=shades)
    mesh = ax.pcolormesh(across.edges, up.edges, table.T, cmap=shades)
    for (column, row), value in np.ndenumerate(table) if max(table.shape) <= 9 else ():
        ax.text(
            float(across.middles[column]),
            float(up.middles[row]),
            "–" if np.isnan(value) else _figure(value, 2),
            ha="center",
            va="center",
            fontsize="x-small",
            color=style.text_colour(mesh.to_rgba(np.array([value]))[0]),
        )
    return mesh


def _choose(params: Sequence[Mapping[str, Any]], wanted: Any) -> list[str]:
    """Return the full names of the one or two parameters to draw."""
    names = list(dict.fromkeys(name for cell in params for name in cell))
    counts = {name: len({_label(cell.get(name, "–")) for cell in params}) for name in names}
    if wanted is None:
        most = sorted((n for n in names if counts[n] > 1), key=lambda n: -counts[n])[:2]
        if not most:
            raise ValueError("The search varied no parameter, so there is no grid to draw.")
        return [name for name in names if name in most]
    chosen: list[str] = []
    for short in [wanted] if isinstance(wanted, str) else wanted:
        found = [short] if short in names else [n for n in names if n.endswith(f"__{short}")]
        if len(found) != 1:
            raise ValueError(
                f"{short!r} must name one parameter of the search. {suggestion('', found or names)}"
            )
        chosen += found
    if not 1 <= len(set(chosen)) == len(chosen) <= 2:
        raise ValueError(f"parameters must be one name or two different ones; got {wanted!r}.")
    return chosen


def _label(value: Any) -> str:
    return f"{value:.12g}" if is_finite_number(value) else str(value)


@dataclass(frozen=True)
class _Axis:
    """One parameter's values along an axis, and each cell's place among them."""

    title: str
    labels: list[str]
    positions: Floats
    places: Ints
    numeric: bool
    log: bool

    @classmethod
    def of(cls, name: str, params: Sequence[Mapping[str, Any]]) -> "_Axis":
        cells = [cell.get(name, "–") for cell in params]
        values = list({_label(value): value for value in cells}.values())
        numbers = sorted(filter(is_finite_number, values))
        numeric = len(numbers) == len(values)
        values = numbers + [value for value in values if not is_finite_number(value)]
        log = numeric and numbers[0] > 0 and numbers[-1] >= 8 * numbers[0]
        to_scale = log or (numeric and len(values) > style.MOST_NAMED)
        positions = np.array(numbers if to_scale else range(len(values)), dtype=float)
        place = {_label(value): number for number, value in enumerate(values)}
        places = np.array([place[_label(value)] for value in cells])
        labels = [f"{v:.4g}" if is_finite_number(v) else str(v) for v in values]
        short = name.rpartition("__")[2]
        twin = any(n != name and n.endswith(f"__{short}") for cell in params for n in cell)
        return cls(name if twin else short, labels, positions, places, numeric, log)

    @property
    def edges(self) -> Floats:
        at = np.log(self.positions) if self.log else self.positions
        padded = np.pad(at, 1, mode="reflect", reflect_type="odd") if len(at) > 1 else [-1, 0, 1]
        edges = np.convolve(padded, [0.5, 0.5], mode="valid")
        return np.exp(edges) if self.log else edges

    @property
    def middles(self) -> Floats:
        low, high = self.edges[:-1], self.edges[1:]
        return np.sqrt(low * high) if self.log else (low + high) / 2

    def dress(self, ax: Axes, which: str) -> None:
        axis = getattr(ax, f"{which}axis")
        ax.set(**{f"{which}scale": "log" if self.log else "linear"})
        axis.set_label_text(style.plain(self.title))
        if len(self.labels) > style.MOST_NAMED and self.numeric:
            return
        crowded = which == "x" and len(self.labels) * max(map(len, self.labels)) > 48
        slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
        axis.set_ticks(self.positions, [style.plain(text, 16, 2) for text in self.labels], **slant)
        axis.set_ticks([], minor=True)
