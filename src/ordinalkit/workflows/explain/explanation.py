"""What `explain` returns."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.arguments import argument
from ordinalkit.core.output.terminal import printable
from ordinalkit.data.reading.cells import spelt
from ordinalkit.features.text.words import is_content_word
from ordinalkit.prediction.models.rules import whole

_SMALLEST_REASON = 0.005  # would be shown as 0.00
_WEAKEST_WORD = 0.2  # in a reason, as a share of its strongest word's effect
_WORDS_IN_A_REASON, _LONGEST_VALUE, _PRINTED_ROWS = 3, 40, 10


class Explanation:
    """How far each column moves each row's expected rank. It prints as the rows' main reasons.

    Attributes
    ----------
    contributions : DataFrame
        In levels, with the rows' index and a column for each of the table's own that the model was
        given. One that it left out has 0.
    base : float
        The reference's expected rank, where the lowest level is 0.
    levels : list
        From lowest to highest.
    values : DataFrame
        The rows, as the model read them.
    """

    def __init__(
        self,
        contributions: pd.DataFrame,
        base: float,
        levels: list[Any],
        values: pd.DataFrame,
        words: dict[str, list[pd.Series]],
    ) -> None:
        self.contributions, self.base = contributions, base
        self.levels, self.values = levels, values
        self._words = words

    @property
    def expected(self) -> pd.Series:
        """Each row's expected rank: `base` plus its contributions."""
        return (self.base + self.contributions.sum(axis="columns", skipna=False)).rename("expected")

    @cached_property
    def words(self) -> pd.DataFrame:
        """The words of each text, strongest first: ``row``, ``column``, ``word`` and ``effect``.

        An effect is how far the word moves the text's own linear score, in levels. The model weighs
        that score with others, so the effects don't sum to the column's contribution.
        """
        records = [
            (row, column, word, effect)
            for place, row in enumerate(self.contributions.index)
            for column, texts in self._words.items()
            for word, effect in texts[place].items()
        ]
        return pd.DataFrame(records, columns=["row", "column", "word", "effect"])

    def reasons(self, n: int = 3) -> pd.DataFrame:
        """Return each row's `n` largest contributions in words, as ``reason_1`` and so on.

        A reason reads "age = 63 (+0.42)", and for a text names the words that pushed the same way.
        One that rounds to 0 is left blank.
        """
        check_count("n", n)
        sizes = np.nan_to_num(np.abs(values := self.contributions.to_numpy()))
        largest = np.argsort(-sizes, axis=1, kind="stable")[:, :n]
        reasons = {
            f"reason_{number}": [
                f"{self._label(row, column)} ({values[row, column]:+.2f})"
                if sizes[row, column] >= _SMALLEST_REASON
                else None
                for row, column in enumerate(columns)
            ]
            for number, columns in enumerate(largest.T, start=1)
        }
        return pd.DataFrame(reasons, self.contributions.index)

    def plot(self, row: int | None = None, *, most: int = 10, ax: Any = None) -> Any:
        """Draw one row's steps from `base` to its expected rank, or all the rows' contributions.

        Parameters
        ----------
        row : int, optional
            The row's position, from 0; or a label of the index that is no whole number. By default
            each row is a dot, coloured by its value.
        most : int, default 10
            The most columns to draw by name.
        ax : Axes, optional
        """
        from ordinalkit.plots import contributions

        check_count("most", most)
        if row is None and len(self.contributions) > 1:
            return contributions.beeswarm(self.contributions, self.values, most, ax)
        return contributions.waterfall(self.steps(row or 0), self.base, self.levels, most, ax)

    def steps(self, row: int) -> pd.Series:
        """Return one row's contributions, largest first, under labels such as "age = 63"."""
        place = self._place(row)
        values = self.contributions.iloc[place].to_numpy()
        if np.isnan(values).any():
            raise ValueError(f"Row {row!r} has no prediction, so no explanation.")
        columns = [
            column for column in np.argsort(-np.abs(values), kind="stable") if values[column]
        ]
        return pd.Series(values[columns], [self._label(place, column) for column in columns])

    def __repr__(self) -> str:
        scale = f"0 is {self.levels[0]} and {len(self.levels) - 1} is {self.levels[-1]}"
        lines = [f"Expected ranks, where {scale}. The reference has {self.base:.2f}."]
        head = Explanation(
            self.contributions[:_PRINTED_ROWS], self.base, self.levels, self.values, self._words
        )
        for (row, expected), reasons in zip(
            head.expected.items(), head.reasons().to_numpy(), strict=True
        ):
            found = "no prediction" if np.isnan(expected) else f"{expected:.2f}"
            lines += [f"Row {row}: {found}", *(f"  {each}" for each in reasons if pd.notna(each))]
        if more := len(self.contributions) - len(head.contributions):
            lines.append(f"... and {more:,} more")
        return printable("\n".join(lines))

    def _place(self, row: Any) -> int:
        index = self.contributions.index
        if isinstance(row, int | np.integer):
            if -len(index) <= row < len(index):
                return int(row) % len(index)
        elif row in index:
            return int(index.get_indexer_for([row])[0])
        raise ValueError(f"row must be a position from 0 to {len(index) - 1}; got {row!r}.")

    @cached_property
    def _columns(self) -> list[tuple[str, Any]]:
        """Each column's name and any array of its values, which is quick to index."""
        return [
            (name, self.values[name].array if name in self.values else None)
            for name in self.contributions.columns
        ]

    def _label(self, row: int, column: int) -> str:
        name, cells = self._columns[column]
        value = None if cells is None else cells[row]
        if pd.isna(value):
            return f"{name} is blank"
        if name in self._words:
            effects = self._words[name][row]
            alike = effects[effects * self.contributions.iloc[row, column] > 0]
            alike = alike.loc[[word for word in alike.index if is_content_word(word)]]
            alike = alike[alike.abs() >= _WEAKEST_WORD * alike.abs().max()]
            if len(alike):
                return f"{name}: " + ", ".join(f"“{w}”" for w in alike.index[:_WORDS_IN_A_REASON])
        return f"{name} = {_shown(value)}"


def check_count(name: str, value: Any) -> None:
    """Refuse a number of reasons, columns or rows that is not 1 or more."""
    if not whole(1).allows(value):
        raise ValueError(argument(name) + f" must be a whole number, 1 or more; got {value!r}.")


def _shown(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:.0f}" if 1e4 <= abs(float(value)) < 1e15 else f"{value:.4g}"
    text = " ".join(spelt(value).split())
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 1] + "…"
