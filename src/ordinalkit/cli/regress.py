"""``ordinalkit regress``."""

import time
from pathlib import Path
from typing import Annotated

import typer

from ordinalkit.cli import options
from ordinalkit.cli.options import text
from ordinalkit.cli.output import say
from ordinalkit.cli.progress import progress


def regress(
    data: options.Data,
    formula: Annotated[
        str,
        typer.Argument(
            metavar="FORMULA", help="In R's notation, such as 'rating ~ age + (1 | judge)'."
        ),
    ],
    order: options.Order = None,
    baseline: Annotated[
        list[str] | None,
        text("--baseline", "COLUMN=CATEGORY", "The category that others are compared with."),
    ] = None,
    family: Annotated[
        str, text("--family", "NAME", "cumulative, adjacent or sequential.")
    ] = "cumulative",
    link: Annotated[
        str, text("--link", "NAME", "logit, probit, cloglog, loglog or cauchit.")
    ] = "logit",
    thresholds: Annotated[
        str, text("--thresholds", "KIND", "flexible, equidistant or symmetric.")
    ] = "flexible",
    scale: Annotated[
        list[str] | None, text("--scale", "TERMS", "Terms that change the spread, joined by +.")
    ] = None,
    nonproportional: Annotated[
        list[str] | None,
        text("--nonproportional", "TERMS", "Terms that get a slope for each threshold."),
    ] = None,
    weights: options.Weights = None,
    sampling_weights: options.SamplingWeights = None,
    strata: options.Strata = None,
    cluster: options.Cluster = None,
    population_size: options.PopulationSize = None,
    replicate_weights: options.ReplicateWeights = None,
    replicate_type: options.ReplicateType = None,
    replicate_scale: options.ReplicateScale = None,
    subset: options.Subset = None,
    robust: Annotated[
        bool, typer.Option("--robust", help="Give the sandwich's standard errors.")
    ] = False,
    small_sample: Annotated[
        bool,
        typer.Option(
            "--small-sample/--no-small-sample",
            help="Correct for few clusters or groups. Without it, the errors are R's.",
        ),
    ] = True,
    quadrature_points: Annotated[
        int | None,
        text("--quadrature-points", "N", "For one random intercept; by default as many as needed."),
    ] = None,
    impute: Annotated[
        int | None, text("--impute", "N", "Make N imputations of the blanks, such as 20, and pool.")
    ] = None,
    auxiliary: Annotated[
        list[str] | None, text("--auxiliary", "COLUMNS", "Further columns for the imputer to use.")
    ] = None,
    imputation: Annotated[
        str | None, text("--imputation", "COLUMN", "Pool the imputations that this column numbers.")
    ] = None,
    seed: Annotated[int, text("--seed", "N", "Decides the imputations and the resamples.")] = 0,
    jobs: options.Jobs = None,
    validate: Annotated[
        bool, typer.Option("--validate", help="Measure the predictions, corrected for optimism.")
    ] = False,
    intervals: Annotated[
        str, text("--intervals", "wald|profile", "The kind of the coefficients' intervals.")
    ] = "wald",
    confidence: Annotated[float, text("--confidence", "SHARE", "The intervals' coverage.")] = 0.95,
    out: Annotated[
        Path | None, text("--out", "DIR", "A folder for the tables, a report and the model.")
    ] = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header: options.Header = None,
    schema: options.SchemaFile = None,
    missing: options.Missing = None,
    recode: options.Recode = None,
) -> None:
    """Explain an ordered response by a formula: estimates, tests and effects for a paper.

    Rows with blanks in the columns used are left out and counted. A name with spaces goes in
    backticks, and such a formula in single quotes: 'rating ~ `hours waited` + region'.
    """
    arguments = options.as_arguments(locals())
    from ordinalkit.core.output import document
    from ordinalkit.core.output.files import check_folder
    from ordinalkit.inference.estimates import check_intervals, critical_value
    from ordinalkit.workflows.regress import regress as fit_formula
    from ordinalkit.workflows.regress.call import describe_step
    from ordinalkit.workflows.regress.result import FILES

    if "~" in data and "~" not in formula:
        raise ValueError("The table comes first: ordinalkit regress DATA FORMULA.")
    check_intervals(intervals)
    critical_value(confidence)
    if out is not None:
        check_folder(out, FILES, data)
        options.check_output(out / "report.html", data)
    del arguments["intervals"], arguments["confidence"], arguments["validate"]
    if baseline:
        arguments["baseline"] = dict(map(_baseline, baseline))
    with progress("Fitting") as advance:
        slow = time.monotonic() + 2  # off a terminal, the first step that is shown writes a line
        arguments["progress"] = lambda *at: (
            time.monotonic() > slow and advance(1, describe_step(*at))
        )
        fit = fit_formula(**arguments)
        summary = fit.summary(intervals, confidence)
    try:
        if out is not None:  # first, since whoever reads the output may stop early
            with progress("Writing the report"):
                fit.save(out, intervals=intervals, confidence=confidence)
    finally:
        say(summary)
    for caption, test in (
        ("Tests of the terms that no interaction contains", fit.term_tests),
        ("Tests of the terms within an interaction, without it", fit.main_effect_tests),
        ("Tests of the random terms", fit.variance_tests),
        (
            "Validation by 200 resamples",
            lambda: fit.validate(random_state=seed) if validate else (),
        ),
    ):
        with progress("Testing the terms"):
            table = test()
        if len(table):
            say("\n" + document.text([document.as_table(caption, table)]))
    if out is not None:
        say(f"\nWrote the tables, report.html and model.skops to {out}")


def _baseline(line: str) -> tuple[str, str]:
    column, equals, category = line.partition("=")
    if not equals:
        raise ValueError(f"--baseline takes COLUMN=CATEGORY, such as region=North; got {line!r}.")
    return column.strip(), category.strip()
