"""Ordinal regression by formula, from a table."""

import os
import re
import sys
import time
import warnings
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Floats
from ordinalkit.data.answers import stray_codes
from ordinalkit.data.problem import open_table
from ordinalkit.data.reading.table import Table
from ordinalkit.data.target import MAX_LEVELS, read_target
from ordinalkit.regression.facts import has_fractional_counts
from ordinalkit.regression.formulas.model_terms import ModelTerms
from ordinalkit.regression.formulas.syntax import Node
from ordinalkit.regression.formulas.terms import split
from ordinalkit.regression.mixed.components import Progress
from ordinalkit.regression.model import FormulaModel
from ordinalkit.regression.sample import Roles, Sample, sorted_categories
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
    cluster: str | None = None,
    robust: bool = False,
    quadrature_points: int = 1,
    progress: Progress | bool = True,
    sheet: str | int | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: int | None = None,
    missing: Any = None,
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
    robust : bool, default False
        Whether to give the sandwich's standard errors, for independent rows.
    quadrature_points : int, default 1
        For a single random intercept, the nodes of adaptive Gauss-Hermite quadrature. One node is
        the Laplace approximation, which all other random effects get.
    progress : bool or callable, default True
        Whether a long fit with random effects writes a line to standard error every ten seconds. A
        callable is called instead, as ``progress(step, log_likelihood)``, at each step of each fit.
    sheet, decimal, encoding, separator, header, missing : optional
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
    table = open_table(data, **reading, header=header, missing=missing)
    is_file = isinstance(data, str | os.PathLike)
    try:
        roles = _roles(table, is_file, Roles._make([weights, sampling_weights, strata, cluster]))
        reserved = [str(each.name) for each in roles if each is not None]
        parts = table.gathered.get(table.find(split(formula)[0]), [])
        terms = ModelTerms.read(
            formula, scale, nonproportional, table.columns, table.find, reserved + parts
        )
        if terms.response in reserved:
            raise ValueError(f"{terms.response!r} is the response, so it can have no other role.")
        y, declared = _response(table, terms.response, model.order)
        factors = terms.factors
        columns = {name: _column(table, name, name in factors) for name in terms.inputs}
        sample = Sample.of(y, columns, roles)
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
    baselines = dict(_baseline(table, *each) for each in (baseline or {}).items())
    listener = progress if callable(progress) else _Ticker() if progress else None
    analysis = model._estimate(
        terms, sample, baselines, table.labels, declared=declared, progress=listener
    )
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


def _baseline(table: Table, name: Any, level: Any) -> tuple[Any, Any]:
    """Return the column and the category that are meant. A code may stand for its value label."""
    if (found := table.match(str(name))) is None:
        return name, level
    return found, table.columns[found].labelled([level])[0]


def _roles(table: Table, is_file: bool, names: Roles) -> Roles:
    found: dict[str, pd.Series] = {}
    for role, given in names._asdict().items():
        if given is None:
            continue
        if not isinstance(given, str):
            raise ValueError(
                argument(role) + f" takes a column's name; got {type(given).__name__}. Add the "
                "values to the table as a column."
            )
        name = table.find(given)
        if role.endswith("weights"):
            values: Any = table.numbers(name, "Weights must be numbers.")
        elif role == "cluster" and not is_file and _holds_numbers(table, name):
            values = table.numbers(name)  # far quicker, for many clusters, than spelling each
        else:
            values = table.categories(name)
        found[role] = pd.Series(values, name=name, copy=False)
    return Roles(**found)


def _holds_numbers(table: Table, name: str) -> bool:
    series = getattr(table.columns[name], "series", None)
    return series is not None and series.dtype.kind in "iuf" and not table.columns[name].is_codes()


def _response(table: Table, name: str, order: Any) -> tuple[pd.Series, bool]:
    """Return the response as an ordered Categorical, and whether its order was declared."""
    column = table.columns[name]
    if order is not None or column.declared or not column.is_numeric():
        y = read_target(table, name, order)
        if column.declared:  # the summary shows the order, and nothing was guessed
            table.notices[:] = [n for n in table.notices if not n.startswith("Took the order")]
        return pd.Series(y, name=name), True
    values = table.numbers(
        name, "Correct or empty that cell, or list it in " + argument("missing") + "."
    )
    codes, seen = pd.factorize(values, sort=True)
    if len(seen) > MAX_LEVELS:
        raise ValueError(
            f"The response {name!r} has {len(seen):,} different values, and the limit is "
            f"{MAX_LEVELS} levels. If it is a measurement, cut it into grades first."
        )
    levels = seen if np.any(seen % 1) or np.any(abs(seen) > 1e15) else seen.astype(np.int64)
    whole = [int(level) for level in seen if level % 1 == 0]
    strays = [*stray_codes(whole), *column.non_answer_codes()] if whole else []
    _point_out(table, name, sorted(set(strays) & set(whole)))
    return pd.Series(pd.Categorical.from_codes(codes, levels, ordered=True), name=name), False


def _column(table: Table, name: str, is_factor: bool) -> Any:
    """Return floats, or categories in the order that settles their baseline."""
    column = table.columns[name]
    remedy = f"If the column holds categories, write factor({Node('column', name)}) in the formula."
    if not is_factor and column.is_dates():
        raise ValueError(f"{name!r} holds dates. Turn them into numbers, such as years. {remedy}")
    if not (is_factor or column.declared) and column.is_numeric() and not column.is_codes():
        numbers = table.numbers(name, f"Correct or empty that cell. {remedy}")
        if column.holds_only_text():
            table.notices.append(f"Read the text in {name!r} as numbers. {remedy}")
        _point_out(table, name, _far_codes(numbers, column.non_answer_codes()))
        return numbers
    values = table.values(name, categorical=is_factor)
    assert isinstance(values, pd.Categorical)
    if not column.declared:
        return sorted_categories(values)
    return values.as_ordered() if column.scale(values.categories.tolist()) else values


def _far_codes(values: Floats, named: list[Any]) -> list[Any]:
    """Return the `named` codes that occur, and an end such as -99 that lies far from all else."""
    codes = [code for code in named if np.any(values == code)]
    for end in np.fmin.reduce(values), np.fmax.reduce(values):
        if re.fullmatch(r"-9|-?9+[6-9]", f"{end:.15g}") and end not in codes:
            rest = values[(values != end) & ~np.isnan(values)]
            if len(rest) and (rest.min() >= 0 > end or np.abs(rest - end).min() > np.ptp(rest) > 0):
                codes.append(int(end))
    return codes


def _point_out(table: Table, name: str, codes: list[Any]) -> None:
    """Mention numbers that probably stand for no answer."""
    if codes:
        table.notices.append(
            f"Took {listing(codes)} in {name!r} at face value. If that means no answer, add "
            + argument("missing", {name: codes})
        )
