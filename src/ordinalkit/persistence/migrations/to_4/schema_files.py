"""The estimators that read tables take a `schema`."""

from ordinalkit.persistence.migrations.stored import StoredFile


def add_schema(file: StoredFile) -> None:
    for model in file.objects("PrepareColumns", "AutoOrdinal"):
        model.add_missing(schema=None)


STEPS = [add_schema]
