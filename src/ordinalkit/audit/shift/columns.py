"""One column's summary, and how new values differ from it."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ordinalkit.audit.shift.histogram import Histogram, compare_with, histogram_of
from ordinalkit.audit.shift.shares import Change, ShareTest
from ordinalkit.audit.shift.vocabulary import (
    MOST_TEXTS,
    Texts,
    are_among,
    fewest_rows,
    short_digests,
    unseen_rate,
)
from ordinalkit.core.types import Floats
from ordinalkit.data.reading.times import as_days
from ordinalkit.data.schema import ColumnSchema
from ordinalkit.data.spelling import key
from ordinalkit.features.base import MIN_SUPPORT
from ordinalkit.features.kinds.multiple_response import option_matrix

CATEGORY_KINDS = ("category", "ordered category", "check box")
_COMMON_WORDS = 50
_YEARS = 1900, 2100
#: New entities grow commoner as time passes, so their rate is known only roughly.
_ENTITY_TOLERANCE = 0.1


@dataclass(frozen=True)
class ColumnSummary:
    """A training column's distribution, in plain values. None is from under three rows.

    Attributes
    ----------
    kind : str
        The schema's, or "time" for a column that is expected to move forward.
    n_rows : float
        The effective sample size.
    blank, unseen : float
        The share of blanks; and of the other rows, that to expect with a value that is not stored.
    histograms : dict
        Of the "values" or, for a text, of its "length" and its share of "unknown words".
    shares : dict
        Of each category or option, and of the texts with each common word, by its digest.
    digests : str
        Those of the known entities or words.
    """

    kind: str
    n_rows: float
    blank: float
    unseen: float = 0.0
    histograms: dict[str, Histogram] = field(default_factory=dict)
    shares: dict[str, float] = field(default_factory=dict)
    digests: str = ""

    @classmethod
    def of(
        cls, values: pd.Series, schema: ColumnSchema, n_rows: float, *, is_time: bool = False
    ) -> "ColumnSummary":
        """Summarise values that are in the order of their time, if they have one."""
        summary = cls(schema.kind, round(n_rows, 1), round(float(values.isna().mean()), 6))
        values = values.dropna()
        if is_time or schema.kind == "date" or _holds_years(values):
            times = histogram_of(as_numbers(values))
            start: Histogram = {
                "cuts": times["cuts"][:1],
                "below": times["below"][:1],
                "typical": None,
            }
            return replace(summary, kind="time", histograms={"values": start})
        if schema.kind in ("number", "duration"):
            return replace(summary, histograms={"values": histogram_of(as_numbers(values))})
        if schema.kind == "text":
            return _with_words(summary, Texts(values))
        if schema.kind == "multiple response":
            counts = _option_counts(values, schema.levels, schema)
        else:
            counts = values.value_counts(sort=False)
        if schema.kind == "entity":
            fewest = fewest_rows(counts)
            digests = " ".join(sorted(short_digests(counts.index[counts >= fewest])))
            return replace(summary, unseen=unseen_rate(values, fewest), digests=digests)
        shares = (counts[counts >= MIN_SUPPORT] / len(values)).round(6)
        unseen = counts[counts <= MIN_SUPPORT].sum() / max(len(values), 1)  # leave-one-out
        return replace(summary, unseen=float(unseen), shares=shares.rename(str).to_dict())

    def changes(self, values: pd.Series, schema: ColumnSchema, n_rows: float) -> list[Change]:
        """Compare new values, of the effective sample size `n_rows`, in each aspect."""
        test, blank = ShareTest(self.n_rows, n_rows), float(values.isna().mean())
        changes = [test.clearest("blanks", "", self.blank, blank)]
        if blank < 1:
            test = test.of_part(1 - self.blank, 1 - blank)
            changes += self._changes_of_filled(values.dropna(), schema, test)
        return changes

    def shares_in(self, values: pd.Series, schema: ColumnSchema) -> Floats:
        """Return the share of the filled cells that have each stored category or option."""
        values = values.dropna()
        if self.kind == "multiple response":
            counts = _option_counts(values, list(self.shares), schema)
        else:
            counts = (
                values.value_counts(sort=False).rename(key).groupby(level=0, observed=True).sum()
            )
            counts = counts.reindex([key(level) for level in self.shares], fill_value=0)
        return np.asarray(counts, dtype=float) / max(len(values), 1)

    def _changes_of_filled(
        self, values: pd.Series, schema: ColumnSchema, test: ShareTest
    ) -> list[Change]:
        if self.kind == "time":
            changes = compare_with(self.histograms["values"], as_numbers(values), "earlier", test)
            return [change for change in changes if change.now > change.before]
        if self.kind in ("number", "duration"):
            return compare_with(self.histograms["values"], as_numbers(values), "values", test)
        if self.kind == "text":
            return self._changes_of_words(Texts(values), test)
        if self.kind == "entity":
            counts = values.value_counts()
            unseen = counts[~are_among(counts.index, self.digests)].sum() / len(values)
            return [replace(test, tolerance=_ENTITY_TOLERANCE).rise("unseen", self.unseen, unseen)]
        levels, before = list(self.shares), np.array(list(self.shares.values()))
        now, changes = self.shares_in(values, schema), []
        if self.kind == "multiple response":
            ticks = option_matrix(values, levels, schema.separator or ";")
            changes.append(test.rise("unseen", self.unseen, float(np.mean(~ticks.any(axis=1)))))
        else:
            changes.append(test.rise("unseen", self.unseen, 1 - now.sum()))
        if levels:
            changes.append(test.clearest("level", levels, before, now))
        if self.kind == "ordered category" and len(levels) > 2:
            below = (np.cumsum(shares)[:-1] for shares in (before, now))
            changes.append(test.of_distribution("values", levels[1:], *below))
        return changes

    def _changes_of_words(self, texts: Texts, test: ShareTest) -> list[Change]:
        test = ShareTest(min(test.n_before, MOST_TEXTS), min(test.n_now, MOST_TEXTS))
        words = np.array(list(texts.n_rows_with), dtype=object)
        unknown = texts.unknown_shares(set(words[are_among(words, self.digests)]))
        changes = compare_with(self.histograms["unknown words"], unknown, "unknown words", test)
        changes = [
            replace(change, before=self.unseen, now=float(unknown.mean()))
            for change in changes
            if unknown.mean() > self.unseen + 0.02
        ]
        changes += compare_with(self.histograms["length"], texts.lengths(), "length", test)
        if self.shares:
            spelt = dict(zip(short_digests(words), words, strict=True))
            common = [spelt.get(digest, "") for digest in self.shares]
            now = [texts.n_rows_with[word] / len(texts.words) for word in common]
            changes.append(test.clearest("word", common, list(self.shares.values()), now))
        return changes


def as_numbers(values: pd.Series) -> Floats:
    """Return numbers as they are, and dates and durations in days. Other values are NaN."""
    if values.dtype.kind in "Mm":
        return as_days(values.to_numpy())
    if values.dtype.kind in "biuf":
        return values.to_numpy(dtype=np.float64, na_value=np.nan)
    return np.full(len(values), np.nan)


def _holds_years(values: pd.Series) -> bool:
    if values.dtype.kind not in "iuf" or values.empty:
        return False
    return bool(values.between(*_YEARS).all() and (values % 1 == 0).all())


def _option_counts(values: pd.Series, options: list[str], schema: ColumnSchema) -> pd.Series:
    return pd.Series(option_matrix(values, options, schema.separator or ";").sum(axis=0), options)


def _with_words(summary: ColumnSummary, texts: Texts) -> ColumnSummary:
    counts = texts.n_rows_with
    fewest = fewest_rows(list(counts.values()))
    stored = [word for word, count in counts.most_common() if count >= fewest]
    # A new text has not added to the counts, so each text's own words count one row less.
    unknown = texts.unknown_shares({word for word in stored if counts[word] > fewest})
    common = stored[:_COMMON_WORDS]
    shares = [round(counts[word] / len(texts.words), 6) for word in common]
    return replace(
        summary,
        unseen=float(unknown.mean()) if len(unknown) else 1.0,
        histograms={
            "unknown words": histogram_of(unknown),
            "length": histogram_of(texts.lengths()),
        },
        shares=dict(zip(short_digests(common), shares, strict=True)),
        digests=" ".join(sorted(short_digests(stored))),
    )
