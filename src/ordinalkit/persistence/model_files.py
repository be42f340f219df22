"""Model files: a skops archive, with a header and with lasting names for our classes."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sklearn.utils.validation import check_is_fitted

from ordinalkit import __version__
from ordinalkit.core.homes import CLASSES, home
from ordinalkit.core.messages import listing
from ordinalkit.core.output.files import atomic_path
from ordinalkit.persistence.migrations import migrate
from ordinalkit.persistence.migrations.stored import StoredFile, StoredObject
from ordinalkit.persistence.plain import plain_copy, restored
from ordinalkit.persistence.stored_types import trusted_helpers

FORMAT_VERSION = 3
MAX_UNPACKED_BYTES = 8_000_000_000

_HEADER, _SCHEMA, _PACKAGE = "ordinalkit.json", "schema.json", "ordinalkit"


def save(model: Any, path: str | os.PathLike[str], *, trusted: Iterable[Any] = ()) -> None:
    """Write a fitted model, Pipeline or search to a file that every later release can load.

    The file is replaced atomically: if anything fails, an earlier one stays whole.

    Parameters
    ----------
    model : estimator
    path : path
    trusted : list of classes, functions or their full names
        Types to allow beyond the fixed list. `load` will need the same.

    Raises
    ------
    ValueError
        If the model holds something that `load` would not trust or could not rebuild.
    """
    write_model_file(model, path, trusted=trusted)


def load(path: str | os.PathLike[str], *, trusted: Iterable[Any] = ()) -> Any:
    """Read a model that `save` or the command line wrote. No code from the file is run.

    Parameters
    ----------
    path : path
    trusted : list of classes, functions or their full names
        Types to allow beyond the fixed list: ours, scikit-learn's estimators, and arrays.

    Raises
    ------
    ValueError
        If the file is damaged, is no model file, has a newer format, or holds an untrusted type.
    """
    return read_model_file(path, trusted=trusted)[0]


def write_model_file(
    model: Any,
    path: str | os.PathLike[str],
    *,
    table: dict[str, Any] | None = None,
    trusted: Iterable[Any] = (),
) -> None:
    """Do the work of `save`. `table` says how the training file was read, in plain values."""
    import skops.io

    if hasattr(model, "_model_file"):  # a result that keeps its rows gives the part to store
        model, table = model._model_file()
    if isinstance(model, type) or not hasattr(model, "fit"):
        raise ValueError(f"save takes a fitted model and then a path; got {type(model).__name__}.")
    check_is_fitted(model)
    allowed = _allowed(trusted)
    try:
        content = skops.io.dumps(plain_copy(model))
        if not (untrusted := _untrusted(content, allowed)):
            skops.io.loads(content, trusted=allowed)
    except Exception as error:
        raise ValueError(
            f"This model can't be saved, because part of it could not be loaded again ({error}). "
            "A file holds plain values, arrays, estimators, and functions that can be imported: "
            "no lambda, local function or data frame."
        ) from error
    if any(name.endswith("<lambda>") for name in untrusted):
        raise ValueError("A lambda can't be saved. Replace it with a function in a module.")
    if untrusted:
        raise ValueError(
            f"This model holds types that load does not trust. Pass trusted={untrusted} to both "
            "save and load."
        )
    lasting = {home(name): (_PACKAGE, name) for name in CLASSES}
    header = {"format_version": FORMAT_VERSION, "written_by": __version__, "table": table or {}}
    with atomic_path(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_HEADER, json.dumps(header, indent=2))
        _copy(zipfile.ZipFile(io.BytesIO(content)), archive, lasting)


def read_model_file(
    path: str | os.PathLike[str], *, trusted: Iterable[Any] = ()
) -> tuple[Any, dict[str, Any]]:
    """Do the work of `load`, and also return how the training file was read."""
    import skops.io

    name, allowed = Path(path).name, _allowed(trusted)
    header, content = _unpack(Path(path))
    version, table = header["format_version"], header["table"]
    if version < FORMAT_VERSION:
        allowed.append(f"{StoredObject.__module__}.{StoredObject.__name__}")
    try:
        untrusted = _untrusted(content, allowed)
        model = None if untrusted else restored(skops.io.loads(content, trusted=allowed))
        if model is not None and version < FORMAT_VERSION:
            migrate(stored := StoredFile(model, table), version)
            model, table = stored.built(), stored.table
    except Exception as error:  # a damaged schema can fail in any way
        raise ValueError(
            f"{name} is damaged, or needs a library that is missing or older here ({error}). It "
            f"was written by ordinalkit {header.get('written_by')}."
        ) from error
    if unknown := [each for each in untrusted if each.rpartition(".")[0] == _PACKAGE]:
        raise ValueError(
            f"{name} holds {listing(unknown)}, which this release lacks. Upgrade ordinalkit."
        )
    if untrusted:
        raise ValueError(
            f"{name} holds types that are not trusted: {listing(untrusted, 30)}. If you trust the "
            "file's author, name them in load(path, trusted=[...]), or each with --trust."
        )
    if not hasattr(model, "fit"):
        raise ValueError(f"{name} is damaged: it holds no model. Save the model again.")
    return model, table


def _unpack(path: Path) -> tuple[dict[str, Any], bytes]:
    """Return a file's header, and the skops archive with today's names for our classes."""
    foreign = (
        f"{path.name} is not an ordinalkit model file. Give one that ordinalkit fit, ordinalkit "
        "compare or ordinalkit.save wrote; pickles are never loaded."
    )
    with path.open("rb") as file:
        if not b"PK\x03\x04".startswith(file.read(4)):
            raise ValueError(foreign)
        try:
            archive = zipfile.ZipFile(file)
            if _HEADER not in archive.namelist():
                raise ValueError(foreign)
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError(
                    f"{path.name} unpacks to more than the limit of "
                    f"{MAX_UNPACKED_BYTES // 10**9} GB. Fit a smaller model."
                )
            header = json.loads(archive.read(_HEADER))
            if header["format_version"] > FORMAT_VERSION:
                raise ValueError(
                    f"{path.name} has format version {header['format_version']}, from ordinalkit "
                    f"{header.get('written_by')}. This release reads up to version "
                    f"{FORMAT_VERSION}. Upgrade ordinalkit."
                )
            if header["format_version"] not in range(1, FORMAT_VERSION + 1):
                raise KeyError("format_version")
            header["table"] = dict(header["table"])
            content = io.BytesIO()
            with zipfile.ZipFile(content, "w") as current:
                names = {(_PACKAGE, name): home(name) for name in CLASSES}
                _copy(archive, current, names, earlier=header["format_version"] < FORMAT_VERSION)
        except (
            *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
            *(json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError, AttributeError),
        ):
            raise ValueError(
                f"{path.name} is truncated or damaged. Copy it again, or save the model again."
            ) from None
    return header, content.getvalue()


def _copy(
    source: zipfile.ZipFile,
    target: zipfile.ZipFile,
    names: dict[tuple[str, str], tuple[str, str]],
    earlier: bool = False,
) -> None:
    """Copy a skops archive, and rename classes in its schema."""

    def rename(node: dict[str, Any]) -> dict[str, Any]:
        module, name = node.get("__module__"), node.get("__class__")
        if earlier and module == _PACKAGE and node.get("__loader__") == "ObjectNode":
            return _as_stored_object(node)
        if isinstance(module, str) and isinstance(name, str) and (module, name) in names:
            node["__module__"], node["__class__"] = names[module, name]
        return _with_false_keys(node) if node.get("__loader__") == "DictNode" else node

    target.writestr(_SCHEMA, json.dumps(json.loads(source.read(_SCHEMA), object_hook=rename)))
    for member in source.namelist():
        if member not in (_HEADER, _SCHEMA):
            target.writestr(member, source.read(member))


def _as_stored_object(node: dict[str, Any]) -> dict[str, Any]:
    """Make skops build ``StoredObject(name, attributes)`` in place of one of our objects."""
    name = {"__module__": "builtins", "__class__": "str", "__loader__": "JsonNode"}
    name["content"] = json.dumps(node["__class__"])
    arguments = {"__module__": "builtins", "__class__": "tuple", "__loader__": "TupleNode"}
    return node | {
        "__module__": StoredObject.__module__,
        "__class__": StoredObject.__name__,
        "__loader__": "ConstructorFromReduceNode",
        "content": arguments | {"content": [name, node["content"]]},
    }


def _with_false_keys(node: dict[str, Any]) -> dict[str, Any]:
    """Respell format 1's key False, which skops would read back as ``bool("false")``."""
    kinds = [kind.get("__class__") for kind in node["key_types"].get("content", [])]
    if ("false", "bool") in zip(node["content"], kinds, strict=False):
        node["content"] = {"" if k == "false" else k: v for k, v in node["content"].items()}
    return node


def _allowed(trusted: Iterable[Any]) -> list[str]:
    if isinstance(trusted, bool):
        raise ValueError("`trusted` must be a list of classes, functions or their full names.")
    extra: Any = [trusted] if isinstance(trusted, str) or callable(trusted) else trusted
    names = [t if isinstance(t, str) else f"{t.__module__}.{t.__name__}" for t in extra]
    return [*(".".join(home(name)) for name in CLASSES), *trusted_helpers(), *names]


def _untrusted(content: bytes, allowed: list[str]) -> list[str]:
    import skops.io

    return sorted(set(skops.io.get_untrusted_types(data=content)) - set(allowed))
