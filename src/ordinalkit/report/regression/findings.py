"""A regression's findings, in plain sentences."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.longitudinal.occupancy import Occupancy
from ordinalkit.analysis.regression.post_estimation import grid, interactions
from ordinalkit.analysis.regression.post_estimation.effects import PER_UNIT, Change
from ordinalkit.analysis.regression.post_estimation.latent import (
    as_odds_ratios,
    conditional_effects,
)
from ordinalkit.analysis.regression.post_estimation.trial import (
    ODDS_RATIO,
    RISK_DIFFERENCE,
    WIN_PROBABILITY,
    trial_figures,
)
from ordinalkit.core.messages import listing
from ordinalkit.core.output.document import format_p_value
from ordinalkit.inference.notes import Facts
from ordinalkit.inference.summary import ODDS, RegressionSummary
from ordinalkit.report.regression.requests import Requests

_MOST_SENTENCES, _MOST_SETTINGS = 8, 4
_EVENTS = {
    "cumulative": "a higher {}",
    "adjacent": "the next level of {}",
    "sequential": "going on past a level of {}",
}


def findings(
    analysis: Analysis,
    facts: Facts,
    summary: RegressionSummary,
    tables: dict[str, pd.DataFrame],
    requests: Requests,
) -> list[str]:
    """Say what each term does, the clearest first, and whether the model's assumption holds."""
    design = analysis.designs.location
    tests, level = tables["term_tests"]["p_value"], 1 - summary.confidence
    tests = tests[tests.index.isin(design.terms)]
    clear = tests[tests < level].sort_values(kind="stable")
    left_out = (
        f", after {summary.n_dropped:,} were left out for blanks" if summary.n_dropped else ""
    )
    wording = _Wording(requests, summary)
    sentences = [
        f"The model explains {facts.response} in {summary.n_rows:,.0f} rows{left_out}."
        + (" Each effect holds the other terms fixed." if len(design.terms) > 1 else "")
    ]
    if requests.is_transition_model:
        sentences[0] += " The effects that follow are on one step, from the previous level."
    sentences = [*wording.of_the_visits(), *sentences]
    if not summary.converged:
        sentences.insert(0, "The fit did not converge, so read the notes before any figure.")
    sentences += [wording.of(term, p) for term, p in clear.head(_MOST_SENTENCES).items()]
    if len(clear) > _MOST_SENTENCES:
        sentences.append(
            f"There are clear effects of {listing(clear.index[_MOST_SENTENCES:])} too."
        )
    unclear = tests[tests >= level]
    if 0 < len(unclear) <= 2:
        sentences += [wording.of(term, p, is_clear=False) for term, p in unclear.items()]
    elif len(unclear):
        sentences.append(f"The rows show no clear effect of {listing(unclear.index)}.")
    sentences += wording.of_conditional_coefficients()
    if "proportional_odds_test" not in tables:
        return sentences
    checks = tables["proportional_odds_test"]["p_value"].dropna()
    if len(doubtful := checks[checks < level / max(len(checks), 1)]):
        sentences.append(
            f"The effect of {listing(doubtful.index)} differs between the cuts of "
            f"{facts.response}, so one figure for all cuts is an average."
        )
    return sentences


class _Wording:
    def __init__(self, requests: Requests, summary: RegressionSummary) -> None:
        analysis = requests.analysis
        self.requests, self.analysis, self.summary = requests, analysis, summary
        self.described: set[str] = set()
        self.design = analysis.designs.location
        self.percent = f"{100 * summary.confidence:g}%"
        self.event = _EVENTS[analysis.fit.layout.family].format(analysis.sample.response)

    def of(self, term: str, p: float, *, is_clear: bool = True) -> str:
        """Describe a term, by its strongest coefficient if it has several."""
        variables, test = self.design.terms[term], f"p {format_p_value(p, '= ')}"
        if len(variables) > 1:
            first, *others = (" and ".join(sorted(self.design.columns_of([v]))) for v in variables)
            verb = "depends" if is_clear else "does not clearly depend"
            lead = f"The effect of {first} {verb} on {' and '.join(others)} ({test})."
            return " ".join([lead, *self._at_values(self._focus(variables))])
        columns = self.design.columns_of(variables)
        if any(columns < self.design.columns_of(other) for other in self.design.terms.values()):
            focus = self._focus(variables)
            others = interactions.modifiers(self.analysis, focus)
            lead = f"The effect of {focus} is modelled as depending on {' and '.join(others)}."
            return " ".join([lead, *self._at_values(focus)])
        lead = "" if is_clear else f"The rows show no clear effect of {term}. "
        if variables[0] in self.design.curves:
            starts = tuple(f"{name}: " for name in columns)
            table = self.summary.quartile_effects
            rows = table[table.index.str.startswith(starts)] if len(table) else table
        else:
            places = self.analysis.fit.places(self.design.term_columns[term])
            rows = self.summary.coefficients.loc[[self.analysis.fit.names[i] for i in places]]
        if not len(rows := rows.dropna(subset="statistic")):
            return lead or f"{term} has a clear effect ({test})."
        name = rows["statistic"].abs().idxmax()
        subject = self._subject(str(name), variables[0])
        several = f"over all of {term}, " if len(self.design.term_columns[term]) > 1 else ""
        return f"{lead}{subject} {self._effect(rows.loc[name])}; {several}{test})."

    def of_the_visits(self) -> list[str]:
        """Give the arm's effect at the last visit, or say that the effects are over all visits."""
        analysis, requests, visits = self.analysis, self.requests, self.analysis.sample.visits
        if visits is None or (time := visits.columns.time) is None:
            return []
        if requests.is_transition_model:
            return self._of_occupancies()
        if len(np.unique(visits.times[analysis.sample.origin])) == 1:
            return []
        if requests.time is None:
            return [
                f"The formula has no term for {time}, so each effect is one figure for all visits. "
                f"For the effect at a visit, add an interaction with {time}."
            ]
        if (arm := requests.arm) is None:
            return []
        at, time = requests.settings(arm)[0], requests.time
        last = interactions.visit_values(analysis)[-1]
        visit = requests.at.get(time, [last])[-1]
        settled = self._settled_at(time, visit, [name for name in at if name not in requests.at])
        at |= settled
        change = Change.read(analysis, arm, requests.values(arm), at=at | {time: [visit]})
        table = trial_figures(analysis, change, self.summary.confidence)
        size, over = (
            len(table) // len(change.labels()),
            interactions.averaged_over(analysis, change),
        )
        sentences = []
        for place, where in enumerate(grid.describe_rows(change.at)):
            for step, other in enumerate(change.arms()[1:]):
                start = (place * len(change.steps) + step) * size
                lead = (
                    f"At the last visit ({where}{over})" if visit == last else f"At {where}{over}"
                )
                lead += f", against {arm} = {change.arms()[0]}, {other}"
                sentences.append(self._of_figures(lead, table.iloc[start : start + size]))
        if not {time, *settled} & set(interactions.modifiers(analysis, arm)):
            sentences.append(
                f"The formula has no interaction of {arm} with {time}, so it assumes the same "
                "effect at every visit, with any before treatment."
            )
        return sentences

    def _settled_at(self, time: str, visit: Any, names: list[str]) -> dict[str, list[Any]]:
        """Return the values at a visit of those columns that the time settles."""
        data = self.analysis.sample.X
        return {
            name: data.loc[data[time] == visit, name].iloc[:1].tolist()
            for name in names
            if interactions.values_by_time(self.analysis, name) is not None
            and (data[time] == visit).any()
        }

    def _of_occupancies(self) -> list[str]:
        """Compare the arms' probabilities of the lowest and the highest level at the last visit."""
        try:
            with warnings.catch_warnings(action="ignore"):  # the page's section has them
                found = Occupancy.of(self.analysis)
                if len(found.arms) < 2:
                    return []
                table = found.differences(self.summary.confidence)
        except ValueError:
            return []
        arms, times, sentences = table.iloc[:, 0], table.iloc[:, 1], []
        last = times.iloc[-1]
        for pair, rows in table[times == last].groupby(arms, sort=False):
            low, high = rows.iloc[0], rows.iloc[-1]
            sentences.append(
                f"At the last visit ({found.columns.time} = {grid.spelt_value(last)}), with each "
                f"subject carried forward from their first, the difference {pair} in the "
                f"probability that {self.analysis.sample.response} is {low['level']} is "
                f"{self._interval(low)}), and that it is {high['level']}, {self._interval(high)})."
            )
        return sentences

    def _of_figures(self, lead: str, figures: pd.DataFrame) -> str:
        """Describe one comparison of `trial_figures`, with the cut nearest to the median."""
        sample, rows = self.analysis.sample, figures.dropna(subset="lower").set_index("figure")
        if WIN_PROBABILITY not in rows.index:
            return f"{lead} has an effect that the rows can't determine."
        win = rows.loc[WIN_PROBABILITY]
        if sample.is_continuous:
            row = rows.loc["difference in mean"]
            text = f"{lead} changes the mean of {sample.response} by {self._interval(row)}"
            text += f"; p {format_p_value(row['p_value'], '= ')})."
        else:
            below = np.bincount(sample.ranks, sample.shares).cumsum()[:-1]
            level = self.analysis.fit.levels[int(np.abs(below - 0.5).argmin())]
            row = figures.set_index("figure").loc[f"{RISK_DIFFERENCE}, up to {level}"]
            text = (
                f"{lead} changes the probability that {sample.response} is {level} or lower by "
                f"{self._interval(row)}; p {format_p_value(row['p_value'], '= ')})"
            )
            is_clear = row["lower"] * row["upper"] > 0
            text += f", a number needed to treat of {abs(row['nnt']):,.1f}." if is_clear else "."
        if len(odds := rows[rows.index.str.startswith(ODDS_RATIO)]) == 1:
            text += f" The {odds.index[0]}, for {self.event}, is {self._interval(odds.iloc[0])})."
        return f"{text} The win probability, of being the higher, is {self._interval(win)})."

    def of_conditional_coefficients(self) -> list[str]:
        """Warn that the summary's coefficients of terms within interactions hold at one point."""
        places = interactions.where_coefficients_hold(self.analysis)
        if not places:
            return []
        name, place = next(iter(places.items()))
        return [
            "In the table of coefficients, a term within an interaction has its effect at one "
            f"point only: {name} is the effect at {place}."
        ]

    def _focus(self, variables: list[str]) -> str:
        """Choose the column of a term whose effect to give at the others' values."""
        time = interactions.time_column(self.analysis)
        asked = [self.requests.arm, *self.requests.effects]

        def rank(name: str) -> tuple[bool, bool, float]:
            count = len(grid.usual_values(self.analysis, name) or ()) or np.inf
            return name not in asked, name == time, count

        columns = self.design.columns_of(variables)
        return min((name for name in self.design.inputs if name in columns), key=rank)

    def _at_values(self, name: str) -> list[str]:
        """Give a column's effect at some of its modifiers' values, unless that has been done."""
        if name in self.described:
            return []
        self.described.add(name)
        try:
            with warnings.catch_warnings(action="ignore", category=grid.NotEstimableWarning):
                table = conditional_effects(
                    self.analysis, name, self.requests.at, self.summary.confidence
                )
        except ValueError:  # a term has no value at the settings
            return []
        if (table["cut"] != "").any() or not len(table := table.dropna(subset="lower")):
            return []
        strengths = (table["estimate"] / table["std_error"]).abs()
        change = table["change"][strengths.idxmax()]
        own = table[table["change"] == change]
        own = own.loc[interactions.thinned(list(own.index), _MOST_SETTINGS)]
        verb = f"moves the latent scale towards {self.event}"
        if self.summary.link == "logit":
            own, verb = as_odds_ratios(own), f"multiplies the odds of {self.event}"
        subject = (
            f"One unit more of {name}"
            if change == PER_UNIT
            else f"A change of {name} from {change}"
        )
        parts = [f"by {self._interval(row)}) at {row['at']}" for _, row in own.iterrows()]
        return [f"{subject} {verb} {'; '.join(parts)}."]

    def _subject(self, name: str, variable: str) -> str:
        if variable in self.design.curves:
            column, _, span = name.rpartition(": ")
            return f"A rise in {column} from {span}"
        if variable in self.design.levels:
            return f"Against {self.design.levels[variable][0]}, {name}"
        return f"One unit more of {name}"

    def _effect(self, row: pd.Series) -> str:
        if "odds_ratio" not in row:
            return f"moves the latent scale towards {self.event} by {self._interval(row)}"
        odds = row[ODDS].set_axis(["estimate", "lower", "upper"])
        return f"multiplies the odds of {self.event} by {self._interval(odds)}"

    def _interval(self, row: pd.Series) -> str:
        """Spell an estimate and its interval, and leave the bracket open."""
        value, low, high = row[["estimate", "lower", "upper"]]
        decimals = int(
            np.clip(np.nan_to_num(1 - np.floor(np.log10(max(high - low, 1e-300)))), 2, 8)
        )
        value, low, high = (f"{each:,.{decimals}f}" for each in (value, low, high))
        return f"{value} ({self.percent} interval {low} to {high}"
