"""What the chunks of a table add up to: counts of rows, notes and scores."""

from collections import Counter
from dataclasses import dataclass, field

from ordinalkit.workflows.predict.flags import FlagCount
from ordinalkit.workflows.predict.merged_notes import MergedNotes
from ordinalkit.workflows.predict.scores import Tally

#: The column that says what is wrong with a row.
PROBLEM = "problem"

_MOST_BLANK_COLUMNS = 8


@dataclass
class Totals:
    """`blanks` counts each feature's missing values in the rows that are not bad."""

    n_rows: int = 0
    n_predicted: int = 0
    n_bad: int = 0
    first_problem: str = ""
    blanks: Counter[str] = field(default_factory=Counter)
    fills_blanks: bool = False
    flags: FlagCount | None = None
    target: str | None = None
    scores: Tally | None = None
    not_scored: str = ""
    notes: list[str] = field(default_factory=list)
    _merged: MergedNotes = field(default_factory=MergedNotes)

    def add(self, later: "Totals") -> None:
        """Take in the totals of the rows that follow."""
        self.n_rows += later.n_rows
        self.n_predicted += later.n_predicted
        self.n_bad += later.n_bad
        self.first_problem = self.first_problem or later.first_problem
        self.blanks.update(later.blanks)
        self.fills_blanks |= later.fills_blanks
        self.target = self.target or later.target
        self.not_scored = self.not_scored or later.not_scored
        if later.flags is not None:
            self.flags = later.flags if self.flags is None else self.flags + later.flags
        if self.scores is None:
            self.scores = later.scores
        elif later.scores is not None:
            self.scores.add(later.scores)
        self._merged.add([*later.notes, *later._merged.notes()])

    def check_some_predicted(self, name: str) -> None:
        """Refuse a table in which no row can be predicted."""
        if self.n_predicted:
            return
        if self.n_bad == self.n_rows:
            raise ValueError(f"No row of {name} can be read. The first is {self.first_problem}")
        readable = "readable " if self.n_bad else ""
        raise ValueError(
            f"Every {readable}row of {name} has a blank in a column that the model uses."
        )

    def all_notes(self) -> list[str]:
        """Return the notes on the whole table."""
        n_read = self.n_rows - self.n_bad
        notes = self._merged.notes([name for name, n in self.blanks.items() if n == n_read])
        if self.fills_blanks and self.blanks.total():
            notes.append(self._describe_blanks())
        if self.n_bad:
            notes.append(
                f"Skipped {self.n_bad:,} of the {self.n_rows:,} rows, which can't be read. "
                f"The last column says why. The first is {self.first_problem}"
            )
        if n_incomplete := n_read - self.n_predicted:
            notes.append(
                f"{n_incomplete:,} of the {self.n_rows:,} rows get no prediction, since they have "
                "a blank in a column that the model uses."
            )
        if self.flags is not None:
            notes.append(self.flags.describe())
        if self.not_scored:
            notes.append("The predictions are not scored. " + self.not_scored)
        elif self.scores is not None:
            notes += self.scores.notes()
        return notes

    def metrics(self) -> tuple[dict[str, float], int]:
        """Return every metric, and the number of rows that were scored."""
        metrics = {} if self.not_scored or self.scores is None else self.scores.metrics()
        return metrics, self.scores.n_rows if metrics and self.scores else 0

    def _describe_blanks(self) -> str:
        blanks = [f"{count:,} in {name!r}" for name, count in self.blanks.items() if count]
        n_more = len(blanks) - _MOST_BLANK_COLUMNS
        more = f" and those of {n_more} more columns" if n_more > 0 else ""
        return (
            f"Missing values: {', '.join(blanks[:_MOST_BLANK_COLUMNS])}{more}. A model that can't "
            "take them gets the training rows' median or commonest category."
        )
