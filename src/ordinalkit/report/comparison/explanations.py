"""The section on what matters: feature importance, reasons, partial dependence and odds ratios."""

import math
from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from ordinalkit.core.arguments import spell
from ordinalkit.core.output.document import Block, Cell, Heading, TableBlock, cells
from ordinalkit.core.output.metric_names import METRIC_NAMES
from ordinalkit.data.problem import Problem
from ordinalkit.plots import style
from ordinalkit.plots.dependence import dependence_curve, draw_dependence, shows_seasons
from ordinalkit.report.comparison.parts import (
    Spelling,
    column_cell,
    counted,
    features_for,
    remark,
    subheading,
)
from ordinalkit.report.findings import Diagnostics, Leaderboard, entity_columns
from ordinalkit.report.pictures import vector_picture

_MOST_IMPORTANT = 20
_MOST_ODDS = 20
_MOST_WORDS = 15
_MOST_PANELS = 4


def explanations_section(
    problem: Problem, board: Leaderboard, evidence: Diagnostics, spelling: Spelling
) -> Iterator[Block]:
    """Yield the section."""
    yield Heading("What matters")
    yield from _importances(problem, board, evidence)
    for column, contributions in evidence.words.items():
        yield from _words(column, contributions)
    yield from _explained_rows(evidence)
    yield from _partial_dependence(problem, board, evidence)
    yield from _odds_ratios(problem, evidence.odds_ratios.table)
    for note in evidence.odds_ratios.notes:
        yield remark(spell(note, spelling))


def _importances(problem: Problem, board: Leaderboard, evidence: Diagnostics) -> Iterator[Block]:
    by_split, metric = evidence.importances, evidence.importance_metric
    if metric != board.metric:
        metric = f"the {METRIC_NAMES[metric].meaning}, which is the probabilities' error,"
    yield subheading("Permutation importance")
    if by_split is None:
        yield remark("The table has too many columns to shuffle each in turn.")
        return
    means = by_split.mean(axis="columns").sort_values(ascending=False, kind="stable")
    spreads, longest = by_split.std(axis="columns"), max(means.max(), 1e-12)
    rows = [
        [
            column_cell(problem, name),
            f"{means[name]:z.3f}",
            "" if math.isnan(spreads[name]) else f"{spreads[name]:.3f}",
            Cell("", bar=max(means[name], 0) / longest),
        ]
        for name in means.index[:_MOST_IMPORTANT]
    ]
    caption = (
        f"How much {metric} worsens when one column is shuffled among held-out rows, over "
        f"{counted(by_split.shape[1], 'split')}. It shows what the model relies on, not what "
        "causes what; columns that carry the same information share the credit."
    )
    yield TableBlock(caption, ["column", "importance", "± sd", ""], cells(rows))
    if n_more := len(means) - len(rows):
        yield remark(f"The other {n_more} matter less.")


def _words(column: str, contributions: list[tuple[str, float]]) -> Iterator[Block]:
    rows = []
    for side, sign in (("higher", 1), ("lower", -1)):
        words = [f"{w}\N{NO-BREAK SPACE}({by:+.2f})" for w, by in contributions if by * sign > 0]
        rows.append([side, " · ".join(words[:_MOST_WORDS])])
    yield subheading(f"Predictive words in {column}")
    caption = "How far each word moves the text's own score, in levels, in a text that has it."
    yield TableBlock(caption, ["towards", "words"], cells(rows), n_remarks=1)


def _explained_rows(evidence: Diagnostics) -> Iterator[Block]:
    if not evidence.explained:
        return
    yield subheading("Some held-out rows, and why they got their level")
    caption = (
        "Each reason moves the row's expected level by the amount in brackets. These are real rows "
        "of the table, so share this page as you would share the data."
    )
    rows = [[r["true"], r["predicted"], "; ".join(r["reasons"])] for r in evidence.explained]
    header = ["true", "predicted", "main reasons"]
    yield TableBlock(caption, header, cells(rows), n_labels=2, n_remarks=1)


def _partial_dependence(
    problem: Problem, board: Leaderboard, evidence: Diagnostics
) -> Iterator[Block]:
    X = problem.X
    # A text has no values to go along.
    drawable = X.loc[:, [dtype == "category" or dtype.kind != "O" for dtype in X.dtypes]]
    drawable = drawable.drop(columns=entity_columns(X))
    columns = [name for name in evidence.main_columns if name in drawable and X[name].count()]
    columns = columns[:_MOST_PANELS]
    if (found := evidence.probabilities) is None or not columns:
        return
    panels = [(name, "trend") for name in columns]
    panels += [(name, "season") for name in columns if shows_seasons(X[name])]
    panels = sorted(panels, key=lambda panel: columns.index(panel[0]))[:_MOST_PANELS]
    across = min(len(panels), 2)
    down = math.ceil(len(panels) / across)
    figure = Figure(figsize=(3.5 * across + 1.7, 3.1 * down), layout="constrained")
    axes = [figure.add_subplot(down, across, i + 1) for i in range(len(panels))]
    features = features_for(found.model, problem)
    curves = [
        dependence_curve(found.model, features, X.columns.get_loc(name), part, problem.weights)
        for name, part in panels
    ]
    # Where the lowest level fills most of every panel, its part is cut, so that the others show.
    floor = min(curve.shares[:, 0].min() for curve in curves)
    floor = math.floor(20 * floor - 0.2) / 20 if floor > 0.5 else 0
    draw_dependence(axes, curves, across)
    for panel, (name, part) in zip(axes, panels, strict=True):
        label = style.plain(problem.labels_of_columns.get(name, name), 40, 2)
        panel.set_xlabel(f"{label} ({part})" if X[name].dtype.kind == "M" else label)
        panel.set_ylim(floor, 1)
    whose = "" if found.name == board.winner_name else f" in {found.name}"
    yield subheading(f"Partial dependence{whose}")
    yield remark(
        "The mean probability of each level, when one of the main columns is set to each value and "
        "the others stay as they are." + (f" The axis starts at {floor:g}." if floor else "")
    )
    yield vector_picture(
        axes[0], "Each level's probability, stacked, across the values of the main columns"
    )


def _odds_ratios(problem: Problem, ratios: pd.DataFrame | None) -> Iterator[Block]:
    yield subheading("Odds ratios")
    if ratios is None or ratios.empty:
        yield remark("There are none to show. Choose the terms yourself with regress.", "regress")
        return
    yield remark(
        "From a proportional odds model with no penalty, which holds the other columns fixed and "
        "takes every effect as a straight line. Above 1, a change goes with higher levels. For "
        "interactions, curves and tests, use regress.",
        code="regress",
    )
    header = ["column", "change", "odds ratio"]
    if "lower" in ratios:
        header.append("95% interval")
    rows, previous = [], None
    for term in ratios.head(_MOST_ODDS).to_dict("records"):
        name = "" if term["column"] == previous else column_cell(problem, term["column"])
        row = [name, term["change"], _ratio(term["odds_ratio"])]
        if "lower" in term:
            row.append(f"{_ratio(term['lower'])} to {_ratio(term['upper'])}")
        rows.append(row)
        previous = term["column"]
    yield TableBlock("", header, cells(rows), n_labels=2)
    if n_more := len(ratios) - len(rows):
        yield remark(f"{n_more} more, of the columns that matter less, are left out.")


def _ratio(value: float) -> str:
    return f"{value:.2f}" if 0.1 <= value < 1000 else f"{value:.2g}"
