"""Evaluate a graph for a few rows, where the cost of each call counts and the arithmetic hardly."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from ordinalkit.core.types import Array
from ordinalkit.solvers.graph.tracing import Value, in_order


class Program:
    """A graph as a list of calls. It never changes, so any number of threads can run it.

    >>> from ordinalkit.solvers.graph.tracing import placeholder
    >>> x = placeholder("x", np.zeros((1, 2)))
    >>> Program([x], [np.sum(x * 2, axis=1)])(np.array([[1.0, 2.0], [3.0, 4.0]]))
    [array([ 6., 14.])]
    """

    def __init__(self, inputs: Sequence[Value], outputs: Sequence[Value]) -> None:
        places = {id(value): place for place, value in enumerate(inputs)}
        self._slots: list[Any] = [None] * len(inputs)
        self._calls: list[tuple[Callable[..., Any], Callable[[list[Any]], Any], int]] = []

        def place_of(argument: Any) -> int:
            if isinstance(argument, Value):
                return places[id(argument)]
            self._slots.append(argument)
            return len(self._slots) - 1

        for value in in_order(outputs, done=places):
            kernel, arguments = _for_few_rows(value)
            first, *others = map(place_of, arguments)
            getter = itemgetter(first, *others) if others else itemgetter(slice(first, first + 1))
            places[id(value)] = place_of(None)
            self._calls.append((kernel, getter, places[id(value)]))
        self._outputs = [places[id(value)] for value in outputs]

    def __call__(self, *inputs: Array) -> list[Array]:
        """Return the outputs. Overflows give infinities, and invalid operations NaN, in silence."""
        slots = self._slots.copy()
        slots[: len(inputs)] = inputs
        with np.errstate(all="ignore"):
            for kernel, arguments, place in self._calls:
                slots[place] = kernel(*arguments(slots))
        return [slots[place] for place in self._outputs]


def _for_few_rows(value: Value) -> tuple[Callable[..., Any], tuple[Any, ...]]:
    """Return a value's kernel and its arguments. Trees have a kernel of their own for few rows."""
    if value.name != "sum_leaf_values":
        return value.kernel, value.arguments
    from ordinalkit.solvers.trees.descent import node_table, summed_by_descent

    trees, X = value.arguments
    return summed_by_descent, (X, trees["roots"], node_table(trees), trees["values"])
