"""Error analysis: the segments of a table in which a model's held-out errors are clearly greater.

A segment is one column's category, range or blanks. Each is compared with all the other rows by a
one-sided t test, with errors clustered by the independent units. Bonferroni's correction allows for
all the segments that were looked at.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import special

from ordinalkit.audit.auditing import columns_naming
from ordinalkit.core.costs import cost_matrix
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.data.schema import Schema
from ordinalkit.metrics import Scorer
from ordinalkit.prediction.models.held_out import HeldOut
from ordinalkit.prediction.models.operating_points import effective_size
from ordinalkit.report.findings import Segments
from ordinalkit.workflows.compare.cuts import Sample

_FAMILY_WISE_LEVEL = 0.05
_LEAST_RATIO = 1.25  # of a segment's error to that of the other rows
_FEWEST_UNITS = 20  # in a segment, and outside it
_MOST_COLUMNS = 1_000
_MOST_FOR_A_COLUMN = 3
#: A column with more categories names entities, such as customers, and no segment names one.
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
    sample = Sample(rows.weights, rows.units, repeats)
    entities = _entity_columns(X, rows.groups)
    records, n_tested = [], 0
    for name, values in X.iloc[:, :_MOST_COLUMNS].items():
        for label, inside in () if name in entities else _segments_of(values):
            if (found := _test(losses, inside, sample)) is None:
                continue
            n_tested += 1
            error, others, p_value = found
            if error - others >= (_LEAST_RATIO - 1) * abs(others):
                of_baseline = np.average(usual[inside], weights=rows.weights[inside])
                n_rows = round(inside.sum() / repeats)
                records.append((name, label, n_rows, error, others, of_baseline, p_value))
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


def _test(losses: Floats, inside: Array, sample: Sample) -> tuple[float, float, float] | None:
    """Return the mean loss inside and outside, and the p-value; or None, with too few units."""
    weights, sides = sample.weights, (inside, ~inside)
    n_units = min(effective_size(weights[side], sample.units[side]) for side in sides)
    if n_units / sample.repeats < _FEWEST_UNITS:
        return None
    error, others = (float(np.average(losses[side], weights=weights[side])) for side in sides)
    slopes = np.where(inside, 1 / weights[inside].sum(), -1 / weights[~inside].sum())
    # Losses are skewed, so one side's own spread can be far too low. Take the greater of that and
    # the spread of all rows.
    own = sample.variance(slopes * (losses - np.where(inside, error, others)))
    spread = np.average((losses - np.average(losses, weights=weights)) ** 2, weights=weights)
    pooled = spread * np.sum((slopes * weights) ** 2) * sample.repeats
    statistic = (error - others) / np.sqrt(max(own, pooled, 1e-24))
    return error, others, float(special.stdtr(n_units / sample.repeats - 1, -statistic))


def _entity_columns(X: pd.DataFrame, groups: Ints | None) -> set[str]:
    """Return the columns whose values stand for people or things: groups, and long lists."""
    schema = Schema.carried_by(X) or Schema([])
    declared = {name for name, column in schema.items() if column.kind in ("entity", "identifier")}
    categories = X.select_dtypes("category").items()
    long = {str(name) for name, values in categories if values.nunique() > _MOST_CATEGORIES}
    return {*declared, *long, *columns_naming(groups, X)}


def _segments_of(values: pd.Series) -> Iterator[tuple[str, Array]]:
    """Yield the label and the rows of each of a column's segments."""
    if (blank := values.isna().to_numpy()).any():
        yield "blank", blank
    if blank.all():
        return
    if values.dtype == "category":
        codes = values.cat.codes.to_numpy()
        for code, level in enumerate(values.cat.categories):
            yield str(level), codes == code
    elif values.dtype.kind == "M":
        yield from _date_ranges(values)
    elif values.dtype.kind == "m":
        yield from _number_ranges(values.dt.total_seconds() / 3600, " hours")
    elif values.dtype.kind not in "iufb":
        lengths = values.map(lambda text: len(text) if isinstance(text, str) else np.nan)
        yield from _number_ranges(lengths, " characters")
    else:
        yield from _number_ranges(values, "")


def _number_ranges(values: pd.Series, unit: str) -> Iterator[tuple[str, Array]]:
    """Cut at round numbers near some quantiles, so that an edge gives away no row's value."""
    numbers = values.to_numpy(dtype=float, na_value=np.nan)
    known = numbers[np.isfinite(numbers)]
    if len(distinct := np.unique(known)) <= _MOST_DISTINCT_NUMBERS:
        for value in distinct:
            yield f"{value:.10g}{unit}", numbers == value
        return
    quantiles = np.unique(np.quantile(known, _QUANTILES))
    gaps = np.diff(quantiles, prepend=distinct[0], append=distinct[-1])
    gaps[gaps <= 0] = np.ptp(distinct)
    steps = 10 ** np.floor(np.log10(np.minimum(gaps[:-1], gaps[1:])))
    if np.all(distinct == np.round(distinct)):
        steps = np.maximum(steps, 1)
    edges = np.unique([float(f"{edge:.12g}") for edge in np.round(quantiles / steps) * steps + 0])
    yield from _ranges(numbers, edges, [f"{edge:,.12g}{unit}" for edge in edges], "under")


def _date_ranges(values: pd.Series) -> Iterator[tuple[str, Array]]:
    """Cut at the starts of years, months, days or hours, as the span allows."""
    dates = values.dt.tz_localize(None).to_numpy()
    known = np.sort(dates[~np.isnat(dates)])
    quantiles = known[(np.array(_QUANTILES) * len(known)).astype(np.intp)]
    for unit in "YMDh":
        edges = np.unique(quantiles.astype(f"datetime64[{unit}]"))
        if len(edges) == len(np.unique(quantiles)) > 1:
            break
    yield from _ranges(dates, edges, [str(edge) for edge in edges], "before")


def _ranges(
    values: Array, edges: Array, names: list[str], below: str
) -> Iterator[tuple[str, Array]]:
    yield f"{below} {names[0]}", values < edges[0]
    for (low, high), (start, end) in zip(pairwise(edges), pairwise(names), strict=True):
        yield f"from {start}, {below} {end}", (low <= values) & (values < high)
    yield f"from {names[-1]}", values >= edges[-1]
