"""Stacked bars of levels that have no order."""

from ordinalkit.core.output.bars import Bars


class UnorderedBars(Bars):
    """Bars that start at 0, in colours that suggest no order, with no cuts joined."""
