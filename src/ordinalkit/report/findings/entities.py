"""The columns whose values a report must not name."""

import pandas as pd

from ordinalkit.data.schema import Schema


def entity_columns(X: pd.DataFrame) -> list[str]:
    """Return the columns that were read as entities, such as users, whose values identify them."""
    schema = Schema.carried_by(X) or Schema([])
    return [name for name, column in schema.items() if column.kind == "entity"]
