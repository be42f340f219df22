"""What the forest and the boosted trees share: their features, and their stored arrays."""

import warnings
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import Tags, check_random_state

from ordinalkit.core.types import Array, Floats
from ordinalkit.data.rows import Rows
from ordinalkit.prediction.models.base import ProbabilisticClassifier
from ordinalkit.prediction.models.rules import JOBS, Rule, either, one_of, whole
from ordinalkit.prediction.models.seeding import draw_seed
from ordinalkit.solvers.graph.operations import in_blocks

_SAMPLE, _BLOCK_VALUES = 5_000, 1_000_000
_LARGEST = 1e30

SIZE = either(whole(1), one_of("auto"))


class TreeModel(ProbabilisticClassifier):
    """A model whose ``trees_`` are the plain arrays of `solvers.trees.packed`.

    Trees see float32. Each column is first centred and scaled, so that neither a large offset nor
    a small unit merges its values.
    """

    n_jobs: int | None
    random_state: Any
    trees_: dict[str, Array]

    usual_decision: ClassVar[str | None] = "median"
    _rules: ClassVar[Mapping[str, Rule]] = {"n_jobs": JOBS, "min_samples_leaf": SIZE}

    @property
    def _n_outputs(self) -> int:
        """The number of values in a leaf."""
        raise NotImplementedError

    def _seed(self) -> int:
        return draw_seed(check_random_state(self.random_state))

    def _start_fit(self, rows: Rows) -> None:
        """Learn the scale and the features' number, as ``fit`` does, from rows of ranks."""
        self._training_data(rows.X, rows.ranks, None)

    def _learn_units(self, X: Floats) -> Array:
        """Take each column's median and its usual distance from it, and return `X` in those."""
        sample = X[:: -(-len(X) // _SAMPLE)]
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # all blank
            self._centre = np.nan_to_num(np.nanmedian(sample, axis=0))
            distances = np.abs(sample - self._centre)
            distances[distances == 0] = np.nan
            self._unit = np.nan_to_num(np.nanmedian(distances, axis=0), nan=1.0)
        return self._in_units(X)

    def _in_units(self, X: Floats) -> Array:
        def of_block(block: Floats) -> Array:
            scaled = (block - self._centre) / self._unit
            return np.clip(scaled, -_LARGEST, _LARGEST).astype(np.float32)

        with np.errstate(over="ignore"):
            return in_blocks(of_block, X, max(1, _BLOCK_VALUES // X.shape[1]))

    def _keep_importances(self, gains: Floats) -> None:
        self.feature_importances_ = gains / gains.sum() if gains.any() else gains

    def _summed(self, X: Floats) -> Floats:
        from ordinalkit.solvers.trees.packed import sum_leaf_values

        return sum_leaf_values(self.trees_, self._in_units(X))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Check the arrays of a model that is loaded: compiled code reads them unchecked."""
        super().__setstate__(state)
        if "trees_" in state:
            from ordinalkit.solvers.trees.compact import expanded, is_compact
            from ordinalkit.solvers.trees.packed import check_trees

            if is_compact(self.trees_):
                self.trees_ = expanded(self.trees_)
            check_trees(self.trees_, self.n_features_in_, self._n_outputs)

    def stored_attributes(self) -> dict[str, Any]:
        """Return the attributes that a model file holds in another form.

        :meta private:
        """
        from ordinalkit.solvers.trees.compact import compacted

        return {"trees_": compacted(self.trees_)} if hasattr(self, "trees_") else {}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def never() -> bool:
    """Say that time has not run out."""
    return False


def or_default(value: Any, default: Any) -> Any:
    """Return a parameter's value, or the `default` for this table where it is "auto"."""
    return default if isinstance(value, str) and value == "auto" else value
