"""Partial dependence of any model's probabilities on a column."""

import calendar
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from scipy import sparse

from ordinalkit.core.arguments import check_choice
from ordinalkit.core.frames import as_pandas
from ordinalkit.core.messages import suggestion
from ordinalkit.core.types import Floats, Ints
from ordinalkit.core.weights import check_weights
from ordinalkit.plots import style
from ordinalkit.plots.complete_cases import with_rows
from ordinalkit.plots.predictions import level_probabilities, probability_scale

_AVERAGED_ROWS = 200
_POINTS = 12
_MOST_CATEGORIES = 12
_MOST_PANELS = 12
_DAY = pd.Timedelta(days=1)
_YEAR = 365.2425 * _DAY
#: A date's trend is drawn in whole turns of the longest cycle that its span holds twice.
_CYCLES = (_YEAR, 7 * _DAY, _DAY)


def partial_dependence(
    model: Any,
    X: Any,
    columns: Any,
    *,
    dates: str = "trend",
    sample_weight: Any = None,
    ax: Any = None,
) -> Any:
    """Draw partial dependence: each level's mean probability, as one column takes each value.

    The mean is over up to 200 of the rows, with their other columns as they are. Numbers run from
    the 2nd percentile to the 98th. Categories get a bar each, for the 12 commonest.

    Parameters
    ----------
    model : fitted model with probabilities, Pipeline or search
    X : rows, as the model takes them
    columns : a column's name or number, or a list of up to 12
    dates : {"trend", "season"}
        What a column of dates shows. For the trend, each row moves by whole years, and so keeps its
        season; in a span of under two years, by whole weeks or days. For the season, it moves to
        each month of its own year.
    sample_weight : optional
    ax : an Axes for each column, optional
    """
    check_choice("dates", dates, ("trend", "season"))
    model, X, _, sample_weight = with_rows(model, X, None, sample_weight)
    X = X.toarray() if sparse.issparse(X) else as_pandas(X)
    table = X if isinstance(X, pd.DataFrame) else pd.DataFrame(np.asarray(X))
    places = [_place(table, name) for name in np.atleast_1d(np.array(columns, dtype=object))]
    if not 0 < len(places) <= _MOST_PANELS:
        raise ValueError(f"Name from 1 to {_MOST_PANELS} columns; got {len(places)}.")
    curves = [dependence_curve(model, X, place, dates, sample_weight) for place in places]
    across = 2 if len(places) in (3, 4) else min(len(places), 3)
    down = -(-len(places) // across)
    size = (3.5 * across + 1.7, 3.1 * down + 0.2)
    axes = style.panels(ax, len(places), size, nrows=down, ncols=across)
    return draw_dependence(axes, curves, across)


class DependenceCurve(NamedTuple):
    """The mean probability of each of the `levels` (across), at each of a column's `values`."""

    name: str
    values: pd.Series
    shares: Floats
    levels: list[Any]


def dependence_curve(
    model: Any, X: Any, place: Any, dates: str, sample_weight: Any
) -> DependenceCurve:
    """Measure `partial_dependence` on the column at one place of a pandas frame or an array."""
    table = X if isinstance(X, pd.DataFrame) else pd.DataFrame(np.asarray(X))
    scale, weights = probability_scale(model), check_weights(sample_weight, len(table))
    rows = np.flatnonzero(weights)
    if len(rows) > _AVERAGED_ROWS:
        rng, shares = np.random.default_rng(0), weights / weights.sum()
        rows = rng.choice(len(table), _AVERAGED_ROWS, replace=bool(np.ptp(weights)), p=shares)
        weights = np.ones(len(table))
    values, cells = _grid(table.iloc[:, place], rows, dates)
    changed = table.iloc[np.tile(rows, len(values))].reset_index(drop=True)
    changed.isetitem(place, cells)
    found = level_probabilities(model, changed if table is X else changed.to_numpy(), scale)
    means = np.average(found.reshape(len(values), len(rows), -1), axis=1, weights=weights[rows])
    name = str(values.name) if table is X else f"x{values.name}"
    return DependenceCurve(name, values, means, scale.levels.tolist())


def draw_dependence(axes: list[Axes], curves: list[DependenceCurve], across: int) -> Any:
    """Draw a curve on each panel of a grid that is so many `across`."""
    for panel, curve in zip(axes, curves, strict=True):
        _draw_stack(panel, curve.values, curve.shares, curve.name)
    for panel in axes[::across]:
        panel.set_ylabel("Probability")
    style.class_key(axes[across - 1], curves[0].levels, "Level", upwards=True)
    return style.drawn(axes)


def _place(table: pd.DataFrame, name: Any) -> int:
    names = table.columns.tolist()
    if name in names:
        return names.index(name)
    if isinstance(name, int | np.integer) and 0 <= name < len(names):
        return int(name)
    raise ValueError(f"X has no column {name!r}. {suggestion(name, map(str, names))}")


def _is_numbers(column: pd.Series) -> bool:
    return column.dtype.kind in "iufmM" and column.nunique() > 2


def shows_seasons(column: pd.Series) -> bool:
    """Tell whether a column holds dates that span enough years to part season from trend."""
    return column.dtype.kind == "M" and column.max() - column.min() >= 2 * _YEAR


def _grid(column: pd.Series, rows: Ints, dates: str) -> tuple[pd.Series, Any]:
    """Return the values to draw, and the cells of the `rows` for each value in turn."""
    values = _values(column)
    if column.dtype.kind == "M" and _is_numbers(column):
        own = column.iloc[rows].fillna(column.dropna().quantile(0.5))
        if dates == "season":
            return _through_the_year(own)
        cycle = next((each for each in _CYCLES if column.max() - column.min() >= 2 * each), None)
        if cycle is not None and column.nunique() > _POINTS:
            return _through_the_span(own, column.min(), column.max(), cycle)
    return values, values.array.repeat(len(rows))


def _through_the_span(
    dates: pd.Series, first: pd.Timestamp, last: pd.Timestamp, cycle: pd.Timedelta
) -> tuple[pd.Series, Any]:
    """Move dates by whole cycles, to within half a cycle of each point from `first` to `last`."""
    points = pd.date_range(first + cycle / 2, last - cycle / 2, _POINTS)
    moved = [dates + (((point - dates) / cycle).round() * cycle).dt.round("D") for point in points]
    return pd.Series(points, name=dates.name), pd.concat(moved).array


def _through_the_year(dates: pd.Series) -> tuple[pd.Series, Any]:
    """Move dates by whole weeks, so that they keep their weekdays, to the middle of each month."""
    middles = (np.arange(12) + 0.5) * (_YEAR / _DAY) / 12
    weeks = [((middle - dates.dt.day_of_year) / 7).round() for middle in middles]
    moved = [dates + pd.to_timedelta(7 * each, unit="D") for each in weeks]
    return pd.Series(calendar.month_abbr[1:], name=dates.name), pd.concat(moved).array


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
        if len(values) * max(len(str(text)) for text in texts) >= 36 and len(values) > 3:
            slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
            ax.set_xticks(x, [style.plain(text, 22, 1) for text in texts], **slant)
        else:
            ax.set_xticks(x, [style.plain(text, max(36 // len(x), 8)) for text in texts])
    ax.set(xlabel=style.plain(name, 36, 2), ylim=(0, 1))
    style.tidy(ax)
