"""What a picture of stacked bars shows, which needs no plotting library to work out."""

from typing import Any, NamedTuple

from ordinalkit.core.types import Floats


class Bars(NamedTuple):
    """A bar for each of the `names`, with a share for each level, and the rows that answered.

    Bars that `are_arms` are groups of one item. Others are items of one scale. Those that are not
    `ordered` start at 0, in colours that suggest no order, with no cuts joined.
    """

    title: str
    names: list[str]
    levels: list[Any]
    shares: Floats
    sizes: list[int]
    are_arms: bool
    ordered: bool = True
