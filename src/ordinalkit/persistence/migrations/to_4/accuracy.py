"""The estimators that read tables take `keep_rows`."""

from ordinalkit.persistence.migrations.stored import StoredFile


def add_keep_rows(file: StoredFile) -> None:
    for model in file.objects("PrepareColumns", "AutoOrdinal"):
        model.add_missing(keep_rows=False)


STEPS = [add_keep_rows]
