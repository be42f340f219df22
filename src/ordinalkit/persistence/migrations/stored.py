"""The content of an earlier format's file, as the steps of a migration see it."""

from dataclasses import dataclass
from typing import Any

from ordinalkit.core.class_names import CLASSES, is_lasting, lasting_class
from ordinalkit.persistence.plain import from_attributes, objects_in, replaced


@dataclass(eq=False)
class StoredObject:
    """One of our objects in a file. Set `name` to change its class.

    The name need not belong to a class of today, provided that a step renames the object or takes
    it out of its holder.
    """

    name: str
    attributes: dict[str, Any]

    def add_missing(self, **values: Any) -> None:
        """Add those of the attributes that the file lacks."""
        for name, value in values.items():
            self.attributes.setdefault(name, value)


@dataclass(eq=False)
class StoredFile:
    """A file's model, and its header's `table`, which from format 4 is the plain bundle.

    A step may change or replace either. Within `model`, each of our objects is a `StoredObject`.
    Those of other libraries, such as a Pipeline, are themselves.
    """

    model: Any
    table: dict[str, Any]

    def objects(self, *names: str) -> list[StoredObject]:
        """Return the objects with any of these lasting names, the innermost first."""
        found = (_as_stored(each) for each in objects_in(self.model))
        return [each for each in found if each is not None and each.name in names]

    def built(self) -> Any:
        """Return the model, made of today's classes."""
        return replaced(self.model, _build)


def _as_stored(value: Any) -> StoredObject | None:
    """See a user's subclass as the class of ours that it extends, since it needs the same steps."""
    if isinstance(value, StoredObject):
        return value
    for base in type(value).__mro__:
        if is_lasting(base.__module__, base.__name__):
            return StoredObject(base.__name__, vars(value))
    return None


def _build(value: Any) -> Any:
    if not isinstance(value, StoredObject):
        return value
    if value.name not in CLASSES:
        raise LookupError(f"this release has no class {value.name!r}")
    return from_attributes(lasting_class(value.name), value.attributes)
