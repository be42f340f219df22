"""The part of a regression's page that has each column's effects."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.post_estimation.contrasts import contrasts
from ordinalkit.analysis.regression.post_estimation.effects import (
    Change,
    average_effects,
    moves_in_steps,
    win_probability,
)
from ordinalkit.analysis.regression.post_estimation.grid import usual_values
from ordinalkit.analysis.regression.post_estimation.subgroups import effects_within
from ordinalkit.analysis.regression.state import FittedState
from ordinalkit.core.output.document import Block, Heading, Paragraph, as_table, format_number
from ordinalkit.plots import odds
from ordinalkit.plots import regression as plots
from ordinalkit.plots.forest import forest_size
from ordinalkit.report.pictures import picture

#: The page has the effects of this many columns, and contrasts among this many categories.
MOST_COLUMNS, MOST_CATEGORIES = 20, 12
#: A column of up to this many categories also gets a trial's figures.
_MOST_ARMS = 3
_TABLES = ("average_effects", "contrasts", "trial_figures")
_INTERVAL = ["estimate", "std_error", "lower", "upper", "p_value"]


class Effects:
    """Each column's blocks, and the tables that they add up to."""

    def __init__(self, analysis: Analysis, state: FittedState, confidence: float) -> None:
        self._analysis, self._state, self._confidence = analysis, state, confidence
        self._parts: dict[str, list[pd.DataFrame]] = {name: [] for name in _TABLES}
        inputs, labels = self._analysis.designs.inputs, state.facts.labels
        self.blocks: list[Block] = []
        for name in inputs[:MOST_COLUMNS]:
            label = f": {labels[name]}" if name in labels else ""
            self.blocks.append(Heading(f"Effect of {name}{label}"))
            self._add(self._of_column(name))
        if len(inputs) > MOST_COLUMNS:
            self.blocks.append(
                Paragraph(
                    f"The page has the effects of the first {MOST_COLUMNS} of {len(inputs):,} "
                    "columns. In Python, average_effects and plot_effects give the others."
                )
            )
        self._add(self._within_subgroups())

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        empty = pd.DataFrame(columns=["column"])
        return {name: pd.concat(parts) if parts else empty for name, parts in self._parts.items()}

    def _add(self, blocks: Iterator[Block]) -> None:
        try:
            for block in blocks:
                self.blocks.append(block)
        except ValueError as error:  # an aliased column, or a term with no value at some settings
            self.blocks.append(Paragraph(str(error)))

    def _of_column(self, name: str) -> Iterator[Block]:
        analysis, values = self._analysis, usual_values(self._analysis, name)
        if values is not None and len(values) > plots.MOST_CATEGORIES:
            yield Paragraph(f"It has {len(values):,} categories, too many to show here.")
            return
        caption = "Each level's probability"
        if analysis.sample.is_continuous:
            caption = f"The mean and the quartiles of {analysis.sample.response}"
        caption += ", averaged over the other columns"
        caption += (
            " and the groups" if analysis.predictors.random else ""
        ) + ", with 95% intervals"
        yield picture(
            caption, (7.4, 3.8), partial(plots.effects, analysis, self._state, name, None, False)
        )
        if values is not None or not moves_in_steps(analysis, name):
            yield self._average_effects(name)
        if values and len(values) <= _MOST_ARMS:
            yield self._trial_figures(name)
        if values and len(values) <= MOST_CATEGORIES and name in analysis.designs.location.inputs:
            table = contrasts(analysis, name, None, self._confidence)
            listed = table.reset_index().assign(column=name)[["column", "contrast", *table]]
            self._parts["contrasts"].append(listed)
            if len(values) > 2:
                caption = (
                    "Differences on the latent scale, with Holm's p-values and joint intervals"
                )
                yield as_table(caption, table.iloc[:, :6])

    def _effects(self, name: str, of: str) -> pd.DataFrame:
        change = Change.read(self._analysis, name, None, None)
        return average_effects(self._analysis, change, of, self._confidence)

    def _average_effects(self, name: str) -> Block:
        sample = self._analysis.sample
        of = "mean" if sample.is_continuous else "levels"
        table = self._effects(name, of).iloc[:, 1:]
        listed = table.assign(column=name)[["column", "change", *table.columns[:-1]]]
        self._parts["average_effects"].append(listed)
        if of == "mean":
            return as_table(
                f"Average change in the mean of {sample.response}", table.set_index("change")
            )
        cells = [
            f"{format_number(row.estimate)} ± {format_number(row.upper - row.estimate)}"
            for row in table.itertuples()
        ]
        wide = table.assign(cell=cells).pivot(index="change", columns="level", values="cell")
        caption = (
            f"Average change in each level's probability, with {100 * self._confidence:g}% margins"
        )
        return as_table(caption, wide.loc[table["change"].unique(), self._analysis.fit.levels])

    def _trial_figures(self, name: str) -> Block:
        analysis, sample = self._analysis, self._analysis.sample
        wins = win_probability(analysis, Change.read(analysis, name, None, None), self._confidence)
        odds_of_winning = {"estimate": "win_odds", "lower": "odds_lower", "upper": "odds_upper"}
        parts = [
            wins.assign(figure="win probability"),
            wins.assign(figure="win odds", std_error=float("nan")).assign(
                **{own: wins[other] for own, other in odds_of_winning.items()}
            ),
        ]
        if not sample.is_continuous:
            risks = self._effects(name, "cumulative")
            parts += [
                self._effects(name, "mean").assign(figure="difference in mean level"),
                risks.assign(figure=[f"risk difference, up to {v}" for v in risks["level"]]),
            ]
        table = pd.concat(parts).assign(column=name)
        table = table.reindex(columns=["column", "change", "figure", *_INTERVAL, "nnt"])
        self._parts["trial_figures"].append(table)
        caption = "Adjusted differences between the groups"
        if not sample.is_continuous:
            caption += " (nnt: the number needed to treat)"
        table = table.assign(nnt=table["nnt"].abs()).sort_values(
            "change", key=lambda c: pd.Series(pd.factorize(c)[0]), kind="stable"
        )
        return as_table(
            caption, table.set_index(table["change"] + ": " + table["figure"]).iloc[:, 3:]
        )

    def _within_subgroups(self) -> Iterator[Block]:
        """Draw a forest plot for each interaction of two columns of a few categories."""
        analysis, design = self._analysis, self._analysis.designs.location
        sizes = {name: len(usual_values(analysis, name) or ()) for name in design.inputs}
        few = sorted(
            (name for name in sizes if 0 < sizes[name] <= MOST_CATEGORIES), key=sizes.__getitem__
        )
        terms = [design.columns_of(term) for term in design.terms.values()]
        for arm, by in combinations(few, 2):
            if {arm, by} in terms and sizes[arm] <= _MOST_ARMS:
                table = effects_within(analysis, arm, by, "odds_ratio", None, 0.95)
                yield Heading(f"Effect of {arm} within {by}")
                draw = partial(odds.subgroups, analysis.fit.layout.link, table, arm, "odds_ratio")
                yield picture(
                    f"The effect of {arm} in each subgroup", forest_size(len(table) + 1), draw
                )
