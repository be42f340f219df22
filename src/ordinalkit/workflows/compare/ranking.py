"""The call behind ``ordinalkit compare``."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from ordinalkit.core.arguments import Argument, Message, argument, check_numbers, split_list
from ordinalkit.data.problem import Problem
from ordinalkit.datasets import BUILT_IN
from ordinalkit.prediction.selection.catalogue import BASELINE, CATALOGUE, DEFAULT_MODELS, find
from ordinalkit.prediction.selection.runs.datasets import Dataset
from ordinalkit.prediction.selection.runs.records import run_notices
from ordinalkit.workflows.compare.contest import ComparedRun, Contest, Progress
from ordinalkit.workflows.compare.result import Comparison
from ordinalkit.workflows.inputs import Names, Notes, Notify, embedded, headline, read_problem
from ordinalkit.workflows.tuning import Tuning, chosen_metric

_SAMPLE_SHARE = 2 / 3  # of the rows that `fit` tunes on, since every split has a search
_TABLE_ARGUMENTS = (
    "target",
    "order",
    "bins",
    "weight",
    "group",
    "features",
    "drop",
    "categorical",
    "missing",
    "sheet",
    "decimal",
    "encoding",
    "overrule",
    "separator",
    "header",
    "recode",
    "schema",
    "time",
    "test",
)


def compare(
    data: Any,
    target: str | None = None,
    *,
    order: Any = None,
    models: Names = None,
    metric: str | None = None,
    costs: Any = None,
    search: str = "walk",
    folds: int | None = None,
    partitions: int | None = None,
    features: Names = None,
    drop: Names = None,
    categorical: Names = None,
    weight: str | None = None,
    group: str | None = None,
    time: str | None = None,
    test: Any = None,
    overrule: Names = None,
    keep_rows: bool = False,
    text_model: Any = None,
    bins: Any = None,
    missing: Any = None,
    recode: Any = None,
    schema: Any = None,
    sheet: str | int | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: int | None = None,
    n_jobs: int | None = None,
    random_state: int = 0,
    progress: Progress | None = None,
    notify: Notify | None = None,
) -> Comparison:
    """Rank tuned models on one table, by nested cross-validation.

    Every model gets the same splits, and is tuned on each split's training rows alone. One with
    probabilities predicts by the rule that suits the metric, such as the median for "mae".

    Parameters
    ----------
    data : DataFrame or path
        A pandas, Polars or Arrow frame, a table's file, a built-in dataset or a partition folder.
    target : str, optional
        The column to predict. The default is the last.
    order : list, optional
        The levels from lowest to highest. Whole numbers and an ordered Categorical need none.
    models : list of str, optional
        Names from ``ordinalkit models``, or "all". The baseline is always among them.
    metric : str, optional
        What the models are tuned for and ranked by: "mae" or, with `costs`, "mean_cost".
    costs : matrix, DataFrame or path, optional
        The cost of each predicted level (across) for each true one (down). Models with
        probabilities then predict the level of least expected cost.
    search : {"walk", "grid"}
        Whether to explore each model's grid from a sensible start, or to cover it.
    folds : int, default 5
        The outer folds of a table.
    partitions : int, optional
        Use only this many of a folder's partitions.
    features, drop, categorical : list of str, optional
        The only columns to use, those to leave out, and those to read as categories.
    weight, group : str, optional
        The column of weights or counts, and the one whose equal values stay in one fold. With no
        `group`, the audit looks for such a column; "none" stops that.
    time : str, optional
        The column of dates, numbers or ordered periods. Every split, outer and inner, then tests on
        later rows than it trains on. With no `time`, the audit looks for drift along a column of
        dates, and takes that column if it finds some; "none" stops that.
    test : DataFrame or path, optional
        Labelled rows to score on, in place of the outer folds. `best_model` is not fitted on them.
    overrule : list of str, optional
        The audit's findings to undo: "copies" (duplicate rows), "groups", "drift", or a column that
        is an ordinary predictor and no target leakage.
    keep_rows : bool
        Whether the model may hold training rows: support vectors, and categories of one or two
        rows.
    text_model : str or path, optional
        A pretrained encoder that gives further scores of each text: ``owner/name[@revision]`` on
        Hugging Face, or a folder. It needs the extra ``text``.
    bins : int or list of numbers, optional
        Grade a continuous target, into this many equal groups or at these cut points.
    schema, missing, recode, sheet, decimal, encoding, separator, header : optional
        As in `read_table`.
    n_jobs : int, optional
        Processes. The default is one for each core, unless the work is small. The results don't
        depend on it.
    random_state : int
        Decides the folds, and any model's random numbers.
    progress : callable, optional
        Called as ``progress(done, total, model)`` at the start, and as each run ends.
    notify : callable, optional
        Gets each note as it is made. By default, those about the data and the fits are warnings.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> comparison = compare("linear", models=["pom"], folds=3)
    >>> comparison.leaderboard.model.tolist()
    ['pom', 'baseline']
    """
    given = dict(locals())
    call = _arguments_given(given)
    notes, metric = Notes(notify), chosen_metric(metric, costs, search)
    names = model_names(models, metric, notes)
    check_numbers(folds=5 if folds is None else folds, random_state=random_state, n_jobs=n_jobs)
    of_table = {name: given[name] for name in _TABLE_ARGUMENTS}
    if _is_partition_folder(data):
        dataset = _partitions(
            data, partitions, of_table | {"folds": folds, "text_model": text_model}
        )
        problem, unit = _problem_of(dataset), "partition"
    elif partitions is not None:
        advice = " is for a partition folder. For a table, use " + argument("folds") + "."
        raise ValueError(argument("partitions") + advice)
    elif test is not None and folds is not None:
        raise ValueError(
            argument("test") + " is the one outer split. Leave out " + argument("folds") + "."
        )
    else:
        problem = read_problem(data, notes, **of_table)[1]
        text_model = embedded(problem, text_model)
        unit = "fold" if problem.timeline is None else "period"
        dataset = Dataset.of_problem(problem, folds=folds or 5, seed=random_state)
        notes.add(*dataset.fewer_folds_notices(folds or 5))

    largest = max(dataset.splits, key=lambda split: len(split.train))
    tuning = Tuning.of(
        largest.rows.take(largest.train),
        metric,
        costs,
        search,
        random_state,
        text_model=text_model,
        keep_rows=keep_rows,
    )
    share = _SAMPLE_SHARE if search == "walk" else 1
    contest = Contest(
        dataset,
        {name: tuning.planned(find(name), notes, share=share) for name in names},
        is_first=True,
    )
    notes.add(*tuning.notices(), *dataset.notices())
    runs = contest.runs(n_jobs, progress)
    if models is None:
        runs = _without_uninstalled(runs, notes)
    notes.add(*run_notices([run for own in runs.values() for run in own]))
    scored = data if test is None else test
    return Comparison(
        contest,
        tuning,
        runs,
        problem,
        headline=headline(problem),
        unit=unit,
        index=scored.index if isinstance(scored, pd.DataFrame) else None,
        notes=notes,
        call=call,
        n_jobs=n_jobs,
    )


def model_names(models: Names, metric: str, notes: Notes) -> list[str]:
    """Return the catalogue's names for the models that were asked for and can run."""
    lines = [models] if isinstance(models, str) else list(models or ())
    if not all(isinstance(line, str) for line in lines):
        raise ValueError(
            argument("models") + " takes names, such as 'auto' and 'pom'. To compare estimators of "
            "your own, use ordinalkit.experiments."
        )
    asked = [name.lower() for line in lines for name in split_list(line) if name]
    named = [find(name).name for name in asked if name != "all"]
    names = [*named, *(CATALOGUE if "all" in asked else () if asked else DEFAULT_MODELS)]
    names = list(dict.fromkeys([*names, BASELINE]))
    if metric != "rps":
        return names
    blind = [name for name in names if not hasattr(find(name).build(), "predict_proba")]
    if refused := [name for name in blind if name in named]:
        raise ValueError(
            f"rps needs probabilities, which {', '.join(refused)} can't give. Choose another "
            + argument("metric")
            + ", or the model 'calibrated'."
        )
    if blind:
        notes.add(f"rps needs probabilities, so these are left out: {', '.join(blind)}.")
    return [name for name in names if name not in blind]


def _without_uninstalled(
    runs: dict[str, list[ComparedRun]], notes: Notes
) -> dict[str, list[ComparedRun]]:
    """Leave out the default models whose library can't be loaded, since nobody asked for them."""
    lacking = {
        run.model: run.missing_library
        for own in runs.values()
        for run in own
        if run.missing_library
    }
    notes.add(*(f"{name} is left out. {reason}" for name, reason in lacking.items()))
    return {name: own for name, own in runs.items() if name not in lacking}


def _arguments_given(arguments: dict[str, Any]) -> list[Argument]:
    """Return the arguments that decide the result, to show how it can be made again."""
    return [
        Argument(name, os.fspath(value) if isinstance(value, os.PathLike) else value)
        for name, value in arguments.items()
        if value is not None and value is not False
        if name not in ("n_jobs", "progress", "notify")
    ]


def _is_partition_folder(data: Any) -> bool:
    """A folder named after a built-in dataset, such as earlier results, does not hide it."""
    if not isinstance(data, str | os.PathLike):
        return False
    folder = Path(data)
    has_files = any(folder.glob("train_*")) or any(folder.glob("matlab/train_*"))
    return folder.is_dir() and (has_files or str(data).lower() not in BUILT_IN)


def _partitions(folder: Any, first: int | None, unused: dict[str, Any]) -> Dataset:
    given = [argument(name) for name, value in unused.items() if value is not None]
    if given:
        raise ValueError(
            f"{folder} is a folder, whose partitions fix the columns and the splits. Leave out "
            + Message(given[0], *(", " + name for name in given[1:]))
            + "; "
            + argument("partitions")
            + " takes only the first few."
        )
    if first is not None and first < 1:
        raise ValueError(argument("partitions") + f" must be 1 or more; got {first}.")
    return Dataset.from_partitions(folder, first=first)


def _problem_of(dataset: Dataset) -> Problem:
    """Describe a partition folder by its first training and test files."""
    rows = dataset.rows
    y = pd.Categorical.from_codes(rows.ranks, dataset.order, ordered=True)
    X = pd.DataFrame(rows.X).rename(columns=lambda place: f"column{place + 1}")
    return Problem(dataset.name, X, pd.Series(y, name="the last column"))
