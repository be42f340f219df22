"""``ordinalkit agreement``."""

from pathlib import Path
from typing import Annotated

from ordinalkit.cli import options
from ordinalkit.cli.options import text
from ordinalkit.cli.output import say
from ordinalkit.cli.progress import progress
from ordinalkit.core.arguments import argument


def agreement(
    data: options.Data,
    raters: Annotated[
        list[str] | None,
        text("--raters", "COLUMNS", "In a wide table, the raters' columns: names or patterns."),
    ] = None,
    case: Annotated[list[str] | None, text("--case", "COLUMNS", "What was rated.")] = None,
    rater: Annotated[
        str | None, text("--rater", "COLUMN", "In a long table, who rated it.")
    ] = None,
    rating: Annotated[str | None, text("--rating", "COLUMN", "In a long table, the level.")] = None,
    weights: Annotated[
        str, text("--weights", "KIND", "For near misses: quadratic, linear, ordinal or unweighted.")
    ] = "quadratic",
    against: Annotated[
        str | None, text("--against", "RATER", "Set this rater, such as a model, against the rest.")
    ] = None,
    consensus: Annotated[
        Path | None, text("--consensus", "FILE", "Write each case's consensus and its probability.")
    ] = None,
    labels: Annotated[
        Path | None,
        text("--labels", "FILE", "Write the cases' own columns with the consensus, for compare."),
    ] = None,
    out: Annotated[
        Path | None, text("--out", "DIR", "A folder for the tables, and a page with pictures.")
    ] = None,
    order: options.Order = None,
    subset: Annotated[
        str | None, text("--subset", "CONDITION", "The rows to analyse, such as 'round == 1'.")
    ] = None,
    confidence: options.Confidence = 0.95,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header: options.Header = None,
    schema: options.SchemaFile = None,
    missing: options.Missing = None,
    recode: options.Recode = None,
) -> None:
    """Measure how far raters agree, describe each one, and find each case's consensus.

    The table has a column for each rater, or a row for each rating. Any rater may skip any case.
    """
    arguments = options.as_arguments(locals())
    arguments.pop("consensus", None)
    arguments.pop("labels", None)
    from ordinalkit.data.write import write_csv
    from ordinalkit.workflows.agreement import agreement as measure
    from ordinalkit.workflows.agreement.result import FILES

    options.check_results(data, out, FILES, {"--consensus": consensus, "--labels": labels})
    with progress("Fitting the raters"):
        found = measure(**arguments)
        printed = repr(found)
        if out is not None:  # first, since whoever reads the output may stop early
            found.save(out)
        if consensus is not None:
            write_csv(found.consensus.reset_index(allow_duplicates=True), consensus)
        if labels is not None:
            write_csv(found.labelled_table(), labels)
    say(printed)
    if out is not None:
        say(f"\nWrote the tables and report.html to {out}")
    if consensus is not None:
        say(f"\nWrote the consensus to {consensus}")
    if labels is not None:
        say(f"\nWrote the labels to {labels}")
        if (levels := found.consensus["consensus"]).dtype == "category":
            say("To compare models on them, add " + argument("order", list(levels.cat.categories)))
