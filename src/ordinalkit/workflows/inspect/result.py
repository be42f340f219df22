"""The result of `inspect`."""

import os
import textwrap
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from ordinalkit.core.arguments import Argument, as_flag, as_python, spell
from ordinalkit.core.output import document
from ordinalkit.core.output.document import Block, Bullets, Code, Heading, Paragraph, TableBlock
from ordinalkit.core.output.files import write_text
from ordinalkit.data.questions import Question
from ordinalkit.data.reading.table import Table
from ordinalkit.workflows.inspect.columns import InspectedColumn
from ordinalkit.workflows.inspect.schema_file import schema_file

_MOST_SHOWN_LEVELS = 12
_LEAST_EVIDENCE_WIDTH = 40


class Inspection:
    """What `inspect` returns. It prints as a table, and shows as HTML in a notebook.

    Attributes
    ----------
    columns : DataFrame
        A row for each column, by name: its ``kind``, its ``levels`` in order, the cells that are
        ``missing`` beside blanks, whether it is ``used``, and the ``evidence``.
    findings : list of str
        What the audit found, and what the commands do about it.
    questions : list
        What only you can settle. Each has its ``column``, its ``text``, and its ``answers`` as
        pairs of a condition and that column's settings in a `schema`.
    notes : list of str
        What was skipped or assumed in finding the table.
    """

    def __init__(
        self,
        table: Table,
        columns: list[InspectedColumn],
        target: str | None,
        findings: list[str],
        questions: list[Question],
        notes: list[str],
        source: str | os.PathLike[str] | None,
    ) -> None:
        self._name, self._n_rows, self._source = table.name, len(table.rows), source
        self._columns, self._target = columns, target
        self.findings, self.questions, self.notes = findings, questions, notes
        self.columns = pd.DataFrame(
            [
                (c.schema.kind, c.levels, c.schema.no_answer, c.is_used, "; ".join(c.evidence))
                for c in columns
            ],
            pd.Index([column.schema.name for column in columns], name="column"),
            ["kind", "levels", "missing", "used", "evidence"],
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a commented schema file, to edit and to give to any command as its `schema`."""
        source = self._source
        if source and Path(source).exists() and Path(path).exists() and Path(path).samefile(source):
            raise ValueError(f"Writing {path} would overwrite the table. Choose another name.")
        write_text(path, schema_file(self._name, self._target, self._columns, self.questions))

    def text(self, *, on_command_line: bool = False) -> str:
        """Return what is printed, with the remedies as arguments or as the command's flags."""
        return document.text(self._blocks(as_flag if on_command_line else as_python, wrap=True))

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return document.notebook_html(self._blocks(as_python))

    def _blocks(self, style: Callable[[Argument], str], *, wrap: bool = False) -> list[Block]:
        n_used = sum(column.is_used for column in self._columns)
        size = f"{self._n_rows:,} rows and {len(self._columns):,} columns, {n_used:,} of them used"
        texts = [_row(column, style) for column in self._columns]
        rows = document.cells(_wrapped(texts) if wrap else texts)
        blocks: list[Block] = [
            Paragraph(f"{self._name}: {size}"),
            TableBlock(
                "", ["column", "kind", "used", "levels, non-answers and evidence"], rows, 3, 1
            ),
        ]
        if self.notes:
            blocks += [Heading("Notes"), Bullets([spell(note, style) for note in self.notes])]
        findings = [spell(finding, style) for finding in self.findings]
        blocks += [Heading("Audit"), Bullets(findings) if findings else Paragraph("No findings.")]
        blocks.append(Heading("Open questions"))
        for number, question in enumerate(self.questions, start=1):
            blocks.append(Code(f"{number}. " + spell(question.message(indent=" "), style)))
        return blocks if self.questions else [*blocks, Paragraph("None.")]


def _row(column: InspectedColumn, style: Callable[[Argument], str]) -> list[str]:
    schema, parts = column.schema, []
    if levels := column.levels:
        if len(levels) > _MOST_SHOWN_LEVELS:
            levels = [*levels[:3], f"({len(levels) - 4:,} more)", levels[-1]]
        parts.append((" < " if schema.kind == "ordered category" else " | ").join(levels))
    if schema.no_answer:
        parts.append("no answer: " + " | ".join(schema.no_answer))
    parts += [spell(phrase, style) for phrase in column.evidence]
    return [schema.name, schema.kind, "yes" if column.is_used else "no", "; ".join(parts)]


def _wrapped(rows: list[list[str]]) -> list[list[str]]:
    """Continue each row's last cell on further rows, so that the table fits a terminal."""
    taken = sum(max(len(row[place]) for row in rows) + 3 for place in range(3))
    width = max(document.text_width() - taken - 2, _LEAST_EVIDENCE_WIDTH)
    return [
        [*(["", "", ""] if number else labels), line]
        for *labels, evidence in rows
        for number, line in enumerate(textwrap.wrap(evidence, width) or [""])
    ]
