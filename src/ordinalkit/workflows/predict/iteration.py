"""The two ways through a table: all of it in memory, or a large file in chunks."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any

import pandas as pd

from ordinalkit.core.types import Ints
from ordinalkit.data.problem import open_table
from ordinalkit.data.reading.chunks import Chunks
from ordinalkit.data.reading.options import ReadOptions
from ordinalkit.data.reading.table import Table
from ordinalkit.data.write import csv_bytes, csv_output, separator_for, with_columns
from ordinalkit.workflows.inputs import Notes, extended
from ordinalkit.workflows.predict.parallel import merging_warnings, ordered_map
from ordinalkit.workflows.predict.predictor import Batch, Predictor
from ordinalkit.workflows.predict.totals import Totals

#: Called as ``progress(done, total)``, in rows. The total is None while it is being counted.
Progress = Callable[[int, int | None], Any]


def predict_in_memory(
    predictor: Predictor,
    data: Any,
    options: ReadOptions,
    n_jobs: int | None,
    progress: Progress,
    notes: Notes,
) -> tuple[pd.DataFrame, Totals]:
    """Return the table with its new columns."""

    def in_batches(work: Callable[[Ints], Batch], batches: list[Ints]) -> Iterator[Batch]:
        if len(batches) < 2:
            yield from map(work, batches)
            return
        progress(0, n_rows)
        with closing(ordered_map(work, batches, n_jobs)) as results:
            for places, result in zip(batches, results, strict=True):
                progress(int(places[-1]) + 1, n_rows)
                yield result

    table = open_table(data, options, may_lack_columns=True)
    n_rows = len(table.rows)
    try:
        with merging_warnings() if n_rows > predictor.batch_rows else nullcontext():
            added, own = predictor.predict(predictor.read(table), in_batches)
        own.check_some_predicted(table.name)
        frame = extended(data, table, added)
    except Exception:
        notes.add(*table.notices)
        raise
    own.notes, totals = table.notices, Totals()
    totals.add(own)
    return frame, totals


def predict_in_chunks(
    predictor: Predictor,
    reader: type[Chunks],
    path: Path,
    options: ReadOptions,
    out: Any,
    n_jobs: int | None,
    progress: Progress,
    notes: Notes,
) -> Totals | None:
    """Write a file's rows with their new columns, or return None if it must be read whole."""
    progress(0, None)
    file, separator = reader(path, options), separator_for(out)

    def as_table(chunk: Any) -> Table:
        return Table(chunk, options, name=path.name, may_lack_columns=True)

    names = _output_names(predictor, map(as_table, file.chunks(predictor.batch_rows)), notes)
    if names is None:
        return None

    def work(job: tuple[int, Any]) -> tuple[bytes, Totals]:
        place, table = job[0], as_table(job[1])
        added, own = predictor.predict(predictor.read(table), names=names)
        text = csv_bytes(with_columns(table, added), separator, header=place == 0)
        own.notes = table.notices
        return text, own

    totals, jobs = Totals(), enumerate(file.chunks(predictor.batch_rows))
    with (
        merging_warnings(),
        csv_output(out) as write,
        closing(ordered_map(work, jobs, n_jobs)) as results,
    ):
        for text, own in results:
            write(text)
            totals.add(own)
            progress(totals.n_rows, file.n_rows)
    return totals


def _output_names(predictor: Predictor, tables: Iterator[Table], notes: Notes) -> list[str] | None:
    """Try the first rows that can be predicted, so that most refusals come before any output.

    Return None if their reasons would depend on all the other rows.
    """
    totals = Totals()
    for table in tables:
        try:
            with warnings.catch_warnings(action="ignore"):  # they come again
                rows = predictor.read(table)
                if predictor.explains_by_own_rows(rows):
                    return None
                if rows.predict.any():
                    return predictor.output_names(rows)
                totals.add(predictor.predict(rows)[1])
        except ValueError:
            notes.add(*table.file_notices)
            raise
    totals.check_some_predicted(table.name)
    return []
