"""Follow a cohort through the visits in each arm, and average over its subjects (g-computation)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.polynomial import chebyshev

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.formulas.syntax import PREVIOUS
from ordinalkit.analysis.regression.longitudinal.cohort import Cohort, Course, states_of
from ordinalkit.analysis.regression.longitudinal.markov import States, propagate
from ordinalkit.analysis.regression.post_estimation import grid
from ordinalkit.core.types import Floats
from ordinalkit.solvers.link.layout import Covariates

_BLOCK_GROUPS, _BLOCK_ROWS = 500, 50_000
_NODES = (24, 64, 160)
_TOLERANCE = 1e-10  # of the last Chebyshev coefficients of a probability


class Margins(NamedTuple):
    """One fit's occupancies, of shape (arms, visits, levels), and what their errors need.

    `gradient` adds an axis for the parameters, and `own` one for the subjects.
    """

    cohort: Cohort
    value: Floats
    gradient: Floats
    own: Floats

    @classmethod
    def of(cls, analysis: Analysis, course: Course, settings: pd.DataFrame) -> "Margins":
        """`settings` has a row for each arm."""
        cohort = Cohort.of(analysis, course)
        follower = _Follower(analysis, course, cohort, states_of(analysis, cohort))
        columns = [name for name in cohort.data if name not in settings]
        arms = [
            follower.follow(grid.with_values(cohort.data, settings, arm), columns)
            for arm in range(len(settings))
        ]
        own, gradient = map(np.array, zip(*arms, strict=True))
        return cls(cohort, own @ follower.shares, gradient, own)


class _Follower(NamedTuple):
    analysis: Analysis
    course: Course
    cohort: Cohort
    states: States

    @property
    def shares(self) -> Floats:
        return self.cohort.weights / self.cohort.weights.sum()

    def follow(self, data: pd.DataFrame, columns: list[str]) -> tuple[Floats, Floats]:
        """Return each subject's occupancies, and the gradient of their mean.

        The subjects' `data` differ only in the `columns`.
        """
        groups = np.zeros(len(data), dtype=np.intp)
        if columns:
            groups = data.groupby(columns, observed=True, sort=False).ngroup().to_numpy()
        if self._only_shift(set(columns)):
            for n_nodes in (n for n in _NODES if 2 * n <= groups.max()):
                if found := self._interpolated(data, n_nodes):
                    return found

        fit, levels, size = self.analysis.fit, self.cohort.levels, self.states.n_levels
        patterns = data.iloc[np.unique(groups, return_index=True)[1]]
        starts = np.zeros((len(patterns), size))
        np.add.at(starts, (groups, levels), self.shares)
        gradient = np.zeros((len(self.course.times), size, len(fit.estimates)))
        own = np.empty((len(self.course.times), size, len(data)))
        for first in range(0, len(patterns), _BLOCK_GROUPS):
            block = slice(first, first + _BLOCK_GROUPS)
            members = np.flatnonzero((groups >= block.start) & (groups < block.stop))
            visits = self._rows_by_visit(patterns.iloc[block])
            reached, moves = propagate(fit, self.states, visits, starts[block])
            gradient += moves
            own[..., members] = reached[:, groups[members] - first, levels[members]].swapaxes(1, 2)
        return own, gradient

    def _only_shift(self, columns: set[str]) -> bool:
        """Tell whether some columns add the same to a subject's latent value at every step."""
        designs, changing = self.analysis.designs, {PREVIOUS, *self.course.values}
        design, by_cut = designs.location, self.analysis.predictors.nonproportional
        for term, variables in design.terms.items():
            reads = design.columns_of(variables)
            is_by_cut = np.isin(design.term_columns[term], by_cut).any()
            if reads & columns and (reads & changing or is_by_cut):
                return False
        return columns.isdisjoint({*designs.scale.inputs, *design.columns_of(design.offsets)})

    def _interpolated(self, data: pd.DataFrame, n_nodes: int) -> tuple[Floats, Floats] | None:
        """Do as `follow` for a few shifts of one subject, and interpolate the others between them.

        Return None if that many Chebyshev nodes are too few.
        """
        fit, first = self.analysis.fit, self.analysis.sample.X.iloc[[0]]
        at_one_step = grid.with_values(data, first.drop(columns=list(data)), 0)
        X = self.analysis.designs.rows(grid.check_complete(self.analysis, at_one_step)).X
        differences = X - X[0]
        shifts = differences @ fit.estimates[fit.layout.shared]
        centre, reach = (shifts.max() + shifts.min()) / 2, max(np.ptp(shifts) / 2, 0.1)
        nodes = chebyshev.chebpts1(n_nodes)
        to_series = np.linalg.inv(chebyshev.chebvander(nodes, n_nodes - 1))
        polynomials = chebyshev.chebvander((shifts - centre) / reach, n_nodes - 1)
        is_at = np.eye(self.states.n_levels)[self.cohort.levels]
        values = polynomials @ to_series

        def shifted(rows: Covariates) -> Covariates:
            size = len(rows.X)
            rows = rows.take(np.tile(np.arange(size), n_nodes))
            added = np.repeat(centre + reach * nodes, size)
            return rows._replace(offset=added if rows.offset is None else added + rows.offset)

        visits = map(shifted, self._rows_by_visit(data.iloc[:1]))
        reached, gradient = propagate(fit, self.states, visits, (values.T * self.shares) @ is_at)
        if np.abs(np.tensordot(to_series[-2:], reached, (1, 1))).max() > _TOLERANCE:
            return None
        slopes = polynomials[:, :-1] @ chebyshev.chebder(to_series) / reach
        own = np.empty((len(reached), self.states.n_levels, len(data)))
        for level in np.unique(self.cohort.levels):
            members = np.flatnonzero(self.cohort.levels == level)
            from_level = reached[:, :, level].swapaxes(1, 2)
            own[..., members] = from_level @ values[members].T
            by_node = (slopes[members].T * self.shares[members]) @ differences[members]
            gradient[..., fit.layout.shared] += from_level @ by_node
        return own, gradient

    def _rows_by_visit(self, subjects: pd.DataFrame) -> Iterator[Covariates]:
        """Yield each visit's design, for every subject at every transient level."""
        analysis, transient = self.analysis, self.states.transient
        size = len(subjects) * len(transient)
        step, dtype = max(1, _BLOCK_ROWS // size), analysis.sample.X[PREVIOUS].dtype
        for first in range(0, len(self.course.times), step):
            visits = self.course.values.iloc[first : first + step]
            shape = len(visits), len(subjects), len(transient)
            visit, subject, level = np.indices(shape).reshape(3, -1)
            columns = {PREVIOUS: pd.Categorical.from_codes(transient[level], dtype=dtype)}
            columns |= {name: column.array.take(visit) for name, column in visits.items()}
            columns |= {name: column.array.take(subject) for name, column in subjects.items()}
            data = grid.check_complete(analysis, pd.DataFrame(columns, copy=False))
            rows = analysis.designs.rows(data)
            yield from (rows.take(slice(at, at + size)) for at in range(0, len(data), size))
