"""A regression keeps the condition on its rows, and says which groups' names are digests."""

from ordinalkit.persistence.migrations.stored import StoredFile


def add_subset_and_digests(file: StoredFile) -> None:
    for model in file.objects("FormulaModel"):
        if "_record" in model.attributes:
            model.add_missing(_subset=None, _digested=[])


STEPS = [add_subset_and_digests]
