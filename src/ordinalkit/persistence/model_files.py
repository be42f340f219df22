"""Model files: a skops archive, with a header and with lasting names for our classes."""

import io
import json
import os
import warnings
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

from sklearn.utils.validation import check_is_fitted

from ordinalkit import __version__
from ordinalkit.core.class_names import LASTING_MODULE
from ordinalkit.core.messages import listing
from ordinalkit.core.output.files import atomic_path
from ordinalkit.persistence.bundle import ModelBundle, attach, unbundled
from ordinalkit.persistence.kept_rows import keeps_rows
from ordinalkit.persistence.migrations import migrate
from ordinalkit.persistence.migrations.stored import StoredFile
from ordinalkit.persistence.pipeline import as_table_pipeline
from ordinalkit.persistence.plain import plain_copy, restored
from ordinalkit.persistence.plain_reader import NeedsSkops, read_plain
from ordinalkit.persistence.skops_archive import (
    SCHEMA,
    UntrustedTypes,
    read_with_skops,
    write_with_skops,
)

FORMAT_VERSION = 4
MAX_UNPACKED_BYTES = 8_000_000_000

_HEADER = "ordinalkit.json"
_BROKEN_ZIP = (zipfile.BadZipFile, zlib.error, EOFError)
_BROKEN_HEADER = (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError, AttributeError)


def save(model: Any, path: str | os.PathLike[str], *, trusted: Iterable[Any] = ()) -> None:
    """Write a fitted model, Pipeline or search to a file that every later release can load.

    The file is replaced atomically: if anything fails, an earlier one stays whole. A model from
    `load`, `fit_table` or `compare` is written with its target and its intervals.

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

    Warns
    -----
    UserWarning
        If the file holds training rows, as that of a kernel model does.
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
    model, bundle = read_model_file(path, trusted=trusted)
    if bundle.to_plain() != unbundled(model)[1].to_plain():
        attach(model, bundle)
    as_table_pipeline(model)
    return model


def write_model_file(
    model: Any, path: str | os.PathLike[str], *, trusted: Iterable[Any] = ()
) -> None:
    """Do the work of `save`, with any warning addressed to the caller's caller."""
    model, bundle = unbundled(model)
    if isinstance(model, type) or not hasattr(model, "fit"):
        raise ValueError(f"save takes a fitted model and then a path; got {type(model).__name__}.")
    check_is_fitted(model)
    trusted_names = _full_names(trusted)
    header = {
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "bundle": bundle.to_plain(),
    }
    content = io.BytesIO()
    try:
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            write_with_skops(plain_copy(model), archive)
        _read_objects(zipfile.ZipFile(content), trusted_names, to_migrate=False)
    except UntrustedTypes as untrusted:
        if any(name.endswith("<lambda>") for name in untrusted.names):
            raise ValueError(
                "A lambda can't be saved. Replace it with a function in a module."
            ) from None
        raise ValueError(
            f"This model holds types that load does not trust. Pass trusted={untrusted.names} to "
            "both save and load."
        ) from None
    except Exception as error:
        raise ValueError(
            f"This model can't be saved, because part of it could not be loaded again ({error}). "
            "A file holds plain values, arrays, estimators, and functions that can be imported: "
            "no lambda, local function or data frame."
        ) from error
    with zipfile.ZipFile(content, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_HEADER, json.dumps(header, indent=2))
    with atomic_path(path) as draft:
        draft.write_bytes(content.getbuffer())
    if keeps_rows(model):
        warnings.warn(
            "This model's file holds training rows, as the support vectors of a kernel or as "
            "nearest neighbours. Share it as you would share the data. A new fit of auto, with its "
            "default members, holds none.",
            stacklevel=3,
        )


def read_model_file(
    path: str | os.PathLike[str], *, trusted: Iterable[Any] = ()
) -> tuple[Any, ModelBundle]:
    """Return a file's estimator and its bundle."""
    name, trusted_names = Path(path).name, _full_names(trusted)
    with Path(path).open("rb") as file:
        archive, header = _opened(file, name)
        try:
            model, bundle = _current_content(archive, header, trusted_names)
        except UntrustedTypes as untrusted:
            raise _refusal(name, untrusted.names) from None
        except _BROKEN_ZIP:
            raise _truncated(name) from None
        except Exception as error:  # a damaged schema can fail in any way
            raise ValueError(
                f"{name} is damaged, or needs a library that is missing or older here ({error}). "
                f"It was written by ordinalkit {header.get('written_by')}."
            ) from error
    if not hasattr(model, "fit"):
        raise ValueError(f"{name} is damaged: it holds no model. Save the model again.")
    return model, bundle


def _current_content(
    archive: zipfile.ZipFile, header: dict[str, Any], trusted: list[str]
) -> tuple[Any, ModelBundle]:
    """Return a file's model and bundle in the current format."""
    to_migrate = header["format_version"] < FORMAT_VERSION
    model = restored(_read_objects(archive, trusted, to_migrate=to_migrate))
    if not to_migrate:
        return model, ModelBundle.from_plain(header["bundle"])
    stored = StoredFile(model, header["bundle"])
    migrate(stored, header["format_version"])
    return stored.built(), ModelBundle.from_plain(stored.table)


def _read_objects(archive: zipfile.ZipFile, trusted: list[str], *, to_migrate: bool) -> Any:
    try:
        return read_plain(json.loads(archive.read(SCHEMA)), archive, to_migrate=to_migrate)
    except NeedsSkops:
        return read_with_skops(archive, trusted, to_migrate=to_migrate)


def _opened(file: BinaryIO, name: str) -> tuple[zipfile.ZipFile, dict[str, Any]]:
    """Return a model file's archive and its checked header."""
    foreign = (
        f"{name} is not an ordinalkit model file. Give one that ordinalkit fit, ordinalkit "
        "compare or ordinalkit.save wrote; pickles are never loaded."
    )
    if not b"PK\x03\x04".startswith(file.read(4)):
        raise ValueError(foreign)
    try:
        archive = zipfile.ZipFile(file)
        if _HEADER not in archive.namelist():
            raise ValueError(foreign)
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise ValueError(
                f"{name} unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**9} GB. "
                "Fit a smaller model."
            )
        header = json.loads(archive.read(_HEADER))
        if header["format_version"] > FORMAT_VERSION:
            raise ValueError(
                f"{name} has format version {header['format_version']}, from ordinalkit "
                f"{header.get('written_by')}. This release reads up to version "
                f"{FORMAT_VERSION}. Upgrade ordinalkit."
            )
        if header["format_version"] not in range(1, FORMAT_VERSION + 1):
            raise _truncated(name)
        key = "table" if header["format_version"] < 4 else "bundle"
        header["bundle"] = dict(header[key])
    except (*_BROKEN_ZIP, *_BROKEN_HEADER, OSError, RuntimeError):
        raise _truncated(name) from None
    return archive, header


def _truncated(name: str) -> ValueError:
    return ValueError(f"{name} is truncated or damaged. Copy it again, or save the model again.")


def _refusal(name: str, untrusted: list[str]) -> ValueError:
    if unknown := [each for each in untrusted if each.rpartition(".")[0] == LASTING_MODULE]:
        return ValueError(
            f"{name} holds {listing(unknown)}, which this release lacks. Upgrade ordinalkit."
        )
    return ValueError(
        f"{name} holds types that are not trusted: {listing(untrusted, 30)}. If you trust the "
        "file's author, name them in load(path, trusted=[...]), or each with --trust."
    )


def _full_names(trusted: Iterable[Any]) -> list[str]:
    if isinstance(trusted, bool):
        raise ValueError("`trusted` must be a list of classes, functions or their full names.")
    listed: Any = [trusted] if isinstance(trusted, str) or callable(trusted) else trusted
    return [t if isinstance(t, str) else f"{t.__module__}.{t.__name__}" for t in listed]
