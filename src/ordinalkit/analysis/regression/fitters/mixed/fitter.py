"""Fit a cumulative link mixed model, by the Laplace approximation or adaptive quadrature."""

from dataclasses import dataclass, replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Predictors
from ordinalkit.analysis.regression.fitters.fixed import FixedEffects
from ordinalkit.analysis.regression.fitters.mixed import averaging, between
from ordinalkit.analysis.regression.fitters.mixed.boundary import boundary_p_value
from ordinalkit.analysis.regression.fitters.mixed.components import (
    Components,
    Progress,
    natural,
    parameter_names,
    spreads,
)
from ordinalkit.analysis.regression.fitters.mixed.structure import (
    RandomBlock,
    RandomDesign,
    random_columns,
)
from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import listing
from ordinalkit.core.threads import single_blas_thread
from ordinalkit.core.types import Floats, Ints
from ordinalkit.inference.record import FitRecord
from ordinalkit.inference.vcov.covariance import Covariance
from ordinalkit.solvers.link.layout import Covariates
from ordinalkit.solvers.link.newton import Status
from ordinalkit.solvers.mixed.factor import MAX_DENSE, TooDenseError
from ordinalkit.solvers.mixed.fit import MixedFit, conditional_modes, fit_mixed, starting_position
from ordinalkit.solvers.mixed.fixed_part import FixedPart
from ordinalkit.solvers.mixed.flatness import flat_scales
from ordinalkit.solvers.mixed.likelihood import MixedLikelihood
from ordinalkit.solvers.mixed.profile import fixed_limits, standard_deviation_limits
from ordinalkit.solvers.mixed.quadrature import TOLERANCE, finest, fit_with_adaptive_quadrature
from ordinalkit.solvers.mixed.terms import GroupEffects, RandomPart

#: A refit keeps its model's points unless more would change its log-likelihood by this much.
_REFIT_TOLERANCE = 0.05


class MixedSolution(NamedTuple):
    """A fit, beside that without random effects, and in the solver's own parameters.

    `to_units` takes the solver's fixed parameters to the record's, and `unit` its random effects.
    """

    fit: FitRecord
    without: FitRecord
    objective: MixedLikelihood
    solved: MixedFit
    to_units: Floats
    unit: float


@dataclass(frozen=True, eq=False)
class MixedEffects:
    """The `Fitter` of a model with random effects.

    Attributes
    ----------
    blocks : list of RandomBlock
        The model's own, which `linearise` averages over.
    quadrature_points : int
        The points for each effect; 1 for the Laplace approximation.
    adds_points : bool
        Whether a fit goes on from those to as many as it needs.
    progress : callable or None
        Is called after each evaluation of the likelihood.
    """

    fixed: FixedEffects
    designs: tuple[RandomDesign, ...]
    blocks: list[RandomBlock]
    quadrature_points: int
    adds_points: bool = False
    progress: Progress | None = None
    has_likelihood = True

    @property
    def small_sample(self) -> bool:
        return self.fixed.small_sample

    def fit(self, predictors: Predictors, *, errors: bool = True) -> FitRecord:
        if not predictors.random:
            return self.fixed.fit(predictors)
        return self.solve(predictors, errors=errors).fit

    @single_blas_thread()  # NumPy's and SciPy's threads would wait for each other at every step
    def solve(self, predictors: Predictors, *, errors: bool = True) -> MixedSolution:
        """Fit a model."""
        random, sample = _random_part(predictors.random), self.fixed.sample
        without = self.fixed.fit(predictors)
        layout, rows = without.layout, predictors.rows
        centre = sample.shares @ rows.X
        X = (rows.X - centre) / without.spread[: layout.n_columns]
        # The solver's latent unit is the scale of an average row, where a variance is about 1.
        scale, log_unit = None, 0.0
        if rows.scale is not None:
            scale = rows.scale / without.spread[layout.n_columns :]
            log_unit = float(sample.shares @ rows.scale @ without.estimates[layout.scale])
        unit = float(np.exp(log_unit))
        to_units = layout.to_units(centre, without.spread)
        to_units[:, : layout.shared.stop] *= unit
        part = FixedPart(
            X,
            sample.ranks,
            sample.weights,
            link=layout.link,
            structure=layout.basis,
            nonproportional=X[:, layout.nonproportional],
            scale=scale,
            offset=None if rows.offset is None else rows.offset / unit,
            log_unit=log_unit,
        )
        steps, progress = count(1), self.progress
        listener = None if progress is None else lambda value: progress(next(steps), value)
        objective = MixedLikelihood(part, random, self.quadrature_points, listener)
        scaled = np.linalg.solve(to_units, without.estimates).astype(float)
        start = starting_position(objective, scaled)
        free = np.pad(without.free, (0, random.size), constant_values=True)
        settled = True
        try:
            if self.adds_points:
                tol = TOLERANCE if self.quadrature_points == 1 else _REFIT_TOLERANCE
                objective, solved, settled = fit_with_adaptive_quadrature(
                    objective, start, free, errors=errors, tol=tol
                )
            else:
                solved = fit_mixed(objective, start, free, errors=errors)
        except ArithmeticError:
            raise ValueError(
                "The random effects can't be fitted, since the model gives some rows no "
                "probability even without them. Fit it without them, and see its notes."
            ) from None
        solved = solved._replace(converged=solved.converged and settled)
        solution = MixedSolution(without, without, objective, solved, to_units, unit)
        fit = _record(solution, predictors.random)
        flat = flat_scales(objective if self.adds_points and settled else finest(objective), solved)
        fit = replace(fit, flat=[fit.names[place] for place in flat], unsettled=not settled)
        if errors and self.fixed.small_sample:
            fit = replace(fit, covariance=between.corrected(fit, predictors, sample.counts))
        return solution._replace(fit=fit)

    @single_blas_thread()
    def profile(self, predictors: Predictors, places: Ints, critical: float) -> Floats:
        """Return the profile limits of some slopes, scale coefficients or standard deviations."""
        fit, _, objective, solved, to_units, unit = self.solve(predictors)
        deviations = {
            each.parameters.start + column: (term, column)
            for term, each in enumerate(spreads(fit, _outline(predictors.random)))
            for column in range(len(each.names))
        }
        limits = np.full((len(places), 2), np.nan)
        for row, place in zip(limits, places, strict=True):
            if fit.unsettled or (not solved.converged and fit.status != "unbounded"):
                break
            if place in deviations:
                row[:] = standard_deviation_limits(objective, solved, *deviations[place], critical)
                row *= unit
            elif fit.free[place] and fit.names[place] not in fit.flat:
                gradient = np.eye(1, len(fit.estimates), place)[0]
                if (own := fit.checked_covariance().profile_critical(gradient, critical)) > 0:
                    row[:] = fixed_limits(objective, solved, place, own)
                    row *= to_units[place, place]
        return limits

    def linearise(
        self, fit: FitRecord, data: pd.DataFrame, rows: Covariates, weights: Floats | None = None
    ) -> tuple[Floats, Floats]:
        found = list(spreads(fit, _outline(self.blocks)))
        return averaging.linearise(fit, found, rows, random_columns(self.designs, data), weights)

    def probabilities(self, fit: FitRecord, data: pd.DataFrame, rows: Covariates) -> Floats:
        found = list(spreads(fit, _outline(self.blocks)))
        return averaging.population(fit, found, rows, random_columns(self.designs, data))

    @single_blas_thread()
    def components(self, solution: MixedSolution) -> Components:
        """Return what is kept of the model's own random effects."""
        effects = conditional_modes(solution.objective, solution.solved.point)
        blocks: list[dict[str, Any]] = [
            {
                "group": block.grouping.name,
                "names": block.names,
                "text": str(block),
                "rank": rank,
                "modes": solution.unit * modes,
                "errors": solution.unit * np.sqrt(np.abs(covariances.diagonal(axis1=1, axis2=2))),
            }
            for block, rank, (modes, covariances) in zip(
                self.blocks, solution.solved.ranks, effects, strict=True
            )
        ]
        groupings = {block.grouping.name: block.grouping for block in self.blocks}
        within = {
            name: [outer for outer, other in groupings.items() if own.settles(other.codes)]
            for name, own in groupings.items()
        }
        statistic = max(2 * (solution.fit.log_likelihood - solution.without.log_likelihood), 0.0)
        df = solution.objective.random.size
        p_value = np.nan if solution.fit.unsettled else boundary_p_value(statistic, df)
        return Components(
            blocks,
            {name: grouping.keys for name, grouping in groupings.items()},
            within,
            solution.objective.quadrature_points,
            [statistic, p_value, df > 1],
        )


def _outline(blocks: list[RandomBlock]) -> list[tuple[str, list[str]]]:
    return [(block.grouping.name, block.names) for block in blocks]


def _random_part(blocks: list[RandomBlock]) -> RandomPart:
    try:
        return RandomPart([GroupEffects(block.grouping.codes, block.columns) for block in blocks])
    except TooDenseError:
        sizes = {block.grouping.name: block.grouping.size for block in blocks}
        raise ValueError(
            f"The groups of {listing(sizes)} ({', '.join(f'{n:,}' for n in sizes.values())} "
            f"levels) cross so much that more than {MAX_DENSE:,} effects would form one dense "
            "block, which is the limit. The grouping with the most effects does not count towards "
            "it. Drop a slope or a grouping, fit a sample of the groups, or use no random effects "
            "and " + argument("cluster") + "."
        ) from None


def _record(solution: MixedSolution, blocks: list[RandomBlock]) -> FitRecord:
    """Extend the record of the fit without random effects."""
    without, solved, random = solution.without, solution.solved, solution.objective.random
    split = without.layout.size
    root = solution.unit * random.root(solved.position[split:])
    moves = solution.unit * np.array([random.root(step) for step in np.eye(random.size)])
    parts = [natural(root[own, own], moves[:, own, own]) for own in random.own_columns]
    jacobian = np.zeros((len(solved.position),) * 2)
    jacobian[:split, :split] = solution.to_units
    jacobian[split:, split:] = np.vstack([part[1] for part in parts])

    def padded(directions: Floats | None) -> Floats | None:
        return None if directions is None else np.pad(directions, ((0, random.size), (0, 0)))

    converged: Status = "converged" if solved.converged else "stopped"
    return replace(
        without,
        extra_names=[name for each in _outline(blocks) for name in parameter_names(*each)],
        estimates=np.concatenate(
            (solution.to_units @ solved.position[:split], *(p[0] for p in parts))
        ),
        free=solved.free,
        covariance=None if solved.root is None else Covariance(jacobian @ solved.root),
        null=padded(without.null),
        runaway=padded(without.runaway),
        log_likelihood=solved.log_likelihood,
        status="unbounded" if without.status == "unbounded" else converged,
        constrained=solved.constrained,
        condition_number=np.nan if solved.root is None else float(np.linalg.cond(solved.root)) ** 2,
    )
