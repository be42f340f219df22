"""A regression's covariance is now one part of its record, with each parameter's df."""

import numpy as np

from ordinalkit.persistence.migrations.stored import StoredFile


def gather_the_covariance(file: StoredFile) -> None:
    for model in file.objects("FormulaModel"):
        if (record := model.attributes.get("_record")) is None:
            continue
        root, df = record.pop("root"), record.pop("df")
        record["covariance"] = {"root": root, "df": df, "parameter_df": np.full(len(root), df)}
        overall = model.attributes["_facts"]["overall"]
        overall.insert(3, max(df - max(overall[2], 1) + 1, 0))


STEPS = [gather_the_covariance]
