"""``ordinalkit regress``."""

from pathlib import Path
from time import monotonic
from typing import Annotated

import typer

from ordinalkit.cli import options
from ordinalkit.cli.options import text
from ordinalkit.cli.output import say
from ordinalkit.cli.progress import progress
from ordinalkit.core.arguments import split_list

#: The flags that say what to report, and so are no arguments of the fit.
_REQUESTS = ("effects", "between", "by", "at", "contrasts", "time_in", "tipping_point")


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
        text("--quadrature-points", "N", "For each random effect; by default as many as needed."),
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
    subject: Annotated[
        str | None, text("--subject", "COLUMN", "For repeated visits: whose visit each row is.")
    ] = None,
    time: Annotated[
        str | None, text("--time", "COLUMN", "When each visit was: a number, a date or a name.")
    ] = None,
    absorbing: Annotated[
        str | None, text("--absorbing", "LEVELS", "Levels that no subject leaves, such as death.")
    ] = None,
    delta: Annotated[
        str | None,
        text("--delta", "[COLUMN=VALUE:]SHIFT", "Shift the imputed responses on the latent scale."),
    ] = None,
    effects: Annotated[
        list[str] | None,
        text("--effects", "COLUMN", "Print this column's effects. With visits, it is the arm."),
    ] = None,
    between: Annotated[
        str | None, text("--between", "A,B", "The values of --effects to compare, such as 30,60.")
    ] = None,
    by: Annotated[
        str | None, text("--by", "COLUMN", "Give --effects within each of this column's values.")
    ] = None,
    at: Annotated[
        list[str] | None,
        text("--at", "COLUMN=VALUES", "Give effects and contrasts at these, such as week=3,6."),
    ] = None,
    contrasts: Annotated[
        list[str] | None,
        text("--contrasts", "TERM", "Compare each two categories, as of arm or of 'arm | week'."),
    ] = None,
    time_in: Annotated[
        str | None,
        text("--time-in", "LEVELS", "For a transition model: the expected time in these levels."),
    ] = None,
    tipping_point: Annotated[
        str | None,
        text("--tipping-point", "COLUMN", "With --impute: the delta that undoes this effect."),
    ] = None,
    seed: Annotated[int, text("--seed", "N", "Decides the imputations and the resamples.")] = 0,
    jobs: options.Jobs = None,
    validate: Annotated[
        bool, typer.Option("--validate", help="Measure the predictions, corrected for optimism.")
    ] = False,
    intervals: Annotated[
        str, text("--intervals", "wald|profile", "The kind of the coefficients' intervals.")
    ] = "wald",
    confidence: options.Confidence = 0.95,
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
    from ordinalkit.report.regression.printed import requested_blocks, time_in_block, tipping_blocks
    from ordinalkit.workflows.regress import regress as fit_formula
    from ordinalkit.workflows.regress.call import describe_step
    from ordinalkit.workflows.regress.reporting import FILES

    if "~" in data and "~" not in formula:
        raise ValueError("The table comes first: ordinalkit regress DATA FORMULA.")
    check_intervals(intervals)
    critical_value(confidence)
    if out is not None:
        check_folder(out, FILES, data)
        options.check_output(out / "report.html", data)
    del arguments["intervals"], arguments["confidence"], arguments["validate"]
    asked = {name: arguments.pop(name) for name in _REQUESTS if name in arguments}
    if at:
        asked["at"] = _values_by_column(at)
    if between is not None:
        asked["between"] = split_list(between)
    if baseline:
        arguments["baseline"] = dict(map(_baseline, baseline))
    with progress("Fitting") as advance:
        slow = monotonic() + 2  # off a terminal, the first step that is shown writes a line
        arguments["progress"] = lambda *at: monotonic() > slow and advance(1, describe_step(*at))
        fit = fit_formula(**arguments)
        summary = fit.summary(intervals, confidence)
    requests, tables = fit.requests(**asked), {}
    try:
        if out is not None:  # first, since whoever reads the output may stop early
            with progress("Writing the report"):
                tables = fit.write_results(out, summary, requests, jobs)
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
    with progress("Working out the effects"):
        blocks = requested_blocks(requests, confidence)
        if time_in is not None:
            table = tables["time_in"] if tables else fit.time_in(time_in, confidence=confidence)
            blocks.append(time_in_block(time_in, table))
        if tipping_point is not None:
            table = (
                tables["tipping_point"]
                if tables
                else fit.tipping_point(tipping_point, confidence=confidence)
            )
            blocks += tipping_blocks(table)
        sentences = fit.findings(
            requests.effects, between=requests.between, at=requests.at, confidence=confidence
        )
    say("\n" + document.text([*blocks, document.Heading("Findings"), document.Bullets(sentences)]))
    if out is not None:
        say(f"\nWrote the tables, report.html and model.skops to {out}")


def _values_by_column(lines: list[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for line in lines:
        column, _, values = line.partition("=")
        if not values.strip():
            raise ValueError(f"--at takes COLUMN=VALUES, such as week=3,6; got {line!r}.")
        found.setdefault(column.strip(), []).extend(split_list(values))
    return found


def _baseline(line: str) -> tuple[str, str]:
    column, equals, category = line.partition("=")
    if not equals:
        raise ValueError(f"--baseline takes COLUMN=CATEGORY, such as region=North; got {line!r}.")
    return column.strip(), category.strip()
