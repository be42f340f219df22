"""Multiple imputation by chained equations (MICE), substantive-model compatible (SMC-FCS).

Each blank gets candidates from its column's model given the other predictors. It takes one of
them, or keeps its value, in proportion to the probability that the regression gives to the row's
response. That is a Gibbs step for f(x | others, y) ∝ f(y | x, others) f(x | others).

References
----------
Bartlett, Seaman, White and Carpenter (2015), Multiple imputation of covariates by fully conditional
specification: accommodating the substantive model.
"""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import DesignSpecs
from ordinalkit.analysis.regression.fitters.fixed import FixedEffects
from ordinalkit.analysis.regression.fitters.measurement.fitter import in_quantiles
from ordinalkit.analysis.regression.fitters.mixed.structure import GroupingFactor
from ordinalkit.analysis.regression.imputation import context
from ordinalkit.analysis.regression.imputation.columns import Coded, ColumnModel
from ordinalkit.analysis.regression.imputation.outcome import OutcomeModel, unweighted
from ordinalkit.analysis.regression.sample import Sample
from ordinalkit.core.arguments import argument
from ordinalkit.core.threads import in_threads
from ordinalkit.core.types import Floats, Ints
from ordinalkit.solvers.link.layout import Covariates

MAX_IMPUTATIONS = 1_000
MAX_CATEGORIES = 100

_CANDIDATES = 7
_GRADES = 20  # of a measurement, in the imputer's own regression
_FEWEST_SWEEPS, _MOST_SWEEPS = 10, 50
#: Chains run side by side, as many as make about this many rows. Cores don't change the blocks.
_BLOCK_ROWS, _MOST_CHAINS = 12_000, 25

#: For each column that has blanks, its codes in each chain.
State = dict[str, Ints]


@dataclass(frozen=True)
class Imputer:
    """How many imputations to make, from which further columns, and with which random numbers."""

    n_imputations: int
    auxiliary: list[str]
    random_state: int = 0

    def __post_init__(self) -> None:
        count = self.n_imputations
        if not isinstance(count, Integral) or not 2 <= count <= MAX_IMPUTATIONS:
            raise ValueError(
                argument("impute") + f" is a number of imputations, from 2 to {MAX_IMPUTATIONS:,}, "
                f"such as 20; got {count!r}."
            )

    def started(self, sample: Sample) -> Sample:
        """Fill each blank with a random one of its column's values, where the chains start."""
        if np.any(sample.counts != 1):
            raise ValueError(
                "Rows that stand for several need several imputed values each. Repeat each row as "
                "often as its count, and leave out " + argument("weights") + "."
            )
        random, data = np.random.default_rng(self.random_state), sample.X.copy(deep=False)
        filled = {name: blank for name in data if (blank := data[name].isna().to_numpy()).any()}
        for name, blank in filled.items():
            if data[name].nunique() < 2:
                raise ValueError(
                    f"{name!r} has fewer than two values in the rows to analyse, so it can't be "
                    "imputed. Leave it out."
                )
            places = np.arange(len(data))
            places[blank] = random.choice(np.flatnonzero(~blank), blank.sum())
            data[name] = data[name].array.take(places)
        return replace(sample, X=data, filled=filled)

    def completed(
        self, fixed: FixedEffects, designs: DesignSpecs, nonproportional: Ints, n_jobs: int | None
    ) -> list[Sample]:
        """Return the imputations of a fitter's sample, which is one that has been `started`."""
        sample = fixed.sample
        if not sample.filled.keys() & set(designs.inputs):
            return [replace(sample, X=sample.X.drop(columns=self.auxiliary), filled={})]
        if any(term.design.names for term in designs.random):
            raise ValueError(
                argument("impute") + " takes random intercepts, and no random slopes. Drop the "
                "slopes, or make the imputations elsewhere and name their column in "
                + argument("imputation")
                + "."
            )
        chains = _Chains(fixed, designs, nonproportional, self.auxiliary)
        size = int(np.clip(_BLOCK_ROWS // len(sample.X), 1, _MOST_CHAINS))
        sizes = np.diff([*range(0, self.n_imputations, size), self.n_imputations])
        seeds = np.random.SeedSequence(self.random_state).spawn(len(sizes))
        blocks = in_threads(lambda job: chains.run(*job), zip(sizes, seeds, strict=True), n_jobs)
        filled = {name: sample.filled[name] for name in sample.filled if name in designs.inputs}
        return [replace(sample, X=data, filled=filled) for block in blocks for data in block]


class _Chains:
    def __init__(
        self, fixed: FixedEffects, designs: DesignSpecs, nonproportional: Ints, auxiliary: list[str]
    ) -> None:
        sample, self.designs, self.auxiliary = fixed.sample, designs, auxiliary
        self.data = sample.X.drop(columns=auxiliary)
        self.columns: dict[str, Coded] = {}
        self.start: State = {}
        for name in [*designs.inputs, *auxiliary]:
            column = Coded.of(sample.X[name])
            if name in sample.filled:
                self.start[name] = column.codes
                column = replace(column, codes=np.where(sample.filled[name], -1, column.codes))
            self.columns[name] = _checked(column, is_modelled=name in [*self.start, *auxiliary])

        groupings = context.design_groupings(sample) | {
            ":".join(term.group): GroupingFactor.of(sample.X, term.group).codes
            for term in designs.random
        }
        columns = list(self.columns.values())
        context.refuse_group_level_blanks(columns, groupings)
        self.context = context.context_of(sample, columns, groupings)
        graded = fixed.in_grades(in_quantiles(sample, _GRADES))
        self.ranks, self.rows = graded.sample.ranks, np.arange(len(sample.X))
        first = self._covariates(self.start, self.rows)
        self.outcome = OutcomeModel(unweighted(graded), first, nonproportional)

    @property
    def n_sweeps(self) -> int:
        """Enough to forget the start, which fades about as a power of the share of blanks."""
        share = max(len(column.blanks) for column in self.columns.values()) / len(self.rows)
        needed = np.log(0.01) / np.log(0.25 + 0.75 * share)
        return int(np.clip(np.ceil(needed), _FEWEST_SWEEPS, _MOST_SWEEPS))

    def run(self, n_chains: int, seed: Any) -> list[pd.DataFrame]:
        """Return the model's columns, as each of some chains completes them."""
        random = np.random.default_rng(seed)
        state = {name: np.tile(codes, (n_chains, 1)) for name, codes in self.start.items()}
        models = {name: ColumnModel(self.columns[name], random) for name in state}
        estimates = np.tile(self.outcome.start, (n_chains, 1))
        for _ in range(self.n_sweeps):
            rows = self._covariates(state, np.tile(self.rows, n_chains))
            estimates, parameters = self.outcome.draw(rows, estimates, random)
            for name, model in models.items():
                proposed = model.propose(state[name], self._others(name, state), _CANDIDATES)
                self._choose(name, proposed, state, parameters, random)
        frames = [self.data.copy(deep=False) for _ in range(n_chains)]
        for name in state.keys() - set(self.auxiliary):
            for frame, codes in zip(frames, state[name], strict=True):
                frame[name] = self.columns[name].values.take(codes)
        return frames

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


def _checked(column: Coded, *, is_modelled: bool) -> Coded:
    if is_modelled and column.is_nominal and len(column.values) > MAX_CATEGORIES:
        raise ValueError(
            f"{column.name!r} has {len(column.values):,} categories, and the imputer takes at most "
            f"{MAX_CATEGORIES}. Merge some, or leave the column out."
        )
    return column
