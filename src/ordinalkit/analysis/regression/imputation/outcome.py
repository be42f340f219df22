"""The substantive model of SMC-FCS: the formula's terms, and the auxiliary variables."""

from dataclasses import replace

import numpy as np

from ordinalkit.analysis.regression.analysis import Predictors
from ordinalkit.analysis.regression.fitters.fixed import FixedEffects
from ordinalkit.core.links import LINKS
from ordinalkit.core.types import Floats, Ints
from ordinalkit.inference.record import FitRecord
from ordinalkit.solvers.link.batched import fit_stacked
from ordinalkit.solvers.link.layout import Covariates

GRADES = 20  # of a measurement, in the imputer's own regression

_WIDEST_DRAW = 2.0  # the spread of a standardised slope that the rows leave open


class OutcomeModel:
    """Fits several chains' rows, which lie one chain after another in one `Covariates`."""

    def __init__(self, fixed: FixedEffects, rows: Covariates, nonproportional: Ints) -> None:
        """`rows` are one completed table's. They decide which columns are aliased."""
        self._fixed, self._ranks = fixed, fixed.sample.ranks
        self._centre, self._spread = rows.X.mean(axis=0), np.maximum(rows.X.std(axis=0), 1e-300)
        self._kept, self._nonproportional = np.arange(rows.X.shape[1]), nonproportional
        first = self._fit(self._standardised(rows))
        self._kept = np.unique(first.slope_columns[first.free[first.slopes]])
        self._nonproportional = np.flatnonzero(np.isin(self._kept, nonproportional))
        first = self._fit(self._standardised(rows))
        self._layout, self._link, self.start = first.layout, LINKS[fixed.link], first.estimates

    def draw(
        self, rows: Covariates, start: Floats, random: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Return each chain's estimates, and a draw from their normal approximation."""
        rows, n_chains = self._standardised(rows), len(start)
        estimates, roots = start.copy(), np.zeros((*start.shape, start.shape[1]))
        reached = np.zeros(n_chains, dtype=bool)
        if self._layout.is_plain and self._link.convex:
            X = rows.X.reshape(n_chains, len(self._ranks), -1)
            offset = None if rows.offset is None else rows.offset.reshape(n_chains, -1)
            found = fit_stacked(X, self._ranks, np.ones(X.shape[:2]), start, self._link, offset)
            estimates, reached = found.positions, found.reached
            information = found.hessians[reached] * len(self._ranks)
            roots[reached] = np.linalg.inv(np.linalg.cholesky(information)).swapaxes(1, 2)
        for chain in np.flatnonzero(~reached):
            fit = self._fit(rows.take(_span(int(chain), len(self._ranks))))
            axes, sizes, _ = np.linalg.svd(fit.checked_covariance().root, full_matrices=False)
            estimates[chain] = fit.estimates
            roots[chain, :, : len(sizes)] = axes * np.minimum(sizes, _WIDEST_DRAW)
        noise = roots @ random.standard_normal((*start.shape, 1))
        return estimates, estimates + noise[:, :, 0]

    def likelihood(self, parameters: Floats, rows: Covariates, ranks: Ints) -> Floats:
        """Return the probability of the `ranks`, which are those of each chain's rows."""
        rows, layout = self._standardised(rows), self._layout
        if not layout.is_plain:
            each = (
                layout.probabilities(own, rows.take(_span(chain, len(ranks))))
                for chain, own in enumerate(parameters)
            )
            return np.array([found[np.arange(len(ranks)), ranks] for found in each])
        X = rows.X.reshape(len(parameters), len(ranks), -1)
        projection = (X @ parameters[:, layout.shared, None])[:, :, 0]
        if rows.offset is not None:
            projection += rows.offset.reshape(projection.shape)
        cuts = np.sort(parameters[:, : layout.width], axis=1)
        cuts = np.pad(cuts, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
        lower, upper = (self._link.cdf(cuts[:, ranks + side] - projection) for side in (0, 1))
        return upper - lower

    def cuts(self, parameters: Floats, rows: Covariates) -> tuple[Floats, Floats]:
        """Return the cuts and the inverse scale of each chain's rows, with the chains first."""
        rows, size = self._standardised(rows), len(rows.X) // len(parameters)
        each = [
            self._layout.cuts(own, rows.take(_span(chain, size)))
            for chain, own in enumerate(parameters)
        ]
        return np.array([cuts for cuts, _ in each]), np.array([scale for _, scale in each])

    def _standardised(self, rows: Covariates) -> Covariates:
        kept = self._kept
        return rows._replace(X=(rows.X[:, kept] - self._centre[kept]) / self._spread[kept])

    def _fit(self, rows: Covariates) -> FitRecord:
        names = [str(j) for j in range(rows.X.shape[1])]
        scales = [] if rows.scale is None else [str(j) for j in range(rows.scale.shape[1])]
        return self._fixed.fit(Predictors(rows, names, scales, self._nonproportional, []))


def unweighted(fixed: FixedEffects) -> FixedEffects:
    """Return the fitter of the rows as they were drawn. Their weights become a feature."""
    sample = replace(fixed.sample, weights=fixed.sample.counts, survey=None, roles={})
    return replace(fixed, sample=sample, robust=False)


def _span(chain: int, size: int) -> slice:
    return slice(chain * size, (chain + 1) * size)
