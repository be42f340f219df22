"""The part of a regression that a model file holds: enough to summarise and to predict."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import asdict, replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from ordinalkit.core.arguments import argument
from ordinalkit.core.links import LINKS
from ordinalkit.core.messages import listing, suggestion
from ordinalkit.core.scale import Scale, sorting
from ordinalkit.core.types import Array, Floats
from ordinalkit.core.weights import check_weights
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import ColumnSchema, Schema
from ordinalkit.features.frames import as_frame, new_rows
from ordinalkit.features.inferring import read_by_schema
from ordinalkit.inference.designs.roles import Roles
from ordinalkit.inference.estimates import check_intervals
from ordinalkit.inference.record import FitRecord
from ordinalkit.regression.analysis import Analysis, DesignSpecs
from ordinalkit.regression.columns import read_inputs
from ordinalkit.regression.estimation import fit_designs, learn_designs, warn_of
from ordinalkit.regression.facts import facts_of
from ordinalkit.regression.fixed import FixedEffects
from ordinalkit.regression.formulas.design import DesignSpec
from ordinalkit.regression.formulas.functions import recoded
from ordinalkit.regression.formulas.model_terms import ModelTerms
from ordinalkit.regression.formulas.syntax import parse
from ordinalkit.regression.formulas.terms import one_sided, split
from ordinalkit.regression.mixed import averaging
from ordinalkit.regression.mixed.components import (
    GROUPS,
    MAX_QUADRATURE_POINTS,
    Components,
    Progress,
)
from ordinalkit.regression.mixed.structure import RandomDesign, random_columns
from ordinalkit.regression.sample import Sample
from ordinalkit.regression.summary import RegressionSummary, summarise
from ordinalkit.solvers.link.families import FAMILIES
from ordinalkit.solvers.link.layout import THRESHOLDS


class FormulaModel(ClassifierMixin, BaseEstimator):
    """An ordinal regression by formula, with none of its rows. `regress` has the parameters.

    `groups` says whom the predictions of a model with random effects are for: each row's "own"
    group, a "typical" one, or the "average" over the population of groups.

    Attributes
    ----------
    feature_names_in_ : array of str
        The columns that the terms use.
    categories_ : list
        For each of those, its categories, or None if it holds numbers.
    order_, classes_ : array
        The levels in rank order, and those that had rows, sorted.
    """

    _needs_complete_rows = True
    _choices: ClassVar[Mapping[str, Any]] = {
        "family": FAMILIES,
        "link": LINKS,
        "thresholds": THRESHOLDS,
        "groups": GROUPS,
    }

    def __init__(
        self,
        formula: str = "y ~ .",
        *,
        order: Any = None,
        baseline: Any = None,
        family: str = "cumulative",
        link: str = "logit",
        thresholds: str = "flexible",
        scale: Any = None,
        nonproportional: Any = None,
        robust: bool = False,
        quadrature_points: int = 1,
        groups: str = "own",
    ) -> None:
        self.formula = formula
        self.order = order
        self.baseline = baseline
        self.family = family
        self.link = link
        self.thresholds = thresholds
        self.scale = scale
        self.nonproportional = nonproportional
        self.robust = robust
        self.quadrature_points = quadrature_points
        self.groups = groups

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit on a frame's complete rows. `y` is the response, and the weights are counts."""
        self._check_parameters()
        X, response = _frame(X), split(self.formula)[0]
        names = [response, *X.columns]

        def find(name: str) -> str:
            if name not in names:
                raise ValueError(f"X has no column {name!r}. {suggestion(name, X.columns)}")
            return name

        terms = ModelTerms.read(self.formula, self.scale, self.nonproportional, names, find)
        scale = Scale.of(y, order=self.order)
        if len(ranks := scale.ranks(y)) != len(X):
            raise ValueError(f"X has {len(X)} rows and y has {len(ranks)}.")
        graded = pd.Categorical.from_codes(ranks, scale.levels.tolist(), ordered=True)
        schema, columns = read_inputs(Table(X, name="X"), terms)
        roles = Roles(pd.Series(check_weights(sample_weight, len(X)), name="sample_weight"))
        sample = Sample.of(pd.Series(graded, name=response), columns, roles)
        self._estimate(terms, sample, self.baseline or {}, {}, declared=scale.declared)
        self.keep_schema(schema)
        return self

    def keep_schema(self, schema: Schema) -> None:
        """Store how the fit's columns were read. Their levels are already in ``categories_``."""
        self._schema = [
            replace(schema[name].narrowed(levels or []), levels=[]).to_plain()
            for name, levels in zip(self.feature_names_in_, self.categories_, strict=True)
        ]

    @property
    def schema_(self) -> Schema:
        """For each column that the terms use, by name: its kind, levels, range and codes."""
        pairs = zip(self._schema, self.categories_, strict=True)
        return Schema(ColumnSchema(**plain, levels=levels or []) for plain, levels in pairs)

    def read_rows(self, table: Table) -> pd.DataFrame:
        """Return a table's columns as they were read in the fit."""
        return read_by_schema(table, self.schema_, optional=self._optional_columns)

    def predict(self, X: Any) -> Array:
        """Return each row's most probable level."""
        return self.classes_[np.argmax(self.predict_proba(X), axis=1)]

    def predict_proba(self, X: Any) -> Floats:
        """Return each level's probability. The columns follow ``classes_``, which is sorted."""
        data = self._data(X)
        if not (complete := self._designs().complete(data)).all():
            raise ValueError(
                f"{np.sum(~complete):,} of the rows, first at position {np.argmin(complete)}, have "
                "a blank, a category that the model has not seen, or a value that a term can't "
                "take. Nothing is filled in: complete those rows, or leave them out."
            )
        levels = np.array(self._record["levels"], dtype=object)
        return self._probabilities(data, self.groups)[:, sorting(levels)]

    def summary(self, intervals: str = "wald", confidence: float = 0.95) -> RegressionSummary:
        """Return the estimates with their standard errors, tests and Wald intervals."""
        check_is_fitted(self)
        check_intervals(intervals)
        if intervals == "profile":
            raise ValueError(
                "Profile intervals need the rows, which a saved model doesn't keep. Ask the result "
                "of regress for them."
            )
        return summarise(
            FitRecord.from_plain(self._record), self._facts, self._components(), confidence
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        split(self.formula)
        known = set(getattr(self, "feature_names_in_", ()))
        if hasattr(self, "_record"):
            for terms in (self.scale, self.nonproportional):
                one_sided([] if terms is None else terms, known.__contains__)
            for design in self._designs().every:
                for text in [*design.levels, *design.widths, *design.offsets, *design.states]:
                    parse(text)

    def _check_parameters(self) -> None:
        split(self.formula)
        for name, choices in self._choices.items():
            check_choice(name, getattr(self, name), choices)
        if self.family == "adjacent" and self.link != "logit":
            raise ValueError(
                "The adjacent-category family has only the logit link. Leave out "
                + argument("link")
                + "."
            )
        if not isinstance(self.robust, bool | np.bool_):
            raise ValueError(argument("robust") + f" must be True or False; got {self.robust!r}.")
        points = self.quadrature_points
        if isinstance(points, bool) or not (
            isinstance(points, Integral) and 1 <= int(points) <= MAX_QUADRATURE_POINTS
        ):
            raise ValueError(
                argument("quadrature_points") + " must be a whole number from 1 to "
                f"{MAX_QUADRATURE_POINTS}; got {points!r}."
            )
        if self.baseline is not None and not isinstance(self.baseline, Mapping):
            raise ValueError(
                "Give each column's baseline, as in "
                + argument("baseline", {"region": "North"})
                + f"; got {self.baseline!r}."
            )

    def _estimate(
        self,
        terms: ModelTerms,
        sample: Sample,
        baseline: dict[str, Any],
        labels: dict[str, str],
        *,
        declared: bool,
        progress: Progress | None = None,
    ) -> Analysis:
        """Fit, keep the plain part, and return the whole. `labels` describe the columns."""
        fixed = FixedEffects(sample, self.family, self.link, self.thresholds, bool(self.robust))
        designs = learn_designs(terms, sample, baseline)
        analysis, random = fit_designs(designs, terms, fixed, int(self.quadrature_points), progress)
        fit = analysis.fit

        self.feature_names_in_ = np.array(list(sample.data), dtype=object)
        self.n_features_in_ = len(self.feature_names_in_)
        self.categories_ = [
            column.cat.remove_unused_categories().cat.categories.tolist()
            if column.dtype == "category"
            else None
            for _, column in sample.data.items()
        ]
        self._order_declared = declared
        self.order_ = Scale.of(order=sample.order if declared else sample.levels).levels
        seen = Scale.of(order=sample.levels).levels
        self.classes_ = seen[sorting(seen)]
        self._design_states = [asdict(designs.location), asdict(designs.scale)]
        self._random_states = [term.to_plain() for term in designs.random]
        self._random = None if random is None else dict(vars(random))
        self._record = fit.to_plain()
        self._facts = asdict(facts_of(analysis, self.formula, terms, labels))
        warn_of(fit, random)
        return analysis

    def _designs(self) -> DesignSpecs:
        location, scale = (DesignSpec(**state) for state in self._design_states)
        return DesignSpecs(
            location, scale, tuple(map(RandomDesign.from_plain, self._random_states))
        )

    def _components(self) -> Components | None:
        return None if self._random is None else Components(**self._random)

    @property
    def _optional_columns(self) -> list[str]:
        """The columns that rows to predict may lack."""
        return self._designs().groups

    def _data(self, X: Any) -> pd.DataFrame:
        """Return a frame's columns, by name, as the training rows had them."""
        check_is_fitted(self)
        X = new_rows(self, _frame(X), self.read_rows) if len(self.feature_names_in_) else _frame(X)
        columns = {}
        for name, categories in zip(self.feature_names_in_, self.categories_, strict=True):
            values = X[name] if name in X else np.full(len(X), np.nan)
            columns[name] = (
                np.asarray(values) if categories is None else recoded(values, categories)
            )
        return self.schema_.frame(columns, len(X))

    def _complete(self, X: Any) -> Array:
        """Mark the rows that can be predicted."""
        return self._designs().complete(self._data(X))

    def _probabilities(self, data: pd.DataFrame, groups: str) -> Floats:
        """Return a column for each level that had rows, in rank order, for complete rows."""
        check_choice("groups", groups, GROUPS)
        fit, designs, random = (
            FitRecord.from_plain(self._record),
            self._designs(),
            self._components(),
        )
        rows = designs.rows(data)
        if fit.null is not None and len(data):
            # The cuts are linear in the slopes, so this is how far each unseen move shifts them.
            bare = rows._replace(scale=None, offset=None)
            drift = np.max([abs(fit.layout.cuts(move, bare)[0]) for move in fit.null.T], axis=0)
            if count := int(np.sum(drift.max(axis=1) > 1e-4)):
                warnings.warn(
                    f"{count:,} of the rows have a combination of values that no training row had, "
                    f"so their predictions take {listing(fit.aliased)} to be 0.",
                    stacklevel=3,
                )
        if random is None or groups == "typical":
            return fit.layout.probabilities(fit.estimates, rows)
        found = averaging.groups_of(random, data, own=groups == "own")
        columns = random_columns(designs.random, data)
        return averaging.probabilities(fit, random, rows, columns, found)


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    """Refuse a value of an argument that is not among its choices."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(argument(name) + f" must be one of {listing(choices)}; got {value!r}.")


def _frame(X: Any) -> pd.DataFrame:
    if not isinstance(frame := as_frame(X), pd.DataFrame):
        raise ValueError(
            f"A formula finds its columns by name, so give a data frame; got {type(X).__name__}."
        )
    return frame.rename(columns=str)
