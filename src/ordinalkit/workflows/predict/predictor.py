"""Predict one table, which is a whole file or a chunk of it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ordinalkit.core.arguments import message_of
from ordinalkit.core.nesting import model_and_features
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.data.reading.table import Table
from ordinalkit.data.rows import take_rows
from ordinalkit.data.schema import Schema
from ordinalkit.persistence.bundle import ModelBundle
from ordinalkit.workflows.inputs import Notes
from ordinalkit.workflows.predict.bad_rows import features_and_problems
from ordinalkit.workflows.predict.features import fills_blanks, read_features
from ordinalkit.workflows.predict.flags import FlagCount, FlagRequest
from ordinalkit.workflows.predict.model_outputs import least_cost, model_outputs, probabilities_of
from ordinalkit.workflows.predict.protocols import NeedsCompleteRows
from ordinalkit.workflows.predict.scores import levels_of, tally_scores
from ordinalkit.workflows.predict.totals import PROBLEM, Totals

#: The rows that a model gets at once. Matrix products round by a row's place in its batch, so
#: batches start at the same rows whether or not the file is streamed, and on any number of cores.
BATCH_ROWS, EXPLAINED_BATCH_ROWS = 32_768, 1024

_REASONS_TOLERANCE = 0.01  # a reason shows two decimals


class Rows(NamedTuple):
    """A table's features, the rows to `predict`, what is wrong with any, and the true labels."""

    table: Table
    X: Any
    predict: Array
    problems: Array
    target: str | None


class Batch(NamedTuple):
    """The columns for some of the rows to predict."""

    outputs: dict[str, Array]
    flags: FlagCount | None
    notes: list[str]


Mapper = Callable[[Callable[[Ints], Batch], list[Ints]], Iterable[Batch]]


@dataclass(frozen=True)
class Predictor:
    """A model, with `predict_table`'s arguments once they are checked."""

    model: Any
    bundle: ModelBundle
    target: str | None
    coverage: float | None
    by_level: bool
    flag: FlagRequest | None
    costs: Floats | None
    explain: int | None
    skip_bad_rows: bool

    @property
    def batch_rows(self) -> int:
        return BATCH_ROWS if self.explain is None else EXPLAINED_BATCH_ROWS

    def read(self, table: Table) -> Rows:
        """Read a table's columns as the model takes them."""
        model, named = self.model, self.bundle.target.name or ""
        target = table.find(self.target) if self.target else table.match(named)
        if self.skip_bad_rows:
            X, problems = features_and_problems(model, table, self.bundle)
        else:
            X, problems = read_features(model, table, self.bundle), np.full(len(table.rows), None)
        if target is None and not hasattr(X, "columns") and len(table.columns) > X.shape[1]:
            target = list(table.columns)[-1]
        predict = ~problems.astype(bool)
        if isinstance(model, NeedsCompleteRows):
            predict &= np.asarray(model.complete_rows(X))
        return Rows(table, X, predict, problems, target)

    def explains_by_own_rows(self, rows: Rows) -> bool:
        """Tell whether the reasons compare the rows with each other, for want of a reference."""
        if self.explain is None or not rows.predict.any():
            return False
        from ordinalkit.workflows.explain.value_functions import value_functions_of

        functions = value_functions_of(self.model, _some(rows.X, _first(rows)), None)
        return any(function.reference is None for _, function in functions)

    def output_names(self, rows: Rows) -> list[str]:
        """Return the names of the model's columns, given a table with some row to predict."""
        return list(self._batch(_some(rows.X, _first(rows))).outputs)

    def predict(
        self, rows: Rows, mapper: Mapper = map, names: Iterable[str] = ()
    ) -> tuple[dict[str, Array], Totals]:
        """Return the columns to add, and the counts for the notes and the scores.

        `names` are the `output_names`, for a chunk that may have no row to predict.
        """
        places = list(self._batches(rows))
        batches = list(mapper(lambda some: self._batch(_some(rows.X, some)), places))
        outputs = {name: np.zeros(0) for name in names}
        for name in batches[0].outputs if batches else ():
            outputs[name] = np.concatenate([batch.outputs[name] for batch in batches])
        added = {name: _spread(values, rows.predict) for name, values in outputs.items()}
        if self.skip_bad_rows:
            added[PROBLEM] = rows.problems
        totals = self._totals(rows)
        for batch in batches:
            totals.add(Totals(flags=batch.flags, notes=batch.notes))
        self._score(rows, outputs, totals)
        return added, totals

    def _batches(self, rows: Rows) -> Iterator[Ints]:
        n_rows = len(rows.predict)
        size = self.batch_rows
        if n_rows > size and self.explains_by_own_rows(rows):
            size = n_rows
        for start in range(0, n_rows, size):
            if len(places := start + np.flatnonzero(rows.predict[start : start + size])):
                yield places

    def _batch(self, X: Any) -> Batch:
        model, bundle = self.model, self.bundle
        last, features = model_and_features(model, X)
        outputs = model_outputs(last, features, model, bundle, self.coverage, self.by_level)
        count, notes = None, Notes(lambda remark: None)
        if self.costs is not None:
            outputs |= least_cost(outputs, levels_of(model), self.costs)
        if self.flag is not None:
            probabilities = probabilities_of(outputs, self.flag.levels)
            flags, count = self.flag.flags(last, features, bundle, probabilities)
            outputs = {"prediction": outputs["prediction"], "flag": flags} | outputs
        if self.explain is not None:
            from ordinalkit.workflows.explain.explaining import explained

            explanation = explained(model, X, None, notes, tolerance=_REASONS_TOLERANCE)
            for name, column in explanation.reasons(self.explain).items():
                outputs[str(name)] = column.to_numpy(dtype=object)
        return Batch(outputs, count, list(notes))

    def _totals(self, rows: Rows) -> Totals:
        table, is_bad = rows.table, rows.problems.astype(bool)
        blanks, schema = Counter[str](), Schema.carried_by(rows.X) or Schema([])
        if hasattr(rows.X, "columns"):
            counts = rows.X.isna().to_numpy()[~is_bad].sum(axis=0).tolist()
            blanks.update(dict(zip(rows.X.columns, counts, strict=True)))
            for unused in (name for name, column in schema.items() if column.kind == "empty"):
                del blanks[unused]
        bad_places = np.flatnonzero(is_bad)
        return Totals(
            n_rows=len(is_bad),
            n_predicted=int(rows.predict.sum()),
            n_bad=len(bad_places),
            first_problem=next(
                (f"row {table.rows[i]}: {rows.problems[i]}" for i in bad_places[:1].tolist()), ""
            ),
            blanks=blanks,
            fills_blanks=fills_blanks(self.model),
        )

    def _score(self, rows: Rows, outputs: dict[str, Array], totals: Totals) -> None:
        table, flag = rows.table, self.flag
        level = None if flag is None else flag.levels[flag.rank]
        totals.target = rows.target
        try:
            totals.target = target = rows.target or self._derived_target(table)
            if target and rows.predict.any():
                totals.scores = tally_scores(
                    self.model, table, target, rows.predict, outputs, self.bundle, level
                )
        except ValueError as error:
            totals.not_scored = message_of(error)

    def _derived_target(self, table: Table) -> str | None:
        """Work out a regression's response, if it is an expression in the table's columns."""
        if not self.bundle.target.parts:
            return None
        from ordinalkit.analysis.regression.expressions import find_response

        return find_response(table, self.model.formula, self.bundle.target)


def _first(rows: Rows) -> Ints:
    return np.flatnonzero(rows.predict)[:2]


def _some(X: Any, places: Ints) -> Any:
    return X if len(places) == X.shape[0] else take_rows(X, places)


def _spread(values: Array, rows: Array) -> Array:
    """Return a value for every row, with blanks outside `rows`."""
    if rows.all():
        return values
    spread = np.full(len(rows), np.nan, dtype=float if values.dtype.kind == "f" else object)
    spread[rows] = values
    return spread
