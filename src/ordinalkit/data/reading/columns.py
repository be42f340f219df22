"""Judge what a column holds, and read it as categories."""

import re
from collections.abc import Mapping, Sequence, Set
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ordinalkit.core.caching import cached_property
from ordinalkit.core.types import Array, Ints
from ordinalkit.data.non_answers import non_answers
from ordinalkit.data.reading.cells import MISSING, is_date
from ordinalkit.data.reading.mixed_cells import are_labels
from ordinalkit.data.reading.spellings import TOP, Spellings
from ordinalkit.data.reading.strings import (
    among,
    is_filled,
    matches,
    tidied_and_keys,
    whole,
)
from ordinalkit.data.scales import natural_order
from ordinalkit.data.spelling import key, places

_SURE_MARK = r"[.,](\d{0,2}($|\D)|\d{3}\w)|(^|\D)(0|\d{4,})?[.,]"  # unlike that of 1.250
_GENOTYPE = re.compile(r"(?:([a-z])[/|]?\1[ /;]?)+")
_MOST_GENOTYPES = 81


class Column(Spellings):
    """One column of a file, and what its cells show: numbers, codes, dates or labels.

    `value_labels` has the label of each code, from this file or from the one that trained a model.
    """

    value_labels: Mapping[str, str] = {}
    #: Whether the labels' order is only that of their codes.
    is_coded = False
    original: "Column | None" = None

    def adopt_labels(self, labels: Mapping[str, str]) -> None:
        """Read codes by the value labels of the file that trained a model."""
        self.value_labels = labels

    def respelt(
        self, spellings: list[str], declared: list[str] | None, stored: Set[str]
    ) -> "Column":
        """Return the column with other text in place of each of its spellings."""
        text = pa.array(spellings, pa.string()).take(self.codes)
        return Column(self.name, text, self.rows, declared, stored)

    def own_order(self) -> list[Any] | None:
        """Return the levels, if the column's type gives them an order."""
        return None

    def scale(self, used: list[str]) -> list[str] | None:
        """Return a target's levels if the file declares their order, given those that occur."""
        return used if self.declared else None

    def holds_only_text(self) -> bool:
        """Tell whether the cells have types, and none says that it is a number."""
        return False

    def labelled(self, cells: Sequence[Any]) -> list[Any]:
        """Return some cells with labels for their codes, unless they are labels already."""
        labels = list(self.value_labels.values())
        if not labels or max(places(cells, list(dict.fromkeys(labels)))) >= 0:
            return list(cells)
        found = places(cells, list(self.value_labels))
        return [cell if at < 0 else labels[at] for cell, at in zip(cells, found, strict=True)]

    def typed_times(self) -> Array | None:
        """Return the cells as datetime64 in UTC or as timedelta64, if that is their type."""
        return None

    def non_answers(self) -> list[str]:
        """Return the labels, such as "Don't know", that stand among answers and are none."""
        if self._plain is not None or self._top:
            return []
        if self.declared:
            return non_answers(self.declared, in_order=self.scale(self.declared) is not None)
        words = self._kinds()[1]
        return non_answers(self._tidy.filter(words).to_pylist()) if words.sum() <= TOP else []

    def answer_labels(self) -> list[str]:
        """Return the labels that some row has, but for those that mean no answer."""
        unanswered = self.non_answers()
        labels = self.categories()[0].remove_unused_categories().categories
        return [label for label in labels if label not in unanswered]

    def count_answers(self, but: Sequence[str] = ()) -> int:
        """Count the different values, but for some labels."""
        if self._top or not but:
            return self._n_answers
        others = self._keys.filter(~self.missing & ~among(self._keys, [*map(key, but)]))
        return len(others.unique())

    @cached_property
    def _n_answers(self) -> int:
        return len(pc.unique(self.text if self._top else self._keys.filter(~self.missing)))

    def count_filled(self) -> int:
        """Count the cells that are not missing."""
        if self._plain is not None:
            return int(np.sum(~np.isnan(self._plain)))
        if self._top:
            return int(is_filled(self.text).sum())
        return int(self.counts[~self.missing | self._marks_that_are_levels].sum())

    def has_blanks(self) -> bool:
        """Tell whether any cell is missing."""
        return self.count_filled() < len(self.rows)

    def has_one_value(self) -> bool:
        """Tell whether the cells that are not missing are all the same."""
        if self._plain is not None and not self.is_codes():
            return bool(np.fmin.reduce(self._plain) == np.fmax.reduce(self._plain))
        if self._top or self.count_answers() > 1:
            return False
        return len(self.categories()[0].unique().dropna()) == 1

    def some_values(self, most: int) -> list[str]:
        """Return the first few different cells that are not missing."""
        judged = self._top or self
        return list(judged._tidy.filter(~judged.missing)[:most].to_pylist())

    def sample(self) -> "Column":
        """Return the first cells of a long column of words that differ, or else the column."""
        return self._top or self

    def places(self, levels: Sequence[Any]) -> Ints:
        """Return each spelling's place among `levels`, or -1."""
        return np.array(places(self.labelled(self.spellings), levels), dtype=np.intp)

    def is_empty(self) -> bool:
        """Tell whether every cell is missing."""
        judged = self._top or self
        return bool((judged.missing if self._plain is None else np.isnan(self._plain)).all())

    def is_numeric(self) -> bool:
        """Tell whether numbers prevail, so that any word among them is a mistake."""
        if self._plain is not None or self._top:
            return not self._top
        return self._numbers_prevail

    @cached_property
    def _numbers_prevail(self) -> bool:
        numbers, words = self._kinds()
        if not words.any():
            return True
        are_few = numbers.sum() >= 10 and words.sum() <= 3
        if not are_few and self.counts[numbers].sum() <= self.counts[words].sum():
            return False
        words &= ~among(self._keys, [*map(key, self.non_answers())])
        return not are_labels(
            self._tidy.filter(numbers),
            self._tidy.filter(words),
            self.counts[words],
            int(self.counts[~self.missing].sum()),
        )

    def words_among_numbers(self) -> list[str]:
        """Return the words of a column that, but for a few common ones, would be numbers."""
        numbers, words = (judged := self._top or self)._kinds()
        mostly = numbers.sum() > max(words.sum(), 2)
        return list(judged._tidy.filter(words).to_pylist()) if mostly else []

    def as_prose(self) -> pd.Series | None:
        """Return the tidy cells of a long column of names, times or remarks."""
        if not self._top:
            return None
        texts, keys = tidied_and_keys(whole(self.text).fill_null(""))
        return texts.to_pandas().mask(among(keys, [*MISSING, *map(key, self.missing_codes)]))

    def _kinds(self) -> tuple[Array, Array]:
        """Return whether each spelling is a number, and whether it is some other value."""
        numbers = np.zeros(len(self.counts), dtype=bool)
        numbers[list(self.number_readings)] = True
        return numbers & ~self.missing, ~numbers & ~self.missing

    def is_codes(self) -> bool:
        """Tell whether the cells are digits with leading zeros, or too many for a float."""
        return self._holds_codes

    @cached_property
    def _holds_codes(self) -> bool:
        if self.marks or (longest := pc.max(pc.binary_length(self._typed)).as_py() or 0) < 3:
            return False
        cells = (
            self._typed if longest > 15 else self._typed.filter(pc.starts_with(self._typed, "0"))
        )
        if not matches(cells, r"^(0\d\d|\d{16})").any():
            return False
        cells = self._tidy.filter(~self.missing)
        if matches(cells, r"^\d{16,}$").any():
            return not matches(cells, r"\.\d*$").any()
        padded, widths = matches(cells, r"^0\d\d+$").sum(), np.unique(pc.utf8_length(cells))
        one_width = len(widths) == 1 and widths[0] > 3
        return bool(pc.all(pc.utf8_is_alnum(cells)).as_py() and padded > (0 if one_width else 2))

    def is_dates(self) -> bool:
        """Tell whether most cells are dates or times of day."""
        return self._holds_dates

    @cached_property
    def _holds_dates(self) -> bool:
        if self._plain is not None or self._top:
            return bool(self._top and self._top.is_dates())
        filled = np.flatnonzero(~self.missing)[:500]
        dates = np.array([*map(is_date, self._tidy.take(filled).to_pylist())], dtype=bool)
        return bool(2 * self.counts[filled[dates]].sum() > self.counts[filled].sum())

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The decimal marks that some cell proves: "12,5" does, and "1,250" does not."""
        if self._plain is not None:
            early = re.search(_SURE_MARK, " ".join(filter(None, self._typed[:20].to_pylist())))
            sure = self.marks and (early or matches(self._typed, _SURE_MARK).any())
            return {self.marks} if sure else set()
        if self.is_dates() or not self.is_numeric():
            return set()
        return {
            "." if found.comma is None else ","
            for i, found in self.number_readings.items()
            if None in (found.point, found.comma) and not self.missing[i]
        }

    def categories(self) -> tuple[pd.Categorical, list[str]]:
        """Return the cells as categories, and the spellings that were taken for another.

        The categories come in the declared order, or else in their `natural_order`. Each has its
        commonest spelling.
        """
        return self._categories

    @cached_property
    def _categories(self) -> tuple[pd.Categorical, list[str]]:
        present = np.flatnonzero((~self.missing | self._marks_that_are_levels) & ~self.omitted)
        texts = self._tidy.take(present)
        keys = (
            texts if self._case_matters(present) else self._keys.take(present)
        ).dictionary_encode()
        groups, names, merged = np.asarray(keys.indices), texts, []
        if len(keys.dictionary) < len(present):
            uses = pd.DataFrame({"key": groups, "text": texts, "count": self.counts[present]})
            uses = uses.groupby(["key", "text"], sort=False, as_index=False).sum()
            names = pa.array(uses["text"][uses.groupby("key")["count"].idxmax()].to_numpy())
            uses["name"] = names.take(uses["key"].to_numpy())
            others = uses[uses.text != uses.name].sort_values("key", kind="stable").itertuples()
            merged = [f"{use.text!r} as {use.name!r}" for use in others]
        if matches(keys.dictionary, r"^-?\d+$").all():
            names = keys.dictionary  # "2.0" is how a column with blanks saves the category "2"
        order = self._order_of(names)
        place = np.full(len(self.counts), -1, dtype=np.intp)
        place[present] = np.argsort(order)[groups]
        levels = pd.Index(np.asarray(names.take(order)), dtype=object)
        return pd.Categorical.from_codes(place[self.codes], levels), merged

    def _order_of(self, names: Any) -> Ints:
        """Return the places that put categories in their order."""
        if self.declared:
            found = np.array(places(names.to_pylist(), self.declared))
            return np.argsort(np.where(found < 0, len(self.declared), found), kind="stable")
        if matches(names, r"^-?\d+(\.\d+)?$").all():
            return np.asarray(pc.sort_indices(names.cast(pa.float64())))
        if len(names) > TOP:  # too many for anyone to read, so the quickest order serves
            return np.asarray(pc.sort_indices(names))
        return np.asarray(
            pc.index_in(pa.array(natural_order(names.to_pylist()), names.type), names)
        )

    def _case_matters(self, present: Ints) -> bool:
        """Tell genotypes such as AA, Aa and aa, each frequent, from careless typing."""
        if not 1 < len(present) <= _MOST_GENOTYPES:
            return False
        keys = self._keys.take(present).to_pylist()
        are_genotypes = all(_GENOTYPE.fullmatch(each) for each in keys)
        would_leave_one = len(set(keys)) == 1 and len(keys[0]) <= 3 and not self.missing.any()
        are_frequent = np.median(self.counts[present]) >= 3
        return bool((are_genotypes or would_leave_one) and are_frequent)

    @cached_property
    def _marks_that_are_levels(self) -> Array:
        """Find "-" beside "+", "NA" among codes such as "EU", and whatever is declared."""
        levels = [key(level) for level in self.declared or ()]
        if among(self._keys, ["+"]).any():
            levels += ["-", "--", "---"]
        if among(self._tidy, ["Na"]).any():
            symbols = matches(self._tidy.filter(~self.missing), "^[A-Z][a-z]?$")
            is_sodium = len(symbols) > 1 and symbols.all()
            levels += ["na"] if is_sodium and not among(self._keys, ["y", "no"]).any() else []
        if among(self._tidy, ["NA"]).any() and not among(self._keys, ["yes", "true"]).any():
            codes = matches(self._tidy.filter(~self.missing), "^[A-Z]{2,5}$")
            levels += ["na"] if len(codes) and codes.all() else []
        return among(self._keys, levels)

    @cached_property
    def _top(self) -> "Column | None":
        """The first cells of a long column, if they are so many different words that they tell."""
        if not self._is_long() or self.declared or self._plain is not None:
            return None
        top = Column(self.name, self._first_cells(), self.rows[:TOP], stored=self.stored)
        return top if top._kinds()[1].sum() > 0.9 * TOP else None

    def _first_cells(self) -> Any:
        return self.text[:TOP]

    def _is_long(self) -> bool:
        return len(self.rows) > TOP
