"""Keep the command line's default searches affordable on large tables, and say how."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ordinalkit.selection.catalogue import Grid, applicable, find
from ordinalkit.selection.parameters import full_names

_EXACT_ROWS = 5000  # with more, kernel models are approximated
_COMPONENTS = 500


@dataclass(frozen=True)
class Plan:
    """One model's settings, its grid, the rows to tune it on, and what to tell the user."""

    settings: dict[str, Any]
    grid: Grid
    max_rows: int | None
    notices: list[str]


def plan(name: str, n_rows: int, settings: Mapping[str, Any] | None = None) -> Plan:
    """Plan the search for a catalogue model. What `settings` fix stays fixed."""
    entry, settings = find(name), dict(settings or {})
    model = entry.build(**settings)
    fixed = {
        full
        for key, value in settings.items()
        if not hasattr(value, "fit")
        for full in full_names(model, key)
    }
    grid = {
        key: values for key, values in applicable(model, entry.grid).items() if key not in fixed
    }

    notices = []
    sample = entry.tuning_rows
    max_rows = sample if grid and n_rows > 4 * sample / 3 else None
    if max_rows:
        notices.append(
            f"{entry.name} is tuned on a sample of {sample:,} rows, then fitted on all of them."
        )
    parameters = model.get_params()
    approximable = [
        key
        for key in parameters.keys() - fixed
        if key.endswith("n_components")
        and parameters.get(key.removesuffix("n_components") + "kernel") != "linear"
    ]
    if approximable and n_rows > _EXACT_ROWS:
        settings |= dict.fromkeys(sorted(approximable), _COMPONENTS)
        notices.append(
            f"{entry.name} approximates its kernel from {_COMPONENTS} rows (n_components), since "
            f"there are more than {_EXACT_ROWS:,}."
        )
    return Plan(settings, grid, max_rows, notices)
