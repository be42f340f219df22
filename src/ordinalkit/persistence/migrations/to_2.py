"""From format 1 to 2."""

from typing import Any

from ordinalkit.persistence.migrations.stored import StoredFile

#: For each class, what format 1 lacks, with the value that gives the behaviour of the time.
_ADDED: dict[str, dict[str, Any]] = {
    "BinaryLogistic": {"fit_intercept": False},
    "ELMOP": {"activation": "sigmoid"},
    "MedianBaseline": {"decision": "median"},
    "OrdinalSearchCV": {"strategy": "grid"},
    "PrepareColumns": {"fill": True, "keep_names": False},
}


def add_parameters(file: StoredFile) -> None:
    for stored in file.objects(*_ADDED):
        stored.add_missing(**_ADDED[stored.name])


STEPS = [add_parameters]
