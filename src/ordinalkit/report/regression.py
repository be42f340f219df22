"""The page of a fitted regression, and the tables on it."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from ordinalkit.core.output.document import Block, Heading, Paragraph, Picture, figure
from ordinalkit.plots import caterpillar, style
from ordinalkit.plots import regression as plots
from ordinalkit.regression.answers.effects import moves_in_steps
from ordinalkit.regression.answers.grid import usual_values
from ordinalkit.regression.result import FittedRegression
from ordinalkit.regression.summary import RegressionSummary, tabulate
from ordinalkit.report.document import html

#: The checks fit a wider model twice for each term. Past this many rows × columns × terms, or
#: this many columns × levels, the page leaves them out.
MOST_WORK, MOST_SLOPES = 50_000_000, 1_000
#: The page has the effects of this many columns, and contrasts among this many categories.
MOST_COLUMNS, MOST_CATEGORIES = 20, 12

_MIXED_COST = 100  # a fit with random effects, in fits without them
_MOST_COEFFICIENTS = 60
_MODES = ["group", "level", "term", "mode", "std_error"]
_CHECKS = {
    "proportional_odds_test": "Does one slope serve all thresholds? A small p-value says that the "
    "term should be non-proportional.",
    "scale_test": "Does a term change the spread? A small p-value puts it in the scale.",
}


def report(
    fit: FittedRegression,
    summary: RegressionSummary,
    confidence: float,
    table: str,
    notices: list[str],
) -> tuple[str, dict[str, pd.DataFrame]]:
    """Return the page, and its tables by name. A table with nothing to hold has only its header."""
    names = (
        "coefficients",
        "scale_coefficients",
        "thresholds",
        "variance_components",
        "covariance",
    )
    tables = {name: getattr(summary, name) for name in names} | {"term_tests": fit.term_tests()}
    analysis, layout = fit._analysis, fit._analysis.fit.layout
    # The notes come first here: they say whether to trust what follows.
    headline, *body = summary.blocks[: len(summary.blocks) - len(summary.notes)]
    blocks: list[Block] = [headline, *map(Paragraph, [*summary.notes, *notices])]
    blocks += [Heading("Estimates"), *body]
    if count := min(int(analysis.fit.free[layout.width : layout.size].sum()), _MOST_COEFFICIENTS):
        caption = "The coefficients" + f" (the first {count})" * (count == _MOST_COEFFICIENTS)
        size = plots.coefficient_size(count)
        blocks.append(_picture(caption, size, lambda ax: plots.coefficients(fit, ax, count)))
        caption = "Each term that no interaction contains, tested by leaving it out"
        blocks += [Heading("Tests of terms"), tabulate(caption, tables["term_tests"])]
    blocks += _random_effects(fit, tables)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*depend on aliased coefficients")
        blocks += _effects(fit, confidence, tables)
    blocks += _checks(fit, tables)
    response = analysis.sample.response
    label = fit.model._facts["labels"].get(response, response)
    return html(f"{label}: {summary.title.lower()} of {table}", blocks), tables


def _random_effects(fit: FittedRegression, tables: dict[str, pd.DataFrame]) -> list[Block]:
    tables["variance_tests"] = fit.variance_tests()
    caption = "Each random term and slope, tested by leaving it out"
    blocks: list[Block] = [Heading("Random effects"), tabulate(caption, tables["variance_tests"])]
    parts = []
    for group, table in fit.random_effects.items():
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
            blocks.append(_picture(caption, (7.0, caterpillar.height(table)), draw))
    tables["random_effects"] = pd.concat(parts) if parts else pd.DataFrame(columns=_MODES)
    return blocks if parts else []


def _effects(
    fit: FittedRegression, confidence: float, tables: dict[str, pd.DataFrame]
) -> list[Block]:
    analysis = fit._analysis
    inputs, labels = analysis.designs.inputs, fit.model._facts["labels"]
    blocks: list[Block] = []
    effects: list[pd.DataFrame] = []
    contrasts: list[pd.DataFrame] = []
    for name in inputs[:MOST_COLUMNS]:
        blocks.append(
            Heading(f"Effect of {name}" + (f": {labels[name]}" if name in labels else ""))
        )
        values = usual_values(analysis, name)
        if values is not None and len(values) > plots.MOST_CATEGORIES:
            blocks.append(Paragraph(f"It has {len(values):,} categories, too many to show here."))
            continue
        try:
            for block in _effect(fit, name, values, confidence, effects, contrasts):
                blocks.append(block)
        except ValueError as error:  # an aliased column, or a term with no value at some settings
            blocks.append(Paragraph(str(error)))
    if len(inputs) > MOST_COLUMNS:
        blocks.append(
            Paragraph(
                f"The page has the effects of the first {MOST_COLUMNS} of {len(inputs):,} columns. "
                "In Python, average_effects and plot_effects give the others."
            )
        )
    for key, parts in (("average_effects", effects), ("contrasts", contrasts)):
        tables[key] = pd.concat(parts) if parts else pd.DataFrame(columns=["column"])
    return blocks


def _effect(
    fit: FittedRegression,
    name: str,
    values: list[Any] | None,
    confidence: float,
    effects: list[pd.DataFrame],
    contrasts: list[pd.DataFrame],
) -> Iterator[Block]:
    """Yield one column's part of the page, and add its tables to the lists."""
    analysis = fit._analysis
    caption = "Each level's probability, averaged over the other columns"
    caption += " and the groups" * bool(analysis.predictors.random) + ", with 95% intervals"
    yield _picture(caption, (7.4, 3.8), lambda ax: plots.effects(fit, name, None, False, ax))
    if values is not None or not moves_in_steps(analysis, name):
        table = fit.average_effects(name, confidence=confidence).iloc[:, 1:]
        effects.append(table.assign(column=name)[["column", "change", *table.columns[:-1]]])
        cells = [
            f"{figure(row.estimate)} ± {figure(row.upper - row.estimate)}"
            for row in table.itertuples()
        ]
        wide = table.assign(cell=cells).pivot(index="change", columns="level", values="cell")
        caption = f"Average change in each level's probability, with {100 * confidence:g}% margins"
        yield tabulate(caption, wide.loc[table["change"].unique(), analysis.fit.levels])
    if values and len(values) <= MOST_CATEGORIES and name in analysis.designs.location.inputs:
        table = fit.contrasts(name, confidence=confidence)
        contrasts.append(table.reset_index().assign(column=name)[["column", "contrast", *table]])
        if len(values) > 2:
            caption = "Differences on the latent scale, with Holm's p-values and joint intervals"
            yield tabulate(caption, table.iloc[:, :6])


def _checks(fit: FittedRegression, tables: dict[str, pd.DataFrame]) -> list[Block]:
    analysis = fit._analysis
    n_rows, n_columns = analysis.predictors.rows.X.shape
    n_levels, n_terms = len(analysis.fit.levels), len(analysis.designs.location.terms)
    work = n_rows * n_columns * n_terms * (_MIXED_COST if analysis.predictors.random else 1)
    affordable = work <= MOST_WORK and n_columns * n_levels <= MOST_SLOPES
    blocks: list[Block] = [Heading("Checks of the model")]
    for name, caption in _CHECKS.items():
        tables[name] = tables["term_tests"].iloc[:0]
        if affordable and n_levels > 2 and len(table := getattr(fit, name)()):
            tables[name] = table
            blocks.append(tabulate(caption, table))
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
    return [*blocks, _picture(caption, (9, 3.8), lambda ax: plots.residuals(fit, None, 0, ax), 2)]


def _picture(
    caption: str, size: tuple[float, float], draw: Callable[[Any], Any], panels: int = 1
) -> Picture:
    canvas = Figure(figsize=size, layout="constrained")
    draw(canvas.subplots(ncols=panels))
    return Picture(caption, "", style.png(canvas, dpi=110), alt=caption)
