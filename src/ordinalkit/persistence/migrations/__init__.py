"""Bring the content of a model file up to the current format, one version at a time.

A step is a function that changes a `StoredFile` in place. It sees our objects as lasting names
with attributes. Today's classes are built from those only after the last step.
"""

from collections.abc import Callable, Sequence

from ordinalkit.persistence.migrations import to_2, to_3, to_4
from ordinalkit.persistence.migrations.stored import StoredFile

#: For each format version, the steps that lead to it from the one before.
STEPS_TO: dict[int, Sequence[Callable[[StoredFile], None]]] = {
    2: to_2.STEPS,
    3: to_3.STEPS,
    4: to_4.STEPS,
}


def migrate(file: StoredFile, version: int) -> None:
    """Apply every step that a file of this format version has missed."""
    for target, steps in STEPS_TO.items():
        if target > version:
            for step in steps:
                step(file)
