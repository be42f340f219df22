"""Compare two regressions on the same rows."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import null_space

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.fitters.mixed.boundary import added_variances
from ordinalkit.analysis.regression.post_estimation.tests import (
    TestResult,
    by_likelihood,
    by_ratio,
    by_wald,
    untested,
)
from ordinalkit.core.types import Floats
from ordinalkit.inference.designs.crossed import CrossedDesign


class _Embedding(NamedTuple):
    """The wider model's parameters that give a narrower one: `origin` plus any of `moves`."""

    origin: Floats
    moves: Floats


def alike(narrow: Analysis, wide: Analysis) -> tuple[Analysis, Analysis]:
    """Give two models with random effects the same integration.

    That is the finer of their two, unless one was given its points or can have only Laplace's.
    """
    fitters: Any = narrow.fitter, wide.fitter
    if not (narrow.predictors.random and wide.predictors.random and wide.has_likelihood):
        return narrow, wide
    given = [fitter.quadrature_points for fitter in fitters if not fitter.adds_points]
    points = min(given) if given else max(fitter.quadrature_points for fitter in fitters)

    def with_points(one: Analysis, fitter: Any) -> Analysis:
        # Where the quadrature has not settled, there is no test under any rule.
        if fitter.quadrature_points == points or one.fit.unsettled:
            return one
        changed = replace(fitter, quadrature_points=points, adds_points=False)
        return one._replace(fitter=changed).refit(lambda same: same)

    return with_points(narrow, fitters[0]), with_points(wide, fitters[1])


def compare(narrow: Analysis, wide: Analysis) -> TestResult:
    """Test the model of fewer parameters against the other, if that contains it."""
    _check_rows(narrow, wide)
    if wide.imputed:  # the wider model's imputations serve both
        if not set(narrow.designs.inputs) <= set(wide.designs.inputs):
            return untested("not nested")
        rows = narrow.designs.rows(wide.sample.X)
        narrow = narrow._replace(predictors=replace(narrow.predictors, rows=rows))
    embedding = _embed(narrow, wide)
    variances = added_variances(narrow.predictors.random, wide.predictors.random)
    if embedding is None or variances is None:
        remedy = ": compare AIC or BIC" if wide.has_likelihood else ""
        return untested(f"not nested{remedy}")
    if narrow.fit.n_parameters == wide.fit.n_parameters:
        return untested("the same model")
    if narrow.imputed and not wide.imputed:
        return untested("not nested")
    if wide.has_likelihood and (variances or not wide.predictors.random):
        return by_likelihood(narrow.fit, wide.fit, variances)
    if variances:
        return untested("not pooled")
    # Find what the narrower model holds fixed, with each parameter in units of its own error.
    free = np.flatnonzero(wide.fit.free[: wide.fit.layout.size])
    units = np.linalg.norm(wide.fit.checked_covariance().root[free], axis=1)
    moves = embedding.moves[free] / units[:, None]
    held = null_space((moves / np.maximum(np.linalg.norm(moves, axis=0), 1e-300)).T, 1e-9)
    weights = np.zeros((held.shape[1], wide.fit.layout.size))
    weights[:, free] = held.T / units
    if wide.has_likelihood:
        return by_ratio(narrow.fit, wide.fit, weights)
    return by_wald(wide.fit, weights, weights @ embedding.origin)


def _check_rows(first: Analysis, second: Analysis) -> None:
    a, b = first.sample, second.sample
    if len(a) != len(b):
        raise ValueError(
            f"The models were fitted on different rows: {len(a):,} and {len(b):,}. Drop "
            "the rows with blanks in either model's columns from the table, and fit both again."
        )
    if not np.array_equal(a.ranks, b.ranks) or (
        a.n_dropped == b.n_dropped and not np.array_equal(a.origin, b.origin)
    ):
        raise ValueError(
            "The models were fitted on different rows, responses or orders. Fit both on one table "
            "of complete rows."
        )
    if (
        a.roles != b.roles
        or isinstance(a.survey, CrossedDesign) != isinstance(b.survey, CrossedDesign)
        or not np.allclose(a.weights, b.weights)
        or first.fitter.has_likelihood != second.fitter.has_likelihood
    ):
        raise ValueError(
            "The models have different weights, designs or kinds of standard error. Fit both alike."
        )


def _embed(narrow: Analysis, wide: Analysis) -> _Embedding | None:
    """Express one model in the other's parameters, by their columns and not by their names."""
    small, large = narrow.fit.layout, wide.fit.layout
    if small.link != large.link or (small.family != large.family and small.n_classes > 2):
        return None
    inner, outer = narrow.predictors.rows, wide.predictors.rows
    n_rows, free = len(inner.X), wide.fit.free[: large.size]
    shift = sum(
        (sign * rows.offset for sign, rows in ((1, inner), (-1, outer)) if rows.offset is not None),
        np.zeros(n_rows),
    )
    used = np.unique(wide.fit.slope_columns[free[wide.fit.slopes]])
    found = _combination(outer.X[:, used], np.column_stack((inner.X, shift)))
    if found is None:
        return None
    constants, slopes = found[0], np.zeros((large.n_columns, small.n_columns + 1))
    slopes[used] = found[1]

    def image(column: int | None, shape: Floats) -> Floats | None:
        """Return the parameters that give `shape` over the cuts, times 1 or a narrow column."""
        own = np.linalg.lstsq(large.basis, shape, rcond=None)[0]
        if not np.allclose(large.basis @ own, shape):
            return None
        result = np.zeros(large.size)
        result[: large.width] = own if column is None else -constants[column] * own
        for j in [] if column is None else np.flatnonzero(slopes[:, column]).tolist():
            if j in large.nonproportional:
                result[large.places(j)] = slopes[j, column] * own
            elif np.ptp(shape) == 0:
                result[large.places(j)] = slopes[j, column] * shape[0]
            else:
                return None
        return result

    flat = np.ones(small.n_classes - 1)
    images = [image(small.n_columns, flat), *(image(None, shape) for shape in small.basis.T)]
    for j in range(small.n_columns):
        shapes = small.basis.T if j in small.nonproportional else [flat]
        images += [image(j, shape) for shape in shapes]
    if inner.scale is not None:
        places = wide.fit.scales[free[large.scale]]
        scale = np.empty((n_rows, 0)) if outer.scale is None else outer.scale[:, free[large.scale]]
        if (found := _combination(scale, inner.scale)) is None:
            return None
        images += list(found[1].T @ np.eye(large.size)[places])
    known = [each for each in images if each is not None]
    return _Embedding(known[0], np.array(known[1:]).T) if len(known) == len(images) else None


def _combination(columns: Floats, targets: Floats) -> tuple[Floats, Floats] | None:
    """Return the constants and slopes that make `targets` of `columns`, if any do."""
    centre, middle = columns.mean(axis=0), targets.mean(axis=0)
    spread = np.maximum(columns.std(axis=0), 1e-300)
    size = np.maximum(targets.std(axis=0), 1e-6 * np.abs(middle) + 1e-300)
    columns, targets = (columns - centre) / spread, (targets - middle) / size
    slopes = np.linalg.lstsq(columns, targets, rcond=None)[0]
    if np.abs(targets - columns @ slopes).max() > 1e-6:
        return None
    slopes = np.where(np.abs(slopes) > 1e-8, slopes, 0) * size / spread[:, None]
    return middle - centre @ slopes, slopes
