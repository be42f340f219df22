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
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
) -> None:
    """Add each row's PCD value, distances and neighbours.

    The PCD value, from 0 to 1, places a row within its class by its distances to the nearest rows
    of the classes below and above, on standardized columns.
    """
    import numpy as np
    import pandas as pd

    from ordinalkit import pcd_projection
    from ordinalkit.preprocessing.columns import PrepareColumns
    from ordinalkit.tables.write import with_columns

    options.check_rows_output(out, data)
    table, problem = options.read_problem(
        data,
        target=target,
        order=order,
        bins=bins,
        features=features,
        drop=drop,
        categorical=categorical,
        sheet=sheet,
        decimal=decimal,
        encoding=encoding,
    )
    pcd = pcd_projection(PrepareColumns().fit_transform(problem.X), problem.labels)

    numbers = np.array(table.rows)
    added = pd.DataFrame({"row": numbers[problem.kept], "pcd": pcd.z}, index=problem.kept)
    for i, side in enumerate(("lower", "upper")):
        found = pcd.neighbors[:, i] >= 0
        added[f"{side}_distance"] = np.where(found, pcd.distances[:, i], np.nan)
        neighbors = np.where(found, numbers[problem.kept][pcd.neighbors[:, i]], np.nan)
        added[f"{side}_neighbor"] = pd.array(neighbors, dtype="Int64")
    added = added.reindex(range(len(numbers))).assign(row=numbers)
    frame = with_columns(table, dict(added.items()))
    note(*table.notices)
    write_rows(frame, out)
