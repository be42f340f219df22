"""What a summary says beside the estimates. It is worked out once, while the rows are at hand."""

from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

import numpy as np

from ordinalkit.core.messages import listing
from ordinalkit.inference.designs.replicated import Replicated
from ordinalkit.regression.analysis import Analysis
from ordinalkit.regression.answers.tests import overall_test
from ordinalkit.regression.formulas.design import DesignSpec
from ordinalkit.regression.formulas.model_terms import ModelTerms
from ordinalkit.regression.formulas.terms import short_name
from ordinalkit.regression.sample import Sample, describe_blanks

_FEW_DEGREES = 20
_SHOWN = 8


@dataclass(frozen=True)
class Facts:
    """Plain values about a fit.

    Attributes
    ----------
    errors : str
        A sentence on the standard errors, or nothing if they are the likelihood's own.
    overall : list
        The test against thresholds alone: the fields of `JointTest`.
    baselines, labels : dict
        Each category's baseline, and each column's variable label.
    """

    formula: str
    response: str
    scale: list[str]
    nonproportional: list[str]
    n_dropped: int
    blanks: dict[str, int]
    has_likelihood: bool
    is_weighted: bool
    errors: str
    overall: list[Any]
    baselines: dict[str, str]
    labels: dict[str, str]
    notes: list[str]
    subset: str = ""


def facts_of(analysis: Analysis, formula: str, terms: ModelTerms, labels: dict[str, str]) -> Facts:
    """Gather the facts."""
    sample, designs = analysis.sample, analysis.designs
    used = [sample.response, *sample.data, *sample.roles.values()]
    return Facts(
        formula=" ".join(formula.split()),
        response=sample.response,
        scale=list(designs.scale.terms),
        nonproportional=terms.nonproportional,
        n_dropped=sample.n_dropped,
        blanks=sample.blanks,
        has_likelihood=analysis.fitter.has_likelihood,
        is_weighted=_is_weighted(sample),
        errors="" if analysis.fitter.has_likelihood else _errors(sample),
        overall=list(overall_test(analysis)[:5]),
        baselines={
            short_name(design.variables[text]): levels[0]
            for design in designs.every
            for text, levels in design.levels.items()
        },
        labels={name: labels[name] for name in used if labels.get(name, name) != name},
        notes=_notes(analysis, terms) + _design_notes(analysis),
        subset=sample.subset,
    )


def has_fractional_counts(sample: Sample) -> bool:
    """Tell whether the weights that were given as counts can't be counts."""
    return bool(np.any(sample.counts % 1))


def _is_weighted(sample: Sample) -> bool:
    return bool(sample.roles.keys() & {"sampling_weights", "population_size"})


def _design_notes(analysis: Analysis) -> list[str]:
    design, covariance = analysis.sample.survey, analysis.fit.covariance
    notes = [] if design is None else list(design.notes)
    if isinstance(covariance, Replicated) and covariance.linearised:
        notes.append(
            f"Under the replicate weights {listing(covariance.linearised)} the model has no best "
            "fit, as when a level or a category loses its rows. One Newton step stands for it."
        )
    return notes


def _errors(sample: Sample) -> str:
    if (survey := sample.survey) is None:
        return "Robust standard errors (the sandwich, HC0)"
    return f"Design-based standard errors: {survey.description}; {survey.df:,.10g} df"


def _notes(analysis: Analysis, terms: ModelTerms) -> list[str]:
    sample, design = analysis.sample, analysis.designs.location
    absent = [level for level in sample.order if level not in sample.levels]
    combinations, cells = _empty_cells(design, sample)
    weighted = _is_weighted(sample)
    notes = [
        sample.n_dropped > 0
        and f"Left out {_rows(sample.n_dropped)} with blanks: {describe_blanks(sample.blanks)}. "
        "Nothing is filled in.",
        sample.n_weightless > 0 and f"Left out {_rows(sample.n_weightless)} of weight 0.",
        has_fractional_counts(sample)
        and f"The weights {sample.roles['weights']!r} were taken as counts of rows, but are not "
        "whole numbers. If they are sampling weights, these standard errors and tests are wrong.",
        not analysis.fitter.has_likelihood
        and f"With these standard errors the likelihood supports no test, so "
        f"{'the log-likelihood, ' * weighted}AIC and BIC are left out, and all tests and "
        "intervals are Wald's.",
        sample.survey is not None
        and sample.survey.df < _FEW_DEGREES
        and f"The design has only {sample.survey.df:g} degrees of freedom, so its standard errors "
        "are rough, and tend to be too small.",
        bool(absent) and f"Levels with no rows, and so no threshold: {listing(absent)}.",
        bool(combinations) and f"Empty cells: no row has {_some(combinations)}.",
        bool(cells) and f"Empty cells: no row has {_some(cells)}.",
        not terms.location.intercept
        and "The thresholds are the intercepts, so 0 and -1 in the formula change nothing.",
    ]
    return [note for note in notes if isinstance(note, str)]


def _empty_cells(design: DesignSpec, sample: Sample) -> tuple[list[str], list[str]]:
    """Name the interactions' cells with no row, and the categories that lack a level."""
    values = design.evaluate(sample.data) if design.levels else {}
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
    return "; ".join(cells[:_SHOWN]) + f"; or {len(cells) - _SHOWN:,} more" * (len(cells) > _SHOWN)


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"
