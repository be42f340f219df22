"""What is kept of a fitted regression: enough to summarise it and to predict, and no rows.

The estimator and the result of `regress` both use it. It does not import scikit-learn, which
would double the time of that command.
"""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis, DesignSpecs
from ordinalkit.analysis.regression.distributions import (
    Distributions,
    distributions_of,
    from_probabilities,
)
from ordinalkit.analysis.regression.expressions import find_response
from ordinalkit.analysis.regression.fitters.measurement.stored import stored_fit
from ordinalkit.analysis.regression.fitters.mixed import averaging
from ordinalkit.analysis.regression.fitters.mixed.components import (
    GROUPS,
    Components,
)
from ordinalkit.analysis.regression.fitters.mixed.digests import as_digests, group_digests
from ordinalkit.analysis.regression.fitters.mixed.structure import random_columns
from ordinalkit.analysis.regression.fitters.mixed.wording import summary_part
from ordinalkit.analysis.regression.formulas.derived_columns import Derivation, derive_again
from ordinalkit.analysis.regression.formulas.functions import recoded
from ordinalkit.analysis.regression.longitudinal.new_rows import add_visit_columns
from ordinalkit.analysis.regression.longitudinal.visits import VisitColumns
from ordinalkit.analysis.regression.specification import Specification
from ordinalkit.core.arguments import check_choice
from ordinalkit.core.links import LINKS
from ordinalkit.core.messages import listing
from ordinalkit.core.scale import Scale
from ordinalkit.core.types import Array, Floats
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import ColumnSchema, Schema
from ordinalkit.data.target_description import TargetDescription
from ordinalkit.features.schema_inference import read_by_schema
from ordinalkit.inference.notes import Facts
from ordinalkit.inference.record import FitRecord
from ordinalkit.inference.summary import RegressionSummary, summarise
from ordinalkit.solvers.link.layout import Covariates


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedState:
    """A fitted regression without its rows.

    Attributes
    ----------
    schema : Schema
        For each column that the terms use, by name: its kind, levels, range and codes.
    categories : dict
        For each of those columns, its categories, or None if it holds numbers.
    order : array
        The levels in rank order. A continuous response has the means of groups of its values.
    ends : dict or None
        For a continuous response, the ``lows`` and ``highs`` of those groups.
    target : TargetDescription
        How the table's response, weights and clusters were read.
    convention : dict
        The file's separator and decimal mark.
    subset : dict, optional
        The condition on the rows, as `describe_subset` gives it.
    derived : dict
        How to work out each column that the formula defines.
    digested : list of str
        The columns of groups whose `categories` are digests of their names.
    visits : VisitColumns, optional
    """

    specification: Specification
    schema: Schema
    categories: dict[str, list[Any] | None]
    order: Array
    order_declared: bool
    ends: dict[str, Floats] | None
    designs: DesignSpecs
    record: FitRecord
    components: Components | None
    facts: Facts
    target: TargetDescription
    convention: dict[str, Any]
    subset: dict[str, Any] | None = None
    derived: dict[str, Derivation] = field(default_factory=dict)
    digested: list[str] = field(default_factory=list)
    visits: VisitColumns | None = None

    @classmethod
    def of(
        cls,
        specification: Specification,
        analysis: Analysis,
        components: Components | None,
        schema: Schema,
        facts: Facts,
        *,
        declared: bool,
    ) -> "FittedState":
        """Keep what outlasts the rows. The response's levels may have been `declared`."""
        sample = analysis.sample
        record, ends = stored_fit(analysis.fit, sample.measurement)
        categories = {name: _used_categories(analysis, name) for name in sample.X}
        return cls(
            specification=specification,
            schema=Schema(schema[name].narrowed(own or []) for name, own in categories.items()),
            categories=categories,
            order=Scale.of(order=sample.order if declared else record.levels).levels,
            order_declared=declared or ends is not None,
            ends=ends,
            designs=analysis.designs,
            record=record,
            components=components,
            facts=facts,
            target=TargetDescription(sample.response),
            convention={},
            visits=None if sample.visits is None else sample.visits.columns,
        )

    def without_group_names(self) -> "FittedState":
        """Replace the groups' names by digests, by which new rows still find their groups."""
        names = [n for n in self.designs.groups if self.categories[n] and n not in self.digested]
        if self.components is None or not names:
            return self
        digests = {name: group_digests(self.categories[name] or []) for name in names}
        keys = {
            grouping: {
                name: np.array([digests[name][v] for v in values.tolist()])
                if name in digests
                else values
                for name, values in columns.items()
            }
            for grouping, columns in self.components.keys.items()
        }
        categories = {name: list(own.values()) for name, own in digests.items()}
        return replace(
            self,
            schema=Schema(
                ColumnSchema(name, "category", categories[name], no_answer=column.no_answer)
                if name in names
                else column
                for name, column in self.schema.items()
            ),
            categories=self.categories | categories,
            components=replace(self.components, keys=keys),
            digested=[*self.digested, *names],
        )

    def summary(
        self, confidence: float, fit: FitRecord | None = None, limits: Floats | None = None
    ) -> RegressionSummary:
        """Summarise the stored record, unless given the whole `fit` and any profile `limits`."""
        fit, random = fit or self.record, None
        if self.components is not None:
            random = summary_part(
                self.components, fit, confidence, limits, has_scale=bool(self.facts.scale)
            )
        return summarise(fit, self.facts, confidence, limits, random=random)

    def read_rows(self, table: Table) -> pd.DataFrame:
        """Return a table's columns as they were read in the fit. Those of groups may be absent."""
        derive_again(table, self.derived, list(self.schema))
        if self.visits is not None:
            response = find_response(table, self.specification.formula, self.target)
            levels = self.order.tolist()
            add_visit_columns(table, self.visits, self.schema, self.target, response, levels)
        return read_by_schema(table, self.schema, optional=self.designs.groups)

    def coded(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Give rows that have been read the fit's own categories."""
        columns = {}
        for name, categories in self.categories.items():
            values = rows[name] if name in rows else np.full(len(rows), np.nan)
            if name in self.digested:
                values = as_digests(values, categories or [])
            if categories is None:
                columns[name] = np.asarray(values)
            elif name in self.designs.location.options:  # any combination of options will do
                values = pd.Categorical(values)
                unseen = values.categories.difference(categories).tolist()
                columns[name] = values.set_categories([*categories, *unseen])
            else:
                columns[name] = recoded(values, categories)
        return self.schema.frame(columns, len(rows))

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
        return from_probabilities(table, LINKS[fit.layout.link])


def _used_categories(analysis: Analysis, name: str) -> list[Any] | None:
    """Return a column's categories that have rows in any imputation, or None for numbers."""
    column = analysis.sample.X[name]
    if column.dtype != "category":
        return None
    used = np.unique([one.sample.X[name].array.codes for one in analysis.each])
    return list(column.cat.categories[used].tolist())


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
