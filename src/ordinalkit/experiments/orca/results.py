"""Write results as ORCA lays them out."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from csv import writer
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np

from ordinalkit.core.confusion import ConfusionMatrix
from ordinalkit.core.output.files import holds, write_text
from ordinalkit.experiments.results import Results
from ordinalkit.prediction.selection.runs.records import Predictions, Run

_METRICS = {
    "Acc": ("accuracy", 100),
    "GM": ("gm", 100),
    "MS": ("ms", 100),
    "MAE": ("mae", 1),
    "AMAE": ("amae", 1),
    "MMAE": ("mmae", 1),
    "RSpearman": ("pearson", 1),
    "Tkendall": ("kendall", 1),
    "Wkappa": ("kappa", 1),
}
_TIMES = {"TrainTime": "fit", "TestTime": "predict", "CrossvalTime": "search"}
_SIDES = ("train", "test")
_OUR_FILES = (
    "mean-results_*.csv",
    *(
        f"*/{name}_{side}.{end}"
        for name, end in [("results", "csv"), ("matrices", "txt")]
        for side in _SIDES
    ),
    *(f"*/{name}/*.*[0-9]" for name in ("Predictions", "Guess", "OptHyperparams", "Times")),
)


def portable(name: str) -> str:
    """Return a name that every file system takes: what Windows forbids is spelt as in a URL."""
    return re.sub(r'[<>:"/\\|?*\x00-\x1f]|[. ]$', lambda found: f"%{ord(found[0]):02X}", name)


def write_orca_results(results: Results, folder: Path) -> None:
    """Write the files of an ORCA experiment, and remove those that earlier settings left."""
    files = {folder / name: text for name, text in _files(results)}
    for stale in {path for pattern in _OUR_FILES for path in folder.glob(pattern)} - set(files):
        stale.unlink(missing_ok=True)
        with suppress(OSError):  # only folders that are now empty go
            for parent in stale.relative_to(folder).parents:
                (folder / parent).rmdir()
    for path, text in files.items():
        if not holds(path, text):
            write_text(path, text)


def _files(results: Results) -> Iterator[tuple[str, str]]:
    if (sections := results.outline.orca) is None:
        return
    groups = defaultdict(list)
    for run in results.runs:
        if run.error is None:
            groups[run.dataset, run.model].append(run)
    for side in _SIDES:
        means, sums = {}, {}
        for (dataset, model), runs in groups.items():
            section = sections[model]
            title, stem = section["titles"][dataset], portable(section["stems"][dataset])
            name = portable(title)
            rows, tables = {}, {}
            for run in runs:
                file, part = f"{stem}.{run.partition}", getattr(run, side)
                parameters = _parameters(run, section)
                times = {column: run.times[key] for column, key in _TIMES.items()}
                tables[f"{side}_{file}"] = table = _confusion(run, part)
                rows[f"{side}_{file}"] = _metrics(table) | times | parameters
                labels = [run.order[rank] for rank in part.predicted]
                # A model with no projection guesses its label.
                guesses = labels if part.projections is None else part.projections.tolist()
                yield f"{name}/Predictions/{side}_{file}", _lines(labels)
                yield f"{name}/Guess/{side}_{file}", _lines(guesses)
                if side == "test":
                    pairs = (f"{key},{_number(value)}" for key, value in parameters.items())
                    yield f"{name}/OptHyperparams/{file}", _lines(pairs)
                    yield f"{name}/Times/{file}", _lines(map(_number, times.values()))
            yield f"{name}/results_{side}.csv", _csv("Dataset", rows)
            means[title] = _means(list(rows.values()))
            if section["report_sum"]:
                yield f"{name}/matrices_{side}.txt", _matrices(tables)
                counts: Any = sum(table.counts for table in tables.values())
                sums[title] = _metrics(ConfusionMatrix(counts, table.positions))
        if means:
            yield f"mean-results_{side}.csv", _csv("Dataset-Experiment", means)
        if sums:
            yield f"mean-results_matrices_sum_{side}.csv", _csv("Dataset-Experiment", sums)


def _parameters(run: Run, section: dict[str, Any]) -> dict[str, float]:
    """Return the fixed and the chosen numbers, under ORCA's names and sorted by them."""
    chosen = {section["names"][name]: value for name, value in run.parameters.items()}
    return dict(sorted((section["fixed"] | chosen).items()))


def _confusion(run: Run, part: Predictions) -> ConfusionMatrix:
    positions = np.arange(len(run.order), dtype=float)
    return ConfusionMatrix.of_ranks(part.true, part.predicted, positions, np.ones(len(part.true)))


def _metrics(table: ConfusionMatrix) -> dict[str, float]:
    return {column: factor * table.metric(name) for column, (name, factor) in _METRICS.items()}


def _means(rows: Sequence[dict[str, float]]) -> dict[str, float]:
    means = {}
    for column in rows[0]:
        values = np.array([row[column] for row in rows], dtype=float)
        means[f"Mean{column}"] = values.mean()
        means[f"Std{column}"] = values.std(ddof=1) if np.ptp(values) > 0 else 0.0
    return means


def _matrices(tables: dict[str, ConfusionMatrix]) -> str:
    lines = []
    for file, table in tables.items():
        lines += [file, "-" * 10, *(" ".join(f"{n:.0f}" for n in row) for row in table.counts)]
    return _lines(lines)


def _csv(title: str, rows: dict[str, dict[str, float]]) -> str:
    """Write the union of the rows' columns. Every line ends with a comma, as ORCA's do."""
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    text = StringIO()
    table = writer(text, lineterminator="\n")
    table.writerow([title, *columns, ""])
    for name, row in rows.items():
        label = f"'{name}" if name[0] in "=+-@" else name  # a spreadsheet would compute it
        table.writerow([label, *(_number(row[c]) if c in row else "" for c in columns), ""])
    return text.getvalue()


def _number(value: float) -> str:
    return f"{value:.10g}"


def _lines(values: Iterable[Any]) -> str:
    return "".join(f"{value}\n" for value in values)
