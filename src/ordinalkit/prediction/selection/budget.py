"""Keep the default searches of `compare` and `fit` affordable on large tables, and say how."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ordinalkit.core.nesting import is_estimator
from ordinalkit.prediction.selection.catalogue import Entry, Grid, applicable
from ordinalkit.prediction.selection.parameters import full_names

_EXACT_ROWS = 5000  # with more, an approximate kernel is the quicker
_COMPONENTS = 500


@dataclass(frozen=True)
class SearchBudget:
    """A model's grid, the rows to tune it on, what its last fit sets, and what to tell the user."""

    grid: Grid
    max_rows: int | None
    refit_settings: dict[str, Any]
    notices: list[str]


def plan(
    entry: Entry, n_rows: int, settings: Mapping[str, Any], searched: Grid, share: float = 1
) -> SearchBudget:
    """Plan a model's search. `settings` stay fixed, and `searched` replaces default values.

    A model that is not linear is tuned on a `share` of its usual sample. That is few enough rows
    for exact kernels, so only the fit on all rows is approximated.
    """
    model = entry.build(**settings)
    own = [name for name, value in settings.items() if not is_estimator(value)]
    given = {full for name in [*own, *searched] for full in full_names(model, name)}
    usual = applicable(model, entry.grid)
    grid = {name: values for name, values in usual.items() if name not in given} | searched

    notices = []
    sample = round(share * entry.tuning_rows) if entry.complexity > 1 else entry.tuning_rows
    max_rows = sample if grid and n_rows > 4 * sample / 3 else None
    if max_rows:
        notices.append(
            f"{entry.name} is tuned on a sample of {max_rows:,} rows, then fitted on all of them."
        )
    parameters = model.get_params()
    approximated = [
        name
        for name in sorted(parameters.keys() - given)
        if name.endswith("n_components")
        and parameters.get(name.removesuffix("n_components") + "kernel") != "linear"
        and n_rows > _EXACT_ROWS
    ]
    if approximated:
        notices.append(
            f"{entry.name} approximates its kernel from {_COMPONENTS} rows (n_components), since "
            f"there are more than {_EXACT_ROWS:,}."
        )
    return SearchBudget(grid, max_rows, dict.fromkeys(approximated, _COMPONENTS), notices)
