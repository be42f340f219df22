"""What the user asks of a regression's report, and so where each effect on it is given."""

from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.longitudinal.cohort import is_transition_model
from ordinalkit.analysis.regression.post_estimation import grid, interactions
from ordinalkit.analysis.regression.post_estimation.contrasts import contrasts, term_columns
from ordinalkit.analysis.regression.post_estimation.effects import Change
from ordinalkit.core.arguments import argument


@dataclass(frozen=True, kw_only=True)
class Requests:
    """The arguments of `Regression.save`, checked against the model and with its columns' names."""

    analysis: Analysis
    effects: list[str]
    between: Any
    by: str | None
    at: dict[str, list[Any]]
    contrasts: list[str]
    time_in: Any
    tipping_point: str | None

    @classmethod
    def read(
        cls,
        analysis: Analysis,
        *,
        effects: Any = None,
        between: Any = None,
        by: Any = None,
        at: Any = None,
        contrasts: Any = None,
        time_in: Any = None,
        tipping_point: str | None = None,
    ) -> Self:
        names = list(dict.fromkeys(map(analysis.find, _listed(effects))))
        for role, given in (("between", between), ("by", by)):
            if given is not None and not names:
                raise ValueError(
                    argument(role) + " needs " + argument("effects") + ", the column whose "
                    "effect to give."
                )
        requests = cls(
            analysis=analysis,
            effects=names,
            between=between,
            by=None if by is None else analysis.find(by),
            at=grid.read_values(analysis, at),
            contrasts=_listed(contrasts),
            time_in=time_in,
            tipping_point=tipping_point,
        )
        for name in names:
            for change in requests.changes(name):
                if change.values is not None:
                    change.settings(analysis, 0)
        return requests

    @property
    def is_transition_model(self) -> bool:
        return is_transition_model(self.analysis)

    @property
    def time(self) -> str | None:
        """The column of the visits, if an effect at a visit is marginal over the earlier ones."""
        return None if self.is_transition_model else interactions.time_column(self.analysis)

    @property
    def arm(self) -> str | None:
        """The column whose effect is followed over the visits."""
        if self.time is None:
            return None
        asked = [name for name in self.effects if name != self.time and self.values(name)]
        return asked[0] if asked else interactions.arm_column(self.analysis)

    def values(self, name: str) -> list[Any] | None:
        """Return the values that a column's effect compares, or None if it is per unit."""
        if name in self.effects and self.between is not None:
            return list(self.between) if pd.api.types.is_list_like(self.between) else self.between
        if name == self.time and not grid.usual_values(self.analysis, name):
            visits = interactions.visit_values(self.analysis)
            return [visits[0], self.at.get(name, visits)[-1]]
        return grid.usual_values(self.analysis, name)

    def settings(self, name: str) -> list[dict[str, list[Any]]]:
        """Return the grids of other columns' values at which to give a column's effect."""
        at = {other: values for other, values in self.at.items() if other != name}
        by = self.by if name in self.effects else None
        if (time := self.time) not in (None, name, by) and time not in at:
            assert time is not None
            visits = interactions.shown_values(self.analysis, time)
            is_followed = name == self.arm or time in interactions.modifiers(self.analysis, name)
            at[time] = visits if is_followed else visits[-1:]
        return interactions.modifier_grids(self.analysis, name, at, but=by)

    def changes(self, name: str) -> list[Change]:
        """Return a column's change on each of its `settings`."""
        by = self.by if name in self.effects else None
        values = self.values(name)
        return [Change.read(self.analysis, name, values, by, at) for at in self.settings(name)]

    def contrast_tables(self, term: str, confidence: float) -> list[tuple[list[str], pd.DataFrame]]:
        """Return a term's contrasts where each holds, with the names of the columns held."""
        compared, within = term_columns(self.analysis, term)
        found = []
        for at in interactions.modifier_grids(self.analysis, compared, self.at, but=within):
            held = [name for name in dict.fromkeys([*at, *within]) if name not in compared]
            found.append((held, contrasts(self.analysis, term, at, confidence)))
        return found


def _listed(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if pd.api.types.is_list_like(given) else [given]
