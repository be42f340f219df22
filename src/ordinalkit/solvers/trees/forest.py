"""Random forests and extra trees on the cumulative indicators, with hierarchical shrinkage.

The amount of shrinkage is chosen by the out-of-bag error.

Breiman (2001), "Random forests"; Geurts, Ernst and Wehenkel (2006), "Extremely randomized trees";
Agarwal, Tan, Ronen, Singh and Yu (2022), "Hierarchical shrinkage: improving the accuracy and
interpretability of tree-based models".
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, takewhile
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.solvers.jit import compiled_in_place
from ordinalkit.solvers.trees.compact import in_whole_steps
from ordinalkit.solvers.trees.growing import Tree, grow_tree, presorted_subset, sorted_rows
from ordinalkit.solvers.trees.packed import Trees, joined, stacked

SHRINKAGES = (0.0, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0)
_MIN_TREES = 3
_EXTRA_TREES_SUBSAMPLE = 0.8  # random splits need no bootstrap; the rest is out of bag


class Forest(NamedTuple):
    """Trees whose leaves sum to P(y ≤ k), and those probabilities out of bag.

    A row is out of bag for only a few trees. `noise` is the Monte Carlo variance that this adds to
    its squared error.
    """

    trees: Trees
    shrinkage: float
    held_out: Floats
    noise: Floats
    importances: Floats


class _Grown(NamedTuple):
    """A tree, its out-of-bag rows, and their leaves."""

    tree: Tree
    out_of_bag: Ints
    reached: Ints


@dataclass(frozen=True)
class ForestGrower:
    """Training rows, and how to draw from them.

    `units` numbers the rows that are drawn together. `scored` lists the rows to predict out of bag,
    and `judges` marks those of them that choose the shrinkage.
    """

    X: Array
    indicators: Floats
    weights: Floats
    units: Ints
    scored: Ints
    judges: Array
    max_samples: int
    settings: dict[str, Any]

    def grow(
        self, seeds: Ints, shrinkages: Floats, n_jobs: int | None, stop: Callable[[], bool]
    ) -> Forest:
        """Grow a tree for each seed, or until `stop()`, and keep the best of the `shrinkages`."""
        n_rows, n_cuts = len(self.scored), self.indicators.shape[1]
        sums = np.zeros((n_rows, len(shrinkages), n_cuts))
        squares, counts = np.zeros((n_rows, len(shrinkages))), np.zeros(n_rows)
        X_scored, presorted, trees = self.X[self.scored], sorted_rows(self.X), []
        wanted = chain(seeds[:_MIN_TREES], takewhile(lambda _: not stop(), seeds[_MIN_TREES:]))
        tasks = (delayed(self._tree)(seed, presorted, X_scored) for seed in wanted)
        parallel = Parallel(n_jobs, backend="threading", return_as="generator")
        for tree, out_of_bag, reached in parallel(tasks):
            _add_out_of_bag(_shrunk_values(tree, shrinkages), out_of_bag, reached, sums, squares)
            counts[out_of_bag] += 1
            trees.append(tree)

        weights, truth = self.weights[self.scored] * self.judges, self.indicators[self.scored]
        sums[counts == 0] = np.average(self.indicators, axis=0, weights=self.weights)
        n_votes = np.maximum(counts, 1)[:, None]
        means = sums / n_votes[:, :, None]
        squared_deviations = np.maximum(squares - n_votes * np.sum(means**2, axis=2), 0)
        noise = squared_deviations / np.maximum(n_votes - 1, 1) * (1 / n_votes - 1 / len(trees))
        best = int(np.argmin(weights @ (np.sum((means - truth[:, None]) ** 2, axis=2) - noise)))
        packed = joined([_packed(tree, shrinkages[best : best + 1]) for tree in trees])
        packed["values"] = in_whole_steps(packed["values"], len(trees))
        gains = np.sum([tree.gains(self.X.shape[1]) for tree in trees], axis=0)
        return Forest(packed, float(shrinkages[best]), means[:, best], noise[:, best], gains)

    def _tree(self, seed: int, presorted: Array, X_scored: Array) -> _Grown:
        rng = np.random.default_rng(seed)
        draws = self._sample_counts(rng)
        rows = np.flatnonzero(draws)
        weights = self.weights[rows] * draws[rows]
        sample = self.X[rows], presorted_subset(presorted, rows), self.indicators[rows], weights
        tree = grow_tree(*sample, rng, **self.settings)
        out_of_bag = np.flatnonzero(draws[self.scored] == 0)
        return _Grown(tree, out_of_bag, tree.reached(X_scored[out_of_bag]))

    def _sample_counts(self, rng: np.random.Generator) -> Ints:
        """Return how often each row is in a tree's sample."""
        n_units = int(self.units.max()) + 1
        share = min(1.0, self.max_samples / len(self.units))
        if self.settings["splitter"] == "best":
            drawn = rng.integers(n_units, size=max(1, round(share * n_units)))
        else:
            size = max(1, int(min(share, _EXTRA_TREES_SUBSAMPLE) * n_units))
            drawn = rng.choice(n_units, size, replace=False)
        return np.bincount(drawn, minlength=n_units)[self.units]


def _packed(tree: Tree, shrinkage: Floats) -> Trees:
    is_split = tree.children[:, 0] >= 0
    number = np.where(is_split, np.cumsum(is_split) - 1, -np.cumsum(~is_split, dtype=np.intp))
    return stacked(
        [np.count_nonzero(~is_split)],
        tree.feature[is_split],
        tree.threshold[is_split],
        tree.blank_left[is_split],
        number[tree.children[is_split]],
        _shrunk_values(tree, shrinkage)[~is_split, 0],
    )


def _shrunk_values(tree: Tree, shrinkages: Floats) -> Floats:
    """Return each node's value under each shrinkage λ.

    A split of N rows moves the value by 1 / (1 + λ / N) of the change in the mean. The result is a
    weighted mean of the nodes on the way, and so it is ordered as they are.
    """
    values = np.empty((len(tree.means), len(shrinkages), tree.means.shape[1]))
    _shrink(tree.means, tree.sizes, tree.children, shrinkages, values)
    return values


@compiled_in_place
def _shrink(means: Floats, sizes: Floats, children: Ints, shrinkages: Floats, out: Floats) -> None:
    for j in range(len(shrinkages)):
        for k in range(means.shape[1]):
            out[0, j, k] = means[0, k]
    for node in range(len(means)):  # a parent comes before its children
        if children[node, 0] < 0:
            continue
        for j in range(len(shrinkages)):
            share = sizes[node] / (sizes[node] + shrinkages[j])
            for side in range(2):
                child = children[node, side]
                for k in range(means.shape[1]):
                    out[child, j, k] = out[node, j, k] + share * (means[child, k] - means[node, k])


@compiled_in_place
def _add_out_of_bag(
    values: Floats, rows: Ints, reached: Ints, sums: Floats, squares: Floats
) -> None:
    for i in range(len(rows)):
        for j in range(values.shape[1]):
            for k in range(values.shape[2]):
                value = values[reached[i], j, k]
                sums[rows[i], j, k] += value
                squares[rows[i], j] += value * value
