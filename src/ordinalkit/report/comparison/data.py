"""The section on the data: the target's distribution, and the columns used and left out."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ordinalkit.core.output.document import Block, Cell, Heading, TableBlock, cells
from ordinalkit.core.scale import Scale
from ordinalkit.data.problem import Problem
from ordinalkit.data.reading.cells import spelt
from ordinalkit.features.base import MIN_SUPPORT
from ordinalkit.report.comparison.parts import (
    amount,
    column_cell,
    counted,
    percent,
    remark,
    subheading,
)
from ordinalkit.report.findings import entity_columns

_MOST_COLUMNS = 200
_MOST_COLUMNS_UNCOLLAPSED = 25


def data_section(problem: Problem) -> Iterator[Block]:
    """Yield the section."""
    yield Heading("The data")
    yield subheading(f"Levels of {problem.target}, from lowest to highest")
    yield _levels(problem)
    yield subheading("Columns used")
    yield _columns(problem)
    yield subheading("Columns left out")
    if problem.left_out:
        yield TableBlock("", ["column", "why"], cells(problem.left_out.items()), n_remarks=1)
    else:
        yield remark("None.")


def _levels(problem: Problem) -> TableBlock:
    scale = Scale.of(problem.labels)
    totals = np.bincount(scale.ranks(problem.labels), problem.weights, len(scale))
    rows = [
        [name, amount(total), percent(total / totals.sum()), Cell("", bar=total / totals.max())]
        for name, total in zip(scale.levels.tolist(), totals, strict=True)
    ]
    unit = "rows" if problem.weights is None else "weighted rows"
    return TableBlock("", ["level", unit, "share", ""], cells(rows))


def _columns(problem: Problem) -> TableBlock:
    X, entities = problem.X, entity_columns(problem.X)
    rows = [
        [
            column_cell(problem, name),
            *_kind_and_values(X[name], name in entities),
            X[name].isna().sum() or "",
        ]
        for name in X.columns[:_MOST_COLUMNS]
    ]
    caption = counted(len(rows), "column")
    if len(rows) < X.shape[1]:
        caption = f"The first {caption}"
    header = ["column", "read as", "values", "missing"]
    collapsed = len(rows) > _MOST_COLUMNS_UNCOLLAPSED
    return TableBlock(caption, header, cells(rows), n_labels=3, collapsed=collapsed)


def _kind_and_values(values: pd.Series, is_entity: bool) -> tuple[str, str]:
    if is_entity:
        return "entities", f"{values.nunique():,}, which are not named here"
    if values.dtype == "category":
        counts = values.value_counts()
        names = [str(name) for name in counts.index[counts > 0]]
        common = names[: min(5, np.sum(counts >= MIN_SUPPORT))]
        shown = [name if len(name) <= 40 else f"{name[:39]}…" for name in common]
        if len(names) > len(shown):
            shown.append("…")
        return "1 category" if len(names) == 1 else f"{len(names)} categories", " · ".join(shown)
    if values.dtype.kind == "O":
        return "text", f"median length {values.str.len().median():,.0f} characters"
    if values.dtype.kind in "mM":
        ends = [spelt(end.round("s")) for end in (values.min(), values.max()) if end is not pd.NaT]
        return "dates" if values.dtype.kind == "M" else "durations", " to ".join(ends)
    low, high, median = map(amount, (values.min(), values.max(), values.median()))
    return "numbers", f"{low} to {high}, median {median}"
