"""Multiple imputation by chained equations (MICE), substantive-model compatible (SMC-FCS).

Each blank gets candidates from its column's model given the other predictors. It takes one of
them, or keeps its value, in proportion to the probability that the regression gives to the row's
response. That is a Gibbs step for f(x | others, y) ∝ f(y | x, others) f(x | others).

The regression is fitted on the rows that have a response. Blank responses are drawn from it last.

References
----------
Bartlett, Seaman, White and Carpenter (2015), Multiple imputation of covariates by fully conditional
specification: accommodating the substantive model.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import DesignSpecs
from ordinalkit.analysis.regression.fitters.fixed import FixedEffects
from ordinalkit.analysis.regression.fitters.measurement.fitter import in_quantiles
from ordinalkit.analysis.regression.imputation import context
from ordinalkit.analysis.regression.imputation.columns import Coded, ColumnModel
from ordinalkit.analysis.regression.imputation.outcome import GRADES, OutcomeModel, unweighted
from ordinalkit.analysis.regression.imputation.responses import ResponseDraws, drawn_outcomes
from ordinalkit.analysis.regression.sample import Sample
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.solvers.link.layout import Covariates

MAX_CATEGORIES = 100

_CANDIDATES = 7
_FEWEST_SWEEPS, _MOST_SWEEPS = 10, 50

#: For each column that has blanks, its codes in each chain.
State = dict[str, Ints]


class Chains:
    """The imputation model of one sample. Its chains run side by side.

    The copies of a duplicate row are one observation, so the model has only the first of them.
    """

    def __init__(
        self,
        fixed: FixedEffects,
        designs: DesignSpecs,
        nonproportional: Ints,
        auxiliary: list[str],
        duplicates: Ints | None,
    ) -> None:
        sample, self.designs, self.auxiliary = fixed.sample, designs, auxiliary
        self.data = sample.X
        distinct, self.originals = _distinct_rows(sample, duplicates)
        groupings = context.groupings_of(sample, designs, distinct)
        if len(distinct) < len(sample):
            sample = sample.take(distinct)
        self.columns: dict[str, Coded] = {}
        self.start: State = {}
        for name in [*designs.inputs, *auxiliary]:
            column = Coded.of(sample.X[name])
            if name in sample.filled:
                self.start[name] = column.codes
                column = replace(column, codes=np.where(sample.filled[name], -1, column.codes))
            self.columns[name] = _checked(column, is_modelled=name in [*self.start, *auxiliary])

        columns = list(self.columns.values())
        context.refuse_group_level_blanks(columns, groupings)
        self.context = context.context_of(sample, columns, groupings)
        graded = fixed.in_grades(in_quantiles(sample, GRADES))
        self.ranks, self.rows = graded.sample.ranks, np.arange(len(sample.X))
        self.value_ranks, self.family, self.link = sample.value_ranks, fixed.family, fixed.link
        blank = sample.filled_responses
        self.is_blank = np.zeros(len(self.rows), dtype=bool) if blank is None else blank
        self.observed = self.rows[~self.is_blank]
        fitted = replace(graded, sample=graded.sample.take(self.observed))
        first = self._covariates(self.start, self.rows).take(self.observed)
        self.outcome = OutcomeModel(unweighted(fitted), first, nonproportional)

    @property
    def n_sweeps(self) -> int:
        """Enough to forget the start, which fades about as a power of the share of blanks."""
        share = max(len(column.blanks) for column in self.columns.values()) / len(self.rows)
        needed = np.log(0.01) / np.log(0.25 + 0.75 * share)
        return int(np.clip(np.ceil(needed), _FEWEST_SWEEPS, _MOST_SWEEPS))

    def run(
        self, n_chains: int, random: np.random.Generator
    ) -> tuple[list[pd.DataFrame], list[ResponseDraws]]:
        """Return the columns as each of some chains completes them, and any responses' draws."""
        state = {name: np.tile(codes, (n_chains, 1)) for name, codes in self.start.items()}
        models = {name: ColumnModel(self.columns[name], random) for name in state}
        estimates = np.tile(self.outcome.start, (n_chains, 1))
        for _ in range(self.n_sweeps if state else 1):
            rows = self._in_each_chain(state, self.observed, n_chains)
            estimates, parameters = self.outcome.draw(rows, estimates, random)
            for name, model in models.items():
                proposed = model.propose(state[name], self._others(name, state), _CANDIDATES)
                self._choose(name, proposed, state, parameters, random)
        frames = [self.data.copy(deep=False) for _ in range(n_chains)]
        for name in state:
            for frame, codes in zip(frames, state[name], strict=True):
                frame[name] = self.columns[name].values.take(codes[self.originals])
        return frames, [self._responses(state, parameters, random)] if self.is_blank.any() else []

    def _responses(
        self, state: State, parameters: Floats, random: np.random.Generator
    ) -> ResponseDraws:
        blanks, seen = self.rows[self.is_blank], self.observed
        shape = len(parameters), len(blanks)
        cuts = self.outcome.cuts(parameters, self._in_each_chain(state, blanks, len(parameters)))
        outcomes = drawn_outcomes(self.ranks[seen], self.value_ranks[seen], shape, random)
        rows = np.flatnonzero(self.is_blank[self.originals])
        places = np.searchsorted(blanks, self.originals[rows])
        drawn: list[Array] = [*cuts, outcomes, random.random(shape)]
        draws = [each[:, places] for each in drawn]
        return ResponseDraws(rows, self.family, self.link, *draws)

    def _in_each_chain(self, state: State, rows: Ints, n_chains: int) -> Covariates:
        own = {name: codes[:, rows] for name, codes in state.items()}
        return self._covariates(own, np.tile(rows, n_chains))

    def _choose(
        self,
        name: str,
        proposed: Ints,
        state: State,
        parameters: Floats,
        random: np.random.Generator,
    ) -> None:
        """Put one of the `proposed` values in each blank, or keep the present one."""
        blanks = self.columns[name].blanks
        candidates = np.concatenate((state[name][:, None, blanks], proposed), axis=1)
        shape = candidates.shape
        tried = {
            own: np.broadcast_to(codes[:, None, blanks], shape) for own, codes in state.items()
        }
        rows = self._covariates(tried | {name: candidates}, np.broadcast_to(blanks, shape).ravel())
        with np.errstate(all="ignore"):  # a term may have no value at a candidate
            ranks = np.tile(self.ranks[blanks], shape[1])
            chances = self.outcome.likelihood(parameters, rows, ranks).reshape(shape)
        chances[..., self.is_blank[blanks]] = 1  # a blank response says nothing
        is_valid = np.isfinite(rows.X.sum(axis=1)).reshape(shape) & (chances > 0)
        running = np.cumsum(np.where(is_valid, chances, 0), axis=1)
        marks = random.random((shape[0], 1, shape[2])) * running[:, -1:]
        chosen = np.sum(running < marks, axis=1, keepdims=True)
        state[name][:, blanks] = np.take_along_axis(candidates, chosen, axis=1)[:, 0]

    def _covariates(self, state: State, rows: Ints) -> Covariates:
        """Return the outcome model's columns, for some rows with the codes of `state`."""
        codes = {
            name: state[name].ravel() if name in state else column.codes[rows]
            for name, column in self.columns.items()
        }
        values = {name: self.columns[name].values.take(codes[name]) for name in self.designs.inputs}
        found = self.designs.rows(pd.DataFrame(values, copy=False))
        added = [self.columns[name].features(codes[name]) for name in self.auxiliary]
        return found._replace(X=np.hstack([found.X, *added, self.context[rows]]))

    def _others(self, name: str, state: State) -> Floats:
        """Return the features that a column is modelled on, in each chain."""
        parts = [np.ones((len(self.rows), 1)), self.context]
        parts += [
            column.features(state.get(own, column.codes))
            for own, column in self.columns.items()
            if own != name
        ]
        shape = state[name].shape
        return np.concatenate([np.broadcast_to(p, (*shape, p.shape[-1])) for p in parts], axis=2)


def _distinct_rows(sample: Sample, duplicates: Ints | None) -> tuple[Ints, Ints]:
    """Return the rows that repeat no earlier one, and each row's original among those.

    `duplicates` has a number for each of the table's rows. Rows with one number may still differ
    in a cell, and then stay apart.
    """
    if duplicates is None:
        return np.arange(len(sample)), np.arange(len(sample))
    columns = {str(name): pd.factorize(column)[0] for name, column in sample.X.items()}
    columns[sample.response] = sample.value_ranks
    blanks = sample.imputed_cells
    cells = [np.where(blanks.get(name, False), -1, codes) for name, codes in columns.items()]
    cells.append(duplicates[sample.origin])
    _, firsts, patterns = np.unique(cells, return_index=True, return_inverse=True, axis=1)
    distinct, originals = np.unique(firsts[patterns], return_inverse=True)
    return distinct, originals


def _checked(column: Coded, *, is_modelled: bool) -> Coded:
    if is_modelled and column.is_nominal and len(column.values) > MAX_CATEGORIES:
        raise ValueError(
            f"{column.name!r} has {len(column.values):,} categories, and the imputer takes at most "
            f"{MAX_CATEGORIES}. Merge some, or leave the column out."
        )
    return column
