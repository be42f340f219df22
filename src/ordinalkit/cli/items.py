"""``ordinalkit items``."""

from pathlib import Path
from typing import Annotated

from ordinalkit.cli import options
from ordinalkit.cli.options import text
from ordinalkit.cli.output import say
from ordinalkit.cli.progress import progress


def items(
    data: options.Data,
    items: Annotated[
        list[str] | None,
        text("--items", "COLUMNS", "Names, or patterns such as 'A*'. By default they are found."),
    ] = None,
    reverse: Annotated[
        list[str] | None,
        text("--reverse", "COLUMNS|none", "Turn just these items. By default they are found."),
    ] = None,
    factors: Annotated[
        int | None, text("--factors", "N", "How many. By default, parallel analysis chooses.")
    ] = None,
    by: Annotated[
        str | None,
        text("--by", "COLUMN", "Test for differential item functioning in these groups."),
    ] = None,
    family: Annotated[
        str,
        text("--family", "cumulative|adjacent", "The graded response or partial credit model."),
    ] = "cumulative",
    scores: Annotated[
        Path | None, text("--scores", "FILE", "Write the table, with each person's scores, as CSV.")
    ] = None,
    out: Annotated[
        Path | None, text("--out", "DIR", "A folder for a page, the tables and the saved scales.")
    ] = None,
    order: options.Order = None,
    weights: options.Weights = None,
    sampling_weights: options.SamplingWeights = None,
    strata: options.Strata = None,
    cluster: options.Cluster = None,
    population_size: options.PopulationSize = None,
    replicate_weights: options.ReplicateWeights = None,
    replicate_type: options.ReplicateType = None,
    replicate_scale: options.ReplicateScale = None,
    subset: options.Subset = None,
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
    """Build and check scales from a questionnaire's items, and score each person.

    With only a file, it finds the items, the factors and the reversed items, and gives each scale's
    reliability and item response model.
    """
    arguments = options.as_arguments(locals())
    arguments.pop("scores", None)
    from ordinalkit.data.write import write_csv
    from ordinalkit.workflows.items import item_analysis
    from ordinalkit.workflows.items.result import FILES

    options.check_results(data, out, FILES, {"--scores": scores})
    with progress("Fitting the scales"):
        found = item_analysis(**arguments)
        printed = repr(found)
        if out is not None:  # first, since whoever reads the output may stop early
            found.save(out)
        if scores is not None:
            write_csv(found.scored_table(), scores)
    say(printed)
    if out is not None:
        say(f"\nWrote the tables, report.html and model.skops to {out}")
    if scores is not None:
        say(f"\nWrote the table with the scores to {scores}")
