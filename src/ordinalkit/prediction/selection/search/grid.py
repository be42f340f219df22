"""The cells of a parameter grid: their names, what they share, and which is simplest."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from inspect import signature
from numbers import Real
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid

from ordinalkit.core.messages import suggestion
from ordinalkit.core.nesting import is_estimator
from ordinalkit.core.types import Floats

Cell = dict[str, Any]

#: Means of the same scores in another order differ by up to this, from rounding.
TIE = 1e-12

# For any other numeric parameter, the smaller value gives the simpler model.
_LARGER_IS_SIMPLER = frozenset(
    {"alpha", "u", "epsilon", "jitter", "ccp_alpha", "min_samples_leaf", "n_neighbors"}
)


def list_cells(estimator: Any, param_grid: Any) -> list[Cell]:
    """Return the grid's cells in ``GridSearchCV``'s order, and refuse names that don't exist."""
    cells = list(ParameterGrid(param_grid))
    if not cells:
        raise ValueError("param_grid has no cells. Leave it out to search the default grid.")
    valid = estimator.get_params()
    for cell in cells:
        for name in cell.keys() - valid.keys():
            # A cell that swaps a part may also set that part's parameters.
            swapped = any(name.startswith(f"{other}__") for other in cell)
            owner = name.rpartition("__")[0]
            if not (swapped or _takes_any_name(valid.get(owner) if owner else estimator)):
                longer = [key for key in valid if key.endswith(f"__{name}")]
                hint = f"Did you mean {longer[-1]!r}?" if longer else suggestion(name, valid)
                raise ValueError(f"{type(estimator).__name__} has no parameter {name!r}. {hint}")
    return cells


def _takes_any_name(model: Any) -> bool:
    """Say whether a model's constructor has ``**kwargs``, as LightGBM's do."""
    parameters = signature(type(model)).parameters.values() if is_estimator(model) else ()
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)


def group_cells(cells: Mapping[int, Cell], ignoring: Iterable[str]) -> list[list[int]]:
    """Group the numbers of the cells that agree on everything but the ignored parameters."""
    ignored = set(ignoring)
    groups = defaultdict(list)
    for number, cell in cells.items():
        key = tuple((name, identity(value)) for name, value in cell.items() if name not in ignored)
        groups[key].append(number)
    return list(groups.values())


def along_path(cell: Mapping[str, Any], parameters: Iterable[str]) -> list[float]:
    """Return a key that sorts cells by rising values of `parameters`."""
    return [float(v) if isinstance(v := cell.get(name), Real) else 0.0 for name in parameters]


def best_cell(cells: Sequence[Mapping[str, Any]], means: Floats, ties: str = "simplest") -> int:
    """Return the number of the cell with the highest mean score, of which some may be NaN."""
    tied = np.flatnonzero(means >= np.nanmax(means) - TIE).tolist()
    return int(min(tied, key=lambda i: _complexity(cells[i])) if ties == "simplest" else tied[0])


def _complexity(cell: Mapping[str, Any]) -> list[float]:
    """Return a key that sorts cells from the simplest model: by C first, then by name."""
    signs = [-1 if name.rpartition("__")[2] in _LARGER_IS_SIMPLER else 1 for name in sorted(cell)]
    return [sign * value for sign, value in zip(signs, along_path(cell, sorted(cell)), strict=True)]


def identity(value: Any) -> Any:
    """Return a key that is equal for two values of a parameter only if they mean the same."""
    if value is None or isinstance(value, str | float | int | Real):
        return type(value), value
    return id(value)
