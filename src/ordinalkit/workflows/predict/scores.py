"""Score a model's predictions against a new table's labels, from sums that chunks add to."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ordinalkit.core.concordance import concordance
from ordinalkit.core.confusion import ConfusionMatrix, scale_step
from ordinalkit.core.messages import listing
from ordinalkit.core.nesting import final_model, given_order
from ordinalkit.core.scale import Scale
from ordinalkit.core.types import Array, Floats
from ordinalkit.data.reading.table import Table
from ordinalkit.data.spelling import places, tidy
from ordinalkit.data.target_description import UNKNOWN_LABEL, TargetDescription
from ordinalkit.metrics import scorer_names
from ordinalkit.persistence.bundle import ModelBundle

_MOST_UNKNOWN_LABELS = 10_000


@dataclass
class LevelTally:
    """Weighted sums over the rows that have a true level.

    Attributes
    ----------
    spanned : set
        The model's `levels` and, if they `are_numbers`, the labels' other whole numbers.
    confusion : dict
        The weight of each pair of a true and a predicted level.
    squares : dict
        For each true level, the sums of F² and of (1 − F)². F is the cumulative probability of
        none of the model's levels, of the first, of the first two, and so on.
    sums : dict
        The weights of the covered, flagged and other rows, and the cost.
    """

    target: str
    levels: list[Any]
    are_numbers: bool
    spanned: set[Any]
    n_rows: int = 0
    unknown_labels: dict[str, None] = field(default_factory=dict)
    confusion: Counter[tuple[Any, Any]] = field(default_factory=Counter)
    squares: dict[Any, Floats] = field(default_factory=dict)
    sums: dict[str, Any] = field(default_factory=dict)

    @property
    def scale(self) -> Scale:
        """The levels, of which whole numbers lie their difference apart."""
        return Scale.of(sorted(self.spanned)) if self.are_numbers else Scale.of(order=self.levels)

    def add(self, later: Any) -> None:
        """Take in the sums of more rows."""
        self.n_rows += later.n_rows
        self.spanned |= later.spanned
        if len(self.unknown_labels) < _MOST_UNKNOWN_LABELS:
            self.unknown_labels |= later.unknown_labels
        self.confusion.update(later.confusion)
        for level, squares in later.squares.items():
            self.squares[level] = self.squares.get(level, 0) + squares
        for name, value in later.sums.items():
            self.sums[name] = self.sums.get(name, 0) + value

    def metrics(self) -> dict[str, float]:
        """Return every metric, or none if no row has weight."""
        if not self.confusion:
            return {}
        scale, sums, weights = self.scale, self.sums, np.array([*self.confusion.values()])
        truth, predicted = (scale.ranks(list(each)) for each in zip(*self.confusion, strict=True))
        agreement = ConfusionMatrix.of_ranks(truth, predicted, scale.positions, weights)
        scores = {name: agreement.metric(name) for name in scorer_names() if name != "rps"}
        if self.squares:
            scores["rps"] = self._summed_rps() / weights.sum()
        for name in "mean_cost", "coverage", "flag_share":
            if not np.isnan(sums.get(name, np.nan)):
                scores[name] = sums[name] / weights.sum()
        if "flag_share" in sums:
            scores["flag_recall"] = sums["found"] / (sums["cases"] or np.nan)
            scores["flag_precision"] = sums["found"] / (sums["flag_share"] or np.nan)
        return {name: float(value) for name, value in scores.items()}

    def notes(self) -> list[str]:
        """Say which labels are left out, and what the errors count."""
        notes = []
        if self.unknown_labels:
            labels = listing(self.unknown_labels)
            notes.append(f"The scores leave out the labels that the model lacks: {labels}.")
        if self.confusion and (step := scale_step(self.scale)):
            notes.append(f"The errors count levels, and one level is {step:g} of {self.target!r}.")
        return notes

    def _summed_rps(self) -> float:
        """Sum the ranked probability score over the cuts of the whole scale."""
        scale, total = self.scale, 0.0
        cuts = np.arange(len(scale) - 1)
        n_below = np.searchsorted(scale.ranks(self.levels), cuts, side="right")
        for level, (if_above, if_below) in self.squares.items():
            is_below = scale.ranks([level])[0] <= cuts
            by_cut = np.where(is_below, if_below[n_below], if_above[n_below])
            total += by_cut @ np.diff(scale.positions)
        return total


@dataclass
class MeasurementTally:
    """Each chunk's true values, means and weights, all of which the concordance needs."""

    n_rows: int
    parts: list[Floats]
    sums: dict[str, Any]

    def add(self, later: Any) -> None:
        """Take in more rows."""
        self.n_rows += later.n_rows
        self.parts += later.parts
        self.sums = {name: value + later.sums[name] for name, value in self.sums.items()}

    def metrics(self) -> dict[str, float]:
        """Score the median by its absolute error, and the mean by its squared one."""
        truth, means, weights = np.hstack(self.parts)
        if not weights.any():
            return {}
        ranks = np.unique(truth, return_inverse=True)[1]
        scores = {
            "mae": self.sums["mae"] / weights.sum(),
            "rmse": np.sqrt(np.average((truth - means) ** 2, weights=weights)),
            "concordance": concordance(ranks, means[None], weights)[0],
        }
        if "coverage" in self.sums:
            scores["coverage"] = self.sums["coverage"] / weights.sum()
        return {name: float(value) for name, value in scores.items()}

    def notes(self) -> list[str]:
        """A measurement's scores need no remark."""
        return []


Tally = LevelTally | MeasurementTally


def score(
    model: Any,
    table: Table,
    target: str,
    predicted_rows: Array,
    outputs: dict[str, Array],
    bundle: ModelBundle,
) -> tuple[dict[str, float], int]:
    """Return every metric of one whole table, and the number of rows that have a true label."""
    tally = tally_scores(model, table, target, predicted_rows, outputs, bundle)
    return tally.metrics(), tally.n_rows


def tally_scores(
    model: Any,
    table: Table,
    target: str,
    predicted_rows: Array,
    outputs: dict[str, Array],
    bundle: ModelBundle,
    flagged_level: Any = None,
) -> Tally:
    """Sum over the rows whose label the model's scale has.

    `outputs` are for the rows that `predicted_rows` marks. Any ``flag`` among them is for
    `flagged_level` or above.
    """
    if getattr(model, "is_measurement", False):
        return _tally_measurement(table, target, predicted_rows, outputs, bundle.target)
    levels = levels_of(model)
    are_numbers = given_order(model) is None and all(isinstance(k, int | float) for k in levels)
    truth, spanned = bundle.target.read_ranks(
        table, target, levels, extend=are_numbers, strict=False
    )
    rows = (truth >= 0) & predicted_rows
    tally = LevelTally(target, levels, are_numbers, set(spanned), int(rows.sum()))
    if np.any(outside := truth == UNKNOWN_LABEL):
        column = table.columns[target]
        strays = (tidy(column.spellings[i]) for i in np.unique(column.codes[outside]))
        tally.unknown_labels = dict.fromkeys(strays)
    if not (weights := _weights(table, bundle.target, rows)).any():
        return tally
    outputs = {name: values[rows[predicted_rows]] for name, values in outputs.items()}
    scale, truth = tally.scale, truth[rows]
    labels, predicted = scale.levels.tolist(), scale.ranks(outputs["prediction"])
    counts = ConfusionMatrix.of_ranks(truth, predicted, scale.positions, weights).counts
    tally.confusion.update({(labels[i], labels[j]): counts[i, j] for i, j in np.argwhere(counts)})
    if f"probability_{levels[0]}" in outputs:
        columns = [np.zeros(len(truth)), *(outputs[f"probability_{level}"] for level in levels)]
        cumulative = np.cumsum(np.column_stack(columns), axis=1)
        for rank in np.unique(truth):
            own, own_weights = cumulative[truth == rank], weights[truth == rank]
            tally.squares[labels[rank]] = own_weights @ np.array([own**2, (1 - own) ** 2])
    if bundle.costs:
        priced, matrix = zip(*bundle.costs, strict=True)
        place = np.array(places(labels, priced))
        costs = np.array(matrix)[place[truth], place[predicted]]
        tally.sums["mean_cost"] = weights @ costs if place[truth].min() >= 0 else np.nan
    if "interval_lower" in outputs:
        low, high = (scale.ranks(outputs[f"interval_{end}"]) for end in ("lower", "upper"))
        tally.sums["coverage"] = weights @ ((low <= truth) & (truth <= high))
    if "flag" in outputs:
        flags, is_case = outputs["flag"], truth >= scale.ranks([flagged_level])[0]
        tally.sums["flag_share"], tally.sums["cases"] = weights @ flags, weights @ is_case
        tally.sums["found"] = weights @ (flags & is_case)
    return tally


def _tally_measurement(
    table: Table,
    target: str,
    predicted_rows: Array,
    outputs: dict[str, Array],
    description: TargetDescription,
) -> MeasurementTally:
    truth = description.read_measurements(table, target)
    rows = ~np.isnan(truth) & predicted_rows
    weights = _weights(table, description, rows)
    truth, outputs = truth[rows], {name: v[rows[predicted_rows]] for name, v in outputs.items()}
    sums = {"mae": weights @ np.abs(truth - outputs["prediction"])}
    if "interval_lower" in outputs:
        covered = (outputs["interval_lower"] <= truth) & (truth <= outputs["interval_upper"])
        sums["coverage"] = weights @ covered
    return MeasurementTally(len(truth), [np.array([truth, outputs["mean"], weights], float)], sums)


def _weights(table: Table, description: TargetDescription, rows: Array) -> Floats:
    if (weights := description.read_weights(table, rows)) is None:
        return np.ones(rows.sum())
    table.notices.append(f"The scores are weighted by {description.weight_column(table)!r}.")
    return weights[rows]


def levels_of(model: Any) -> list[Any]:
    """Return a fitted model's levels, in rank order."""
    last = final_model(model)
    order = given_order(model)
    return np.array(
        getattr(last, "order_", last.classes_) if order is None else order, object
    ).tolist()
