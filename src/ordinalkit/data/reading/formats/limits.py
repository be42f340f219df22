"""How large a file may be."""

MAX_BYTES = 500_000_000
MAX_UNPACKED_BYTES = 2_000_000_000  # of a workbook
MAX_CELLS = 500_000_000  # of a file that states its size
MAX_COLUMNS = 50_000  # of delimited text


def check_cells(n_rows: int, n_columns: int, name: str) -> None:
    """Refuse a table of too many cells, before it is read."""
    if n_rows * n_columns > MAX_CELLS:
        raise ValueError(
            f"{name} has {n_rows:,} rows of {n_columns:,} columns, and the limit is "
            f"{MAX_CELLS:,} cells. Keep fewer rows or columns."
        )
