"""Error analysis: the segments of a table in which a model's held-out errors are clearly greater.

A segment is one column's category, range or blanks. Each is compared with all the other rows by a
one-sided t test, with errors clustered by the independent units. Bonferroni's correction allows for
all the segments that were looked at.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ordinalkit.audit.auditing import columns_naming
from ordinalkit.core.costs import cost_matrix
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.metrics import Scorer
from ordinalkit.prediction.models.held_out import HeldOut
from ordinalkit.report.findings import Segments, entity_columns

_FAMILY_WISE_LEVEL = 0.05
_LEAST_RATIO = 1.25  # of a segment's error to that of the other rows
_FEWEST_UNITS = 20  # in a segment, and outside it
_MOST_COLUMNS = 1_000
_MOST_FOR_A_COLUMN = 3
#: A column with more categories may name people or things, so it has no segments.
_MOST_CATEGORIES = 60
_MOST_DISTINCT_NUMBERS = 10  # that are each a segment
_QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
_COLUMNS = ["column", "segment", "rows", "error", "other_rows", "baseline", "p_value"]


def worse_segments(
    X: pd.DataFrame, rows: HeldOut, baseline: HeldOut | None, scorer: Scorer, repeats: float = 1.0
) -> Segments:
    """Test the segments of `X`, which has a row for each of the held-out `rows`."""
    metric = scorer.name if scorer.name in ("mean_cost", "rps") else "mae"
    losses = _losses(rows, metric, scorer)
    usual = np.full(len(losses), np.nan) if baseline is None else _losses(baseline, metric, scorer)
    test = _SegmentTest(losses, rows, repeats)
    unnamed = {*entity_columns(X), *columns_naming(rows.groups, X)}
    records, n_tested = [], 0
    for name, values in X.iloc[:, :_MOST_COLUMNS].items():
        if name in unnamed or (partition := _partition(values)) is None:
            continue
        errors, others, p_values = test.of(partition.codes, len(partition.labels))
        n_tested += int(np.sum(~np.isnan(p_values)))
        is_worse = errors - others >= (_LEAST_RATIO - 1) * np.abs(others)
        for code in np.flatnonzero(is_worse & (p_values < _FAMILY_WISE_LEVEL)):
            inside = partition.codes == code
            of_baseline = np.average(usual[inside], weights=rows.weights[inside])
            figures = errors[code], others[code], of_baseline, p_values[code]
            records.append((name, partition.labels[code], round(inside.sum() / repeats), *figures))
    table = pd.DataFrame(records, columns=_COLUMNS)
    table["p_value"] = table["p_value"].astype(float) * n_tested
    table = table[table["p_value"] < _FAMILY_WISE_LEVEL].sort_values("p_value", kind="stable")
    table = table.groupby("column").head(_MOST_FOR_A_COLUMN)
    return Segments(table.reset_index(drop=True), metric, n_tested)


def _losses(rows: HeldOut, metric: str, scorer: Scorer) -> Floats:
    if metric == "rps":
        return rows.rps()
    if metric == "mean_cost":
        return cost_matrix(scorer.costs, rows.scale.levels)[rows.true, rows.predicted]
    return np.abs(rows.scale.positions[rows.true] - rows.scale.positions[rows.predicted])


class _SegmentTest:
    """Tests all of a column's segments in a few passes over the rows."""

    def __init__(self, losses: Floats, rows: HeldOut, repeats: float) -> None:
        self.weights, self.repeats = rows.weights, repeats
        self.units, self.has_groups = rows.units, rows.groups is not None
        self.mean = np.average(losses, weights=self.weights)
        self.spread = np.average((losses - self.mean) ** 2, weights=self.weights)
        self.weighted_losses = self.weights * (losses - self.mean)  # which sum to 0
        self.unit_weights = np.bincount(self.units, self.weights)
        self.unit_losses = np.bincount(self.units, self.weighted_losses)

    def of(self, codes: Ints, n_segments: int) -> tuple[Array, Array, Array]:
        """Return each segment's mean loss, the other rows', and a p-value or, if small, NaN."""
        # A cell is the rows of one unit in one segment.
        weight: Array
        loss: Array
        unit, segment, weight, loss = self.units, codes, self.weights, self.weighted_losses
        if self.has_groups:
            cells, cell = np.unique(self.units * n_segments + codes, return_inverse=True)
            unit, segment = np.divmod(cells, n_segments)
            weight, loss = np.bincount(cell, weight), np.bincount(cell, loss)
        unit_weight, unit_loss = self.unit_weights[unit], self.unit_losses[unit]

        def total(values: Array) -> Array:
            return np.bincount(segment, values, n_segments)

        with np.errstate(divide="ignore", invalid="ignore"):  # a segment may have no row, or all
            inside = total(weight)
            outside = self.weights.sum() - inside
            error, others = total(loss) / inside, -total(loss) / outside

            # Each unit's influence on the difference, were none of its rows in the segment.
            all_weights, all_losses = self.unit_weights, self.unit_losses
            squares = all_losses @ all_losses - 2 * others * (all_losses @ all_weights)
            squares += others**2 * (all_weights @ all_weights)
            if_outside = (others[segment] * unit_weight - unit_loss) / outside[segment]
            influence = if_outside + (loss - error[segment] * weight) / inside[segment]
            influence += (loss - others[segment] * weight) / outside[segment]
            clustered = squares / outside**2 + total(influence**2 - if_outside**2)

            # Losses are skewed, so a segment's own spread can be far too low. The variance is at
            # least that of independent rows with the spread of all.
            own_squares = np.bincount(codes, self.weights**2, n_segments)
            other_squares = self.weights @ self.weights - own_squares
            pooled = self.spread * (own_squares / inside**2 + other_squares / outside**2)
            statistic = (error - others) / np.sqrt(np.maximum(clustered, pooled) * self.repeats)

            left = all_weights @ all_weights + total((unit_weight - weight) ** 2 - unit_weight**2)
            n_units = np.minimum(inside**2 / total(weight**2), outside**2 / left) / self.repeats
            p_values = special.stdtr(n_units - 1, -statistic)
        p_values[~(n_units >= _FEWEST_UNITS)] = np.nan
        return self.mean + error, self.mean + others, p_values


class _Partition(NamedTuple):
    """The labels of a column's segments, and each row's place among them."""

    labels: list[str]
    codes: Array


def _partition(values: pd.Series) -> _Partition | None:
    """Divide a column into segments, with its blanks last. Return None if it has none to name."""
    if (blank := values.isna().to_numpy()).all():
        return None
    if values.dtype == "category":
        if values.nunique() > _MOST_CATEGORIES:
            return None
        known = _Partition([*map(str, values.cat.categories)], values.cat.codes.to_numpy(np.intp))
    elif values.dtype.kind == "M":
        known = _date_ranges(values)
    elif values.dtype.kind == "m":
        known = _number_ranges(values.dt.total_seconds() / 3600, " hours")
    elif values.dtype.kind in "iufb":
        known = _number_ranges(values, "")
    else:
        known = _number_ranges(values.str.len(), " characters")
    return _Partition([*known.labels, "blank"], np.where(blank, len(known.labels), known.codes))


def _number_ranges(values: pd.Series, unit: str) -> _Partition:
    """Cut at round numbers near some quantiles, so that an edge gives away no row's value."""
    numbers = values.to_numpy(dtype=float, na_value=np.nan)
    known = numbers[np.isfinite(numbers)]
    if len(distinct := np.unique(known)) <= _MOST_DISTINCT_NUMBERS:
        labels = [f"{value:.10g}{unit}" for value in distinct]
        return _Partition(labels, np.searchsorted(distinct, numbers))
    quantiles = np.unique(np.quantile(known, _QUANTILES))
    gaps = np.diff(quantiles, prepend=distinct[0], append=distinct[-1])
    gaps[gaps <= 0] = np.ptp(distinct)
    steps = 10 ** np.floor(np.log10(np.minimum(gaps[:-1], gaps[1:])))
    if np.all(distinct == np.round(distinct)):
        steps = np.maximum(steps, 1)
    edges = np.unique([float(f"{edge:.12g}") for edge in np.round(quantiles / steps) * steps + 0])
    return _ranges(numbers, edges, [f"{edge:,.12g}{unit}" for edge in edges], "under")


def _date_ranges(values: pd.Series) -> _Partition:
    """Cut at the starts of years, months, days or hours, as the span allows."""
    dates = values.dt.tz_localize(None).to_numpy()
    known = np.sort(dates[~np.isnat(dates)])
    quantiles = known[(np.array(_QUANTILES) * len(known)).astype(np.intp)]
    for unit in "YMDh":
        edges = np.unique(quantiles.astype(f"datetime64[{unit}]"))
        if len(edges) == len(np.unique(quantiles)) > 1:
            break
    return _ranges(dates, edges, [str(edge) for edge in edges], "before")


def _ranges(values: Array, edges: Array, names: list[str], below: str) -> _Partition:
    between = [f"from {start}, {below} {end}" for start, end in pairwise(names)]
    labels = [f"{below} {names[0]}", *between, f"from {names[-1]}"]
    return _Partition(labels, np.searchsorted(edges, values, side="right"))
