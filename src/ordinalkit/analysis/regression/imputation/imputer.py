"""What is to be imputed, and the completed samples that come of it."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import DesignSpecs
from ordinalkit.analysis.regression.fitters.fixed import FixedEffects
from ordinalkit.analysis.regression.imputation import context
from ordinalkit.analysis.regression.imputation.by_visit import History, VisitChains
from ordinalkit.analysis.regression.imputation.chains import Chains
from ordinalkit.analysis.regression.imputation.columns import Coded
from ordinalkit.analysis.regression.imputation.responses import ResponseDraws, with_responses
from ordinalkit.analysis.regression.imputation.shift import Shift
from ordinalkit.analysis.regression.sample import Sample
from ordinalkit.core.arguments import argument
from ordinalkit.core.threads import in_threads
from ordinalkit.core.types import Floats, Ints

MAX_IMPUTATIONS = 1_000

#: Chains run side by side, as many as make about this many rows. Cores don't change the blocks.
_BLOCK_ROWS, _MOST_CHAINS = 12_000, 25


class Imputations(NamedTuple):
    """The `samples` with their predictors completed, and the `draws` of their blank responses."""

    samples: list[Sample]
    draws: list[ResponseDraws]
    history: History | None = None

    def completed(self, shift: Shift | None) -> list[Sample]:
        """Return the samples with their responses, whose latent values get the `shift`."""
        first, history = self.samples[0], self.history
        if first.filled_responses is None:
            return self.samples
        shifts = np.zeros((len(self.samples), len(first.ranks)))
        if shift is not None:
            shifts[:] = [shift.of_rows(sample.X, sample.origin) for sample in self.samples]
        if history is None:
            ranks = np.tile(first.value_ranks, (len(shifts), 1))
            for draws in self.draws:
                ranks[:, draws.rows] = draws.responses(shifts[:, draws.rows])
        else:
            codes = np.tile(history.codes, (len(shifts), 1))
            for draws in self.draws:
                codes[:, draws.rows] = draws.responses(shifts[:, history.rows[draws.rows]])
            drawn = history.ranks[history.carried_forward(codes)[:, history.places]]
            ranks = np.where(first.filled_responses, drawn, first.value_ranks)
        return [with_responses(*pair) for pair in zip(self.samples, ranks, strict=True)]


@dataclass(frozen=True, eq=False)
class Imputer:
    """How many imputations to make, from which further columns, and with which random numbers.

    Attributes
    ----------
    shift : Shift, optional
        Of the imputed responses.
    history : History, optional
        If the responses are imputed visit by visit.
    duplicates : int array, optional
        A number that each of the table's rows shares with its copies.
    """

    n_imputations: int
    auxiliary: list[str]
    random_state: int = 0
    shift: Shift | None = None
    history: History | None = None
    duplicates: Ints | None = None

    def __post_init__(self) -> None:
        count = self.n_imputations
        if not isinstance(count, Integral) or not 2 <= count <= MAX_IMPUTATIONS:
            raise ValueError(
                argument("impute") + f" is a number of imputations, from 2 to {MAX_IMPUTATIONS:,}, "
                f"such as 20; got {count!r}."
            )

    @property
    def informs_responses(self) -> bool:
        """Whether it knows more of a blank response than the fitted model does, visits aside."""
        return bool(self.auxiliary or self.shift)

    def started(self, sample: Sample) -> Sample:
        """Fill each blank with a random one of its column's values, where the chains start."""
        if np.any(sample.counts != 1):
            raise ValueError(
                "Rows that stand for several need several imputed values each. Repeat each row as "
                "often as its count, and leave out " + argument("weights") + "."
            )
        random, data = np.random.default_rng(self.random_state), sample.X.copy(deep=False)

        def donors(blank: Any) -> Ints:
            places = np.arange(len(data))
            places[blank] = random.choice(np.flatnonzero(~blank), blank.sum())
            return places

        filled = {name: blank for name in data if (blank := data[name].isna().to_numpy()).any()}
        for name, blank in filled.items():
            if data[name].nunique() < 2:
                raise ValueError(
                    f"{name!r} has fewer than two values in the rows to analyse, so it can't be "
                    "imputed. Leave it out."
                )
            data[name] = data[name].array.take(donors(blank))
        if (blank := sample.ranks < 0).any():
            sample = replace(sample, ranks=sample.ranks[donors(blank)], filled_responses=blank)
        return replace(sample, X=data, filled=filled)

    def imputations(
        self, fixed: FixedEffects, designs: DesignSpecs, nonproportional: Ints, n_jobs: int | None
    ) -> Imputations:
        """Impute a fitter's sample, which is one that has been `started`."""
        sample = fixed.sample
        filled = {name: cells for name, cells in sample.filled.items() if name in designs.inputs}
        if not filled and sample.filled_responses is None:
            return Imputations(
                [replace(sample, X=self._without_auxiliary(sample.X), filled={})], []
            )
        chains = None
        if sample.filled or self.history is None:
            _refuse_random_slopes(designs)
            chains = Chains(fixed, designs, nonproportional, self.auxiliary, self.duplicates)

        def run(n_chains: int, seed: Any) -> tuple[list[pd.DataFrame], list[ResponseDraws]]:
            random = np.random.default_rng(seed)
            frames, draws = chains.run(n_chains, random) if chains else ([sample.X] * n_chains, [])
            if self.history is not None and sample.filled_responses is not None:
                features = self._features(sample, designs, frames)
                draws = VisitChains(self.history, fixed, features, random).run()
            return frames, draws

        n_rows = len(chains.rows) if chains else len(np.unique(self._subjects))
        size = int(np.clip(_BLOCK_ROWS // n_rows, 1, _MOST_CHAINS))
        sizes = np.diff([*range(0, self.n_imputations, size), self.n_imputations])
        seeds = np.random.SeedSequence(self.random_state).spawn(len(sizes))
        blocks = in_threads(lambda job: run(*job), zip(sizes, seeds, strict=True), n_jobs)
        samples = [
            replace(sample, X=self._without_auxiliary(data), filled=filled)
            for frames, _ in blocks
            for data in frames
        ]
        by_model = zip(*(draws for _, draws in blocks), strict=True)
        return Imputations(samples, [ResponseDraws.joined(list(d)) for d in by_model], self.history)

    @property
    def _subjects(self) -> Ints:
        assert self.history is not None
        return self.history.subjects

    def _without_auxiliary(self, data: pd.DataFrame) -> pd.DataFrame:
        return data.drop(columns=self.auxiliary)

    def _features(self, sample: Sample, designs: DesignSpecs, frames: list[pd.DataFrame]) -> Floats:
        """Return what a visit's model knows of each row, in each chain, beside other responses."""
        assert sample.visits is not None
        groupings = context.groupings_of(sample, designs)
        subjects = sample.visits.subjects[sample.origin]
        n_subjects = len(np.unique(subjects))
        wider = {name: own for name, own in groupings.items() if len(np.unique(own)) < n_subjects}
        shared = context.context_of(sample, [], wider)

        def of_frame(data: pd.DataFrame) -> Floats:
            rows, added = designs.rows(data), [Coded.of(data[name]) for name in self.auxiliary]
            parts = [part for part in rows if part is not None]
            return np.column_stack([*parts, *(c.features(c.codes) for c in added), shared])

        if sample.filled:
            return np.array([of_frame(data) for data in frames])
        first = of_frame(frames[0])
        return np.broadcast_to(first, (len(frames), *first.shape))


def _refuse_random_slopes(designs: DesignSpecs) -> None:
    if any(term.design.names for term in designs.random):
        raise ValueError(
            argument("impute") + " takes random intercepts, and no random slopes, unless the only "
            "blanks are the responses at a subject's visits. Drop the slopes, or make the "
            "imputations elsewhere and name their column in " + argument("imputation") + "."
        )
