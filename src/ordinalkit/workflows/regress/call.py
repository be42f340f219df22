"""The call behind ``ordinalkit regress``."""

import os
import sys
import warnings
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.clusters import audit_sample
from ordinalkit.analysis.regression.estimation import Estimation
from ordinalkit.analysis.regression.expressions import derive_response, describe_subset, read_subset
from ordinalkit.analysis.regression.fitters.measurement.values import is_measurement
from ordinalkit.analysis.regression.fitters.mixed.components import Progress
from ordinalkit.analysis.regression.formulas.columns import (
    codes_of_labels,
    options_of,
    read_columns,
    read_inputs,
)
from ordinalkit.analysis.regression.formulas.derived_columns import columns_involved, derive_columns
from ordinalkit.analysis.regression.formulas.design import DesignSpec
from ordinalkit.analysis.regression.formulas.terms import split
from ordinalkit.analysis.regression.label_codes import ask_about_label_codes
from ordinalkit.analysis.regression.longitudinal.visits import clustered_by_subject, read_visits
from ordinalkit.analysis.regression.rows import TableRows
from ordinalkit.analysis.regression.specification import Specification
from ordinalkit.core.arguments import check_numbers
from ordinalkit.data.problem import open_table
from ordinalkit.data.reading.options import ReadOptions
from ordinalkit.data.schema import Schema
from ordinalkit.data.stacked_imputations import read_stack
from ordinalkit.inference.designs.roles import DesignOptions, read_roles
from ordinalkit.workflows.regress.found_clusters import (
    clustered,
    clusters_of_table,
    responses_to_impute,
)
from ordinalkit.workflows.regress.reading import (
    describe_response,
    lagged_codes,
    lagged_schema,
    read_absorbing,
    read_baseline,
    read_imputer,
    read_response,
    read_shift,
    read_terms,
)
from ordinalkit.workflows.regress.result import Regression
from ordinalkit.workflows.regress.samples import (
    check_shift_is_used,
    observed_samples,
    with_blank_responses,
)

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
    subject: str | None = None,
    time: str | None = None,
    absorbing: Any = None,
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
    small_sample: bool = True,
    quadrature_points: int | None = None,
    impute: int | None = None,
    auxiliary: str | list[str] | None = None,
    delta: Any = None,
    imputation: str | None = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    progress: Progress | bool = True,
    sheet: str | int | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: int | None = None,
    missing: Any = None,
    recode: Any = None,
    schema: Any = None,
) -> Regression:
    """Fit an ordinal regression by maximum likelihood, to explain rather than to predict.

    P(y ≤ k) = F((θ_k − x·β − z·γ_k) / exp(s·ζ)), so a positive coefficient moves rows towards the
    higher levels. Rows with a blank in a column that is used are left out, and counted.
    A response of over 20 distinct numbers is a measurement, each of whose values is a level.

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
    subject, time : column, optional
        For repeated visits: whose each row is, and when. Times are numbers, dates (which count as
        days since the subject's first) or the names of visits. The errors are clustered by the
        subject, unless the formula has a random effect for it. In a formula, ``previous()`` is the
        subject's level at the visit before, and ``gap()`` the time since then.
    absorbing : level or list of levels, optional
        With ``previous()`` or `impute`, the levels that no subject leaves, such as death.
    weights : column, optional
        Counts: a row of weight 3 is three rows. Those that look like a survey's are refused.
    sampling_weights, strata, cluster : column, optional
        A survey's design. Any of them gives design-based standard errors, and t and F tests.
        `cluster` may list a column for each stage, such as ``["district", "school"]``.
        Crossed columns with no survey design, such as ``["essay", "rater"]``, cluster two ways.
        With no design, the groups or duplicates that the audit finds are the clusters, unless
        `cluster` is "none".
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
    small_sample : bool, default True
        Whether to correct the errors for few clusters or groups, and to count the rows' own
        sampling in averages over them. False gives R's figures. A survey keeps its usual errors.
    quadrature_points : int, optional
        For one or two random effects of a single grouping, each one's nodes of adaptive
        Gauss-Hermite quadrature: by default, as many as it needs. One node is the Laplace
        approximation, which other random effects get.
    impute : int, optional
        Make this many imputations of the blanks, such as 20, fit each, and pool. Blank responses
        are imputed given `auxiliary` or `delta`; and missed visits, given `subject` and `time`.
    auxiliary : column or list of columns, optional
        Further columns for the imputer to use, such as the responses at earlier visits.
    delta : float, or dict such as ``{"arm": {"Drug": 1.5}}``, optional
        For a sensitivity analysis, add this to the latent value of each imputed response.
    imputation : column, optional
        The table is a stack of given imputations, which this column numbers. The stacks of SPSS,
        Stata, SAS and mice are recognised without it. The unimputed copy, number 0, is left out.
    random_state : int, default 0
        Decides the imputations.
    n_jobs : int, optional
        Threads for the imputations. The default is one for each core. The results don't change.
    progress : bool or callable, default True
        Whether a long fit with random effects writes a line to standard error every ten seconds. A
        callable is called instead, as ``progress(step, log_likelihood)``, at each step of each fit.
    sheet, decimal, encoding, separator, header, missing, recode, schema : optional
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
    specification = Specification(
        formula=formula,
        order=np.asarray(order, object).tolist() if pd.api.types.is_list_like(order) else order,
        baseline=baseline,
        family=family,
        link=link,
        thresholds=thresholds,
        scale=scale,
        nonproportional=nonproportional,
        robust=robust,
        small_sample=small_sample,
        quadrature_points=quadrature_points,
    )
    check_numbers(random_state=random_state, n_jobs=n_jobs)
    table = open_table(
        data, ReadOptions(sheet, decimal, encoding, separator, header, missing, recode, schema)
    )
    design = DesignOptions(
        weights=weights,
        sampling_weights=sampling_weights,
        strata=strata,
        cluster=cluster,
        population_size=population_size,
        replicate_weights=replicate_weights,
        replicate_type=replicate_type,
        replicate_scale=replicate_scale,
    )
    try:
        visits = read_visits(table, subject, time)
        derived = derive_columns(table, formula)
        design = clustered_by_subject(table, design, visits, formula)
        roles = read_roles(table, design, is_file=isinstance(data, str | os.PathLike))
        stack, wanted = read_stack(table, imputation), read_subset(table, subset)
        imputer = read_imputer(table, stack, impute, auxiliary, delta, random_state)
        reserved = roles.columns + (stack.bookkeeping if stack else [])
        reserved += imputer.auxiliary if imputer else []
        reserved += [visits.columns.subject] if visits else []
        reserved += columns_involved(derived)
        derive_response(table, formula)
        parts = table.gathered.get(table.find(split(formula)[0]), [])
        parts = parts + (wanted.constant if wanted else [])
        terms = read_terms(table, specification, reserved + parts, visits)
        if terms.response in reserved:
            raise ValueError(f"{terms.response!r} is the response, so it can have no other role.")
        y, declared = read_response(table, terms.response, specification.order)
        inputs_schema, columns = read_inputs(table, terms)
        codes, options = codes_of_labels(table, terms, columns), options_of(inputs_schema)
        if imputer is not None:
            imputer = replace(
                imputer,
                auxiliary=[name for name in imputer.auxiliary if name not in columns],
                shift=read_shift(table, delta, columns),
            )
            columns |= read_columns(table, imputer.auxiliary)[1]
        lagged = [name for name in terms.inputs if name not in columns]
        is_measured = not declared and is_measurement(len(y.cat.categories), y.count())
        rows = TableRows(y, columns, roles, wanted, visits, lagged, is_measured)
        try:
            rows = read_absorbing(rows, absorbing, imputer)
            inputs_schema = Schema([*inputs_schema.values(), *lagged_schema(rows)])
            codes |= lagged_codes(rows, terms)
            samples, found = observed_samples(rows, terms, stack, imputer), None
            ask_about_label_codes(table, terms, samples[0])
        finally:  # an open question comes before any error that its provisional answer led to
            table.ask_questions()
        if not (roles.declares_dependence or design.says_independent(table)):
            learn = partial(DesignSpec.learn, codes=codes, options=options)
            analysed = terms.response, *samples[0].X, *reserved, *parts
            others = [name for name in table.columns if name not in analysed]
            found = audit_sample(
                table, samples[0], terms, learn, others, is_stack=stack is not None
            )
        if found is not None:
            blank = responses_to_impute(rows, imputer)
            found = clusters_of_table(found, samples[0].origin, rows, table, others, blank)
            rows = clustered(rows, found, samples, blank)
            imputer = imputer and replace(imputer, duplicates=found.duplicates)
            samples = observed_samples(rows, terms, stack, imputer)
        if imputer is not None and (whole := with_blank_responses(rows, terms, imputer)):
            samples, imputer = [whole[0]], whole[1]
        check_shift_is_used(samples[0], imputer)
    finally:
        for notice in table.notices:
            warnings.warn(notice, stacklevel=2)
    samples = [replace(sample, has_found_clusters=found is not None) for sample in samples]
    estimation = Estimation(
        specification,
        dict(read_baseline(table, *each) for each in (baseline or {}).items()),
        codes=codes,
        options=options,
        imputer=imputer,
        progress=progress if callable(progress) else _Ticker() if progress else None,
        n_jobs=n_jobs,
    )
    analysis, state = estimation.run(terms, samples, inputs_schema, table.labels, declared=declared)
    notes = [] if found is None else [found.note()]
    state = replace(
        state,
        facts=replace(state.facts, notes=notes + state.facts.notes),
        target=describe_response(table, analysis.sample, formula),
        subset=describe_subset(table, wanted),
        derived=derived,
        convention=table.convention(),
    )
    if isinstance(data, pd.DataFrame) and (last := analysis.sample.origin.max()) >= len(data):
        missed = pd.RangeIndex(len(data), last + 1)  # visits that were imputed, and had no row
        data = pd.DataFrame(index=data.index.to_flat_index().append(missed))
    return Regression(analysis, state, table, data)


class _Ticker:
    """The default `progress`."""

    def __init__(self) -> None:
        self._last = monotonic()

    def __call__(self, step: int, log_likelihood: float) -> None:
        is_due = step > 1 and monotonic() - self._last >= _QUIET_SECONDS
        if is_due:
            print(describe_step(step, log_likelihood), file=sys.stderr, flush=True)
        if is_due or step == 1:
            self._last = monotonic()


def describe_step(step: int, log_likelihood: float) -> str:
    """Say how far a fit with random effects has come."""
    return f"Fitting random effects: step {step}, log-likelihood {log_likelihood:,.3f}"
