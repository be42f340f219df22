"""``ordinalkit tabulate``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ordinalkit.cli import options
from ordinalkit.cli.options import text
from ordinalkit.cli.output import say
from ordinalkit.cli.progress import progress


def tabulate(
    data: options.Data,
    columns: Annotated[
        list[str] | None, text("--columns", "COLUMNS", "Describe only these. The default is all.")
    ] = None,
    by: Annotated[
        list[str] | None,
        text("--by", "COLUMNS", "The groups or arms to compare. Several are crossed."),
    ] = None,
    subject: Annotated[
        str | None, text("--subject", "COLUMN", "For repeated visits: whose visit each row is.")
    ] = None,
    time: Annotated[
        str | None, text("--time", "COLUMN", "When each visit was. Gives each arm by visit.")
    ] = None,
    order: options.Order = None,
    categorical: options.Categorical = None,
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
    intervals: Annotated[
        bool, Option("--intervals/--no-intervals", help="Show the first table's intervals.")
    ] = True,
    p_values: Annotated[
        bool, Option("--p-values/--no-p-values", help="Show the first table's p-values.")
    ] = True,
    out: Annotated[
        Path | None, text("--out", "DIR", "A folder for the tables, and a page with pictures.")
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
    """Describe a table: each level's count and share, overall or by group, with tests.

    With only a file, it finds the ordered items, the categories and the numbers, and describes all.
    """
    arguments = options.as_arguments(locals())
    from ordinalkit.core.output.files import check_folder
    from ordinalkit.workflows.tabulate import tabulate as describe
    from ordinalkit.workflows.tabulate.result import FILES

    if out is not None:
        check_folder(out, FILES, data)
        options.check_output(out / "report.html", data)
    with progress("Counting"):
        found = describe(**arguments)
        if out is not None:  # first, since whoever reads the output may stop early
            found.save(out)
    say(found)
    if out is not None:
        say(f"\nWrote the tables and report.html to {out}")
