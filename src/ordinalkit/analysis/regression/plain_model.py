"""What is kept of a regression, in plain values: enough to summarise it and to predict.

`FormulaModel` adds scikit-learn's interface, whose import would double the wait for `regress`.
"""

import warnings
from collections.abc import Mapping
from dataclasses import asdict, replace
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis, DesignSpecs
from ordinalkit.analysis.regression.distributions import (
    Distributions,
    distributions_of,
    from_probabilities,
)
from ordinalkit.analysis.regression.estimation import Estimation, warn_of
from ordinalkit.analysis.regression.facts import Facts, facts_of
from ordinalkit.analysis.regression.fitters.fixed import FixedEffects
from ordinalkit.analysis.regression.fitters.measurement.fitter import with_measurement
from ordinalkit.analysis.regression.fitters.measurement.stored import stored_ends, stored_record
from ordinalkit.analysis.regression.fitters.mixed import averaging
from ordinalkit.analysis.regression.fitters.mixed.components import (
    GROUPS,
    MAX_QUADRATURE_POINTS,
    Components,
)
from ordinalkit.analysis.regression.fitters.mixed.structure import RandomDesign, random_columns
from ordinalkit.analysis.regression.formulas.design import DesignSpec
from ordinalkit.analysis.regression.formulas.functions import recoded
from ordinalkit.analysis.regression.formulas.model_terms import ModelTerms
from ordinalkit.analysis.regression.formulas.terms import split
from ordinalkit.analysis.regression.sample import Sample
from ordinalkit.core.arguments import argument, check_choice
from ordinalkit.core.links import LINKS
from ordinalkit.core.messages import listing
from ordinalkit.core.scale import Scale, sorting
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import ColumnSchema, Schema
from ordinalkit.features.reference import summary_of_table
from ordinalkit.features.schema_inference import read_by_schema
from ordinalkit.inference.record import FitRecord
from ordinalkit.solvers.link.families import FAMILIES
from ordinalkit.solvers.link.layout import THRESHOLDS, Covariates


class PlainModel:
    """A regression's settings and, once it is estimated, its designs, its record and its facts."""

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
        split(self.formula)
        for name, choices in self._choices.items():
            check_choice(name, getattr(self, name), choices)
        if self.family == "adjacent" and self.link != "logit":
            raise ValueError(
                "The adjacent-category family has only the logit link. Leave out "
                + argument("link")
                + "."
            )
        for name in "robust", "small_sample":
            if not isinstance(value := getattr(self, name), bool | np.bool_):
                raise ValueError(argument(name) + f" must be True or False; got {value!r}.")
        points = 1 if self.quadrature_points is None else self.quadrature_points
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

    def estimate(
        self,
        terms: ModelTerms,
        samples: list[Sample],
        schema: Schema,
        estimation: Estimation,
        labels: dict[str, str],
        *,
        declared: bool,
    ) -> Analysis:
        """Fit, keep the plain part, and return the whole.

        There is a sample for each given imputation. `labels` describe the columns, and `declared`
        says that the response's levels were given, and are not just its distinct numbers.
        """
        settings = (
            self.family,
            self.link,
            self.thresholds,
            bool(self.robust),
            bool(self.small_sample),
        )
        fitters = [FixedEffects(sample, *settings) for sample in samples]
        if not declared:
            fitters = [with_measurement(fixed, terms) for fixed in fitters]
        points = None if self.quadrature_points is None else int(self.quadrature_points)
        analysis, random = estimation._replace(quadrature_points=points).run(terms, fitters)
        fit, measurement = analysis.fit, analysis.sample.measurement

        self._keep_columns(analysis, schema)
        self.reference_summary_ = summary_of_table(
            self.coded(analysis.sample.data), analysis.sample.weights
        )
        self._record = fit.to_plain() if measurement is None else stored_record(fit, measurement)
        self._ends = None if measurement is None else stored_ends(measurement)
        seen = Scale.of(order=self._record["levels"]).levels
        self._order_declared = declared or measurement is not None
        self.order_ = Scale.of(order=analysis.sample.order).levels if declared else seen
        self.classes_ = seen[sorting(seen)]
        self._design_states = [asdict(analysis.designs.location), asdict(analysis.designs.scale)]
        self._random_states = [term.to_plain() for term in analysis.designs.random]
        self._random = None if random is None else dict(vars(random))
        self._facts = asdict(facts_of(analysis, self.formula, terms, labels))
        self._training: dict[str, Any] = {"target": analysis.sample.response}
        warn_of(fit, random)
        return analysis

    def describe_table(self, training: dict[str, Any], notes: list[str]) -> None:
        """Keep how the table was read, and any further notes for the summary."""
        self._training |= training
        self._facts["notes"] += notes

    @property
    def schema_(self) -> Schema:
        """For each column that the terms use, by name: its kind, levels, range and codes."""
        pairs = zip(self._schema, self.categories_, strict=True)
        return Schema(ColumnSchema(**plain, levels=levels or []) for plain, levels in pairs)

    @property
    def facts(self) -> Facts:
        return Facts(**self._facts)

    @property
    def record(self) -> FitRecord:
        return FitRecord.from_plain(self._record)

    @property
    def designs(self) -> DesignSpecs:
        location, scale = (DesignSpec(**state) for state in self._design_states)
        random = tuple(map(RandomDesign.from_plain, self._random_states))
        return DesignSpecs(location, scale, random)

    @property
    def components(self) -> Components | None:
        return None if self._random is None else Components(**self._random)

    def read_rows(self, table: Table) -> pd.DataFrame:
        """Return a table's columns as they were read in the fit. Those of groups may be absent."""
        return read_by_schema(table, self.schema_, optional=self.designs.groups)

    def coded(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Give rows that have been read the fit's own categories."""
        columns = {}
        for name, categories in zip(self.feature_names_in_, self.categories_, strict=True):
            values = rows[name] if name in rows else np.full(len(rows), np.nan)
            columns[name] = (
                np.asarray(values) if categories is None else recoded(values, categories)
            )
        return self.schema_.frame(columns, len(rows))

    def distributions(
        self,
        data: pd.DataFrame,
        groups: str,
        fit: FitRecord | None = None,
        rows: Covariates | None = None,
    ) -> Distributions:
        """Predict complete, `coded` rows, by the stored record and designs unless given others."""
        check_choice("groups", groups, GROUPS)
        designs, random, fit = self.designs, self.components, fit or self.record
        rows = rows or designs.rows(data)
        _warn_of_unseen_cells(fit, rows)
        if random is None or groups == "typical":
            return distributions_of(fit, rows)
        found = averaging.groups_of(random, data, own=groups == "own")
        table = averaging.probabilities(
            fit, random, rows, random_columns(designs.random, data), found
        )
        return from_probabilities(table, LINKS[self.link])

    def _keep_columns(self, analysis: Analysis, schema: Schema) -> None:
        data = analysis.sample.data
        self.feature_names_in_ = np.array(list(data), dtype=object)
        self.n_features_in_ = len(self.feature_names_in_)
        self.categories_: list[Any] = [None] * self.n_features_in_
        for place, (name, column) in enumerate(data.items()):
            if column.dtype == "category":
                used = np.unique([one.sample.data[name].array.codes for one in analysis.each])
                self.categories_[place] = column.cat.categories[used].tolist()
        self._schema = [
            replace(schema[name].narrowed(levels or []), levels=[]).to_plain()
            for name, levels in zip(self.feature_names_in_, self.categories_, strict=True)
        ]


def _warn_of_unseen_cells(fit: FitRecord, rows: Covariates) -> None:
    if fit.null is None or not len(rows.X):
        return
    # The cuts are linear in the slopes, so this is how far each unseen move shifts them.
    bare = rows._replace(scale=None, offset=None)
    drift = np.max([abs(fit.layout.cuts(move, bare)[0]) for move in fit.null.T], axis=0)
    if count := int(np.sum(drift.max(axis=1) > 1e-4)):
        warnings.warn(
            f"{count:,} of the rows have a combination of values that no training row had, "
            f"so their predictions take {listing(fit.aliased)} to be 0.",
            stacklevel=5,
        )
