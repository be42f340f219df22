"""The methods of a regression's result that concern repeated visits and dropout."""

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.state import FittedState


class LongitudinalMethods:
    """A base class of `Regression`."""

    _analysis: Analysis
    _state: FittedState

    @property
    def subject(self) -> str | None:
        """The column that says whose visit each row is, if one was given."""
        return None if self._state.visits is None else self._state.visits.subject

    @property
    def time(self) -> str | None:
        """The column that says when each visit was, if one was given."""
        return None if self._state.visits is None else self._state.visits.time
