"""The scores of a search, by metric, cell and fold."""

from typing import Any

import numpy as np

from ordinalkit.core.types import Floats
from ordinalkit.prediction.selection.search.grid import TIE, Cell, best_cell
from ordinalkit.prediction.selection.search.sweep import CellScores

#: Metrics whose noise is known from the number of rows. A rare level decides the others'.
STEADY_METRICS = frozenset(
    {"mae", "mze", "accuracy", "off_by_one", "rps", "mean_cost", "kappa", "qwk"}
)
_FAR_BEHIND = 0.6  # over the root of the rows: about 1.5 standard errors of a paired difference


class SearchResults:
    """Collects outcomes, and turns them into a winner and ``cv_results_``."""

    def __init__(self, cells: list[Cell], metrics: list[str], n_folds: int) -> None:
        self.cells, self.metrics, self.n_folds = cells, metrics, n_folds
        self._scores = np.full((len(metrics), len(cells), n_folds), np.nan)
        self._times = np.zeros((2, len(cells), n_folds))
        self.errors: dict[tuple[int, int], Exception] = {}
        self._beaten_by: dict[int, int] = {}

    def add(self, fold: int, outcome: CellScores) -> None:
        self._scores[:, outcome.cell, fold] = outcome.scores
        self._times[:, outcome.cell, fold] = outcome.fit_time, outcome.score_time
        if outcome.error is not None:
            self.errors[outcome.cell, fold] = outcome.error

    def race(self, numbers: list[int], metric: str, means: Floats, sizes: list[int]) -> list[int]:
        """Return the cells that may still win, after the first folds, which held out `sizes` rows.

        Their rivals are each other, and the best of the earlier cells, which have `means`.
        """
        earlier = [] if np.isnan(means).all() else [int(np.nanargmax(means))]
        so_far = self._scores[self.metrics.index(metric), :, : len(sizes)].mean(axis=1)
        rivals = [number for number in [*earlier, *numbers] if np.isfinite(so_far[number])]
        if not rivals:
            return numbers
        leader = max(rivals, key=lambda number: so_far[number])
        least = so_far[leader] - _FAR_BEHIND * max(abs(so_far[leader]), 1) / np.sqrt(sum(sizes))
        self._beaten_by |= {number: leader for number in numbers if so_far[number] < least}
        return [number for number in numbers if number not in self._beaten_by]

    def keep(self, numbers: list[int]) -> None:
        """Forget all but these cells, and number them anew."""
        place = {number: i for i, number in enumerate(numbers)}
        self.cells = [self.cells[number] for number in numbers]
        self._scores, self._times = self._scores[:, numbers], self._times[:, numbers]
        self._beaten_by = {place[cell]: place[by] for cell, by in self._beaten_by.items()}
        self.errors = {(place[cell], fold): error for (cell, fold), error in self.errors.items()}

    def usable_folds(self, metric: str) -> Any:
        """Mark the folds on which some cell has a score. The others say nothing about any cell."""
        return ~np.isnan(self._scores[self.metrics.index(metric)]).all(axis=0)

    def means(self, metric: str) -> Floats:
        """Return each cell's mean. One that left a race keeps its gap to the cell that beat it."""
        means, scores = self._summary(metric, np.mean), self._scores[self.metrics.index(metric)]
        for cell, leader in reversed(self._beaten_by.items()):
            gaps = scores[cell] - scores[leader]
            known = gaps[~np.isnan(gaps)]
            means[cell] = means[leader] + known.mean() if len(known) else np.nan
        return means

    def best(self, metric: str, ties: str) -> int | None:
        """Return the number of the winning cell, or None if every cell failed."""
        means = self.means(metric)
        return None if np.isnan(means).all() else best_cell(self.cells, means, ties)

    def table(self) -> dict[str, Any]:
        """Return the results as ``GridSearchCV`` lays them out."""
        table: dict[str, Any] = {}
        for name, times in zip(("fit", "score"), self._times, strict=True):
            times = times if times.size else np.full((len(self.cells), 1), np.nan)
            table[f"mean_{name}_time"], table[f"std_{name}_time"] = times.mean(1), times.std(1)
        for name in sorted({name for cell in self.cells for name in cell}):
            table[f"param_{name}"] = self._parameter_column(name)
        table["params"] = self.cells
        for metric, scores in zip(self.metrics, self._scores, strict=True):
            table |= {f"split{k}_test_{metric}": column for k, column in enumerate(scores.T)}
            means = table[f"mean_test_{metric}"] = self.means(metric)
            table[f"std_test_{metric}"] = self._summary(metric, np.std)
            ranked = np.sort(-means)  # NaN sorts last
            ranks = np.searchsorted(ranked, -means - TIE) + 1
            table[f"rank_test_{metric}"] = ranks.astype(np.int32)
        return table

    def _summary(self, metric: str, statistic: Any) -> Floats:
        scores = self._scores[self.metrics.index(metric)][:, self.usable_folds(metric)]
        with np.errstate(invalid="ignore"):
            return statistic(scores, axis=1) if scores.size else np.full(len(self.cells), np.nan)

    def _parameter_column(self, name: str) -> Any:
        values = [cell.get(name) for cell in self.cells]
        numeric = all(isinstance(value, int | float | np.number) for value in values)
        column = np.array(values) if numeric else np.fromiter(values, object, len(values))
        return np.ma.MaskedArray(column, mask=[name not in cell for cell in self.cells])
