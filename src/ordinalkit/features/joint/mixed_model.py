"""Fit the entities' mixed model to all the rows, and to the training rows of each fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ordinalkit.core.types import Array, Floats
from ordinalkit.features.joint.encoders import UNKNOWN
from ordinalkit.features.joint.terms import Entity, Term
from ordinalkit.solvers.matrix_factorization import factorize
from ordinalkit.solvers.variance_components import BlockRidge

_RANK = 8


class Fold(NamedTuple):
    """Masks of the rows to learn from, and of those that get features from them."""

    train: Array
    test: Array


class Fit(NamedTuple):
    """Each term's coefficients, block by block, the fixed part, and every row's residual.

    A coefficient that too few rows support is 0 here, though the residuals allow for it.
    """

    coefs: dict[Term, list[Floats]]
    fixed: Floats
    residuals: Floats

    def values(self, term: Term) -> Floats:
        """Return a term's value in every row."""
        pairs = zip(term.blocks, self.coefs[term], strict=True)
        return np.asarray(sum(block.matrix @ coef for block, coef in pairs))


@dataclass(frozen=True)
class CrossFitting:
    """The rows' weights and folds, and the fewest rows that may support a stored coefficient."""

    weights: Floats
    folds: list[Fold]
    fewest_rows: int

    def held_out(self, by_fold: Sequence[Floats]) -> Floats:
        """Gather each fold's test rows from its values for all rows. Untested rows get 0."""
        gathered = np.zeros(by_fold[0].shape)
        for fold, values in zip(self.folds, by_fold, strict=True):
            gathered[fold.test] = values[fold.test]
        return gathered

    def is_supported(self, entity: Entity, train: Array) -> Array:
        """Mark the places of the entities that have enough of the `train` rows."""
        return entity.totals(train) >= self.fewest_rows

    def factors(
        self, pair: tuple[Entity, Entity], residuals: Floats, train: Array
    ) -> tuple[Floats, Floats]:
        """Return both entities' factors, of a low-rank fit to the residuals of the `train` rows."""
        first, second = pair
        rows = train & (first.places != UNKNOWN) & (second.places != UNKNOWN)
        shape = len(first.digests) + 1, len(second.digests) + 1
        cells = first.places[rows], second.places[rows]
        left, right = factorize(*cells, shape, residuals[rows], self.weights[rows], _RANK)
        left[~self.is_supported(first, rows)] = 0
        right[~self.is_supported(second, rows)] = 0
        return left, right

    def products(self, pair: tuple[Entity, Entity], residuals: Floats, train: Array) -> Floats:
        """Return the product of those factors in every row."""
        left, right = self.factors(pair, residuals, train)
        return np.asarray(np.vecdot(left[pair[0].places], right[pair[1].places]))


class MixedModel:
    """target = covariates · β + the terms, with a learnt ridge penalty on each block."""

    def __init__(
        self, terms: Sequence[Term], covariates: Floats, target: Floats, fitting: CrossFitting
    ) -> None:
        self._terms, self._covariates = terms, covariates
        self._target, self._fitting = target, fitting
        self._blocks = [block for term in terms for block in term.blocks]
        self._ridge = BlockRidge([covariates, *(block.matrix for block in self._blocks)])
        self._penalties = self._ridge.learn_penalties(target, fitting.weights)

    def fit(self, train: Array) -> Fit:
        """Fit the rows that a mask chooses."""
        weights = self._fitting.weights * train
        beta, *coefs = self._ridge.fit(self._target, weights, self._penalties)
        fixed = self._covariates @ beta
        residuals = self._target - fixed
        for block, coef in zip(self._blocks, coefs, strict=True):
            residuals -= block.matrix @ coef
            coef[block.n_rows_among(train) < self._fitting.fewest_rows] = 0
        in_turn = iter(coefs)
        by_term = {term: [next(in_turn) for _ in term.blocks] for term in self._terms}
        return Fit(by_term, fixed, residuals)

    def fit_folds(self) -> list[Fit]:
        """Fit each fold's training rows."""
        return [self.fit(fold.train) for fold in self._fitting.folds]
