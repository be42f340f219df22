"""Read an archive that holds only our classes, Pipelines, arrays and plain values.

That covers the files that the defaults write. skops can read them too, and this second reader is
kept only for speed: importing skops imports every estimator of scikit-learn, which would be a large
part of the time of a whole ``ordinalkit predict``. Any other node or protocol is left to skops.
"""

import io
import json
from typing import Any
from zipfile import ZipFile

import numpy as np

from ordinalkit.core.class_names import CLASSES, LASTING_MODULE, lasting_class
from ordinalkit.persistence.migrations.stored import StoredObject
from ordinalkit.persistence.plain import from_attributes

Node = dict[str, Any]

_SKOPS_PROTOCOL = 2
_KEY_TYPES = {("builtins", "str"): str, ("builtins", "int"): int}


class NeedsSkops(Exception):
    """The archive holds something else."""


def read_plain(schema: Node, archive: ZipFile, *, to_migrate: bool) -> Any:
    """Build the schema's objects. With `to_migrate`, each of ours is a `StoredObject`."""
    if schema["protocol"] != _SKOPS_PROTOCOL:
        raise NeedsSkops
    return _Reader(archive, to_migrate).value(schema)


class _Reader:
    def __init__(self, archive: ZipFile, to_migrate: bool) -> None:
        self._archive = archive
        self._to_migrate = to_migrate
        self._built: dict[int, Any] = {}

    def value(self, node: Node) -> Any:
        """Build a node once, so that what the model shared is shared again."""
        if "__id__" not in node:
            return self._build(node)
        if node["__id__"] not in self._built:
            self._built[node["__id__"]] = self._build(node)
        return self._built[node["__id__"]]

    def _build(self, node: Node) -> Any:
        content: Any = node.get("content")
        match node["__loader__"], node["__module__"], node["__class__"]:
            case "JsonNode", _, _:
                return json.loads(content)
            case "ListNode", "builtins", "list":
                return [self.value(item) for item in content]
            case "TupleNode", "builtins", "tuple":
                return tuple(self.value(item) for item in content)
            case "DictNode", "builtins", "dict":
                return self._dict(node)
            case "NdArrayNode", "numpy", "ndarray":
                return self._array(node)
            case "NdArrayNode", "numpy", "float64" | "float32" | "int64" | "int32" | "bool":
                return self._array(node)[()]
            case "ObjectNode", "sklearn.pipeline", "Pipeline":
                from sklearn.pipeline import Pipeline

                return from_attributes(Pipeline, self.value(content))
            case "ObjectNode", "sklearn.preprocessing._function_transformer", "FunctionTransformer":
                from sklearn.preprocessing import FunctionTransformer  # the identity before `auto`

                return from_attributes(FunctionTransformer, self.value(content))
            case "ObjectNode", module, name if module == LASTING_MODULE:
                return self._our_object(name, self.value(content))
        raise NeedsSkops

    def _our_object(self, name: str, attributes: dict[str, Any] | None) -> Any:
        if self._to_migrate:
            return StoredObject(name, attributes or {})
        if name not in CLASSES:
            raise NeedsSkops
        return from_attributes(lasting_class(name), attributes or {})

    def _dict(self, node: Node) -> dict[Any, Any]:
        kinds = [(kind["__module__"], kind["__class__"]) for kind in node["key_types"]["content"]]
        if not _KEY_TYPES.keys() >= set(kinds):
            raise NeedsSkops
        entries = zip(kinds, node["content"].items(), strict=True)
        return {_KEY_TYPES[kind](key): self.value(item) for kind, (key, item) in entries}

    def _array(self, node: Node) -> Any:
        if node["type"] == "numpy":
            return np.load(io.BytesIO(self._archive.read(node["file"])), allow_pickle=False)
        if len(self.value(node["shape"])) != 1:
            raise NeedsSkops
        return np.fromiter(map(self.value, node["content"]), dtype=object)
