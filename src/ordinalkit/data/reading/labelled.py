"""A column of codes with value labels, as the files of SPSS and Stata hold."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.caching import cached_property
from ordinalkit.core.types import Floats, Ints
from ordinalkit.data.non_answers import labelled_off_scale, non_answers
from ordinalkit.data.reading.cells import spelt
from ordinalkit.data.reading.frames import TypedColumn
from ordinalkit.data.scales import by_value
from ordinalkit.data.spelling import key, places, tidy


class LabelledColumn(TypedColumn):
    """Codes with value labels. Either names a cell, in an order or among the missing codes.

    The column holds categories if most of its codes have a label. It holds numbers if only the
    ends of a scale have one, or only the codes for no answer.
    """

    is_coded = True

    def __init__(self, column: TypedColumn, cells: pd.Series, labels: dict[Any, str]) -> None:
        cells = cells if cells.dtype.kind in "iuf" else cells.astype(object)
        super().__init__(column.name, lambda: cells, column.rows)
        self._as_written = {code: tidy(label) for code, label in labels.items() if tidy(label)}
        self._use_labels(_told_apart(self._as_written))

    def adopt_labels(self, labels: Mapping[str, str]) -> None:
        """Keep this file's labels, but tell shared ones apart only where the model does."""
        same = {c: label for c, label in self._as_written.items() if labels.get(spelt(c)) == label}
        self._use_labels(self._labels | same)
        self.forget(keep=())

    def _use_labels(self, labels: dict[Any, str]) -> None:
        self._labels = labels
        self.value_labels = {spelt(code): label for code, label in labels.items()}

    @cached_property
    def declared(self) -> list[str] | None:  # type: ignore[override]
        """The labels and the unlabelled codes, in the order of the codes."""
        present = {*self._distinct[1]}
        answers = {*present, *self._labels} - {*self._non_answer_codes, *self._omitted_codes}
        if self._holds_numbers and not (
            2 * len(answers & {*self._labels}) > len(answers)
            and answers & present & {*self._labels}
        ):
            return None
        return list(dict.fromkeys(map(self._spelt, _in_order({*present, *self._labels}))))

    @property
    def levels(self) -> list[str]:
        omitted = set(map(self._spelt, self._omitted_codes))
        return [level for level in self.declared or () if level not in omitted]

    @cached_property
    def omitted(self) -> Any:
        omitted = set(map(self._spelt, self._omitted_codes))
        return np.array([text in omitted for text in self.spellings])

    @cached_property
    def missing(self) -> Any:
        return self.omitted | [not text for text in self.spellings]

    def scale(self, used: list[str]) -> list[str] | None:
        """Keep the levels that nobody chose, if they lie between others."""
        if not (self.declared and used):
            return None
        unanswered = self.non_answers()
        levels = [level for level in self.levels if level in used or level not in unanswered]
        return levels[levels.index(used[0]) : levels.index(used[-1]) + 1]

    def non_answers(self) -> list[str]:
        return list(self._non_answers)

    def code_values(self) -> Floats | None:
        """Return each cell's code, or NaN where it is missing, if the codes are numbers."""
        return self._plain

    @cached_property
    def _non_answers(self) -> list[str]:
        """The labels that say no answer, and those whose codes lie off the scale."""
        labels = {code: self._labels[code] for code in _in_order(set(self._labels))}
        found = non_answers(dict.fromkeys(labels.values()), in_order=True)
        if self._holds_numbers:
            counts = self.series.value_counts().to_dict()
            others = {
                code: counts.get(code, 0)
                for code in {*counts, *labels}
                if not (labels.get(code) in found or code in self._omitted_codes)
            }
            found += [labels[code] for code in labelled_off_scale(others, labels)]
        return list(dict.fromkeys(found))

    @property
    def _non_answer_codes(self) -> list[Any]:
        unanswered = self.non_answers()
        return [code for code, label in self._labels.items() if label in unanswered]

    def is_numeric(self) -> bool:
        return not self.declared

    def places(self, levels: Sequence[Any]) -> Ints:
        code_of = {self._spelt(code): spelt(code) for code in self._distinct[1]}
        by_code = np.array(places([code_of.get(text, "") for text in self.spellings], levels))
        by_label = super().places(levels)
        return by_code if np.sum(by_code >= 0) > np.sum(by_label >= 0) else by_label

    def _spelt(self, value: Any) -> str:
        return self._labels.get(value) or spelt(value)

    @cached_property
    def _omitted_codes(self) -> list[Any]:
        keys = set(map(key, self.missing_codes))

        def is_omitted(code: Any) -> bool:
            names = spelt(code), self._spelt(code), self._as_written.get(code, spelt(code))
            ranges = self.missing_ranges if self._holds_numbers else ()
            in_range = any(lowest <= code <= highest for lowest, highest in ranges)
            return in_range or not keys.isdisjoint(map(key, names))

        return list(filter(is_omitted, {*self._distinct[1], *self._labels}))

    @cached_property
    def _missing_values(self) -> list[Any]:
        return self._omitted_codes

    @cached_property
    def _plain(self) -> Floats | None:
        return super()._plain if self._holds_numbers else None


def _told_apart(labels: dict[Any, str]) -> dict[Any, str]:
    """Add its code to each label that several answers share, so that they stay apart.

    >>> _told_apart({1: "Cold", 2: "Between", 4: "Between"})
    {1: 'Cold', 2: 'Between (2)', 4: 'Between (4)'}
    """
    uses = Counter(labels.values())
    shared = {label for label, count in uses.items() if count > 1 and not non_answers([label])}
    return {
        code: f"{label} ({spelt(code)})" if label in shared else label
        for code, label in labels.items()
    }


def _in_order(codes: set[Any]) -> list[Any]:
    """Sort codes, with the numbers in those that are text by their value.

    >>> _in_order({"10", "2", "-1"}), _in_order({"A10", "A2"})
    (['-1', '2', '10'], ['A2', 'A10'])
    """
    are_text = all(isinstance(code, str) for code in codes)
    return sorted(codes, key=by_value) if are_text else sorted(codes)
