"""Choose the fitter: for fixed effects, for a continuous response, or for random effects."""

from dataclasses import replace

import numpy as np

from ordinalkit.analysis.regression.analysis import Analysis, DesignSpecs, Predictors
from ordinalkit.analysis.regression.fitters.fixed import FixedEffects
from ordinalkit.analysis.regression.fitters.measurement.fitter import BandedEffects, graded
from ordinalkit.analysis.regression.fitters.measurement.values import (
    Measurement,
    is_measurement,
)
from ordinalkit.analysis.regression.fitters.mixed.components import Components, Progress
from ordinalkit.analysis.regression.fitters.mixed.structure import takes_quadrature
from ordinalkit.analysis.regression.formulas.model_terms import ModelTerms
from ordinalkit.analysis.regression.formulas.terms import is_monotone
from ordinalkit.analysis.regression.sample import Sample
from ordinalkit.analysis.regression.specification import Specification
from ordinalkit.core.arguments import argument
from ordinalkit.data.target import MAX_LEVELS


def fixed_effects_fitter(
    specification: Specification, sample: Sample, terms: ModelTerms, *, declared: bool
) -> FixedEffects:
    """Return the fitter of the fixed effects. `declared` levels are never continuous."""
    fixed = FixedEffects(
        sample,
        specification.family,
        specification.link,
        specification.thresholds,
        bool(specification.robust),
        bool(specification.small_sample),
    )
    return fixed if declared else _for_numbers(fixed, terms)


def fit_model(
    fixed: FixedEffects,
    designs: DesignSpecs,
    predictors: Predictors,
    quadrature_points: int | None,
    progress: Progress | None,
) -> tuple[Analysis, Components | None]:
    """Fit with the `fixed` fitter or, if there are random terms, with a mixed one around it."""
    if not designs.random:
        return Analysis(fixed.sample, designs, predictors, fixed, fixed.fit(predictors)), None

    # This import loads Numba.
    from ordinalkit.analysis.regression.fitters.mixed.fitter import MixedEffects

    adds_points = quadrature_points is None and takes_quadrature(designs.random)
    mixed = MixedEffects(
        fixed, designs.random, predictors.random, quadrature_points or 1, adds_points, progress
    )
    solution = mixed.solve(predictors)
    # The fits that tests compare with this one need the same approximation.
    mixed = replace(mixed, quadrature_points=solution.objective.quadrature_points)
    analysis = Analysis(fixed.sample, designs, predictors, mixed, solution.fit)
    return analysis, mixed.components(solution)


def check_supported(
    designs: DesignSpecs, fixed: FixedEffects, quadrature_points: int | None
) -> None:
    """Refuse a combination of terms and settings that no fitter supports."""
    if designs.random:
        _check_beside_random_effects(designs, fixed)
    if (quadrature_points or 1) > 1 and not takes_quadrature(designs.random):
        raise ValueError(
            argument("quadrature_points") + " is for one or two random effects of a single "
            "grouping, such as (1 | group) or (1 + time | group). Leave it out"
            + (", for the Laplace approximation." if designs.random else ".")
        )


def _for_numbers(fixed: FixedEffects, terms: ModelTerms) -> FixedEffects:
    """Return the fitter for a response of numbers. Its sample says if they are a measurement."""
    sample = fixed.sample
    if not is_measurement(len(sample.levels), sample.counts.sum()):
        return fixed
    found = Measurement.of(np.array(sample.levels), sample.ranks, sample.counts, sample.weights)
    for_grades = {
        argument("family", fixed.family): fixed.family != "cumulative",
        argument("thresholds", fixed.thresholds): fixed.thresholds != "flexible",
    }
    if not found.is_banded:
        if any(for_grades.values()):
            return fixed
        return replace(fixed, sample=replace(sample, order=sample.levels, measurement=found))
    for_few_values = for_grades | {
        argument("scale"): bool(terms.scale.fixed),
        argument("nonproportional"): bool(terms.nonproportional),
        "random effects": bool(terms.random),
        "mo()": any(is_monotone(term[0]) for term in terms.location.fixed),
    }
    for name in (name for name, is_given in for_few_values.items() if is_given):
        raise ValueError(
            f"The response {sample.response!r} has {len(found.values):,} different values, and "
            + name
            + f" can be used with at most {MAX_LEVELS}. Round the response or cut it into grades, "
            "as round() and cut() do on the left of the ~"
            + ("; or name the groups in " + argument("cluster") if name == "random effects" else "")
            + "."
        )
    grouped = replace(graded(sample, found, found.kept), measurement=found)
    return replace(BandedEffects(**vars(fixed)), sample=grouped)


def _check_beside_random_effects(designs: DesignSpecs, fixed: FixedEffects) -> None:
    instead = "drop the random terms and name the groups in " + argument("cluster") + "."
    given = [role for role in fixed.sample.roles if role != "weights"]
    if fixed.robust:
        given.append("robust")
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
