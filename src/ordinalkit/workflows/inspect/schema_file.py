"""Write an inspection as a schema file, which `data.declarations` reads."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

from ordinalkit.core.output.document import printable_line
from ordinalkit.core.toml import toml_key, toml_value
from ordinalkit.data.declarations import FORMAT_VERSION, KIND_NAMES
from ordinalkit.data.questions import Question
from ordinalkit.workflows.inspect.columns import InspectedColumn

_WIDTH = 100
_MOST_SUGGESTED_LEVELS = 12
_KEYS = (
    f"kind: {', '.join(KIND_NAMES)}",
    "levels: from lowest to highest. For the kind category, the first is the baseline",
    "missing: every cell that means no answer, beside blanks",
    'recode: cells to read as others, such as { "89 or older" = 89 }',
    "used: false leaves a column out. true keeps one that looks like an identifier or a leak",
    'date_format, such as "%d/%m/%y"; latest_year, the last that two digits may stand for',
    "separator: what parts the options of a multiple response",
)


def schema_file(
    name: str, target: str | None, columns: Sequence[InspectedColumn], questions: Sequence[Question]
) -> str:
    """Return the file's text. Read back unedited, it changes nothing and answers no question."""
    lines = _comment(
        f"How ordinalkit reads {name}. Edit this file, and give it to any command with --schema. "
        "What it declares stands. A key that you delete is inferred from the table again."
    )
    if questions:
        lines += _comment("Answer each QUESTION below: delete the # before one answer's lines.")
    lines += ["#", *(line for key in _KEYS for line in _comment(key, indent="  "))]
    lines += ["", f"format_version = {FORMAT_VERSION}"]
    if target is not None:
        lines.append(f"target = {toml_value(target)}")
    for column in columns:
        own = [each for each in questions if each.column == column.schema.name]
        lines += ["", *_section(column, own)]
    return "\n".join(lines) + "\n"


def _section(column: InspectedColumn, questions: list[Question]) -> list[str]:
    lines = [f"[columns.{toml_key(column.schema.name)}]"]
    if column.evidence:
        lines += _comment("; ".join(column.evidence))
    declared = {key: value for key, value in vars(column.declared).items() if value is not None}
    # While a question is open, the reading is provisional, so it is not written as a declaration.
    settings = declared if questions else _inferred(column) | declared
    lines += _assignments(settings)
    if column.holds_whole_numbers and not questions and "kind" not in settings:
        lines.append('# kind = "number"')
    could_be_ordered = column.schema.kind == "category" and "levels" not in settings
    if could_be_ordered and not questions and 2 < len(column.levels) <= _MOST_SUGGESTED_LEVELS:
        lines += [f"# {line}" for line in _assignments({"levels": column.levels})]
    for question in questions:
        lines += _comment(f"QUESTION: {question.text}")
        for condition, answer in question.answers:
            lines += _comment(f"{condition}:")
            lines += [f"# {line}" for line in _assignments(answer)]
    return lines


def _inferred(column: InspectedColumn) -> dict[str, Any]:
    schema = column.schema
    if not column.is_used:
        return {"kind": schema.kind} if schema.kind == "identifier" else {}
    settings = {
        "kind": None if column.holds_whole_numbers else schema.kind,
        "levels": schema.levels if schema.kind == "ordered category" else None,
        "missing": schema.no_answer,
        "recode": schema.recodes,
        "date_format": schema.date_format,
        "latest_year": schema.latest_year,
        "separator": schema.separator,
    }
    return {key: value for key, value in settings.items() if value}


def _assignments(settings: dict[str, Any]) -> Iterable[str]:
    return (f"{key} = {toml_value(value)}" for key, value in settings.items())


def _comment(text: str, indent: str = "") -> list[str]:
    """Return comment lines. A user's line break or control character can't end one."""
    line = " ".join(printable_line(text).split())
    return textwrap.wrap(line, _WIDTH, initial_indent="# ", subsequent_indent=f"# {indent}")
