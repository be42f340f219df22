"""The one way to gather predictions for rows that a model did not see."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed

from ordinalkit.core.ranked_probability import rps_by_row
from ordinalkit.core.scale import Scale
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.data.rows import Rows, take_rows
from ordinalkit.data.splits import Split
from ordinalkit.prediction.models.routing import with_configuration

SomeRows = TypeVar("SomeRows", bound=Rows)


def cross_fit(
    fit: Callable[[SomeRows], Any],
    output: Callable[[Any, Any], Array],
    rows: SomeRows,
    splits: list[Split],
    n_jobs: int = 1,
) -> tuple[list[Any], Array]:
    """Return each split's ``fit(training rows)``, and the ``output(model, X)`` of the test rows.

    The outputs are joined split after split, in the order of `tested_rows`.
    """

    def one_split(train: Ints, test: Ints) -> tuple[Any, Array]:
        model = fit(rows.take(train))
        return model, output(model, take_rows(rows.X, test))

    if n_jobs == 1:
        done = [one_split(*split) for split in splits]
    else:
        task = delayed(with_configuration(one_split))
        done = Parallel(n_jobs, backend="threading")(task(*split) for split in splits)
    return [model for model, _ in done], np.concatenate([outputs for _, outputs in done])


def tested_rows(splits: list[Split]) -> Ints:
    """Return the numbers of the rows that some splits hold out, split after split."""
    return np.concatenate([test for _, test in splits])


@dataclass(frozen=True)
class HeldOut:
    """A model's predictions for the held-out rows of several splits.

    Attributes
    ----------
    splits : int array
        The number of the split that held each row out.
    true, predicted : int arrays
        Ranks on the `scale`, which also orders the columns of any `probabilities`.
    """

    scale: Scale
    splits: Ints
    true: Ints
    weights: Floats
    groups: Ints | None
    predicted: Ints
    probabilities: Floats | None
    time: Floats | None = None

    @classmethod
    def of(
        cls, rows: Rows, splits: list[Split], predicted: Ints, probabilities: Floats | None
    ) -> "HeldOut":
        """Join predictions for the `tested_rows` with what is known of those rows."""
        tested = tested_rows(splits)
        numbers = np.repeat(np.arange(len(splits)), [len(test) for _, test in splits])
        groups = None if rows.groups is None else rows.groups[tested]
        true, weights = rows.ranks[tested], rows.row_weights[tested]
        time = None if rows.time is None else rows.time[tested]
        return cls(rows.scale, numbers, true, weights, groups, predicted, probabilities, time)

    @classmethod
    def joined(cls, parts: Iterable["HeldOut"]) -> "HeldOut":
        """Join the predictions of single splits, which may each have rows of their own."""
        parts = list(parts)
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in parts[0]._arrays()
        }
        arrays["splits"] = np.repeat(np.arange(len(parts)), [len(part.true) for part in parts])
        return replace(parts[0], **arrays)

    @property
    def units(self) -> Ints:
        """Numbers that are equal for rows that are not independent of each other."""
        return np.arange(len(self.true)) if self.groups is None else self.groups

    def take(self, chosen: Array) -> "HeldOut":
        """Return the rows that a mask or some numbers choose."""
        return replace(self, **{name: values[chosen] for name, values in self._arrays().items()})

    def rps(self) -> Floats:
        """Return each row's ranked probability score."""
        assert self.probabilities is not None
        cumulative = np.cumsum(self.probabilities, axis=1)[:, :-1]
        return rps_by_row(cumulative, self.true, np.diff(self.scale.positions))

    def _arrays(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}


def intraclass_correlation(values: Floats, groups: Ints) -> float:
    """Return the mean correlation of two values of one group, and at least 0."""
    centred = values - values.mean()
    sizes, sums = np.bincount(groups), np.bincount(groups, centred)
    n_pairs, squares = sizes @ (sizes - 1), centred @ centred
    if n_pairs == 0 or squares == 0:
        return 0.0
    return float(np.clip((sums @ sums - squares) / n_pairs / (squares / len(values)), 0, 1))
