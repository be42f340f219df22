"""Read a dataset's published partitions, in ORCA's layout."""

import os
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ordinalkit.core.messages import listing
from ordinalkit.core.types import Floats, Ints


class Partition(NamedTuple):
    """One published split of a dataset into training and test rows."""

    X_train: Floats
    y_train: Ints
    X_test: Floats
    y_test: Ints
    name: str
    number: int


_PARTITION_FILE = re.compile(r"(train|test)_(.+)\.([0-9]+)", re.IGNORECASE)


def load_partitions(folder: str | os.PathLike[str]) -> list[Partition]:
    """Read a dataset in ORCA's layout: ``NAME/matlab/train_NAME.K`` and ``test_NAME.K``.

    Each file has numbers separated by spaces (or tabs or commas), no header, and the label last.

    Parameters
    ----------
    folder : path
        ``NAME`` or ``NAME/matlab``.

    Returns
    -------
    list of Partition
        In numeric order of K.
    """
    partitions = []
    for name, number, train_path, test_path in _partition_files(Path(folder)):
        train, test = _read_numbers(train_path), _read_numbers(test_path)
        if train.shape[1] != test.shape[1]:
            raise ValueError(
                f"{train_path} has {train.shape[1]} columns, but {test_path.name} has "
                f"{test.shape[1]}. Both need the same features, and the label last."
            )
        (X, y), (X_test, y_test) = (
            (np.ascontiguousarray(rows[:, :-1]), rows[:, -1].astype(np.intp))
            for rows in (train, test)
        )
        partitions.append(Partition(X, y, X_test, y_test, name, number))
    return partitions


def _partition_files(folder: Path) -> list[tuple[str, int, Path, Path]]:
    """Return each partition's name, number, training file and test file."""
    if not folder.is_dir():
        raise (NotADirectoryError if folder.exists() else FileNotFoundError)(
            f"{folder} is not a folder. Give the one that holds train_NAME.0 and test_NAME.0."
        )
    folder = folder / "matlab" if (folder / "matlab").is_dir() else folder
    files: dict[tuple[str, int], dict[str, Path]] = {}
    for path in sorted(folder.iterdir()):
        if match := _PARTITION_FILE.fullmatch(path.name):
            pair = files.setdefault((match[2], int(match[3])), {})
            if (twin := pair.setdefault(match[1].lower(), path)) != path:
                raise ValueError(f"{twin} and {path.name} are the same partition. Remove one.")
    if not files:
        inner = sorted(path.parent.name for path in folder.glob("*/matlab"))
        raise FileNotFoundError(
            f"{folder} has no partitions: no files are named like train_NAME.0 and test_NAME.0."
            + (f" Give one of the datasets inside it: {listing(inner)}." if inner else "")
        )
    if len(names := sorted({name for name, _ in files})) > 1:
        raise ValueError(f"{folder} mixes the datasets {listing(names)}. Give each its own folder.")
    for (name, number), pair in files.items():
        for part in {"train", "test"} - set(pair):
            raise FileNotFoundError(
                f"{next(iter(pair.values()))} has no {part}_{name}.{number} beside it. "
                "Add that file, or remove the partition."
            )
    return [(*key, pair["train"], pair["test"]) for key, pair in sorted(files.items())]


def _read_numbers(path: Path) -> Floats:
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    # Where spaces separate the values, a comma is a decimal one: that is refused, not split.
    split = (
        line.split() if re.search(r"[^,\s]\s+[^,\s]", line) else line.replace(",", " ").split()
        for line in lines
    )
    rows = {number: cells for number, cells in enumerate(split, start=1) if cells}
    if not rows:
        raise ValueError(f"{path} is empty. It needs a line of numbers for each row.")
    first = min(rows)
    table = np.empty((len(rows), len(rows[first])))
    for values, (number, cells) in zip(table, rows.items(), strict=True):
        if len(cells) != len(values):
            raise ValueError(
                f"{path}, line {number}: it has {len(cells)} values, but line {first} has "
                f"{len(values)}. Every row needs the same features, and the label last."
            )
        try:
            values[:] = cells
        except ValueError as error:
            raise ValueError(
                f"{path}, line {number}: {str(error)[:100]}. A partition file holds numbers only, "
                "with decimal points and no header."
            ) from None
    if table.shape[1] < 2:
        raise ValueError(f"{path} has one column. It needs the features, and then the label.")
    for number, values in zip(rows, table, strict=True):
        if not np.isfinite(values).all():
            raise ValueError(f"{path}, line {number}: a value is missing or infinite. Fill it in.")
        if values[-1] % 1 or abs(values[-1]) > 1e9:
            raise ValueError(
                f"{path}, line {number}: the label is {values[-1]:g}. The last column must hold "
                "the labels, as whole numbers from 1 up."
            )
    return table
