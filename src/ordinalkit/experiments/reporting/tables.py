"""The report on an experiment: means, ranks and tests for each metric."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordinalkit._messages import listing
from ordinalkit._types import Floats
from ordinalkit.experiments.reporting import statistics
from ordinalkit.experiments.results import Results
from ordinalkit.metrics import scorer
from ordinalkit.report.document import Block, Cell, Paragraph, Table

_TITLES = {
    "accuracy": "accuracy",
    "ms": "minimum sensitivity",
    "gm": "geometric mean of recalls",
    "off_by_one": "share within one step",
    "spearman": "Spearman's rho",
    "kendall": "Kendall's tau-b",
    "kappa": "linear kappa",
    "qwk": "quadratic kappa",
}


class Comparison(NamedTuple):
    """One metric's part of the report."""

    metric: str
    blocks: list[Block]
    #: The arguments of the critical-difference diagram, if there are ranks to draw.
    diagram: tuple[list[str], Floats, float] | None = None


def means_table(results: Results, metric: str, digits: int = 3) -> list[Block]:
    """Return the table of means, and a remark if they cover different numbers of runs."""
    summary, sign = results.summary(metric), scorer(metric).sign
    models = list(summary["model"].unique())
    usual = int(summary["planned"].max())
    uneven = bool((summary["planned"] != usual).any())
    rows = []
    for dataset, part in summary.groupby("dataset", sort=False):
        scores = (sign * part["mean"]).round(12).where(part["runs"] == part["planned"])
        cells = {
            row.model: Cell(_mean_text(row, digits), bool(score == scores.max()) and len(part) > 1)
            for row, score in zip(part.itertuples(), scores, strict=True)
        }
        counts = [Cell(str(part["planned"].max()))] * uneven
        rows.append([Cell(str(dataset)), *counts, *(cells.get(m, Cell("–")) for m in models)])
    caption = (
        f"Test {metric_title(metric)}: mean ± standard deviation over "
        + ("each dataset's runs" if uneven else _count(usual, "run"))
        + f". {'Higher' if sign > 0 else 'Lower'} is better"
        + (", and each row's best is marked." if len(models) > 1 else ".")
    )
    blocks: list[Block] = [Table(caption, ["dataset", *["runs"] * uneven, *models], rows)]
    if (summary["runs"] < summary["planned"]).any():
        blocks.append(
            Paragraph(
                "These means cover different numbers of runs, and so are not all comparable. "
                "Brackets say how many of the planned runs a mean covers. The others failed or "
                f"have not been done{', or the model has no probabilities' * (metric == 'rps')}."
            )
        )
    return blocks


def compare(results: Results, metric: str, *, alpha: float = 0.05, digits: int = 3) -> Comparison:
    """Return the means, the mean ranks and the tests of one metric."""
    blocks = means_table(results, metric, digits)
    scores, left_out = _complete_scores(results.summary(metric))
    blocks += [Paragraph(sentence) for sentence in left_out]
    n_datasets, n_models = scores.shape
    if n_models < 2 or n_datasets == 0:
        blocks.append(
            Paragraph("Ranks and tests need two models with all their runs on a dataset.")
        )
        return Comparison(metric, blocks)

    errors = -scorer(metric).sign * scores.to_numpy()
    order = np.argsort(statistics.mean_ranks(errors), kind="stable")
    errors, names = errors[:, order], list(scores.columns[order])
    ranks = statistics.mean_ranks(errors)
    caption = (
        f"Mean rank by {metric_title(metric)} over {_count(n_datasets, 'dataset')}; 1 is best."
    )
    rows = [[Cell(n), Cell(f"{r:.2f}")] for n, r in zip(names, ranks, strict=True)]
    blocks += [Table(caption, ["model", "mean rank"], rows), _friedman(errors, alpha)]
    blocks += _wilcoxon(errors, names, metric, alpha)
    if n_datasets == 1:
        return Comparison(metric, blocks)
    difference = statistics.critical_difference(n_datasets, n_models, alpha)
    return Comparison(metric, blocks, (names, ranks, difference))


def _complete_scores(summary: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Keep the means that cover every planned run, in a table with no gap."""
    complete = summary.assign(mean=summary["mean"].where(summary["runs"] == summary["planned"]))
    scores = complete.pivot(index="dataset", columns="model", values="mean")
    scores = scores.loc[summary["dataset"].unique(), summary["model"].unique()]
    kept = scores.dropna(axis="columns", how="all").dropna()
    if kept.empty:
        return kept, []
    sentences = [
        f"Ranks and tests leave out {listing(names)}, {reason}."
        for names, reason in [
            (scores.columns.difference(kept.columns), "with no complete result on any dataset"),
            (scores.index.difference(kept.index), "where some model lacks runs"),
        ]
        if len(names)
    ]
    return kept, sentences


def _friedman(errors: Floats, alpha: float) -> Paragraph:
    n_datasets, n_models = errors.shape
    if n_models < 3:
        return Paragraph("Friedman's test needs three models or more; for two, see Wilcoxon's.")
    if n_datasets < statistics.FRIEDMAN_MIN_DATASETS:
        return Paragraph(
            f"There are too few datasets for Friedman's test: {n_datasets}, where it needs "
            f"{statistics.FRIEDMAN_MIN_DATASETS} or more."
        )
    test = statistics.friedman(errors)
    verdict = "The models differ" if test.p <= alpha else "No difference between the models shows"
    return Paragraph(
        f"Friedman's test: χ² = {test.statistic:.2f} with {test.degrees} degrees of freedom, "
        f"p = {test.p:.3g}. {verdict} at the level {alpha:g}."
    )


def _wilcoxon(errors: Floats, names: list[str], metric: str, alpha: float) -> list[Block]:
    n_datasets, least = len(errors), statistics.wilcoxon_min_datasets(1, alpha)
    if n_datasets < least:
        return [
            Paragraph(
                f"There are too few datasets for Wilcoxon's test: {n_datasets}, where it needs "
                f"{least} or more to reach the level {alpha:g}."
            )
        ]
    pairs = statistics.wilcoxon_pairs(errors)
    rows = [
        [
            *(Cell(names[model]) for model in (pair.first, pair.second)),
            *(Cell(str(count)) for count in (pair.wins, pair.ties, pair.losses)),
            Cell(f"{pair.p:.3g}"),
            Cell(f"{pair.p_holm:.3g}", pair.p_holm <= alpha),
        ]
        for pair in pairs
    ]
    caption = (
        f"Wilcoxon's signed-rank tests of {metric_title(metric)} over {n_datasets} datasets, "
        f"two-sided, with Holm's correction. Marked values are significant at the level {alpha:g}."
    )
    header = ["model", "against", "wins", "ties", "losses", "p", "Holm's p"]
    blocks: list[Block] = [Table(caption, header, rows, n_labels=2)]
    if n_datasets < (least := statistics.wilcoxon_min_datasets(len(pairs), alpha)):
        blocks.append(
            Paragraph(
                f"There are too few datasets for Holm's correction over {len(pairs)} pairs: with "
                f"fewer than {least}, not even a model that always wins is significant."
            )
        )
    return blocks


def _mean_text(row: Any, digits: int) -> str:
    text = "–" if row.runs == 0 else f"{row.mean:z.{digits}f}"
    text += f" ± {row.std:.{digits}f}" if row.runs > 1 else ""
    return text + (f" ({row.runs} of {row.planned})" if row.runs < row.planned else "")


def metric_title(metric: str) -> str:
    """Return a metric's name as a sentence would have it."""
    return _TITLES.get(metric, metric.upper())


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
