"""A regression keeps the columns that its formula defines."""

from ordinalkit.persistence.migrations.stored import StoredFile


def add_derived_columns(file: StoredFile) -> None:
    for model in file.objects("FormulaModel"):
        if "_record" in model.attributes:
            model.add_missing(_derived={})


STEPS = [add_derived_columns]
