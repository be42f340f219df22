"""The page of a fitted regression, and the tables on it."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.fitters.measurement.fitter import CHECKED_GRADES
from ordinalkit.analysis.regression.post_estimation import interactions
from ordinalkit.analysis.regression.post_estimation.cuts import slopes_by_cut
from ordinalkit.analysis.regression.post_estimation.grid import NotEstimableWarning
from ordinalkit.analysis.regression.post_estimation.tests import (
    proportional_odds_test,
    scale_test,
)
from ordinalkit.analysis.regression.state import FittedState
from ordinalkit.core.output.document import Block, Cell, Heading, Paragraph, TableBlock, as_table
from ordinalkit.inference.summary import RegressionSummary
from ordinalkit.plots import caterpillar, odds
from ordinalkit.plots import regression as plots
from ordinalkit.plots.forest import forest_size
from ordinalkit.report.document import html
from ordinalkit.report.pictures import picture
from ordinalkit.report.regression.effects import Effects
from ordinalkit.report.regression.findings import findings
from ordinalkit.report.regression.imputations import imputation_blocks
from ordinalkit.report.regression.longitudinal import longitudinal_report
from ordinalkit.report.regression.requests import Requests
from ordinalkit.report.regression.tables import OF_THE_SUMMARY

#: The checks fit a wider model twice for each term. Past this many rows × columns × terms, or
#: this many columns × levels, the page leaves them out.
MOST_WORK, MOST_SLOPES = 50_000_000, 1_000

_MIXED_COST = 100  # a fit with random effects, in fits without them
_MOST_LINES = 60
_MOST_BY_CUT, _MOST_LINES_BY_CUT = 3, 30
_MODES = ["group", "level", "term", "mode", "std_error"]
_CHECKS = {
    "proportional_odds_test": (
        proportional_odds_test,
        "Does one slope serve all thresholds? A small p-value says that the "
        "term should be non-proportional.",
    ),
    "scale_test": (
        scale_test,
        "Does a term change the spread? A small p-value puts it in the scale.",
    ),
}


def report(
    analysis: Analysis,
    state: FittedState,
    summary: RegressionSummary,
    tested: dict[str, pd.DataFrame],
    requests: Requests,
    table: str,
    notices: list[str],
) -> tuple[str, dict[str, pd.DataFrame]]:
    """Return the page, and its tables by name. A table with nothing to hold has only its header.

    `tested` holds the tests of terms, main effects and variances, which the caller may have made.
    """
    tables = {name: getattr(summary, name) for name in OF_THE_SUMMARY}
    tables |= tested
    with warnings.catch_warnings(action="ignore", category=NotEstimableWarning):
        longitudinal, own_tables = longitudinal_report(
            analysis, summary.confidence, requests.time_in, requests.tipping_point
        )
        effects = Effects(requests, state, summary.confidence)
        tables |= effects.tables | own_tables
        checks = _checks(requests, state, tables)
        sentences = findings(analysis, state.facts, summary, tables, requests)
        forest = list(_forest(requests, state))
    headline, *body = summary.blocks[: len(summary.blocks) - len(summary.notes)]
    blocks: list[Block] = [
        *map(Paragraph, sentences),
        *map(Paragraph, [*summary.notes, *notices]),  # which say whether to trust what follows
        *effects.over_time,
        *longitudinal,
        *forest,
        Heading("Estimates"),
        headline,
        *(_with_places(analysis, block) for block in body),
        *_tests(tables),
        *_random_effects(state, tables),
        *effects.blocks,
        *imputation_blocks(analysis),
        *checks,
    ]
    facts = state.facts
    label = facts.labels.get(facts.response, facts.response)
    return html(f"{label}: {summary.title.lower()} of {table}", blocks), tables


def _forest(requests: Requests, state: FittedState) -> Iterator[Block]:
    summary = state.summary(0.95, requests.analysis.fit)
    lines = odds.coefficient_lines(requests.analysis, summary, state.facts.curves, requests.at)
    if len(lines):
        caption = "The odds ratios" if summary.link == "logit" else "The latent effects"
        caption += ", given the random effects" if requests.analysis.predictors.random else ""
        caption += ", given the previous level" if requests.is_transition_model else ""
        caption += f" (the first {_MOST_LINES})" if len(lines) > _MOST_LINES else ""
        lines = lines.iloc[:_MOST_LINES]
        yield picture(caption, forest_size(len(lines)), partial(odds.coefficients, summary, lines))


def _with_places(analysis: Analysis, block: Block) -> Block:
    """Say, under the name of a term within an interaction, where its figures hold."""
    if not isinstance(block, TableBlock) or block.caption.startswith("Logarithm of the scale"):
        return block
    places = interactions.where_coefficients_hold(analysis)

    def labelled(name: Cell) -> Cell:
        column = name.text.rpartition(": ")[0]
        if name.text in places:
            return name._replace(subtitle=f"at {places[name.text]}")
        if others := interactions.modifiers(analysis, column):  # its effect between quartiles
            return name._replace(subtitle=f"averaged over {' and '.join(others)}")
        return name

    return block._replace(rows=[[labelled(name), *figures] for name, *figures in block.rows])


def _tests(tables: dict[str, pd.DataFrame]) -> Iterator[Block]:
    if len(tables["term_tests"]):
        yield Heading("Tests of terms")
        caption = "Each term that no interaction contains, tested by leaving it out"
        yield as_table(caption, tables["term_tests"])
    if len(tables["main_effect_tests"]):
        caption = "Each term within an interaction, tested in the model without that interaction"
        yield as_table(caption, tables["main_effect_tests"])


def _by_cut(requests: Requests, tests: pd.DataFrame) -> Iterator[Block]:
    """Draw the slopes at each cut: of the first column, and of those most in doubt."""
    analysis, design = requests.analysis, requests.analysis.designs.location
    doubtful = tests[tests["p_value"] < 0.05].sort_values("p_value").index
    terms = [design.terms[name] for name in [*tests.index[:1], *doubtful]]
    names = dict.fromkeys(name for term in terms for name in sorted(design.columns_of(term)))
    for name in list(names)[:_MOST_BY_CUT]:
        with suppress(ValueError):  # it has no slope of its own
            table = slopes_by_cut(analysis, name, _few_settings(requests, name), 0.95)
            count = len(table) + int(np.sum(table["cut"] == table["cut"].iloc[0]))
            if count <= _MOST_LINES_BY_CUT:
                caption = f"The effect of {name} at each cut, below the one for all cuts"
                yield picture(
                    caption,
                    forest_size(count),
                    partial(odds.by_cut, analysis.fit.layout.link, table),
                )


def _few_settings(requests: Requests, name: str) -> dict[str, list[Any]] | None:
    """Return the last visit, and the first and last values of each other modifier."""
    analysis, time = requests.analysis, interactions.time_column(requests.analysis)
    settings = {
        other: interactions.thinned(
            requests.at.get(other) or interactions.shown_values(analysis, other),
            1 if other == time else 2,
        )
        for other in interactions.modifiers(analysis, name)
    }
    return settings or None


def _random_effects(state: FittedState, tables: dict[str, pd.DataFrame]) -> list[Block]:
    effects = {} if state.components is None else state.components.effects()
    caption = "Each random term and slope, tested by leaving it out"
    blocks: list[Block] = [Heading("Random effects"), as_table(caption, tables["variance_tests"])]
    parts = []
    for group, table in effects.items():
        width = table.shape[1] // 2
        for j, term in enumerate(table.columns[:width]):
            modes, errors = table.iloc[:, [j, width + j]].to_numpy().T
            parts.append(
                pd.DataFrame(
                    dict(zip(_MODES, (group, table.index, term, modes, errors), strict=True))
                )
            )
            caption = f"{term} for each {group}. The blue intervals leave out 0."
            draw = partial(caterpillar.random_effects, {group: table.iloc[:, [j, width + j]]}, None)
            blocks.append(picture(caption, (7.0, caterpillar.height(table)), draw))
    tables["random_effects"] = pd.concat(parts) if parts else pd.DataFrame(columns=_MODES)
    return blocks if parts else []


def _checks(requests: Requests, state: FittedState, tables: dict[str, pd.DataFrame]) -> list[Block]:
    analysis = requests.analysis
    n_rows, n_columns = analysis.predictors.rows.X.shape
    n_levels, n_terms = len(analysis.fit.levels), len(analysis.designs.location.terms)
    work = n_rows * n_columns * n_terms * (_MIXED_COST if analysis.predictors.random else 1)
    n_levels = min(n_levels, CHECKED_GRADES) if analysis.sample.is_continuous else n_levels
    affordable = work * len(analysis.each) <= MOST_WORK and n_columns * n_levels <= MOST_SLOPES
    blocks: list[Block] = [Heading("Checks of the model")]
    for name, (test, caption) in _CHECKS.items():
        tables[name] = tables["term_tests"].iloc[:0]
        if affordable and n_levels > 2 and len(table := test(analysis)):
            tables[name] = table
            blocks.append(as_table(caption, table))
            blocks += _by_cut(requests, table) if name == "proportional_odds_test" else []
    if not affordable:
        blocks.append(
            Paragraph(
                "The tests of proportional odds and of scale are left out, since they would take "
                "long for a model of this size. In Python, proportional_odds_test and scale_test "
                "give them."
            )
        )
    caption = (
        "Surrogate residuals. If the model is right, their quartiles follow the dashed lines on "
        "the left, and the points follow the line on the right."
    )
    return [
        *blocks,
        picture(caption, (9, 3.8), lambda ax: plots.residuals(analysis, state, None, 0, ax), 2),
    ]
