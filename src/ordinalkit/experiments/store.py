"""The result folder: a file for each run, named by its key, and an outline of those that count.

Run files are written whole and never removed, so a change of settings loses nothing. Only the
outline says which of them are reported, so nothing stale is.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock

from ordinalkit.core.output.files import atomic_files, holds, write_text
from ordinalkit.data.write import write_csv
from ordinalkit.experiments.orca.results import write_orca_results
from ordinalkit.experiments.reporting.files import report_files
from ordinalkit.experiments.results import Outline, Results
from ordinalkit.metrics import scorer_names
from ordinalkit.prediction.selection.runs.records import Predictions, Run, plain, run_from_plain

#: Format 2 has the layout of format 1, and other keys for its runs.
FORMAT = 2
OUTLINE = "ordinalkit-results.json"
#: The values of the user's own metrics, which may change while the runs stay.
OWN_METRICS = "ordinalkit-metrics.json"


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
        raise _damaged(store.folder / OUTLINE)
    own = _read(store.folder / OWN_METRICS) or {"metrics": {}, "runs": []}
    if set(record["metrics"]) - {*scorer_names(), *own["metrics"]}:
        raise _damaged(store.folder / OWN_METRICS)
    entries = [tuple(entry) for entry in record["runs"]]
    outline = Outline(**{**record, "runs": entries}, own_metrics=own["metrics"])
    results = assemble(outline, {key: run for *_, key in entries if (run := store.read(key))})
    scores = {(dataset, key): values for dataset, key, *values in own["runs"]}
    results.runs = [
        run.with_metrics(*scores.get((run.dataset, run.key), ())) for run in results.runs
    ]
    return results


def _damaged(path: Path) -> ValueError:
    return ValueError(
        f"{path} is damaged. Run the experiment again: that rewrites it, and keeps the finished "
        "runs."
    )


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
        ours = ["results.csv", "Results", *(f"report/{name}" for name in report_files())]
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

    def keys_of_earlier_format(self) -> set[str]:
        """Return the stored runs that the outline reports, if it has an earlier format."""
        outline = _read(self.folder / OUTLINE)
        if outline is None or json.loads((self.folder / OUTLINE).read_bytes())["format"] == FORMAT:
            return set()
        return {key for *_, key in outline["runs"]} & self.stored()

    @property
    def copy_folder(self) -> Path:
        """Where `keep_copy` puts the present results."""
        digest = hashlib.sha256((self.folder / OUTLINE).read_bytes()).hexdigest()
        return self.folder / f"earlier-{digest[:8]}"

    def keep_copy(self) -> None:
        """Copy the results of an earlier format to a result folder of their own, atomically.

        No experiment can name their keys again, so new tables would put them out of reach.
        """
        with self._lock():
            keys = self.keys_of_earlier_format()
            if not keys or self.copy_folder.exists():  # another process has been here
                return
            files = [self.folder / name for name in (OUTLINE, OWN_METRICS, "results.csv")]
            files += [*self.folder.glob("report/**/*"), *self.folder.glob("Results/**/*")]
            with TemporaryDirectory(dir=self.folder, prefix=".") as hidden:
                draft = Path(hidden, "copy")
                for file in filter(Path.is_file, [*files, *map(self._path, keys)]):
                    target = draft / file.relative_to(self.folder)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(file, target)
                draft.rename(self.copy_folder)

    def read(self, key: str) -> Run | None:
        """Return a run, or None if it is absent or damaged."""
        record = _read(self._path(key))
        return run_from_plain(record) if record and record["key"] == key else None

    def write(self, run: Run) -> None:
        """Keep a run. A failure does not replace another process's success."""
        if run.error is None or (other := self.read(run.key)) is None or other.error is not None:
            write_text(self._path(run.key), _encoded(_without_costs(run)))

    def publish(self, results: Results) -> None:
        """Make these the folder's results: write the outline, and the tables that follow it."""
        self.folder.mkdir(parents=True, exist_ok=True)
        write_csv(results.table(), table := StringIO())
        outline = dict(vars(results.outline))
        own = outline.pop("own_metrics")
        texts = {"results.csv": table.getvalue()}
        texts |= (
            {OWN_METRICS: _encoded({"metrics": own, "runs": _own_values(results)})} if own else {}
        )
        texts |= {OUTLINE: _encoded(outline)}
        with self._lock():
            earlier = (_read(self.folder / OWN_METRICS) or {}).get("metrics", {})
            changed = [name for name in texts if not holds(self.folder / name, texts[name])]
            with atomic_files(self.folder, changed) as drafts:
                for name, draft in zip(changed, drafts, strict=True):
                    write_text(draft, texts[name])
                if set(changed) - {OUTLINE}:
                    for name in report_files(earlier):  # they describe other results
                        (self.folder / "report" / name).unlink(missing_ok=True)
            if not own:
                (self.folder / OWN_METRICS).unlink(missing_ok=True)
            write_orca_results(results, self.folder / "Results")

    def _path(self, key: str) -> Path:
        return self.folder / "runs" / f"{key}.json"

    @contextmanager
    def _lock(self) -> Iterator[None]:
        """Keep two processes' tables from mixing."""
        with ExitStack() as stack:
            # On a file system without locks, each file is still written whole.
            # A soft lock would outlive a killed process.
            with suppress(OSError):
                stack.enter_context(FileLock(self.folder / ".lock", 600, fallback_to_soft=False))
            yield


def _without_costs(run: Run) -> Any:
    """Return a run's content, less its mean costs: the costs may change while its key stays."""
    content = plain(run)
    for part in filter(None, (content["test"], content["train"])):
        part["metrics"].pop("mean_cost", None)
    return content


def _own_values(results: Results) -> list[Any]:
    """Return each run's dataset and key, and the arguments of `Run.with_metrics`."""

    def own(part: Predictions | None) -> dict[str, float]:
        values = {} if part is None else part.metrics
        return {name: values[name] for name in results.outline.own_metrics if name in values}

    return [[r.dataset, r.key, own(r.test), own(r.train), r.warnings] for r in results.runs]


def _checksum(content: Any) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def _encoded(value: Any) -> str:
    content = plain(value)
    record = {"format": FORMAT, "sha256": _checksum(content), "content": content}
    return json.dumps(record, allow_nan=False, separators=(",", ":")) + "\n"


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
