"""``ordinalkit compare``."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ordinalkit.cli import options
from ordinalkit.cli.output import fail, note, notes, progress, say, table

if TYPE_CHECKING:
    from ordinalkit.experiments import Dataset, Experiment, Model, Results
    from ordinalkit.report.findings import Leaderboard
    from ordinalkit.tables.problem import Problem

_FILES = ("leaderboard.csv", "model.skops", "report.html")


def compare(
    context: typer.Context,
    data: Annotated[
        str,
        typer.Argument(
            metavar="DATA", help="A table's file, a built-in dataset, or a partition folder."
        ),
    ],
    target: options.Target = None,
    order: options.Order = None,
    models: Annotated[
        list[str] | None,
        options.text("--models", "NAMES", "Names from `ordinalkit models`, or all."),
    ] = None,
    metric: options.Metric = "mae",
    out: Annotated[
        Path | None,
        options.text("--out", "DIR", "Write leaderboard.csv, model.skops and report.html here."),
    ] = None,
    bins: options.Bins = None,
    features: options.Features = None,
    drop: options.Drop = None,
    categorical: options.Categorical = None,
    weight: options.Weight = None,
    group: options.Group = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    folds: Annotated[
        int | None, options.text("--folds", "N", "The outer folds of a table. The default is 5.")
    ] = None,
    partitions: Annotated[
        int | None, options.text("--partitions", "N", "Use only a folder's first N partitions.")
    ] = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = 1,
) -> None:
    """Rank tuned models by nested cross-validation.

    Every model gets the same splits, and is tuned on each split's training rows alone.
    """
    from ordinalkit.cli.standings import leaderboard
    from ordinalkit.experiments import Dataset, Experiment
    from ordinalkit.metrics import scorer
    from ordinalkit.tables.counts import as_cases

    metric = scorer(metric).name
    names = _model_names(models or [], metric)
    options.check_numbers(folds=5 if folds is None else folds, seed=seed, jobs=jobs)
    for name in _FILES if out else ():
        options.check_output(Path(out or "", name), data)
    roles: dict[str, Any] = {
        "target": target,
        "order": order,
        "bins": bins,
        "features": features,
        "drop": drop,
        "categorical": categorical,
        "weight": weight,
        "group": group,
        "sheet": sheet,
        "decimal": decimal,
        "encoding": encoding,
    }
    if _is_partition_folder(data):
        problem, dataset = None, _partitions(data, partitions, roles | {"folds": folds})
    elif partitions is not None:
        raise ValueError("--partitions is for a partition folder. For a table, use --folds.")
    else:
        _, problem = options.read_problem(data, **roles)
        cases = as_cases(problem)
        note(*cases.notices)
        dataset = Dataset(
            cases.X,
            cases.labels,
            name=cases.name,
            sample_weight=cases.weights,
            groups=cases.groups,
            folds=folds or 5,
            seed=seed,
        )
        if dataset.n_splits < (folds or 5):
            note(f"There are only enough rows or groups for {dataset.n_splits} folds.")
        say(options.headline(problem))

    n_rows = max(len(split.train) for split in dataset._splits)
    experiment = Experiment([dataset], _planned(names, n_rows), metric=metric, seed=seed)
    results = _run(experiment, jobs)
    note(*results.notices)
    board = leaderboard(results, metric)
    splits = f"{dataset.n_splits} {'partition' if problem is None else 'fold'}"
    splits += "s" * (dataset.n_splits != 1)
    say(f"Means over {splits}, on held-out rows. {metric}: {board.meaning}.\n")
    header, rows = board.display()
    table(header, rows, "<" + ">" * (len(header) - 2))
    say("\n" + "\n".join(board.verdict()))
    if out is not None:
        _write(out, experiment, results, board, problem, splits, _command(context))
    if results.failures:
        fail(f"{len(results.failures)} of the {len(results.runs)} runs failed. The notes say why.")


def _is_partition_folder(data: str) -> bool:
    """A folder named after a built-in dataset, such as an earlier --out, does not hide it."""
    from ordinalkit.datasets import BUILT_IN

    folder = Path(data)
    has_files = any(folder.glob("train_*")) or any(folder.glob("matlab/train_*"))
    return folder.is_dir() and (has_files or data.lower() not in BUILT_IN)


def _partitions(folder: str, first: int | None, unused: dict[str, Any]) -> "Dataset":
    from ordinalkit.experiments import Dataset

    if given := [f"--{name}" for name, value in unused.items() if value not in (None, [])]:
        raise ValueError(
            f"{folder} is a folder, whose partitions fix the columns and the splits. Leave out "
            f"{', '.join(given)}; --partitions N uses only the first few."
        )
    if first is not None and first < 1:
        raise ValueError(f"--partitions must be 1 or more; got {first}.")
    dataset = Dataset.from_partitions(folder, first=first)
    rows, width = dataset._rows.X.shape
    say(f"{dataset.name}: {rows:,} rows, {width:,} columns, {len(dataset.order)} levels")
    return dataset


def _model_names(lists: list[str], metric: str) -> list[str]:
    from ordinalkit.selection.catalogue import BASELINE, CATALOGUE, DEFAULT_MODELS, find

    asked = [name.lower() for line in lists for name in options.split(line) if name]
    named = [find(name).name for name in asked if name != "all"]
    names = [*named, *(CATALOGUE if "all" in asked else () if asked else DEFAULT_MODELS)]
    names = list(dict.fromkeys([*names, BASELINE]))
    if metric != "rps":
        return names
    blind = [name for name in names if not hasattr(find(name).build(), "predict_proba")]
    if refused := [name for name in blind if name in named]:
        raise ValueError(
            f"rps needs probabilities, which {', '.join(refused)} can't give. Choose another "
            "--metric, or the model 'calibrated'."
        )
    if blind:
        note(f"rps needs probabilities, so these are left out: {', '.join(blind)}.")
    return [name for name in names if name not in blind]


def _planned(names: list[str], n_rows: int) -> list["Model"]:
    from ordinalkit.experiments import Model
    from ordinalkit.selection.budget import plan

    plans = {name: plan(name, n_rows) for name in names}
    note(*(notice for planned in plans.values() for notice in planned.notices))
    return [
        Model(name, settings=planned.settings, grid=planned.grid, max_rows=planned.max_rows)
        for name, planned in plans.items()
    ]


def _run(experiment: "Experiment", jobs: int) -> "Results":
    from ordinalkit.experiments import run

    names = [model.name for model in experiment.models]
    n_splits = experiment.datasets[0].n_splits
    with progress(names[0], len(names) * n_splits) as advance:

        def step(done: int, total: int, ended: Any) -> None:
            advance(int(ended is not None), names[min(done, total - 1) // n_splits])

        return run(experiment, jobs=jobs, progress=step, warn=False)


def _write(
    folder: Path,
    experiment: "Experiment",
    results: "Results",
    board: "Leaderboard",
    problem: "Problem | None",
    splits: str,
    command: str,
) -> None:
    from ordinalkit._files import write_text
    from ordinalkit.cli.evidence import evidence_for, problem_of
    from ordinalkit.persistence.model_files import write_model_file
    from ordinalkit.report.comparison import render
    from ordinalkit.tables.apply import describe_training
    from ordinalkit.tables.write import write_csv

    leaderboard_file, model_file, page_file = (folder / name for name in _FILES)
    write_csv(board.frame(), leaderboard_file)
    say(f"\nWrote {leaderboard_file}")
    evidence = None
    if board.winner is not None:
        name = board.winner.model
        with progress(f"Refitting {name} on all rows, and measuring each column's importance"):
            search = experiment.fit(name)
            training = None if problem is None else describe_training(problem)
            write_model_file(search.best_estimator_, model_file, table=training)
            evidence = evidence_for(name, search, experiment, results)
        tuned = f" with {evidence.parameters}" if evidence.parameters else ""
        say(f"Wrote {model_file}: {name}{tuned}, refitted on all rows")
    elif model_file.exists():
        note(f"{model_file} is from an earlier run, and was left as it is.")
    problem = problem or problem_of(experiment.datasets[0])
    page = render(problem, board, evidence, splits=splits, notes=notes(), command=command)
    write_text(page_file, page)
    say(f"Wrote {page_file}")


def _command(context: typer.Context) -> str:
    """Spell the command again from the values that it was given."""
    words = ["ordinalkit", "compare", context.params["data"]]
    for parameter in context.command.params:
        value = context.params.get(parameter.name or "")
        if parameter.name not in ("data", "jobs") and value is not None:
            for item in value if isinstance(value, list | tuple) else [value]:
                words += [parameter.opts[0], str(item)]
    return shlex.join(words)
