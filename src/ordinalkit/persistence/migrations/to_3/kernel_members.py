"""The kernel members of `AutoOrdinal`."""

from ordinalkit.persistence.migrations.stored import StoredFile


def mark_points_as_rows(file: StoredFile) -> None:
    for expansion in file.objects("Expansion"):
        expansion.add_missing(points_are_rows=True)


STEPS = [mark_points_as_rows]
