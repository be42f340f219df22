"""The result folder: a file for each run, named by its key, and an outline of those that count.

Run files are written whole and never removed, so a change of settings loses nothing. Only the
outline says which of them are reported, so nothing stale is.
"""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from io import StringIO
from pathlib import Path
from typing import Any

from ordinalkit._files import write_text
from ordinalkit.experiments.orca.results import write_orca_results
from ordinalkit.experiments.records import Run, plain, run_from_plain
from ordinalkit.experiments.reporting.files import REPORT_FILES
from ordinalkit.experiments.results import Outline, Results
from ordinalkit.tables.write import write_csv

FORMAT = 1
OUTLINE = "ordinalkit-results.json"


def load_results(folder: str | os.PathLike[str]) -> Results:
    """Read the results of the experiment that last ran in a folder, finished or not."""
    store = Store(folder)
    if not (store.folder / OUTLINE).is_file():
        raise FileNotFoundError(
            f"{folder} holds no results: it has no {OUTLINE}. Name the folder that "
            "`ordinalkit run` was given as --out."
        )
    record = _read(store.folder / OUTLINE)
    if record is None:
        raise ValueError(
            f"{store.folder / OUTLINE} is damaged. Run the experiment again: that rewrites it, "
            "and keeps the finished runs."
        )
    outline = Outline(**{**record, "runs": [tuple(entry) for entry in record["runs"]]})
    found = {key: run for *_, key in outline.runs if (run := store.read(key))}
    return assemble(outline, found)


def assemble(outline: Outline, found: Mapping[str, Run]) -> Results:
    """Name the runs as the outline does. Names are no part of a key, so they may have changed."""
    runs = [
        replace(found[key], dataset=dataset, partition=partition, model=model)
        for dataset, partition, model, key in outline.runs
        if key in found
    ]
    return Results(outline, runs)


class Store:
    """Reads and writes one result folder. Several processes may share it."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)

    def check(self) -> None:
        """Refuse a folder in which writing would destroy something."""
        if self.folder.exists() and not self.folder.is_dir():
            raise NotADirectoryError(f"{self.folder} is a file. Name a folder for the results.")
        ours = ["results.csv", "Results", *(f"report/{name}" for name in REPORT_FILES)]
        foreign = [name for name in ours if (self.folder / name).exists()]
        if (self.folder / OUTLINE).exists():
            _read(self.folder / OUTLINE)
        elif foreign and not self.stored():
            raise FileExistsError(
                f"{self.folder} already has {foreign[0]}, which ordinalkit did not write and "
                "would replace. Choose another folder for the results."
            )

    def stored(self) -> set[str]:
        """Return the key of every run in the folder."""
        return {path.stem for path in self.folder.glob(f"runs/{'[0-9a-f]' * 32}.json")}

    def read(self, key: str) -> Run | None:
        """Return a run, or None if it is absent or damaged."""
        record = _read(self._path(key))
        return run_from_plain(record) if record and record["key"] == key else None

    def write(self, run: Run) -> None:
        """Keep a run. A failure does not replace another process's success."""
        if run.error is None or (other := self.read(run.key)) is None or other.error is not None:
            _write(self._path(run.key), run)

    def publish(self, results: Results) -> None:
        """Make these the folder's results: write the outline, and the tables that follow it."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._lock():
            _write(self.folder / OUTLINE, vars(results._outline))
            table, path = StringIO(), self.folder / "results.csv"
            write_csv(results.table(), table)
            if not path.exists() or path.read_bytes() != table.getvalue().encode():
                for name in REPORT_FILES:  # they describe other results
                    (self.folder / "report" / name).unlink(missing_ok=True)
                write_text(path, table.getvalue())
            write_orca_results(results, self.folder / "Results")

    def _path(self, key: str) -> Path:
        return self.folder / "runs" / f"{key}.json"

    @contextmanager
    def _lock(self) -> Iterator[None]:
        """Keep two processes' tables from mixing.

        SQLite's lock is the standard library's one portable file lock, and it ends with its
        process. On a file system without locks, each file is still written whole.
        """
        (path := self.folder / ".lock").touch()
        with closing(sqlite3.connect(path, timeout=600)) as connection:
            with suppress(sqlite3.DatabaseError):
                connection.execute("PRAGMA journal_mode = OFF")
                connection.execute("BEGIN EXCLUSIVE")
            yield


def _checksum(content: Any) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def _write(path: Path, value: Any) -> None:
    content = plain(value)
    record = {"format": FORMAT, "sha256": _checksum(content), "content": content}
    write_text(path, json.dumps(record, allow_nan=False, separators=(",", ":")) + "\n")


def _read(path: Path) -> Any:
    """Return a file's content, or None if it is absent or damaged."""
    try:
        record = json.loads(path.read_bytes())
        if record["format"] <= FORMAT:
            return record["content"] if record["sha256"] == _checksum(record["content"]) else None
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None
    raise ValueError(
        f"{path} has format {record['format']}, from a newer ordinalkit; this one reads up to "
        f"format {FORMAT}. Upgrade ordinalkit."
    )
