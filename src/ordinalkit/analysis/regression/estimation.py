"""From terms and rows to a fit: learn the designs, impute, fit each imputation, and pool."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ordinalkit.analysis.regression.analysis import Analysis, DesignSpecs, Predictors
from ordinalkit.analysis.regression.facts import facts_of
from ordinalkit.analysis.regression.fitters.choice import (
    check_supported,
    fit_model,
    fixed_effects_fitter,
)
from ordinalkit.analysis.regression.fitters.fixed import FixedEffects
from ordinalkit.analysis.regression.fitters.mixed.components import Components, Progress
from ordinalkit.analysis.regression.fitters.mixed.structure import (
    RandomDesign,
    blocks_of,
)
from ordinalkit.analysis.regression.fitters.mixed.wording import singularities
from ordinalkit.analysis.regression.formulas.design import DesignSpec
from ordinalkit.analysis.regression.formulas.model_terms import ModelTerms
from ordinalkit.analysis.regression.formulas.terms import short_name
from ordinalkit.analysis.regression.imputation.imputer import Imputations, Imputer
from ordinalkit.analysis.regression.imputation.pooled import (
    all_rows,
    check_same_levels,
    pooled_components,
)
from ordinalkit.analysis.regression.imputation.shift import Shift
from ordinalkit.analysis.regression.sample import Sample
from ordinalkit.analysis.regression.specification import Specification
from ordinalkit.analysis.regression.state import FittedState
from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import listing
from ordinalkit.core.threads import in_threads
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.data.schema import Schema
from ordinalkit.inference.notes import describe_separation
from ordinalkit.inference.record import FitRecord

#: How many of its own spreads a column of the scale may lie from 0, as it is and if centred.
_FAR, _OUT_OF_RANGE = 5, 100
_ROWS_FOR_THREADS = 5_000  # below which a fit's time goes on Python's own steps


class Estimation(NamedTuple):
    """What a fit needs beside its terms and its rows. `baseline` has the table's own spellings.

    `codes` and `options` are those of `DesignSpec`.
    """

    specification: Specification
    baseline: dict[str, Any]
    codes: dict[str, dict[str, float]]
    options: dict[str, dict[str, Any]]
    imputer: Imputer | None = None
    progress: Progress | None = None
    n_jobs: int | None = None

    def run(
        self,
        terms: ModelTerms,
        samples: list[Sample],
        schema: Schema,
        labels: dict[str, str],
        *,
        declared: bool,
    ) -> tuple[Analysis, FittedState]:
        """Fit, and return the analysis with its rows and the state without them.

        There is a sample for each given imputation. `labels` describe the columns, and `declared`
        says that the response's levels were given, and are not just its distinct numbers.
        """
        specification = self.specification
        fitters = [
            fixed_effects_fitter(specification, s, terms, declared=declared) for s in samples
        ]
        analysis, random = self._fit_and_pool(terms, fitters)
        facts = facts_of(analysis, specification.formula, terms, labels, self.imputer)
        _warn_of(analysis.fit, random)
        state = FittedState.of(specification, analysis, random, schema, facts, declared=declared)
        return analysis, state

    def _fit_and_pool(
        self, terms: ModelTerms, fitters: list[FixedEffects]
    ) -> tuple[Analysis, Components | None]:
        """Fit the model on each fitter's sample, and pool. The `imputer` makes several of one."""
        samples = [fixed.sample for fixed in fitters]
        check_same_levels(samples)
        designs = _learn_designs(terms, all_rows(samples), self)
        given = self.specification.quadrature_points
        points = None if given is None else int(given)
        check_supported(designs, fitters[0], points)
        own = [j for name in terms.nonproportional for j in designs.location.term_columns[name]]
        nonproportional = np.array(sorted(own), dtype=np.intp)
        if self.imputer is None:
            return self.fit_each(fitters, designs, nonproportional, points)
        imputations = self.imputer.imputations(fitters[0], designs, nonproportional, self.n_jobs)
        again = _Reimputation(self, imputations, fitters[0], designs, nonproportional, points)
        analysis, random = again.fit(self.imputer.shift)
        if analysis.sample.filled_responses is not None:
            settled = None if random is None else random.quadrature_points
            quiet = again._replace(estimation=self._replace(progress=None), points=settled)
            analysis = analysis._replace(reimpute=quiet.analysis)
        return analysis, random

    def fit_each(
        self,
        fitters: list[FixedEffects],
        designs: DesignSpecs,
        nonproportional: Ints,
        points: int | None,
    ) -> tuple[Analysis, Components | None]:
        """Fit the same designs on each fitter's sample, and pool."""

        def fit(
            fixed: FixedEffects, points: int | None, progress: Progress | None = None
        ) -> tuple[Analysis, Components | None]:
            predictors = _predictors(designs, nonproportional, fixed.sample)
            analysis, random = fit_model(fixed, designs, predictors, points, progress)
            _check_scale(predictors, analysis.fit)
            return analysis, random

        first, random = fit(fitters[0], points, self.progress)
        settled = None if random is None else random.quadrature_points
        is_slow = random is not None or len(first.sample) > _ROWS_FOR_THREADS
        others = in_threads(
            lambda fixed: fit(fixed, settled), fitters[1:], self.n_jobs if is_slow else 1
        )
        analysis = Analysis.pooled([first, *(each for each, _ in others)])
        parts = [each for _, each in [(first, random), *others] if each is not None]
        return analysis, pooled_components(parts) if parts else None


class _Reimputation(NamedTuple):
    """Fits the imputations under any shift of their responses, from the same random numbers."""

    estimation: Estimation
    imputations: Imputations
    fixed: FixedEffects
    designs: DesignSpecs
    nonproportional: Ints
    points: int | None

    def fit(self, shift: Shift | None) -> tuple[Analysis, Components | None]:
        fitters = [replace(self.fixed, sample=each) for each in self.imputations.completed(shift)]
        return self.estimation.fit_each(fitters, self.designs, self.nonproportional, self.points)

    def analysis(self, shift: Shift) -> Analysis:
        return self.fit(shift)[0]


def _predictors(designs: DesignSpecs, nonproportional: Ints, sample: Sample) -> Predictors:
    location = designs.location
    return Predictors(
        designs.rows(sample.X),
        location.names,
        designs.scale.names,
        nonproportional,
        blocks_of(designs.random, sample),
        tuple([location.names[j] for j in location.term_columns[t]] for t in location.monotone),
    )


def _learn_designs(terms: ModelTerms, sample: Sample, estimation: Estimation) -> DesignSpecs:
    """Learn the terms' categories and bases from the rows."""
    baseline = estimation.baseline
    rows = sample.X, sample.counts, baseline
    learn = partial(DesignSpec.learn, codes=estimation.codes, options=estimation.options)
    scale = learn(terms.scale, *rows)
    columns = scale.matrix(sample.X)[0]
    for j in np.flatnonzero(_lie_far(columns, _OUT_OF_RANGE)):
        digits = -int(np.floor(np.log10(columns[:, j].std())))
        scale.centres[scale.names[j]] = round(float(columns[:, j].mean()), digits)
    designs = DesignSpecs(
        learn(terms.location, *rows),
        scale,
        tuple(RandomDesign.learn(term, *rows) for term in terms.random),
    )
    factors = [short_name(d.variables[text]) for d in designs.every for text in d.levels]
    if unused := [name for name in baseline if name not in factors]:
        raise ValueError(
            argument("baseline") + f" names {listing(unused)}, which is not a category in the "
            "model. "
            + (f"The categories are {listing(dict.fromkeys(factors))}. " if factors else "")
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


def _warn_of(fit: FitRecord, random: Components | None) -> None:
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
