"""Write and read any archive through skops, with lasting names in place of our classes' own."""

import io
import json
from collections.abc import Callable, Iterable
from typing import Any
from zipfile import ZipFile

from ordinalkit.core.class_names import CLASSES, LASTING_MODULE, is_lasting, lasting_class
from ordinalkit.persistence.migrations.stored import StoredObject
from ordinalkit.persistence.plain_reader import Node
from ordinalkit.persistence.stored_types import trusted_helpers

SCHEMA = "schema.json"


class UntrustedTypes(Exception):
    """An archive holds types that may not be built. `names` are their full names."""

    def __init__(self, names: list[str]) -> None:
        super().__init__(names)
        self.names = names


def write_with_skops(model: Any, target: ZipFile) -> None:
    """Add a model's schema and arrays to an archive."""
    import skops.io

    def with_lasting_name(node: Node) -> Node:
        ours = is_lasting(node["__module__"], node["__class__"])
        return node | {"__module__": LASTING_MODULE} if ours else node

    _copy(ZipFile(io.BytesIO(skops.io.dumps(model))), target, with_lasting_name)


def read_with_skops(archive: ZipFile, trusted: Iterable[str], *, to_migrate: bool) -> Any:
    """Build an archive's objects. With `to_migrate`, each of ours is a `StoredObject`."""
    import skops.io
    from skops.io.exceptions import UntrustedTypesFoundException

    allowed = {*trusted, *trusted_helpers()}

    def naming(cls: type, node: Node) -> Node:
        allowed.add(f"{cls.__module__}.{cls.__name__}")
        return node | {"__module__": cls.__module__, "__class__": cls.__name__}

    def with_todays_name(node: Node) -> Node:
        if node["__loader__"] == "DictNode":
            return _with_false_keys(node)
        if node["__module__"] != LASTING_MODULE:
            return node
        if to_migrate and node["__loader__"] == "ObjectNode":
            return naming(StoredObject, _as_call(node))
        known = node["__class__"] in CLASSES
        return naming(lasting_class(node["__class__"]), node) if known else node

    with ZipFile(buffer := io.BytesIO(), "w") as renamed:
        _copy(archive, renamed, with_todays_name)
    content = buffer.getvalue()
    try:
        return skops.io.loads(content, trusted=sorted(allowed))
    except UntrustedTypesFoundException:
        found = skops.io.get_untrusted_types(data=content)
        raise UntrustedTypes(sorted(set(found) - allowed)) from None


def _copy(source: ZipFile, target: ZipFile, change: Callable[[Node], Node]) -> None:
    """Copy an archive, with a change to each node of its schema."""

    def changed(entry: dict[str, Any]) -> dict[str, Any]:
        is_node = isinstance(entry.get("__loader__"), str)  # else it is the content of a dict
        return change(entry) if is_node else entry

    target.writestr(SCHEMA, json.dumps(json.loads(source.read(SCHEMA), object_hook=changed)))
    for member in source.namelist():
        if member != SCHEMA:
            target.writestr(member, source.read(member))


def _as_call(node: Node) -> Node:
    """Turn an object's node into a call with the arguments (lasting name, attributes)."""
    name = {"__module__": "builtins", "__class__": "str", "__loader__": "JsonNode"}
    name["content"] = json.dumps(node["__class__"])
    arguments = {"__module__": "builtins", "__class__": "tuple", "__loader__": "TupleNode"}
    return node | {
        "__loader__": "ConstructorFromReduceNode",
        "content": arguments | {"content": [name, node["content"]]},
    }


def _with_false_keys(node: Node) -> Node:
    """Respell format 1's key False, which skops would read back as ``bool("false")``."""
    kinds = [kind.get("__class__") for kind in node["key_types"].get("content", [])]
    if ("false", "bool") in zip(node["content"], kinds, strict=False):
        node["content"] = {"" if k == "false" else k: v for k, v in node["content"].items()}
    return node
