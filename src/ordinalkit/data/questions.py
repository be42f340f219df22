"""What the evidence leaves open about a column, and the one message that asks it all."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ordinalkit.core.arguments import Message, argument

_MOST_SHOWN = 30


class Answer(NamedTuple):
    """A `condition`, such as "If they mean no answer", and the declaration that says so.

    `settings` has keys of `declarations.Declaration`.
    """

    condition: str
    settings: dict[str, Any]


@dataclass(frozen=True)
class Question:
    """Something that only the user can settle. `text` states the evidence, and names the column.

    `shortcut` is an argument that answers it, such as `order`. It is offered in place of the
    `answers` when nothing else is open.
    """

    column: str
    text: str
    answers: tuple[Answer, ...]
    shortcut: Message | None = None

    def message(self, indent: str = "") -> Message:
        """Return the evidence, and each answer as a line to paste."""
        message = Message(self.text)
        for condition, settings in self.answers:
            message += f"\n{indent}  {condition}: " + argument("schema", {self.column: settings})
        return message

    def __str__(self) -> str:
        return str(self.message())


class OpenQuestions(ValueError):
    """A job uses columns that can be read in more than one way."""

    def __init__(self, questions: Sequence[Question]) -> None:
        super().__init__(_asking(questions))
        self.questions = list(questions)

    def __reduce__(self) -> tuple[Any, ...]:
        return OpenQuestions, (self.questions,)


def _asking(questions: Sequence[Question]) -> Message:
    if len(questions) == 1:
        (only,) = questions
        return only.message() if only.shortcut is None else f"{only.text} " + only.shortcut
    message = Message(f"{len(questions)} questions about the columns need an answer.")
    for number, question in enumerate(questions[:_MOST_SHOWN], start=1):
        message += f"\n\n{number}. " + question.message(indent=" ")
    if len(questions) > _MOST_SHOWN:
        message += f"\n\nThere are {len(questions) - _MOST_SHOWN} more."
    message += _shared_answer(questions)
    return message + (
        "\n\nTo answer them in a file, write one with `ordinalkit inspect DATA --out "
        "columns.toml`, edit it, and add " + argument("schema", "columns.toml") + "."
    )


def _shared_answer(questions: Sequence[Question]) -> Message:
    """Offer one argument where every column asks about the same missing-value codes."""
    codes = [q.answers[0].settings.get("missing") if q.answers else None for q in questions]
    if not codes[0] or any(own != codes[0] for own in codes):
        return Message()
    return "\n\nIf that means no answer in every column of the table: " + argument(
        "missing", codes[0]
    )
