"""Cut a stream of Arrow tables into chunks of equally many rows."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa


def rebatched(tables: Iterable[Any], n_rows: int) -> Iterator[Any]:
    """Yield tables of `n_rows` rows, and then one of any that are left.

    >>> [len(each) for each in rebatched([pa.table({"x": range(4)})] * 2, 3)]
    [3, 3, 2]
    """
    waiting = None
    for table in tables:
        waiting = table if waiting is None else pa.concat_tables([waiting, table])
        while len(waiting) >= n_rows:
            yield waiting.slice(0, n_rows)
            waiting = waiting.slice(n_rows)
    if waiting is not None and len(waiting):
        yield waiting
