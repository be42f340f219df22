"""The part of a regression's page that has each column's effects."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from math import prod
from typing import Any

import pandas as pd

from ordinalkit.analysis.regression.formulas.syntax import Node
from ordinalkit.analysis.regression.post_estimation import grid, interactions
from ordinalkit.analysis.regression.post_estimation.effects import (
    Change,
    effect_tables,
    moves_in_steps,
)
from ordinalkit.analysis.regression.post_estimation.predicted import INTERVAL
from ordinalkit.analysis.regression.post_estimation.subgroups import effects_within
from ordinalkit.analysis.regression.post_estimation.trial import (
    FIGURES,
    trial_figures,
    trial_measures,
)
from ordinalkit.analysis.regression.state import FittedState
from ordinalkit.core.output.document import Block, Heading, Paragraph, Picture
from ordinalkit.plots import differences, odds
from ordinalkit.plots import regression as plots
from ordinalkit.plots.forest import forest_size
from ordinalkit.report.pictures import picture
from ordinalkit.report.regression import effect_tables as shown
from ordinalkit.report.regression.requests import Requests
from ordinalkit.report.regression.tables import OF_EFFECTS

#: The page has the effects of this many columns, and contrasts among this many categories.
MOST_COLUMNS, MOST_CATEGORIES = 20, 12
#: A column of up to this many categories also gets a trial's figures.
_MOST_ARMS = 3
#: With more panels than this, a page's plot has some of a modifier's values.
_MOST_PANELS = 6


class Effects:
    """Each column's blocks, those of the arms `over_time`, and the tables that they add up to."""

    def __init__(self, requests: Requests, state: FittedState, confidence: float) -> None:
        self._requests, self._state, self._confidence = requests, state, confidence
        self._analysis = requests.analysis
        self._parts: dict[str, list[pd.DataFrame]] = {name: [] for name in OF_EFFECTS}
        self.blocks: list[Block] = []
        self.over_time: list[Block] = []
        for term in requests.contrasts:
            self.blocks += [Heading(f"Contrasts of {term}"), *self._contrasts(term, term)]
        arm, labels = requests.arm, state.facts.labels
        if arm is not None:
            self.over_time = [
                Heading(f"Effect of {arm} over time"),
                *_guarded(self._over_time(arm)),
            ]
        inputs = dict.fromkeys([*requests.effects, *self._analysis.designs.inputs])
        for name in [name for name in inputs if name != arm][:MOST_COLUMNS]:
            label = f": {labels[name]}" if name in labels else ""
            self.blocks += [Heading(f"Effect of {name}{label}"), *_guarded(self._of_column(name))]
        if len(inputs) > MOST_COLUMNS + (arm is not None):
            self.blocks.append(
                Paragraph(
                    f"The page has the effects of the first {MOST_COLUMNS} of {len(inputs):,} "
                    "columns. In Python, average_effects and plot_effects give the others."
                )
            )
        self.blocks += _guarded(self._within_subgroups())

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        empty = pd.DataFrame(columns=["column"])
        return {name: pd.concat(parts) if parts else empty for name, parts in self._parts.items()}

    def _over_time(self, arm: str) -> Iterator[Block]:
        analysis, requests, time = self._analysis, self._requests, self._requests.time
        assert time is not None
        held = {name: own for name, own in requests.settings(arm)[0].items() if name != time}
        held = _fewer(held, plots.MOST_PANELS // len(requests.values(arm) or ()))
        visits = interactions.visit_values(analysis)
        arms = {arm: requests.values(arm) or []}
        yield self._levels(time, arms | held, plots.values_between(analysis, time, visits))

        at = held | {time: interactions.shown_values(analysis, time)}
        caption = "The difference between the arms in the probability of each level or a lower one"
        if analysis.sample.is_continuous:
            caption = f"The difference between the arms in the mean of {analysis.sample.response}"
        draw = partial(differences.differences, analysis, arm, time, arms[arm], at)
        count = (len(arms[arm]) - 1) * prod(map(len, held.values()))
        yield _panels(f"{caption}, at each visit, with 95% intervals", count, draw)
        yield from self._tables(arm)

    def _of_column(self, name: str) -> Iterator[Block]:
        values = grid.usual_values(self._analysis, name)
        if values is not None and len(values) > plots.MOST_CATEGORIES:
            yield Paragraph(f"It has {len(values):,} categories, too many to show here.")
            return
        if self._requests.is_transition_model:
            yield Paragraph("These are effects on one step, from a subject's previous level.", True)
        if name != self._requests.time or self._requests.arm is None:  # else it is drawn above
            yield self._levels(name, _fewer(self._requests.settings(name)[0], _MOST_PANELS))
        yield from self._tables(name)

    def _levels(self, name: str, at: dict[str, list[Any]], values: Any = None) -> Block:
        analysis = self._analysis
        caption = "Each level's probability"
        if analysis.sample.is_continuous:
            caption = f"The mean and the quartiles of {analysis.sample.response}"
        over = ["the other columns"] if set(analysis.designs.inputs) - {name, *at} else []
        over += ["the random effects"] if analysis.predictors.random else []
        caption += f", averaged over {' and '.join(over)}" if over else ""
        count = prod(map(len, at.values()))
        at = at if values is None else at | {name: values}
        draw = partial(plots.effects, analysis, self._state, name, None, at, False)
        return _panels(f"{caption}, with 95% intervals", count, draw)

    def _tables(self, name: str) -> Iterator[Block]:
        analysis, values = self._analysis, self._requests.values(name)
        if values is not None or not moves_in_steps(analysis, name):
            for change in self._requests.changes(name):
                yield from self._of_change(change)
        categories = grid.usual_values(analysis, name) or ()
        term = str(Node("column", name))
        is_new = term not in self._requests.contrasts and name in analysis.designs.location.inputs
        if 0 < len(categories) <= MOST_CATEGORIES and is_new:
            blocks = list(self._contrasts(name, term))
            yield from blocks if len(categories) > 2 else ()

    def _of_change(self, change: Change) -> Iterator[Block]:
        analysis, requests, name = self._analysis, self._requests, change.column
        is_asked = name in requests.effects or name == requests.arm
        is_arm = 0 < len(grid.usual_values(analysis, name) or ()) <= _MOST_ARMS
        is_arm &= not requests.is_transition_model  # whose arms are compared by their occupancies
        has_figures = change.values is not None and (is_asked or is_arm)
        of = "mean" if analysis.sample.is_continuous else "levels"
        measures = list(dict.fromkeys([of, *(trial_measures(analysis) if has_figures else ())]))
        tables = effect_tables(analysis, change, measures, self._confidence)

        columns = ["change", *(["level"] if of == "levels" else []), *INTERVAL, "p_value"]
        self._list("average_effects", change, tables[of][columns])
        yield shown.average_effects_block(analysis, change, tables[of], self._confidence)
        if has_figures:
            figures = trial_figures(analysis, change, self._confidence, tables)
            self._list("trial_figures", change, figures[FIGURES])
            yield from shown.trial_blocks(analysis, change, figures)

    def _list(self, file: str, change: Change, table: pd.DataFrame) -> None:
        places = shown.places_of(change, table)
        self._parts[file].append(shown.as_listed(change.column, places, table))

    def _contrasts(self, name: str, term: str) -> Iterator[Block]:
        for held, table in self._requests.contrast_tables(term, self._confidence):
            places, figures = shown.contrast_places(held, table)
            self._parts["contrasts"].append(shown.as_listed(name, places, figures.reset_index()))
            yield shown.contrasts_block(name, held, table)

    def _within_subgroups(self) -> Iterator[Block]:
        """Draw a forest plot for each interaction of two columns of a few categories."""
        analysis, design = self._analysis, self._analysis.designs.location
        sizes = {name: len(grid.usual_values(analysis, name) or ()) for name in design.inputs}
        few = sorted(
            (name for name in sizes if 0 < sizes[name] <= MOST_CATEGORIES), key=sizes.__getitem__
        )
        terms = [design.columns_of(term) for term in design.terms.values()]
        for arm, by in combinations(few, 2):
            if (
                {arm, by} not in terms
                or sizes[arm] > _MOST_ARMS
                or self._requests.time in (arm, by)
            ):
                continue
            given = {n: own for n, own in self._requests.at.items() if n not in (arm, by)}
            at = _fewer(interactions.modifier_grids(analysis, arm, given, but=by)[0], _MOST_PANELS)
            table = effects_within(analysis, arm, by, "odds_ratio", None, at, 0.95)
            yield Heading(f"Effect of {arm} within {by}")
            draw = partial(odds.subgroups, analysis.fit.layout.link, table, arm, "odds_ratio")
            yield picture(
                f"The effect of {arm} in each subgroup", forest_size(len(table) + 1), draw
            )


def _guarded(blocks: Iterator[Block]) -> Iterator[Block]:
    try:
        yield from blocks
    except ValueError as error:  # an aliased column, or a term with no value at some settings
        yield Paragraph(str(error))


def _fewer(at: dict[str, list[Any]], most: int) -> dict[str, list[Any]]:
    """Thin out the longest lists of values, until they have at most `most` combinations."""
    at = dict(at)
    while prod(map(len, at.values())) > max(most, 1):
        longest = max(at, key=lambda name: len(at[name]))
        at[longest] = interactions.thinned(at[longest], len(at[longest]) - 1)
    return at


def _panels(caption: str, count: int, draw: Callable[[Any], Any]) -> Picture:
    """Draw a plot of `count` panels that share their vertical axis."""
    down, across = plots.panel_shape(count)

    def in_panels(ax: Any) -> None:
        figure = ax.figure
        ax.remove()
        axes = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
        for spare in axes[count:]:
            spare.remove()
        draw(axes[:count])

    return picture(caption, (7.4 if count == 1 else 9.0, 0.8 + 3.0 * down), in_panels)
