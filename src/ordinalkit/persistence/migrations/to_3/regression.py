"""A regression's covariance is one part of its record, and may be corrected for few groups."""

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


def add_small_sample(file: StoredFile) -> None:
    for model in file.objects("FormulaModel"):
        model.add_missing(small_sample=False)


def keep_how_the_table_was_read(file: StoredFile) -> None:
    """Also say that the response holds grades, as it always did."""
    for model in file.objects("FormulaModel"):
        if "_record" in model.attributes:
            training = {"target": model.attributes["_facts"]["response"]} | file.table
            model.add_missing(_training=training, _ends=None)


STEPS = [gather_the_covariance, add_small_sample, keep_how_the_table_was_read]
