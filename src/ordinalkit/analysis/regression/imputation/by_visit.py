"""Impute the missed visits of a long table, with a cumulative link model for each planned visit.

A visit's model has the formula's terms, the auxiliary variables and the subject's other responses.
Visits between two that were attended are imputed by chained equations, from both sides. Those
after a dropout are then imputed in turn, from the earlier ones alone (monotone imputation).
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.fitters.fixed import FixedEffects
from ordinalkit.analysis.regression.imputation.columns import normal_scores
from ordinalkit.analysis.regression.imputation.outcome import GRADES, OutcomeModel, unweighted
from ordinalkit.analysis.regression.imputation.responses import ResponseDraws, drawn_outcomes
from ordinalkit.analysis.regression.rows import TableRows
from ordinalkit.analysis.regression.sample import Sample, scale_of
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.solvers.link.layout import Covariates

_SWEEPS = 4


@dataclass(frozen=True, eq=False)
class History:
    """The visits of a sample's subjects, by subject and then time. Not all are in the sample.

    Attributes
    ----------
    codes : int array
        The response among all its levels, or −1.
    rows : int array
        The visit's row in the sample or, if it has none, one of its subject's.
    places : int array
        The visit of each of the sample's rows, or −1 if its subject or its time is blank.
    absorbing : int array
        The codes that no subject leaves.
    ranks : int array
        For each code, the nearest of the sample's distinct values.
    """

    subjects: Ints
    times: Floats
    codes: Ints
    rows: Ints
    places: Ints
    absorbing: Ints
    ranks: Ints

    @classmethod
    def of(cls, table: TableRows, planned: Floats, sample: Sample) -> "History":
        visits = table.visits
        assert visits is not None
        row_of_subject = np.full(len(visits.names) + 1, -1)
        row_of_subject[visits.subjects[sample.origin]] = np.arange(len(sample.origin))
        kept = visits.in_order()
        is_used = (table.codes[kept] >= 0) | np.isin(visits.times[kept], planned)
        kept = kept[is_used & (row_of_subject[visits.subjects[kept]] >= 0)]
        own = pd.Index(sample.origin).get_indexer(kept)
        present = pd.Index(table.levels).get_indexer(sample.levels)
        return cls(
            visits.subjects[kept],
            visits.times[kept],
            table.codes[kept],
            np.where(own >= 0, own, row_of_subject[visits.subjects[kept]]),
            pd.Index(kept).get_indexer(sample.origin),
            pd.Index(table.levels).get_indexer(visits.columns.absorbing),
            np.searchsorted(present, np.arange(len(table.levels))).clip(max=len(present) - 1),
        )

    @cached_property
    def firsts(self) -> Ints:
        """For each visit, the place of its subject's first."""
        return np.searchsorted(self.subjects, self.subjects, "left")

    @cached_property
    def lasts(self) -> Ints:
        """For each visit, the place of its subject's last."""
        return np.searchsorted(self.subjects, self.subjects, "right") - 1

    @cached_property
    def is_followed(self) -> Array:
        """Whether the subject has a response at a later visit."""
        seen = np.cumsum(self.codes >= 0)
        return np.asarray(seen[self.lasts] > seen)

    def absorbed_at(self, codes: Ints) -> Ints:
        """Return the place of the subject's first absorbing level before each visit, or −1."""
        places = np.arange(codes.shape[-1])
        marks = np.where(np.isin(codes, self.absorbing), places, len(places))
        starts, subjects = np.unique(self.firsts, return_inverse=True)
        first = np.minimum.reduceat(marks, starts, axis=-1)[..., subjects]
        return np.where(first < places, first, -1)

    def carried_forward(self, codes: Ints) -> Ints:
        """Keep each subject at an absorbing level, in every chain."""
        if not len(self.absorbing):
            return codes
        first = self.absorbed_at(codes)
        return np.where(first >= 0, np.take_along_axis(codes, first, axis=1), codes)


class VisitChains:
    """Several chains over one `History`."""

    def __init__(
        self, history: History, fixed: FixedEffects, features: Floats, random: np.random.Generator
    ) -> None:
        """`features` has the shape (chains, the sample's rows, columns)."""
        self._history, self._features, self._random = history, features, random
        self._fixed = unweighted(FixedEffects(fixed.sample, link=fixed.link))
        observed = history.codes[history.codes >= 0]
        counts = np.bincount(observed, minlength=len(history.ranks))
        self._scores = np.zeros(len(counts))
        self._scores[counts > 0] = normal_scores(counts[counts > 0])
        self._at_risk = history.absorbed_at(history.codes) < 0
        self._codes = history.carried_forward(np.tile(history.codes, (len(features), 1)))

    def run(self) -> list[ResponseDraws]:
        """Return the draws of each visit that has blanks."""
        history = self._history
        blank = (history.codes < 0) & self._at_risk
        between, draws = blank & history.is_followed, []
        if between.any():
            self._sweep(blank, from_later=False)
            for _ in range(_SWEEPS):
                self._sweep(blank, from_later=True)
            draws = self._sweep(between, from_later=True)
        return draws + self._sweep(blank & ~between, from_later=False)

    def _sweep(self, blank: Array, *, from_later: bool) -> list[ResponseDraws]:
        history, found = self._history, []
        for time in np.unique(history.times[blank]):
            now = history.times == time
            observed = np.flatnonzero(now & (history.codes >= 0) & self._at_risk)
            draws = self._draw(observed, np.flatnonzero(now & blank), from_later)
            self._codes[:, draws.rows] = draws.responses()
            self._codes = history.carried_forward(self._codes)
            found.append(draws)
        return found

    def _draw(self, observed: Ints, blanks: Ints, from_later: bool) -> ResponseDraws:
        history, random, shape = self._history, self._random, (len(self._codes), len(blanks))
        if not len(observed):
            raise ValueError(
                f"No subject of the fit has a response at the time {history.times[blanks[0]]:g}, "
                "so that visit can't be imputed. Take its rows out of the table."
            )
        responses = history.codes[observed]
        classes = _classes(responses)
        outcomes = drawn_outcomes(classes, responses, shape, random)
        cuts, inverse_scale = np.zeros((*shape, 1)), np.ones((*shape, 1))
        if classes.max() == 0:
            outcomes = np.repeat(outcomes, 2, axis=2)
        else:
            X = self._predictors(np.append(observed, blanks), from_later)
            known, unknown = np.split(
                X[..., np.ptp(X[0, : len(observed)], axis=0) > 0], [len(observed)], axis=1
            )
            sample = replace(
                self._fixed.sample.take(history.rows[observed]),
                ranks=classes,
                scale=scale_of(list(range(classes.max() + 1))),
                measurement=None,
            )
            model = OutcomeModel(
                replace(self._fixed, sample=sample), Covariates(known[0]), np.empty(0, np.intp)
            )
            start = np.tile(model.start, (len(X), 1))
            parameters = model.draw(Covariates(np.vstack(list(known))), start, random)[1]
            cuts, inverse_scale = model.cuts(parameters, Covariates(np.vstack(list(unknown))))
        # A subject who came again was not at an absorbing level.
        others = np.setdiff1d(history.codes[history.codes >= 0], history.absorbing)
        is_barred = np.isin(outcomes, history.absorbing) & history.is_followed[blanks, None]
        if is_barred.any():
            outcomes[is_barred] = others[abs(outcomes[is_barred][:, None] - others).argmin(axis=1)]
        link = self._fixed.link
        return ResponseDraws(
            blanks, "cumulative", link, cuts, inverse_scale, outcomes, random.random(shape)
        )

    def _predictors(self, visits: Ints, from_later: bool) -> Floats:
        """Return the features, and on each side the two nearest responses and the mean of all."""
        history, scores = self._history, self._scores[self._codes]
        totals = np.pad(scores.cumsum(axis=1), ((0, 0), (1, 0)))
        first, last = history.firsts[visits], history.lasts[visits]
        parts = [scores[:, np.maximum(visits - lag, first)] * (visits > first) for lag in (1, 2)]
        parts.append((totals[:, visits] - totals[:, first]) / np.maximum(visits - first, 1))
        if from_later:
            parts += [scores[:, np.minimum(visits + lag, last)] * (visits < last) for lag in (1, 2)]
            later = totals[:, last + 1] - totals[:, visits + 1]
            parts.append(later / np.maximum(last - visits, 1))
        own = self._features[:, history.rows[visits]]
        return np.concatenate((own, np.stack(parts, axis=2)), axis=2)


def _classes(responses: Ints) -> Ints:
    """Number the distinct responses from 0. Those of a measurement are cut into grades."""
    if len(np.unique(responses)) > GRADES:
        cuts = np.quantile(responses, np.arange(1, GRADES) / GRADES)
        responses = np.searchsorted(cuts, responses)
    return np.asarray(np.unique(responses, return_inverse=True)[1])
