"""Plots of any model's probabilities: the reliability diagram, and partial dependence."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from scipy import sparse

from ordinalkit.core.frames import as_pandas
from ordinalkit.core.messages import suggestion
from ordinalkit.core.nesting import final_model, given_order
from ordinalkit.core.scale import Scale
from ordinalkit.core.types import Floats, Ints
from ordinalkit.core.weights import check_weights
from ordinalkit.plots import style
from ordinalkit.plots.complete_cases import with_rows

_ROWS_IN_A_BIN = 40
_MOST_CUTS = 30
_AVERAGED_ROWS = 200
_POINTS = 12
_MOST_CATEGORIES = 12
_MOST_PANELS = 12


def calibration(model: Any, X: Any, y: Any, *, sample_weight: Any = None, ax: Any = None) -> Any:
    """Draw a reliability diagram (calibration curve) for each cumulative probability.

    It shows how often rows are at or below each level, against the probability that they were
    given. A well calibrated model's lines follow the diagonal. Each point stands for an equal share
    of the rows. Use rows that the model was not fitted on.

    Parameters
    ----------
    model : fitted model with probabilities, Pipeline or search
    X, y, sample_weight
    ax : Axes, optional
    """
    model, X, y, sample_weight = with_rows(model, X, y, sample_weight)
    scale = _scale(model, y)
    ranks, probabilities = scale.ranks(y), _probabilities(model, X, scale)
    if len(ranks) != len(probabilities):
        raise ValueError(f"X has {len(probabilities)} rows and y has {len(ranks)}.")
    weights = check_weights(sample_weight, len(ranks))
    (ax,) = style.panels(ax, size=(6.2, 4.4))
    return style.drawn([draw_calibration(ax, probabilities, ranks, scale.levels.tolist(), weights)])


def draw_calibration(
    ax: Axes, probabilities: Floats, ranks: Ints, levels: Sequence[Any], weights: Floats | None
) -> Axes:
    """Draw `calibration` from probabilities whose columns are in rank order."""
    weights = check_weights(weights, len(ranks))
    n_bins = int(np.clip(np.count_nonzero(weights) // _ROWS_IN_A_BIN, 3, 10))
    cumulative, cuts = np.cumsum(probabilities, axis=1), np.arange(len(levels))
    if len(levels) > _MOST_CUTS:  # as a measurement has
        reached = np.cumsum(np.bincount(ranks, weights, len(levels))) / weights.sum()
        cuts = np.union1d(np.searchsorted(reached, [0.1, 0.25, 0.5, 0.75, 0.9]), cuts[-1])
        levels = [levels[cut] for cut in cuts.tolist()]
    ax.plot([0, 1], [0, 1], **style.THRESHOLD)
    for cut, colour in zip(cuts[:-1], style.palette(len(levels)), strict=False):
        predicted = cumulative[:, cut]
        edges = np.quantile(
            predicted, np.arange(1, n_bins) / n_bins, weights=weights, method="inverted_cdf"
        )
        bins = np.searchsorted(edges, predicted)
        totals, *sums = (np.bincount(bins, weights * v) for v in (1, predicted, ranks <= cut))
        points = (values[totals > 0] / totals[totals > 0] for values in sums)
        ax.plot(*points, "o-", color=colour, linewidth=1.5, markersize=4, clip_on=False)
    ax.set(xlim=(0, 1), ylim=(0, 1), aspect="equal")
    ax.set(xlabel="Predicted probability of this level or lower", ylabel="Observed share")
    style.class_key(ax, levels, "Level", {"Perfect": style.THRESHOLD}, count=len(levels) - 1)
    return style.tidy(ax)


def partial_dependence(
    model: Any, X: Any, columns: Any, *, sample_weight: Any = None, ax: Any = None
) -> Any:
    """Draw partial dependence: each level's mean probability, as one column takes each value.

    The mean is over up to 200 of the rows, with their other columns as they are. Numbers run from
    the 2nd percentile to the 98th. Categories get a bar each, for the 12 commonest.

    Parameters
    ----------
    model : fitted model with probabilities, Pipeline or search
    X : rows, as the model takes them
    columns : a column's name or number, or a list of up to 12
    sample_weight : optional
    ax : an Axes for each column, optional
    """
    model, X, _, sample_weight = with_rows(model, X, None, sample_weight)
    X = X.toarray() if sparse.issparse(X) else as_pandas(X)
    table = X if isinstance(X, pd.DataFrame) else pd.DataFrame(np.asarray(X))
    places = [_place(table, name) for name in np.atleast_1d(np.array(columns, dtype=object))]
    if not 0 < len(places) <= _MOST_PANELS:
        raise ValueError(f"Name from 1 to {_MOST_PANELS} columns; got {len(places)}.")
    scale, weights = _scale(model), check_weights(sample_weight, len(table))
    rows = np.flatnonzero(weights)
    if len(rows) > _AVERAGED_ROWS:
        rng, shares = np.random.default_rng(0), weights / weights.sum()
        rows = rng.choice(len(table), _AVERAGED_ROWS, replace=bool(np.ptp(weights)), p=shares)
        weights = np.ones(len(table))
    curves = []
    for place in places:
        values = _values(table.iloc[:, place])
        changed = table.iloc[np.tile(rows, len(values))].reset_index(drop=True)
        changed.isetitem(place, values.array.repeat(len(rows)))
        found = _probabilities(model, changed if table is X else changed.to_numpy(), scale)
        by_value = found.reshape(len(values), len(rows), -1)
        curves.append((values, np.average(by_value, axis=1, weights=weights[rows])))

    across = 2 if len(places) in (3, 4) else min(len(places), 3)
    down = -(-len(places) // across)
    size = (3.5 * across + 1.7, 3.1 * down + 0.2)
    axes = style.panels(ax, len(places), size, nrows=down, ncols=across)
    for panel, (values, shares) in zip(axes, curves, strict=True):
        name = values.name if table is X else f"x{values.name}"
        _draw_stack(panel, values, shares, str(name))
    for panel in axes[::across]:
        panel.set_ylabel("Probability")
    style.class_key(axes[across - 1], scale.levels.tolist(), "Level", upwards=True)
    return style.drawn(axes)


def _scale(model: Any, *labels: Any) -> Scale:
    if not hasattr(model, "predict_proba"):
        raise ValueError(
            f"{type(final_model(model)).__name__} has no probabilities. Wrap it in "
            "CalibratedOrdinal to get them."
        )
    return Scale.of(*labels, model.classes_, order=given_order(model))


def _probabilities(model: Any, X: Any, scale: Scale) -> Floats:
    given = np.asarray(model.predict_proba(X))
    probabilities = np.zeros((len(given), len(scale)))
    probabilities[:, scale.ranks(model.classes_)] = given
    return probabilities


def _place(table: pd.DataFrame, name: Any) -> int:
    names = table.columns.tolist()
    if name in names:
        return names.index(name)
    if isinstance(name, int | np.integer) and 0 <= name < len(names):
        return int(name)
    raise ValueError(f"X has no column {name!r}. {suggestion(name, map(str, names))}")


def _is_numbers(column: pd.Series) -> bool:
    return column.dtype.kind in "iufmM" and column.nunique() > 2


def _values(column: pd.Series) -> pd.Series:
    """Return the values to try, in a dtype that the model takes for this column."""
    known = column.dropna()
    if known.empty:
        raise ValueError(f"The column {column.name!r} is blank in every row.")
    if _is_numbers(known) and known.nunique() > _POINTS:
        low, high = known.quantile([0.02, 0.98])
        ends = (low, high) if low < high else (known.min(), known.max())
        steps = np.linspace(0, 1, _POINTS)
        return pd.Series([ends[0] + step * (ends[1] - ends[0]) for step in steps], name=column.name)
    if _is_numbers(known):
        return known.drop_duplicates().sort_values()
    commonest = known.value_counts().index[:_MOST_CATEGORIES]
    values = known[known.isin(commonest)].drop_duplicates().sort_values()
    if known.nunique() == 1:  # a check box, whose blanks are its other value
        return pd.concat([column[column.isna()].head(1), values])
    return values


def _draw_stack(ax: Axes, values: pd.Series, shares: Floats, name: str) -> None:
    colours = style.palette(shares.shape[1])
    if _is_numbers(values):
        if values.dtype.kind == "m":
            values, name = values.dt.total_seconds() / 3600, f"{name} (hours)"
        if values.dtype.kind == "M":
            locator = AutoDateLocator(maxticks=6)
            ax.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
        x = values.to_numpy(dtype=None if values.dtype.kind == "M" else float)
        ax.stackplot(x, shares.T, colors=colours, edgecolor="white", linewidth=0.4)
        ax.set_xlim(x[0], x[-1])
    else:
        x, bottoms = np.arange(len(values)), np.cumsum(shares, axis=1) - shares
        for share, bottom, colour in zip(shares.T, bottoms.T, colours, strict=True):
            ax.bar(x, share, bottom=bottom, color=colour, edgecolor="white", linewidth=0.4)
        texts = [
            "(blank)" if pd.isna(v) else f"{v:g}" if isinstance(v, float) else v for v in values
        ]
        if len(values) * max(len(str(text)) for text in texts) > 36 and len(values) > 3:
            slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
            ax.set_xticks(x, [style.plain(text, 22, 1) for text in texts], **slant)
        else:
            ax.set_xticks(x, [style.plain(text, max(36 // len(x), 8)) for text in texts])
    ax.set(xlabel=style.plain(name, 36, 2), ylim=(0, 1))
    style.tidy(ax)
