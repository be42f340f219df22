"""Gather what a summary says beside the estimates, once, while the rows are at hand."""

from itertools import product
from math import prod

import numpy as np

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.formulas.design import DesignSpec
from ordinalkit.analysis.regression.formulas.model_terms import ModelTerms
from ordinalkit.analysis.regression.formulas.terms import short_name
from ordinalkit.analysis.regression.imputation.imputer import Imputer
from ordinalkit.analysis.regression.imputation.notes import blanks_notes
from ordinalkit.analysis.regression.longitudinal.notes import transition_notes
from ordinalkit.analysis.regression.post_estimation.curves import curve_columns, quartile_effects
from ordinalkit.analysis.regression.post_estimation.tests import overall_test
from ordinalkit.analysis.regression.sample import Sample
from ordinalkit.core.messages import listing
from ordinalkit.inference.designs.replicated import Replicated
from ordinalkit.inference.estimates import picking
from ordinalkit.inference.notes import Facts
from ordinalkit.inference.pooling import Pooled, imputations_needed
from ordinalkit.inference.record import FitRecord
from ordinalkit.inference.vcov.few_groups import FewGroups
from ordinalkit.inference.vcov.jackknife import ClusterJackknife
from ordinalkit.inference.vcov.multiway import Multiway

_SHOWN = 8


def facts_of(
    analysis: Analysis,
    formula: str,
    terms: ModelTerms,
    labels: dict[str, str],
    imputer: Imputer | None,
) -> Facts:
    """Gather the facts."""
    sample, designs = analysis.sample, analysis.designs
    used = [sample.response, *sample.X, *sample.roles.values()]
    return Facts(
        formula=" ".join(formula.split()),
        response=sample.response,
        scale=list(designs.scale.terms),
        nonproportional=terms.nonproportional,
        n_dropped=sample.n_dropped,
        blanks=sample.blanks,
        has_likelihood=analysis.has_likelihood,
        is_weighted=_is_weighted(sample),
        errors=_errors(analysis),
        overall=list(overall_test(analysis)[:5]),
        baselines={
            short_name(design.variables[text]): levels[0]
            for design in designs.every
            for text, levels in design.levels.items()
        },
        labels={name: labels[name] for name in used if labels.get(name, name) != name},
        notes=[
            *transition_notes(sample),
            *blanks_notes(sample, imputer),
            *_notes(analysis, terms),
            *_design_notes(analysis),
            *_imputation_notes(analysis),
        ],
        subset=sample.subset,
        n_values=len(sample.values) if sample.is_continuous else 0,
        n_imputations=len(analysis.imputed),
        imputed={name: int(cells.sum()) for name, cells in sample.imputed_cells.items()},
        missing_information=_missing_information(analysis.fit),
        curves=curve_columns(analysis),
        quartile_effects=quartile_effects(analysis),
    )


def _is_weighted(sample: Sample) -> bool:
    return bool(sample.roles.keys() & {"sampling_weights", "population_size"})


def _design_notes(analysis: Analysis) -> list[str]:
    design, covariance = analysis.sample.survey, analysis.each[0].fit.covariance
    notes = [] if design is None else list(design.notes)
    if isinstance(covariance, Replicated) and covariance.linearised:
        notes.append(
            f"Under the replicate weights {listing(covariance.linearised)} the model has no best "
            "fit, as when a level or a category loses its rows. One Newton step stands for it."
        )
    return notes


def _errors(analysis: Analysis) -> str:
    covariance, survey = analysis.each[0].fit.covariance, analysis.sample.survey
    if isinstance(covariance, ClusterJackknife) and survey is not None:
        return f"Standard errors by the CR3 cluster jackknife over {survey.description}"
    if isinstance(covariance, Multiway) and survey is not None:
        is_jackknifed = isinstance(covariance.terms[0], ClusterJackknife)
        method = "CR3 cluster jackknife" if is_jackknifed else "sandwich"
        return f"Standard errors by the {method}, with {survey.description}"
    if isinstance(covariance, FewGroups):
        return "Standard errors and tests corrected for the number of groups"
    if survey is not None:
        return f"Design-based standard errors: {survey.description}; {survey.df:,.10g} df"
    return "" if analysis.fitter.has_likelihood else "Robust standard errors (the sandwich, HC0)"


def _missing_information(fit: FitRecord) -> list[float]:
    if not isinstance(fit.covariance, Pooled):
        return []
    gradients = picking(fit, np.append(fit.slopes, fit.scales))
    return list(fit.covariance.missing_information(gradients).tolist())


def _imputation_notes(analysis: Analysis) -> list[str]:
    count, fractions = len(analysis.imputed), np.array(_missing_information(analysis.fit))
    needed = imputations_needed(float(np.nanmax(fractions, initial=0)))
    if not count or needed <= count:
        return []
    return [
        f"More imputations are needed: with up to {np.nanmax(fractions):.0%} of the information "
        f"missing, it takes about {needed} to make the standard errors repeatable to 5%."
    ]


def _notes(analysis: Analysis, terms: ModelTerms) -> list[str]:
    sample, design, fit = analysis.sample, analysis.designs.location, analysis.fit
    absent = [level for level in sample.order if level not in sample.levels]
    combinations, cells = _empty_cells(design, sample)
    centres = [f"{name} at {at:.15g}" for name, at in analysis.designs.scale.centres.items()]
    unknown = _without_errors(fit)
    notes = [
        sample.n_weightless > 0 and f"Left out {_rows(sample.n_weightless)} of weight 0.",
        not analysis.has_likelihood
        and "With these standard errors the likelihood supports no test, so "
        + ("the log-likelihood, " if _is_weighted(sample) or bool(analysis.imputed) else "")
        + "AIC and BIC are left out, and all tests and intervals are Wald's.",
        bool(unknown)
        and f"No standard error can be had for {listing(unknown)}: there are too few clusters or "
        "groups to tell such an effect from their own differences.",
        bool(centres) and f"The scale is 1 with {' and '.join(centres)}.",
        bool(absent) and f"Levels with no rows, and so no threshold: {listing(absent)}.",
        bool(combinations) and f"Empty cells: no row has {_some(combinations)}.",
        bool(cells) and not sample.is_continuous and f"Empty cells: no row has {_some(cells)}.",
        not terms.location.intercept
        and "The thresholds are the intercepts, so 0 and -1 in the formula change nothing.",
    ]
    return [note for note in notes if isinstance(note, str)]


def _without_errors(fit: FitRecord) -> list[str]:
    """Name the coefficients that one cluster alone determines, or that have no df."""
    places = np.append(fit.slopes, fit.scales)
    errors = fit.checked_covariance().std_errors(picking(fit, places))
    return [fit.names[place] for place in places[np.isnan(errors) & fit.free[places]]]


def _empty_cells(design: DesignSpec, sample: Sample) -> tuple[list[str], list[str]]:
    """Name the interactions' cells with no row, and the categories that lack a level."""
    values = design.evaluate(sample.X) if design.levels else {}
    axes = {
        text: (values[text].codes, [f"{short_name(design.variables[text])}={c}" for c in levels])
        for text, levels in design.levels.items()
    }
    response = (sample.ranks, [f"{sample.response}={level}" for level in sample.levels])

    def empty(*crossed: tuple[np.ndarray, list[str]]) -> list[str]:
        codes, names = zip(*crossed, strict=True)
        shape = tuple(map(len, names))
        counts = np.bincount(np.ravel_multi_index(codes, shape), minlength=prod(shape))
        return [
            " with ".join(cell) for cell, n in zip(product(*names), counts, strict=True) if not n
        ]

    crossings = dict.fromkeys(tuple(v for v in term if v in axes) for term in design.terms.values())
    return (
        [
            cell
            for texts in crossings
            if len(texts) > 1
            for cell in empty(*map(axes.__getitem__, texts))
        ],
        [cell for axis in axes.values() for cell in empty(axis, response)],
    )


def _some(cells: list[str]) -> str:
    return "; ".join(cells[:_SHOWN]) + (
        f"; or {len(cells) - _SHOWN:,} more" if len(cells) > _SHOWN else ""
    )


def _rows(count: int) -> str:
    return f"{count:,} row{'' if count == 1 else 's'}"
