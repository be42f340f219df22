"""Ordinal regression by formula, from a table."""

import os
import sys
import time
import warnings
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.arguments import argument
from ordinalkit.data.problem import open_table
from ordinalkit.inference.designs.roles import read_roles
from ordinalkit.regression.columns import read_inputs
from ordinalkit.regression.expressions import derive_response, read_subset
from ordinalkit.regression.facts import has_fractional_counts
from ordinalkit.regression.formulas.model_terms import ModelTerms
from ordinalkit.regression.formulas.terms import split
from ordinalkit.regression.mixed.components import Progress
from ordinalkit.regression.model import FormulaModel
from ordinalkit.regression.sample import Sample
from ordinalkit.workflows.regress_columns import read_baseline, read_response
from ordinalkit.workflows.regression import Regression

_QUIET_SECONDS = 10


def regress(
    formula: str,
    data: Any,
    *,
    order: Any = None,
    baseline: dict[str, Any] | None = None,
    family: str = "cumulative",
    link: str = "logit",
    thresholds: str = "flexible",
    scale: str | list[str] | None = None,
    nonproportional: str | list[str] | None = None,
    weights: str | None = None,
    sampling_weights: str | None = None,
    strata: str | None = None,
    cluster: str | list[str] | None = None,
    population_size: str | list[str] | None = None,
    replicate_weights: str | list[str] | None = None,
    replicate_type: str | None = None,
    replicate_scale: float | list[float] | None = None,
    subset: str | None = None,
    robust: bool = False,
    quadrature_points: int = 1,
    progress: Progress | bool = True,
    sheet: str | int | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: int | None = None,
    missing: Any = None,
    recode: Any = None,
) -> Regression:
    """Fit an ordinal regression by maximum likelihood, to explain rather than to predict.

    P(y ≤ k) = F((θ_k − x·β − z·γ_k) / exp(s·ζ)), so a positive coefficient moves rows towards the
    higher levels. Rows with a blank in a column that is used are left out, and counted.

    Parameters
    ----------
    formula : str
        In R's notation, such as ``"rating ~ region * sex + bs(age, df=4) + log(income)"``. Random
        effects are in lme4's: ``(1 | g)``, ``(1 + x | g)``, ``(1 + x || g)`` and ``(1 | a/b)``.
    data : data frame, or a file's path
    order : list, optional
        The response's levels, from lowest to highest.
    baseline : dict from a column to a category, optional
        The default is the first declared category, or else the first in sorted order.
    family : {"cumulative", "adjacent", "sequential"}, default "cumulative"
        What the link is applied to: P(y ≤ k), P(y = k | y = k or k + 1), or P(y = k | y ≥ k).
    link : {"logit", "probit", "cloglog", "loglog", "cauchit"}, default "logit"
    thresholds : {"flexible", "equidistant", "symmetric"}, default "flexible"
    scale : terms, optional
        s, the terms that change the spread, such as ``"sex + factor(day)"``.
    nonproportional : terms, optional
        z, the terms that get a slope for each threshold, whether or not the formula has them.
    weights : column, optional
        Counts: a row of weight 3 is three rows.
    sampling_weights, strata, cluster : column, optional
        A survey's design. Any of them gives design-based standard errors, and t and F tests.
        `cluster` may list a column for each stage, such as ``["district", "school"]``.
    population_size : column, or one for each stage, optional
        How many units the stage could have drawn in the row's stratum, or the fraction drawn.
    replicate_weights : list of columns, or a pattern such as ``"rep*"``, optional
        They go with `sampling_weights`, and stand for the strata and clusters.
    replicate_type : {"jk1", "jkn", "brr", "fay", "sdr", "bootstrap"}, optional
    replicate_scale : float, or one for each replicate, optional
        Fay's ρ, or JKn's factors.
    subset : str, optional
        A condition on the rows to analyse, in the formula's notation, such as
        ``"race == 3 & age >= 18"``. The other rows stay in the design.
    robust : bool, default False
        Whether to give the sandwich's standard errors, for independent rows.
    quadrature_points : int, default 1
        For a single random intercept, the nodes of adaptive Gauss-Hermite quadrature. One node is
        the Laplace approximation, which all other random effects get.
    progress : bool or callable, default True
        Whether a long fit with random effects writes a line to standard error every ten seconds. A
        callable is called instead, as ``progress(step, log_likelihood)``, at each step of each fit.
    sheet, decimal, encoding, separator, header, missing, recode : optional
        How to read the table, as in `read_table`.

    Returns
    -------
    Regression

    References
    ----------
    McCullagh (1980), Regression models for ordinal data. Binder (1983), On the variances of
    asymptotically normal estimators from complex surveys.

    Examples
    --------
    >>> fit = regress("progression ~ bmi + factor(sex)", "diabetes")
    >>> fit.coefficients.index.tolist()
    ['bmi', 'sex=2']
    """
    model = FormulaModel(
        formula,
        order=np.asarray(order, object).tolist() if pd.api.types.is_list_like(order) else order,
        baseline=baseline,
        family=family,
        link=link,
        thresholds=thresholds,
        scale=scale,
        nonproportional=nonproportional,
        robust=robust,
        quadrature_points=quadrature_points,
    )
    model._check_parameters()
    reading = {"sheet": sheet, "decimal": decimal, "encoding": encoding, "separator": separator}
    table = open_table(data, **reading, header=header, missing=missing, recode=recode)
    is_file = isinstance(data, str | os.PathLike)
    try:
        roles = read_roles(
            table,
            is_file,
            weights=weights,
            sampling_weights=sampling_weights,
            strata=strata,
            cluster=cluster,
            population_size=population_size,
            replicate_weights=replicate_weights,
            replicate_type=replicate_type,
            replicate_scale=replicate_scale,
        )
        reserved, wanted = roles.columns, read_subset(table, subset)
        derive_response(table, formula)
        parts = table.gathered.get(table.find(split(formula)[0]), [])
        parts = parts + (wanted.constant if wanted else [])
        terms = ModelTerms.read(
            formula, scale, nonproportional, table.columns, table.find, reserved + parts
        )
        if terms.response in reserved:
            raise ValueError(f"{terms.response!r} is the response, so it can have no other role.")
        y, declared = read_response(table, terms.response, model.order)
        schema, columns = read_inputs(table, terms)
        sample = Sample.of(y, columns, roles, wanted)
    finally:
        for notice in table.notices:
            warnings.warn(notice, stacklevel=2)
    if has_fractional_counts(sample):
        warnings.warn(
            argument("weights") + f" takes counts of rows, and {sample.roles['weights']!r} has "
            "fractions. If they are a survey's weights, these standard errors are wrong: use "
            + argument("sampling_weights", sample.roles["weights"])
            + ".",
            stacklevel=2,
        )
    baselines = dict(read_baseline(table, *each) for each in (baseline or {}).items())
    listener = progress if callable(progress) else _Ticker() if progress else None
    analysis = model._estimate(
        terms, sample, baselines, table.labels, declared=declared, progress=listener
    )
    model.keep_schema(schema)
    return Regression(model, analysis, table, data)


class _Ticker:
    """The default `progress`."""

    def __init__(self) -> None:
        self._last = time.monotonic()

    def __call__(self, step: int, log_likelihood: float) -> None:
        is_due = step > 1 and time.monotonic() - self._last >= _QUIET_SECONDS
        if is_due:
            print(describe_step(step, log_likelihood), file=sys.stderr, flush=True)
        if is_due or step == 1:
            self._last = time.monotonic()


def describe_step(step: int, log_likelihood: float) -> str:
    """Say how far a fit with random effects has come."""
    return f"Fitting random effects: step {step}, log-likelihood {log_likelihood:,.3f}"
