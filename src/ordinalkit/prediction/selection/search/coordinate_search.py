"""Coordinate search: hill climbing on a grid, which `strategy="walk"` asks for."""

from collections.abc import Iterator, Mapping, Sequence
from math import log, prod
from numbers import Real
from typing import Any

import numpy as np

from ordinalkit.core.types import Floats
from ordinalkit.prediction.selection.search.grid import Cell, best_cell, identity

#: A step must raise the mean score by this much to count as progress.
LEAST_GAIN = 0.002
# How far below the best a cell may lie and still be gone on from, and how many steps may pass
# without progress. With few rows the scores are noisy, and cells cost little.
_PLATEAU_OF_FEW_ROWS, _PLATEAU, _FEW_ROWS = (0.02, 2), (LEAST_GAIN, 1), 1000
# Steps that change a model little: a wider kernel is made up for by a weaker penalty.
_RIDGES = ({"gamma": -1, "C": 1}, {"gamma": -1, "u": -2})
_FEW_CELLS = 9
_CHEAP_ROWS = 200  # where a fit takes a millisecond, and the scores are too noisy to follow

Spot = tuple[int, ...]


def is_cheap(n_cells: int, n_rows: int) -> bool:
    """Say whether an exhaustive search costs so little that a local one is not worth its risk."""
    return n_cells <= _FEW_CELLS or n_rows <= _CHEAP_ROWS


def coordinate_search(
    cells: Sequence[Cell], means: Floats, start: Mapping[str, Any], n_rows: int = _FEW_ROWS
) -> Iterator[list[int]]:
    """Yield the numbers of the cells to score, a step at a time.

    Before it asks for the next step, the caller writes those cells' scores into `means`: greater is
    better, and NaN is a failure. A step is the neighbours of the best cell so far, along each
    parameter and along the ridge where the penalty falls with gamma. It goes on a little
    across a plateau, and further where the scores come from fewer than 1,000 rows.

    The search begins at the values nearest to `start`, and in the middle of any other parameter.
    Cells that are not every combination of some values are all yielded at once.

    >>> cells = [{"C": 10.0**power} for power in range(-5, 6)]
    >>> means, seen = np.full(len(cells), np.nan), []
    >>> for step in coordinate_search(cells, means, {"C": 1}):
    ...     means[step] = [-abs(number - 7) for number in step]
    ...     seen += step
    >>> sorted(seen)
    [4, 5, 6, 7, 8]
    """
    lattice = _Lattice(cells)
    if not lattice.complete:
        yield list(range(len(cells)))
        return
    depth, patience = _PLATEAU_OF_FEW_ROWS if n_rows < _FEW_ROWS else _PLATEAU
    scored = np.zeros(len(cells), dtype=bool)
    left = scored.copy()  # the cells whose neighbours are still to be tried
    here, record, idle = lattice.nearest(start), np.nan, 0
    while True:
        if step := [number for number in lattice.around(here) if not scored[number]]:
            yield step
        scored[step] = left[step] = True
        left[here] = False
        if np.isnan(means[scored]).all():
            yield np.flatnonzero(~scored).tolist()
            return
        best = np.nanmax(means[scored])
        record = means[here] if np.isnan(record) else record
        idle = idle + 1 if best < record + LEAST_GAIN else 0
        record = best
        near = left & (means >= best - depth)
        if idle > patience or not near.any():
            return
        here = best_cell(cells, np.where(near, means, np.nan))


class _Lattice:
    """The cells by their places along each axis. Parameters that move together share an axis."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        axes: dict[Spot, tuple[str, list[Any]]] = {}
        for name in cells[0]:
            given: list[Any] = [cell.get(name) for cell in cells]
            values = list({identity(value): value for value in given}.values())
            values = sorted(values) if _are_numbers(values) else values
            place = {identity(value): i for i, value in enumerate(values)}
            axes.setdefault(tuple(place[identity(value)] for value in given), (name, values))
        self._axes = list(axes.values())
        self._spots = list(zip(*axes, strict=True))
        self._numbers = {spot: number for number, spot in enumerate(self._spots)}
        self.complete = all(cell.keys() == cells[0].keys() for cell in cells) and (
            len(self._numbers) == len(cells) == prod(len(values) for _, values in self._axes)
        )

    def nearest(self, start: Mapping[str, Any]) -> int:
        """Return the number of the cell nearest to some values, on a logarithmic scale."""
        spot = []
        for name, values in self._axes:
            wanted: Any = start.get(name)
            if _are_numbers([wanted, *values]) and min([wanted, *values]) > 0:
                spot.append(int(np.argmin([abs(log(value / wanted)) for value in values])))
            else:
                spot.append(len(values) // 2)
        return self._numbers[tuple(spot)]

    def around(self, number: int) -> list[int]:
        """Return a cell and its neighbours. Values that have no order are all neighbours."""
        moves: list[dict[int, int]] = [{}]
        axis_of = {}
        for axis, (name, values) in enumerate(self._axes):
            reach = 1 if _are_numbers(values) else len(values)
            moves += [{axis: by} for by in range(-reach, reach + 1) if by]
            axis_of[name.rpartition("__")[2]] = axis
        for ridge in _RIDGES:
            if ridge.keys() <= axis_of.keys():
                moves += [{axis_of[n]: way * by for n, by in ridge.items()} for way in (-1, 1)]
        here = self._spots[number]
        spots = (tuple(at + move.get(axis, 0) for axis, at in enumerate(here)) for move in moves)
        return [self._numbers[spot] for spot in spots if spot in self._numbers]


def _are_numbers(values: list[Any]) -> bool:
    return all(isinstance(value, Real) for value in values)
