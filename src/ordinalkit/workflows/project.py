"""The call behind ``ordinalkit project``."""

from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.features.columns import PrepareColumns
from ordinalkit.prediction.models.kernel.projection import pcd_projection
from ordinalkit.workflows.inputs import Notes, Notify, extended, read_problem


def project_table(
    data: Any, target: str | None = None, *, notify: Notify | None = None, **table_options: Any
) -> pd.DataFrame:
    """Return a table's rows with each one's PCD value, distances and neighbours.

    The distances are between prepared, standardized columns. The arguments are those of `compare`.

    >>> project_table("linear").pcd.between(0, 1).all().item()
    True
    """
    notes = Notes(notify)
    table, problem = read_problem(data, notes, target=target, draws_folds=False, **table_options)
    pcd = pcd_projection(PrepareColumns().fit_transform(problem.X), problem.labels)

    numbers = np.array(table.rows)
    added = pd.DataFrame({"row": numbers[problem.kept], "pcd": pcd.z}, index=problem.kept)
    for i, side in enumerate(("lower", "upper")):
        found = pcd.neighbors[:, i] >= 0
        added[f"{side}_distance"] = np.where(found, pcd.distances[:, i], np.nan)
        neighbors = np.where(found, numbers[problem.kept][pcd.neighbors[:, i]], np.nan)
        added[f"{side}_neighbor"] = pd.array(neighbors, dtype="Int64")
    added = added.reindex(range(len(numbers))).assign(row=numbers)
    frame = extended(data, table, dict(added.items()))
    notes.add(*table.notices)
    return frame
