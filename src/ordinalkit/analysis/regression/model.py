"""A regression as a scikit-learn estimator, which is what a model file holds."""

from dataclasses import asdict, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from ordinalkit.analysis.regression.analysis import DesignSpecs
from ordinalkit.analysis.regression.decisions import decided_ranks, rule_for
from ordinalkit.analysis.regression.distributions import Distributions
from ordinalkit.analysis.regression.estimation import Estimation
from ordinalkit.analysis.regression.fitters.measurement.stored import (
    groups_of_values,
    within_groups,
)
from ordinalkit.analysis.regression.fitters.mixed.components import Components
from ordinalkit.analysis.regression.fitters.mixed.structure import RandomDesign
from ordinalkit.analysis.regression.formulas.columns import codes_of_labels, options_of, read_inputs
from ordinalkit.analysis.regression.formulas.derived_columns import columns_involved, derive_columns
from ordinalkit.analysis.regression.formulas.design import DesignSpec
from ordinalkit.analysis.regression.formulas.model_terms import ModelTerms
from ordinalkit.analysis.regression.formulas.syntax import parse
from ordinalkit.analysis.regression.formulas.terms import one_sided, split
from ordinalkit.analysis.regression.graph import predict_records
from ordinalkit.analysis.regression.longitudinal.visits import VisitColumns
from ordinalkit.analysis.regression.sample import Sample, level_scores
from ordinalkit.analysis.regression.specification import Specification
from ordinalkit.analysis.regression.state import FittedState
from ordinalkit.analysis.regression.validation.new_rows import NewRows, validate_new
from ordinalkit.core.arguments import argument, check_coverage
from ordinalkit.core.messages import suggestion
from ordinalkit.core.scale import Scale, sorting
from ordinalkit.core.types import Array, Floats
from ordinalkit.core.weights import check_weights
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import ColumnSchema, Schema
from ordinalkit.data.target_description import TargetDescription
from ordinalkit.features.background import summary_of_table
from ordinalkit.features.frames import as_frame, frame_of_records, new_rows
from ordinalkit.features.records import is_records
from ordinalkit.features.tracing.prediction import IntervalRequest
from ordinalkit.inference.designs.roles import Roles
from ordinalkit.inference.estimates import check_intervals
from ordinalkit.inference.notes import Facts
from ordinalkit.inference.record import FitRecord
from ordinalkit.inference.summary import RegressionSummary


class FormulaModel(ClassifierMixin, BaseEstimator):
    """An ordinal regression by formula, with none of its rows. `regress` has the parameters.

    `groups` says whom the predictions of a model with random effects are for: each row's "own"
    group, a "typical" one, or the "average" over the population of groups.

    Attributes
    ----------
    feature_names_in_ : array of str
        The columns that the terms use.
    categories_ : list
        For each of those, its categories, or None if it holds numbers. The groups of random
        effects are digests of their names.
    order_, classes_ : array
        The levels in rank order, and those that had rows, sorted. A measurement's are the means of
        groups of neighbouring values.
    """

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
        small_sample: bool = True,
        quadrature_points: int | None = None,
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
        self.small_sample = small_sample
        self.quadrature_points = quadrature_points
        self.groups = groups

    def check_parameters(self) -> None:
        """Refuse a wrong setting, before any table is read."""
        self._specification()

    @classmethod
    def from_state(cls, state: FittedState, sample: Sample) -> Self:
        """Return the estimator of a regression that was fitted on `sample`."""
        return cls(**vars(state.specification))._store(state, sample)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit on a frame's complete rows. `y` is the response, and the weights are counts."""
        specification = self._specification()
        X, response = _frame(X), split(self.formula)[0]
        table = Table(X, name="X")
        derived = derive_columns(table, self.formula)
        names = [response, *X.columns, *derived]

        def find(name: str) -> str:
            if name not in names:
                raise ValueError(f"X has no column {name!r}. {suggestion(name, X.columns)}")
            return name

        parts = self.formula, self.scale, self.nonproportional
        terms = ModelTerms.read(*parts, names, find, columns_involved(derived))
        graded, declared = _graded(y, self.order)
        if len(graded) != len(X):
            raise ValueError(f"X has {len(X)} rows and y has {len(graded)}.")
        schema, columns = read_inputs(table, terms)
        table.ask_questions()
        roles = Roles(pd.Series(check_weights(sample_weight, len(X)), name="sample_weight"))
        sample = Sample.of(pd.Series(graded, name=response), columns, roles)
        estimation = Estimation(
            specification,
            self.baseline or {},
            codes_of_labels(table, terms, columns),
            options_of(schema),
        )
        analysis, state = estimation.run(terms, [sample], schema, {}, declared=declared)
        return self._store(replace(state, derived=derived), analysis.sample)

    @property
    def schema_(self) -> Schema:
        """For each column that the terms use, by name: its kind, levels, range and codes."""
        pairs = zip(self._schema, self.categories_, strict=True)
        return Schema(ColumnSchema(**plain, levels=levels or []) for plain, levels in pairs)

    @property
    def components(self) -> Components | None:
        """The estimated random effects, if the formula has any."""
        return None if self._random is None else Components(**self._random)

    def read_rows(self, table: Table) -> pd.DataFrame:
        """Return a table's columns as they were read in the fit. Those of groups may be absent."""
        return self._state.read_rows(table)

    @property
    def is_measurement(self) -> bool:
        """Whether the response is a measurement, and not grades."""
        return self._ends is not None

    def predict(self, X: Any, decision: str | None = None) -> Array:
        """Return each row's "mode", "median" or "mean": by default, a measurement's median."""
        if decision is None and (quick := predict_records(self, X, "label")) is not None:
            return quick
        found, levels = self._predicted(X), self._levels
        rule = rule_for(decision, is_measurement=self.is_measurement)
        if self._ends is None or rule == "mode":
            scores = level_scores(levels.tolist(), self.order_.tolist())
            return levels[decided_ranks(found, rule, scores)]
        return found.means(levels) if rule == "mean" else within_groups(found, 0.5, self._ends)

    def predict_proba(self, X: Any) -> Floats:
        """Return each level's probability. The columns follow ``classes_``, which is sorted."""
        if (quick := predict_records(self, X, "probabilities")) is not None:
            return quick
        return self._predicted(X).probabilities()[:, sorting(self._levels)]

    def predict_cumulative(self, X: Any) -> Floats:
        """Return P(y ≤ level) for each level of ``order_`` but the highest."""
        below = np.pad(self._predicted(X).probabilities().cumsum(axis=1), ((0, 0), (1, 0)))
        return np.minimum(below[:, self._levels_up_to_each_cut], 1)

    def predict_interval(self, X: Any, coverage: float = 0.9, *, by_level: bool = False) -> Array:
        """Return the ends of each row's central interval, which holds as far as the model does."""
        check_coverage(coverage)
        if by_level:
            raise ValueError(
                argument("by_level") + " needs held-out rows, and a regression's intervals are "
                "its own quantiles. Leave it out, or save a model from `compare` or `fit`."
            )
        if (quick := predict_records(self, X, IntervalRequest(coverage))) is not None:
            return quick
        found, shares = self._predicted(X), ((1 - coverage) / 2, (1 + coverage) / 2)
        if self._ends is not None:
            return np.column_stack([within_groups(found, share, self._ends) for share in shares])
        ends = np.column_stack([found.modes(), *map(found.quantiles, shares)])
        return self._levels[np.column_stack((ends.min(axis=1), ends.max(axis=1)))]

    def project(self, X: Any) -> Floats:
        """Return each row's linear predictor, from the fixed effects alone."""
        return self._predicted(X, "typical").projection

    @property
    def thresholds_(self) -> Floats:
        """The cuts of `project`, for a model whose rows all have the same ones."""
        if not (fit := self._state.record).layout.has_one_axis:
            raise AttributeError("With these effects or this family, the rows share no thresholds.")
        cuts = fit.layout.basis @ fit.estimates[: fit.layout.width]
        return np.concatenate(([-np.inf], cuts, [np.inf]))[self._levels_up_to_each_cut]

    def complete_rows(self, X: Any) -> Array:
        """Mark the rows that can be predicted."""
        return self._designs.complete(self._data(X))

    def reference_rows(self, numbers: Floats) -> pd.DataFrame:
        """Return rows of ``reference_summary_`` as a table's complete rows."""
        columns = {
            name: own
            if levels is None
            else pd.Categorical.from_codes(own.round().astype(int), levels)
            for name, levels, own in zip(
                self.feature_names_in_, self.categories_, numbers.T, strict=True
            )
        }
        rows = self.schema_.frame(columns, len(numbers))
        return rows[self._designs.complete(rows)]

    def levels_of(self, y: Any) -> Any:
        """Return responses as levels of ``order_``: a measurement's groups, or else as they are."""
        return y if self._ends is None else self.order_[groups_of_values(y, self._ends)]

    def summary(self, intervals: str = "wald", confidence: float = 0.95) -> RegressionSummary:
        """Return the estimates with their standard errors, tests and Wald intervals."""
        check_is_fitted(self)
        check_intervals(intervals)
        if intervals == "profile":
            raise ValueError(
                "Profile intervals need the rows, which a saved model doesn't keep. Ask the result "
                "of regress for them."
            )
        return self._state.summary(confidence)

    def validate(
        self,
        data: Any = None,
        resamples: int = 200,
        *,
        confidence: float = 0.95,
        random_state: int = 0,
    ) -> pd.DataFrame:
        """Measure the model on a new table, as `validate` of the result of `regress` does."""
        check_is_fitted(self)
        if data is None:
            raise ValueError(
                "The correction for optimism needs the rows of the fit, which a saved model "
                "doesn't keep. Give a table of new rows, or ask the result of regress."
            )
        return validate_new(NewRows.read(self._state, data), resamples, confidence, random_state)

    def table_description(self) -> tuple[TargetDescription, dict[str, Any]]:
        """Return how the response was read, and the file's separator and decimal mark.

        :meta private:
        """
        check_is_fitted(self)
        return TargetDescription.from_plain(self._target), self._convention

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        split(self.formula)
        known = set(getattr(self, "feature_names_in_", ()))
        if hasattr(self, "_record"):
            for terms in (self.scale, self.nonproportional):
                one_sided([] if terms is None else terms, known.__contains__)
            for design in self._designs.every:
                for text in [*design.levels, *design.widths, *design.offsets, *design.states]:
                    parse(text)

    def _specification(self) -> Specification:
        return Specification(
            **{each.name: getattr(self, each.name) for each in fields(Specification)}
        )

    def _store(self, state: FittedState, sample: Sample) -> Self:
        """Set the fitted attributes. They are the file format, so they hold plain values."""
        state = state.without_group_names()
        designs = state.designs
        self.feature_names_in_ = np.array(list(state.categories), dtype=object)
        self.n_features_in_ = len(state.categories)
        self.categories_ = list(state.categories.values())
        self._schema = [replace(column, levels=[]).to_plain() for column in state.schema.values()]
        self.reference_summary_ = summary_of_table(state.coded(sample.X), sample.weights)
        self._record, self._ends = state.record.to_plain(), state.ends
        self.order_, self._order_declared = state.order, state.order_declared
        self.classes_ = self._levels[sorting(self._levels)]
        self._design_states = [asdict(designs.location), asdict(designs.scale)]
        self._random_states = [term.to_plain() for term in designs.random]
        self._random = None if state.components is None else dict(vars(state.components))
        self._facts = asdict(state.facts)
        self._target, self._convention = state.target.to_plain(), state.convention
        self._subset, self._digested = state.subset, state.digested
        self._visits = None if state.visits is None else asdict(state.visits)
        self._derived = state.derived
        return self

    @property
    def _state(self) -> FittedState:
        """Undo `_store`."""
        return FittedState(
            specification=self._specification(),
            schema=self.schema_,
            categories=dict(zip(self.feature_names_in_, self.categories_, strict=True)),
            order=self.order_,
            order_declared=self._order_declared,
            ends=self._ends,
            designs=self._designs,
            record=FitRecord.from_plain(self._record),
            components=self.components,
            facts=Facts(**self._facts),
            target=TargetDescription.from_plain(self._target),
            convention=self._convention,
            subset=self._subset,
            derived=self._derived,
            digested=self._digested,
            visits=None if self._visits is None else VisitColumns(**self._visits),
        )

    @property
    def _designs(self) -> DesignSpecs:
        location, scale = (DesignSpec(**state) for state in self._design_states)
        random = tuple(map(RandomDesign.from_plain, self._random_states))
        return DesignSpecs(location, scale, random)

    @property
    def _levels(self) -> Array:
        """The levels that had rows, in rank order."""
        return Scale.of(order=self._record["levels"]).levels

    @property
    def _levels_up_to_each_cut(self) -> Array:
        seen = set(self._record["levels"])
        return np.cumsum([level in seen for level in self.order_.tolist()])[:-1]

    def _data(self, X: Any) -> pd.DataFrame:
        """Return a frame's columns, by name, as the training rows had them."""
        check_is_fitted(self)
        X = frame_of_records(X, self.schema_) if is_records(X) and self.schema_ else _frame(X)
        return self._state.coded(
            new_rows(self, X, self.read_rows) if len(self.feature_names_in_) else X
        )

    def _predicted(self, X: Any, groups: str | None = None) -> Distributions:
        data = self._data(X)
        if not (complete := self._designs.complete(data)).all():
            raise ValueError(
                f"{np.sum(~complete):,} of the rows, first at position {np.argmin(complete)}, have "
                "a blank, a category that the model has not seen, or a value that a term can't "
                "take. Nothing is filled in: complete those rows, or leave them out."
            )
        return self._state.distributions(data, groups or self.groups)


def _graded(y: Any, order: Any) -> tuple[pd.Categorical, bool]:
    """Return the response, and whether its order was declared."""
    is_measured = order is None and getattr(getattr(y, "dtype", None), "kind", "") == "f"
    if is_measured and np.ndim(y) == 1 and np.all(np.isfinite(y)) and np.any(y % 1):
        return pd.Categorical(y, ordered=True), False
    scale = Scale.of(y, order=order)
    graded = pd.Categorical.from_codes(scale.ranks(y), scale.levels.tolist(), ordered=True)
    return graded, scale.declared or scale.levels.dtype == object


def _frame(X: Any) -> pd.DataFrame:
    if not isinstance(frame := as_frame(X), pd.DataFrame):
        raise ValueError(
            f"A formula finds its columns by name, so give a data frame; got {type(X).__name__}."
        )
    return frame.rename(columns=str)
