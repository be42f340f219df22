"""Rows of answers, and their one-hot encoding a block at a time."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike

from ordinalkit.core.types import Array, Ints

_BLOCK_ROWS = 512  # so that a block's work stays in the processor's cache


class Answers:
    """Each row's rank in each item, with −1 for a blank.

    Attributes
    ----------
    cells : int array of shape (n_rows, n_items)
        Each answer's place among the levels of all items. A blank has the extra place `n_cells`.
    """

    def __init__(self, ranks: Array, n_levels: Ints) -> None:
        self.ranks, self.n_levels = ranks, np.asarray(n_levels)
        self.starts = np.cumsum(self.n_levels) - self.n_levels
        self.n_cells = int(self.n_levels.sum())
        self.cells = np.add(ranks, self.starts, dtype=np.int16, order="C")
        self.cells[ranks < 0] = self.n_cells

    def __len__(self) -> int:
        return len(self.cells)

    def of_item(self, item: int) -> slice:
        """Return the cells of one item."""
        return slice(self.starts[item], self.starts[item] + self.n_levels[item])

    def padded_cells(self) -> Ints:
        """Return a row of cells for each item, filled up with the blank's."""
        levels = np.arange(self.n_levels.max())
        cells = self.starts[:, None] + levels
        return np.where(levels < self.n_levels[:, None], cells, self.n_cells)

    def blocks(self, dtype: DTypeLike = float) -> Iterator[tuple[slice, Array]]:
        """Yield some rows with their one-hot matrix. Its last column marks any blank."""
        width = self.n_cells + 1
        offsets = width * np.arange(_BLOCK_ROWS)[:, None]
        for start in range(0, len(self), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            cells = self.cells[rows]
            one_hot = np.zeros(len(cells) * width, dtype)
            one_hot[(cells + offsets[: len(cells)]).ravel()] = 1
            yield rows, one_hot.reshape(-1, width)
