"""``ordinalkit compare``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ordinalkit.cli import options
from ordinalkit.cli.fit import KeepRows
from ordinalkit.cli.output import fail, note, say
from ordinalkit.cli.progress import progress
from ordinalkit.core.arguments import check_range


def compare(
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
    metric: options.Metric = None,
    costs: options.Costs = None,
    out: Annotated[
        Path | None,
        options.text("--out", "DIR", "Write leaderboard.csv, model.skops and report.html here."),
    ] = None,
    predictions: Annotated[
        Path | None,
        options.text("--predictions", "FILE", "Write the held-out predictions, by row number."),
    ] = None,
    explain_rows: Annotated[
        int,
        options.text("--explain-rows", "N", "Show N held-out rows in the report, with reasons."),
    ] = 0,
    bins: options.Bins = None,
    features: options.Features = None,
    drop: options.Drop = None,
    categorical: options.Categorical = None,
    weight: options.Weight = None,
    group: options.Group = None,
    time: options.Time = None,
    test: Annotated[
        str | None, options.text("--test", "FILE", "Score on this table, in place of folds.")
    ] = None,
    overrule: options.Overrule = None,
    keep_rows: KeepRows = False,
    text_model: options.TextModel = None,
    schema: options.SchemaFile = None,
    missing: options.Missing = None,
    recode: options.Recode = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header: options.Header = None,
    search: options.Search = "walk",
    folds: Annotated[
        int | None, options.text("--folds", "N", "The outer folds of a table. The default is 5.")
    ] = None,
    partitions: Annotated[
        int | None, options.text("--partitions", "N", "Use only a folder's first N partitions.")
    ] = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
) -> None:
    """Rank tuned models by nested cross-validation.

    Every model gets the same splits, and is tuned on each split's training rows alone.
    """
    arguments = options.as_arguments(locals())
    with progress("Reading") as advance:  # the imports alone take a second or two
        from ordinalkit.workflows import compare as workflow
        from ordinalkit.workflows.compare.ranking import model_names
        from ordinalkit.workflows.compare.result import MAX_EXPLAINED_ROWS
        from ordinalkit.workflows.inputs import Notes
        from ordinalkit.workflows.training_rows import check_any_can_be_saved

        check_range("explain_rows", arguments.pop("explain_rows"), 0, MAX_EXPLAINED_ROWS)
        inputs = [data, *filter(None, [costs, test])]
        outputs = [out / name for name in workflow.FILES] if out else []
        for path in outputs:
            options.check_output(path, *inputs)
        if predictions is not None:
            _check_predictions(arguments.pop("predictions"), inputs, outputs)
        if out is not None and models and not keep_rows:
            check_any_can_be_saved(model_names(models, "mae", Notes()))

        def step(done: int, total: int, model: str) -> None:
            advance(int(done > 0), f"Comparing {model}".strip(), total=total)

        comparison = workflow.compare(**arguments, progress=step, notify=note)
    written = []
    try:
        if predictions is not None:
            comparison.save_predictions(predictions)
            written.append(predictions)
        if out is not None:
            with progress(f"Refitting {comparison.best_name or 'nothing'}, and writing the report"):
                written += comparison.save(out, explain_rows=explain_rows, on_command_line=True)
    finally:
        say(comparison.leaderboard_text(on_command_line=True))
    if written:
        say()
    for path in written:
        what = f": {comparison.describe_best()}" if path.suffix == ".skops" else ""
        say(f"Wrote {path}{what}")
    if comparison.n_failed:
        fail(f"{comparison.n_failed} of the {comparison.n_runs} runs failed. The notes say why.")


def _check_predictions(path: Path, inputs: list[Any], outputs: list[Path]) -> None:
    """Refuse a file for the predictions that can't be written, or that another file needs."""
    if path.resolve() in [each.resolve() for output in outputs for each in (output, output.parent)]:
        raise ValueError(f"--out needs {path}. Give --predictions another name.")
    try:
        options.check_rows_output(path, *inputs)
    except ValueError as error:
        raise ValueError(str(error).replace("--out", "--predictions")) from None
