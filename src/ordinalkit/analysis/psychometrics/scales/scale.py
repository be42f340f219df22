"""One scale: its reliability, its item response model, and what follows from that."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ordinalkit.analysis.psychometrics.intervals import COLUMNS
from ordinalkit.analysis.psychometrics.scales.dif import Dif, GroupedRows, differential_functioning
from ordinalkit.analysis.psychometrics.scales.item_fit import item_fit
from ordinalkit.analysis.psychometrics.scales.reliability import SumScore, reliability
from ordinalkit.analysis.psychometrics.scales.responses import Responses
from ordinalkit.core.types import Array, Floats
from ordinalkit.inference.estimates import wald_table
from ordinalkit.inference.vcov.covariance import Estimates
from ordinalkit.solvers.factors.extraction import minimum_residuals
from ordinalkit.solvers.item_response import curves
from ordinalkit.solvers.item_response.fit import STEEPEST, ItemFit, fit_items
from ordinalkit.solvers.item_response.likelihood import log_prior

MODEL_NAMES = {
    "cumulative": "graded response model",
    "adjacent": "generalized partial credit model",
}


@dataclass(frozen=True, eq=False)
class FittedScale:
    """Items that measure one trait. Each table is worked out when it is first needed."""

    name: str
    responses: Responses
    family: str
    groups: GroupedRows | None
    confidence: float

    @cached_property
    def loadings(self) -> Floats:
        """The loadings on one factor of these items alone."""
        loadings = minimum_residuals(self.responses.polychoric.matrix, 1)[:, 0]
        return loadings * (np.sign(np.sign(loadings).sum()) or np.sign(loadings[0]) or 1)

    @cached_property
    def fit(self) -> ItemFit:
        answers, shares = self.responses.answers, self.responses.polychoric.shares
        start = [
            curves.starting_values(self.family, own[:n_levels], loading)
            for own, n_levels, loading in zip(shares, answers.n_levels, self.loadings, strict=True)
        ]
        return fit_items(self.family, answers, self.responses.rows.weights, start)

    @property
    def is_too_steep(self) -> Array:
        """Mark the items whose discrimination has no finite estimate."""
        return np.abs(self.fit.parameters[self.fit.likelihood.slopes]) > STEEPEST

    @cached_property
    def reliability(self) -> pd.DataFrame:
        return reliability(self._sum_score, self.loadings, self.confidence)

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """Each item's discrimination a, and the difficulty θ_k / a of each of its cuts."""
        index, values, variances, start = [], [], [], 0
        for place, (item, own) in enumerate(zip(self.responses.items, self.fit.items, strict=True)):
            slope, size = own[-1], len(own)
            gradients = np.roll(np.eye(size), 1, axis=0)
            gradients[1:, -1] = -own[:-1] / slope
            gradients[1:] /= slope
            block = self._covariance[start : start + size, start : start + size]
            block = block * np.nan if self.is_too_steep[place] else block
            levels = [item.levels[level] for level in self.responses.used_levels[place]]
            cuts = [f"{levels[k]}|{levels[k + 1]}" for k in range(size - 1)]
            index += [(item.name, name) for name in ("discrimination", *cuts)]
            values += [slope, *own[:-1] / slope]
            variances += list(np.sum(gradients @ block * gradients, axis=1))
            start += size
        design = self.responses.rows.design
        df = np.full(len(values), np.inf if design is None else design.df)
        estimates = Estimates(np.array(values), np.sqrt(np.maximum(variances, 0)), df)
        labels = pd.MultiIndex.from_tuples(index, names=["item", "parameter"])
        return wald_table(estimates, labels, self.confidence)[COLUMNS]

    @cached_property
    def items(self) -> pd.DataFrame:
        slopes = self.parameters.iloc[self.responses.answers.starts]
        answered = self.responses.rows.counts @ (self.responses.answers.ranks >= 0)
        columns = {
            "reversed": self.responses.reversed,
            "n": answered.round().astype(int),
            "item_rest": self._sum_score.item_rest(),
            "alpha_without": self._sum_score.alpha_without(),
            "loading": self.loadings,
            "discrimination": slopes["estimate"].to_numpy(),
            "discrimination_std_error": slopes["std_error"].to_numpy(),
        }
        return pd.DataFrame(columns, pd.Index(self.responses.names, name="item"))

    @cached_property
    def item_fit(self) -> pd.DataFrame:
        return item_fit(self.responses, self.family, self.fit.items)

    @cached_property
    def dif(self) -> Dif | None:
        if self.groups is None:
            return None
        return differential_functioning(self.responses, self.family, self.fit.items, self.groups)

    def information(self, trait: Floats) -> Floats:
        """Return each item's information, with a row for each item."""
        return curves.information(self.family, self.fit.items, trait)

    def probabilities(self, place: int, trait: Floats) -> Floats:
        """Return the probabilities of one item's used levels, with a column for each."""
        return curves.probabilities(self.family, self.fit.items[place], trait)

    @property
    def marginal_reliability(self) -> float:
        """The share of the trait's variance that the scores of complete rows recover."""
        nodes = self.fit.likelihood.nodes
        return float(1 - np.exp(log_prior(nodes)) @ (1 / (1 + self.information(nodes).sum(axis=0))))

    @cached_property
    def _sum_score(self) -> SumScore:
        return SumScore(self.responses)

    @cached_property
    def _covariance(self) -> Floats:
        """The inverse information or, with a survey design, the sandwich."""
        inverse, design = self.fit.inverse_information, self.responses.rows.design
        if design is None:
            return inverse
        return inverse @ design.variance(self.fit.likelihood.row_scores(self.fit.point)) @ inverse
