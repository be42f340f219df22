"""From terms and rows to a fit: learn the designs, and choose the fitter."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import listing
from ordinalkit.inference.record import FitRecord
from ordinalkit.inference.summary import describe_separation
from ordinalkit.regression.analysis import Analysis, DesignSpecs, Predictors
from ordinalkit.regression.fixed import FixedEffects
from ordinalkit.regression.formulas.design import DesignSpec
from ordinalkit.regression.formulas.model_terms import ModelTerms
from ordinalkit.regression.formulas.terms import short_name
from ordinalkit.regression.mixed.components import Components, Progress
from ordinalkit.regression.mixed.structure import INTERCEPT, RandomDesign, blocks_of
from ordinalkit.regression.mixed.wording import singularities
from ordinalkit.regression.sample import Sample


def learn_designs(terms: ModelTerms, sample: Sample, baseline: dict[str, Any]) -> DesignSpecs:
    """Learn the terms' categories and bases from the rows."""
    rows = sample.data, sample.counts, baseline
    designs = DesignSpecs(
        DesignSpec.learn(terms.location, *rows),
        DesignSpec.learn(terms.scale, *rows),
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


def fit_designs(
    designs: DesignSpecs,
    terms: ModelTerms,
    fixed: FixedEffects,
    quadrature_points: int,
    progress: Progress | None,
) -> tuple[Analysis, Components | None]:
    """Fit the model. `fixed` has the sample and the settings."""
    sample = fixed.sample
    if terms.random:
        _check_supported(fixed)
    if quadrature_points > 1 and [design.names for design in designs.random] != [[INTERCEPT]]:
        raise ValueError(
            argument("quadrature_points") + " is for a formula with one random intercept, such as "
            "(1 | group), and no other random term. Leave it out"
            + ", for the Laplace approximation" * bool(terms.random)
            + "."
        )
    own = [j for name in terms.nonproportional for j in designs.location.term_columns[name]]
    predictors = Predictors(
        designs.rows(sample.data),
        designs.location.names,
        designs.scale.names,
        np.array(sorted(own), dtype=np.intp),
        blocks_of(designs.random, sample),
    )
    if not terms.random:
        _check_scale(predictors, fit := fixed.fit(predictors))
        return Analysis(sample, designs, predictors, fixed, fit), None

    from ordinalkit.regression.mixed.fitter import MixedEffects  # which loads Numba

    mixed = MixedEffects(fixed, designs.random, predictors.random, quadrature_points, progress)
    solution = mixed.solve(predictors)
    _check_scale(predictors, solution.fit)
    return Analysis(sample, designs, predictors, mixed, solution.fit), mixed.components(solution)


def _check_scale(predictors: Predictors, fit: FitRecord) -> None:
    """Refuse a fit that failed on a column such as a year, where exp(s·ζ) is out of all range."""
    if fit.status == "converged" or (scale := predictors.rows.scale) is None:
        return
    far = (np.abs(scale.mean(axis=0)) > 5 * scale.std(axis=0)) & (np.ptp(scale, axis=0) > 0)
    for name, column in zip(np.array(predictors.scale_columns)[far], scale.T[far], strict=True):
        if np.unique(column).tolist() != [0, 1]:
            raise ValueError(
                f"The fit did not converge, since {str(name)!r} in " + argument("scale") + " lies "
                "far from 0. Put center() around that column there."
            )


def _check_supported(fixed: FixedEffects) -> None:
    given = [role for role in fixed.sample.roles if role != "weights"] + ["robust"] * fixed.robust
    if given:
        raise ValueError(
            argument(given[0]) + " can't be combined with random effects, whose standard errors "
            "rest on the likelihood of unweighted or counted rows. Leave it out, or drop the "
            "random terms and name the groups in " + argument("cluster") + "."
        )
    if fixed.family != "cumulative":
        raise ValueError(
            "Random effects need the cumulative family. Leave out " + argument("family") + ", or "
            "drop the random terms and name the groups in " + argument("cluster") + "."
        )


def warn_of(fit: FitRecord, random: Components | None) -> None:
    """Warn of separation, of a stop short of the optimum, and of a singular fit."""
    if fit.status == "unbounded":
        warnings.warn(
            f"Separation: {describe_separation(fit.separated)}, so some coefficients have no "
            "finite best value. Merge sparse categories or levels.",
            stacklevel=4,
        )
    elif fit.status == "stopped":
        warnings.warn(
            "The fit stopped before it converged, so its figures are not reliable. Simplify the "
            "model.",
            ConvergenceWarning,
            stacklevel=4,
        )
    for note in singularities(random, fit) if random else ():
        warnings.warn(note, stacklevel=4)
