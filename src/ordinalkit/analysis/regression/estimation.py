"""From terms and rows to a fit: learn the designs, impute, choose the fitter, and pool."""

import warnings
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ordinalkit.analysis.regression.analysis import Analysis, DesignSpecs, Predictors
from ordinalkit.analysis.regression.fitters.fixed import FixedEffects
from ordinalkit.analysis.regression.fitters.mixed.components import Components, Progress
from ordinalkit.analysis.regression.fitters.mixed.structure import (
    INTERCEPT,
    RandomDesign,
    blocks_of,
)
from ordinalkit.analysis.regression.fitters.mixed.wording import singularities
from ordinalkit.analysis.regression.formulas.design import DesignSpec
from ordinalkit.analysis.regression.formulas.model_terms import ModelTerms
from ordinalkit.analysis.regression.formulas.terms import short_name
from ordinalkit.analysis.regression.imputation.chains import Imputer
from ordinalkit.analysis.regression.imputation.pooled import (
    all_rows,
    check_same_levels,
    pooled_components,
)
from ordinalkit.analysis.regression.sample import Sample
from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import listing
from ordinalkit.core.threads import in_threads
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.inference.record import FitRecord
from ordinalkit.inference.summary import describe_separation

#: How many of its own spreads a column of the scale may lie from 0, as it is and if centred.
_FAR, _OUT_OF_RANGE = 5, 100
_ROWS_FOR_THREADS = 5_000  # below which a fit's time goes on Python's own steps


class Estimation(NamedTuple):
    """What a fit needs beside its terms and its rows."""

    baseline: dict[str, Any]
    quadrature_points: int | None = None
    imputer: Imputer | None = None
    progress: Progress | None = None
    n_jobs: int | None = None

    def run(
        self, terms: ModelTerms, fitters: list[FixedEffects]
    ) -> tuple[Analysis, Components | None]:
        """Fit the model on each fitter's sample, and pool. The `imputer` makes several of one."""
        samples = [fixed.sample for fixed in fitters]
        check_same_levels(samples)
        designs = _learn_designs(terms, all_rows(samples), self.baseline)
        self._check(designs, fitters[0])
        own = [j for name in terms.nonproportional for j in designs.location.term_columns[name]]
        nonproportional = np.array(sorted(own), dtype=np.intp)
        if self.imputer is not None:
            samples = self.imputer.completed(fitters[0], designs, nonproportional, self.n_jobs)
            fitters = [replace(fitters[0], sample=sample) for sample in samples]

        first, random = self._fit(designs, nonproportional, fitters[0])
        settled = self._replace(
            quadrature_points=None if random is None else random.quadrature_points, progress=None
        )
        is_slow = random is not None or len(first.sample.data) > _ROWS_FOR_THREADS
        others = in_threads(
            lambda fixed: settled._fit(designs, nonproportional, fixed),
            fitters[1:],
            self.n_jobs if is_slow else 1,
        )
        analysis = Analysis.pooled([first, *(each for each, _ in others)])
        parts = [each for _, each in [(first, random), *others] if each is not None]
        return analysis, pooled_components(parts) if parts else None

    def _fit(
        self, designs: DesignSpecs, nonproportional: Ints, fixed: FixedEffects
    ) -> tuple[Analysis, Components | None]:
        sample, location = fixed.sample, designs.location
        predictors = Predictors(
            designs.rows(sample.data),
            location.names,
            designs.scale.names,
            nonproportional,
            blocks_of(designs.random, sample),
            tuple([location.names[j] for j in location.term_columns[t]] for t in location.monotone),
        )
        if not designs.random:
            _check_scale(predictors, fit := fixed.fit(predictors))
            return Analysis(sample, designs, predictors, fixed, fit), None

        from ordinalkit.analysis.regression.fitters.mixed.fitter import (
            MixedEffects,  # which loads Numba
        )

        points = self.quadrature_points if _is_single_intercept(designs) else 1
        mixed = MixedEffects(fixed, designs.random, predictors.random, points, self.progress)
        solution = mixed.solve(predictors)
        # The fits that tests compare with this one need the same approximation.
        mixed = replace(mixed, quadrature_points=solution.objective.quadrature_points)
        _check_scale(predictors, solution.fit)
        analysis = Analysis(sample, designs, predictors, mixed, solution.fit)
        return analysis, mixed.components(solution)

    def _check(self, designs: DesignSpecs, fixed: FixedEffects) -> None:
        if designs.random:
            _check_beside_random_effects(designs, fixed)
        if (self.quadrature_points or 1) > 1 and not _is_single_intercept(designs):
            raise ValueError(
                argument("quadrature_points") + " is for a formula with one random intercept, such "
                "as (1 | group), and no other random term. Leave it out"
                + ", for the Laplace approximation" * bool(designs.random)
                + "."
            )


def _is_single_intercept(designs: DesignSpecs) -> bool:
    return [design.names for design in designs.random] == [[INTERCEPT]]


def _learn_designs(terms: ModelTerms, sample: Sample, baseline: dict[str, Any]) -> DesignSpecs:
    """Learn the terms' categories and bases from the rows."""
    rows = sample.data, sample.counts, baseline
    scale = DesignSpec.learn(terms.scale, *rows)
    columns = scale.matrix(sample.data)[0]
    for j in np.flatnonzero(_lie_far(columns, _OUT_OF_RANGE)):
        digits = -int(np.floor(np.log10(columns[:, j].std())))
        scale.centres[scale.names[j]] = round(float(columns[:, j].mean()), digits)
    designs = DesignSpecs(
        DesignSpec.learn(terms.location, *rows),
        scale,
        tuple(RandomDesign.learn(term, *rows) for term in terms.random),
    )
    factors = [short_name(d.variables[text]) for d in designs.every for text in d.levels]
    if unused := [name for name in baseline if name not in factors]:
        raise ValueError(
            argument("baseline") + f" names {listing(unused)}, which is not a category in the "
            "model. "
            + f"The categories are {listing(dict.fromkeys(factors))}. " * bool(factors)
            + "A column of numbers becomes one with factor() in the formula."
        )
    return designs


def _lie_far(columns: Floats, spreads: float) -> Array:
    """Mark the columns, such as years, where exp(s·ζ) may be out of all range."""
    is_far = np.abs(columns.mean(axis=0)) > spreads * columns.std(axis=0)
    is_indicator = np.all((columns == 0) | (columns == 1), axis=0)
    return np.asarray(is_far & (np.ptp(columns, axis=0) > 0) & ~is_indicator)


def _check_scale(predictors: Predictors, fit: FitRecord) -> None:
    if fit.status == "converged" or (scale := predictors.rows.scale) is None:
        return
    for j in np.flatnonzero(_lie_far(scale, _FAR)):
        raise ValueError(
            f"The fit did not converge, since {predictors.scale_columns[j]!r} in "
            + argument("scale")
            + " lies far from 0. Put center() around that column there."
        )


def _check_beside_random_effects(designs: DesignSpecs, fixed: FixedEffects) -> None:
    instead = "drop the random terms and name the groups in " + argument("cluster") + "."
    given = [role for role in fixed.sample.roles if role != "weights"] + ["robust"] * fixed.robust
    if given:
        raise ValueError(
            argument(given[0]) + " can't be combined with random effects, whose standard errors "
            "rest on the likelihood of unweighted or counted rows. Leave it out, or " + instead
        )
    if fixed.family != "cumulative":
        raise ValueError(
            "Random effects need the cumulative family. Leave out "
            + argument("family")
            + ", or "
            + instead
        )
    if designs.location.monotone:
        raise ValueError("mo() can't be combined with random effects. Use factor(), or " + instead)


def warn_of(fit: FitRecord, random: Components | None) -> None:
    """Warn of separation, of a stop short of the optimum, and of a singular fit."""
    if fit.status == "unbounded":
        warnings.warn(
            f"Separation: {describe_separation(fit.separated)}, so some coefficients have no "
            "finite best value. Merge sparse categories or levels.",
            stacklevel=4,
        )
    elif fit.status == "stopped":
        from sklearn.exceptions import ConvergenceWarning  # which is slow to import

        warnings.warn(
            "The fit stopped before it converged, so its figures are not reliable. Simplify the "
            "model.",
            ConvergenceWarning,
            stacklevel=4,
        )
    for note in singularities(random, fit) if random else ():
        warnings.warn(note, stacklevel=4)
