"""The covariate models of MICE: each incomplete column given the other columns.

Numbers and ordered categories are cut from a latent normal value, at the normal quantiles of their
observed shares. So an imputed value is always one that was observed. Other categories are a run
of yes-or-no questions, each of which is such a model.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ordinalkit.core.types import Array, Floats, Ints

_TIED_SHARE = 0.05  # of one value, from which the latent values are drawn and not just scored
_LATENT_DRAWS = 3
_RIDGE = 0.5  # keeps the slopes finite where a category is separated


@dataclass(frozen=True, eq=False)
class Coded:
    """A column whose `codes` count among its distinct `values`, with −1 for a blank."""

    name: str
    values: Any
    codes: Ints
    is_nominal: bool

    @classmethod
    def of(cls, column: pd.Series) -> "Coded":
        codes, values = pd.factorize(column, sort=True)
        if column.dtype != "category":
            return cls(str(column.name), values.to_numpy(), codes, False)
        is_nominal = not column.cat.ordered and len(values) > 2
        return cls(str(column.name), values.array, codes, is_nominal)

    @cached_property
    def blanks(self) -> Ints:
        """The blank rows' positions."""
        return np.flatnonzero(self.codes < 0)

    @cached_property
    def counts(self) -> Ints:
        """The number of rows that have each value."""
        return np.bincount(self.codes[self.codes >= 0])

    @cached_property
    def scores(self) -> Floats:
        """Each value's normal score."""
        return normal_scores(self.counts)

    def features(self, codes: Ints) -> Floats:
        """Return what stands for these values in a model, along a new last axis."""
        if self.is_nominal:
            return (codes[..., None] == np.arange(1, len(self.values))).astype(float)
        return self.scores[codes][..., None]


def normal_edges(counts: Array) -> Floats:
    """Return the ends of the latent intervals that have these shares."""
    return special.ndtri(np.append(0, np.cumsum(counts)) / counts.sum())


def normal_scores(counts: Array) -> Floats:
    """Return the mean of the standard normal distribution within each of those intervals."""
    densities = np.exp(-(normal_edges(counts) ** 2) / 2) / np.sqrt(2 * np.pi)
    return -np.diff(densities) * counts.sum() / counts


class ColumnModel:
    """The model of one column in several chains. Arrays have the chains on their first axis."""

    def __init__(self, column: Coded, random: np.random.Generator) -> None:
        self.column, counts = column, column.counts
        questions = [np.array([counts[k], counts[k + 1 :].sum()]) for k in range(len(counts) - 1)]
        self._parts = [
            _LatentNormal(each, random) for each in (questions if column.is_nominal else [counts])
        ]

    def propose(self, codes: Ints, others: Floats, n_draws: int) -> Ints:
        """Draw the parameters anew, and then values of shape (chains, n_draws, blanks).

        `codes` are the column's present values, and `others` the features of the other columns.
        """
        at_blanks = others[:, self.column.blanks]
        if not self.column.is_nominal:
            self._parts[0].update(codes, others, None)
            return self._parts[0].draw(at_blanks, n_draws)
        drawn = np.zeros((len(codes), n_draws, at_blanks.shape[1]), dtype=np.intp)
        for category, part in enumerate(self._parts):
            part.update((codes > category).astype(np.intp), others, codes >= category)
            drawn += (drawn == category) * part.draw(at_blanks, n_draws)
        return drawn


class _LatentNormal:
    """z = Zβ + σε, cut at fixed edges, and sampled by data augmentation (Albert and Chib, 1993)."""

    def __init__(self, counts: Array, random: np.random.Generator) -> None:
        self.edges, self.scores, self.random = normal_edges(counts), normal_scores(counts), random
        self.has_ties = counts.max() > _TIED_SHARE * counts.sum()
        self.slopes: Floats | None = None
        self.spread = np.ones((1, 1))

    def update(self, codes: Ints, Z: Floats, used: Array | None) -> None:
        """Draw β and σ given the rows that are `used`, or all."""
        if used is not None:
            Z = Z * used[:, :, None]
        across = Z.swapaxes(1, 2)
        root = np.linalg.inv(np.linalg.cholesky(across @ Z + _RIDGE * np.eye(Z.shape[2])))
        for _ in range(_LATENT_DRAWS if self.has_ties else 1):
            latent = self._latent(codes, Z)
            white = root @ (across @ latent[:, :, None])
            if len(self.scores) > 2:  # two values say nothing of σ
                squares = np.sum(latent**2, axis=1) - np.sum(white**2, axis=(1, 2))
                variance = squares / self.random.chisquare(Z.shape[1], len(Z))
                self.spread = np.sqrt(variance)[:, None]
            noise = self.spread[:, :, None] * self.random.standard_normal(white.shape)
            self.slopes = root.swapaxes(1, 2) @ (white + noise)

    def draw(self, Z: Floats, n_draws: int) -> Ints:
        assert self.slopes is not None
        means = (Z @ self.slopes).swapaxes(1, 2)
        noise = self.random.standard_normal((len(Z), n_draws, Z.shape[1]))
        return np.searchsorted(self.edges[1:-1], means + self.spread[:, :, None] * noise)

    def _latent(self, codes: Ints, Z: Floats) -> Floats:
        if not self.has_ties or self.slopes is None:
            return self.scores[codes]
        means, low, high = (Z @ self.slopes)[:, :, 0], self.edges[codes], self.edges[codes + 1]
        start, end = (special.ndtr((edge - means) / self.spread) for edge in (low, high))
        shares = np.clip(start + self.random.random(codes.shape) * (end - start), 1e-12, 1 - 1e-12)
        return np.clip(means + self.spread * special.ndtri(shares), low, high)
