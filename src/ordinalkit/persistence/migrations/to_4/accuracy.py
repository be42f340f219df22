"""The estimators that read tables take `keep_rows`, and `PrepareColumns` `mix_numbers`."""

from ordinalkit.persistence.migrations.stored import StoredFile


def add_keep_rows(file: StoredFile) -> None:
    for model in file.objects("PrepareColumns", "AutoOrdinal"):
        model.add_missing(keep_rows=False)


def add_mix_numbers(file: StoredFile) -> None:
    for prepare in file.objects("PrepareColumns"):
        prepare.add_missing(mix_numbers=False)


STEPS = [add_keep_rows, add_mix_numbers]
