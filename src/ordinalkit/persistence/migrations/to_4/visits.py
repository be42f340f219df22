"""A regression keeps the columns of its subjects and their visits."""

from ordinalkit.persistence.migrations.stored import StoredFile


def add_visits(file: StoredFile) -> None:
    for model in file.objects("FormulaModel"):
        if "_record" in model.attributes:
            model.add_missing(_visits=None)


STEPS = [add_visits]
