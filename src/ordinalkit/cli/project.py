"""``ordinalkit project``."""

from ordinalkit.cli import options
from ordinalkit.cli.output import note, write_rows


def project(
    data: options.Data,
    out: options.RowsOut = None,
    target: options.Target = None,
    order: options.Order = None,
    bins: options.Bins = None,
    features: options.Features = None,
    drop: options.Drop = None,
    categorical: options.Categorical = None,
    schema: options.SchemaFile = None,
    missing: options.Missing = None,
    recode: options.Recode = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header: options.Header = None,
) -> None:
    """Add each row's PCD value, distances and neighbours.

    The PCD value, from 0 to 1, places a row within its class by its distances to the nearest rows
    of the classes below and above, on standardized columns.
    """
    arguments = options.as_arguments(locals())
    from ordinalkit.workflows.project import project_table

    options.check_rows_output(out, data)
    write_rows(project_table(**arguments, notify=note), out)
