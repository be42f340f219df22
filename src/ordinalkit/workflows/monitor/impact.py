"""How far a column's shift moves the predictions."""

from typing import Any

import numpy as np

from ordinalkit.audit.shift.findings import ColumnShift
from ordinalkit.core.types import Floats
from ordinalkit.workflows.explain.value_functions import ValueFunction, value_functions_of

_MOST_COLUMNS, _N_ROWS, _N_CONTEXTS = 40, 128, 8


def impacts(model: Any, inputs: Any, shifts: dict[str, ColumnShift]) -> dict[str, float]:
    """Return, for the most shifted columns, the mean move of a row's expected level.

    The other columns are held at a few rows. The expected levels for the column's new values are
    then matched with those for its training quantiles by rank, which is their Wasserstein distance.
    Values that no longer belong to their rows are matched at random.
    """
    rows = np.random.default_rng(0).permutation(inputs.shape[0])[:_N_ROWS]
    sample = inputs.iloc[rows] if hasattr(inputs, "iloc") else inputs[rows]
    function = next(own for shares, own in value_functions_of(model, sample, None) if shares.any())
    if function.reference is None:
        return {}
    new = function.through(lambda features: features, slice(None))
    names = [name for name in shifts if name in function.columns]
    names.sort(key=lambda name: (not shifts[name].drifted, -shifts[name].shift))
    return {
        name: _impact(function, new, name, is_detached=shifts[name].is_detached)
        for name in names[:_MOST_COLUMNS]
    }


def _impact(function: ValueFunction, new: Floats, name: str, *, is_detached: bool) -> float:
    assert function.reference is not None
    own = function.owners == function.columns.index(name)
    values = np.vstack([new, function.reference])[:, own]
    contexts = function.reference[:_N_CONTEXTS]
    mixed = np.repeat(contexts, len(values), axis=0)
    mixed[:, own] = np.tile(values, (len(contexts), 1))
    expected = function.expected(mixed).reshape(len(contexts), len(values))
    now, before = expected[:, : len(new)], expected[:, len(new) :]
    if is_detached:
        return float(np.abs(now[:, :, None] - before[:, None, :]).mean())
    shares = (np.arange(before.shape[1]) + 0.5) / before.shape[1]
    return float(np.abs(np.quantile(now, shares, axis=1).T - np.sort(before)).mean())
