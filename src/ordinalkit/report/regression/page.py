"""The page of a fitted regression, and the tables on it."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.post_estimation import interactions
from ordinalkit.analysis.regression.post_estimation.grid import NotEstimableWarning
from ordinalkit.analysis.regression.state import FittedState
from ordinalkit.core.output.document import Block, Cell, Heading, Paragraph, TableBlock, as_table
from ordinalkit.inference.summary import RegressionSummary
from ordinalkit.plots import caterpillar, odds
from ordinalkit.plots import regression as plots
from ordinalkit.plots.forest import forest_size
from ordinalkit.report.document import html
from ordinalkit.report.pictures import picture
from ordinalkit.report.regression.checks import Checks
from ordinalkit.report.regression.effects import Effects
from ordinalkit.report.regression.findings import findings
from ordinalkit.report.regression.imputations import imputation_blocks
from ordinalkit.report.regression.longitudinal import longitudinal_report
from ordinalkit.report.regression.requests import Requests
from ordinalkit.report.regression.tables import OF_THE_SUMMARY

_MOST_LINES = 60
_MOST_LINES_BY_CUT = 30
_MODES = ["group", "level", "term", "mode", "std_error"]
_CHECKS = {
    "proportional_odds_test": "Does one slope serve all thresholds? A small p-value says that the "
    "term should be non-proportional.",
    "scale_test": "Does a term change the spread? A small p-value puts it in the scale.",
}


def report(
    analysis: Analysis,
    state: FittedState,
    summary: RegressionSummary,
    tested: dict[str, pd.DataFrame],
    requests: Requests,
    get_checks: Callable[[], Checks],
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
        forest, residuals = list(_forest(requests, state)), _residuals(analysis, state)
        checks = list(_checks(analysis, get_checks(), tables))
        sentences = findings(analysis, state.facts, summary, tables, requests)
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
        residuals,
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


def _by_cut(link: str, tables: dict[str, pd.DataFrame]) -> Iterator[Block]:
    for name, table in tables.items():
        count = len(table) + int(np.sum(table["cut"] == table["cut"].iloc[0]))
        if count <= _MOST_LINES_BY_CUT:
            caption = f"The effect of {name} at each cut, below the one for all cuts"
            yield picture(caption, forest_size(count), partial(odds.by_cut, link, table))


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


def _checks(analysis: Analysis, checks: Checks, tables: dict[str, pd.DataFrame]) -> Iterator[Block]:
    yield Heading("Checks of the model")
    for name, caption in _CHECKS.items():
        tables[name] = tables["term_tests"].iloc[:0]
        if len(table := checks.tests.get(name, ())):
            tables[name] = table
            yield as_table(caption, table)
        if name == "proportional_odds_test":
            yield from _by_cut(analysis.fit.layout.link, checks.by_cut)
    if not checks.are_affordable:
        yield Paragraph(
            "The tests of proportional odds and of scale are left out, since they would take "
            "long for a model of this size. In Python, proportional_odds_test and scale_test "
            "give them."
        )


def _residuals(analysis: Analysis, state: FittedState) -> Block:
    caption = (
        "Surrogate residuals. If the model is right, their quartiles follow the dashed lines on "
        "the left, and the points follow the line on the right."
    )
    return picture(caption, (9, 3.8), lambda ax: plots.residuals(analysis, state, None, 0, ax), 2)
