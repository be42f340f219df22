"""The report on an experiment: means, ranks and tests for each metric."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.messages import listing
from ordinalkit.core.output.document import Block, Cell, Paragraph, TableBlock
from ordinalkit.core.output.metric_names import METRIC_NAMES, metric_title
from ordinalkit.core.types import Floats
from ordinalkit.experiments.reporting import statistics
from ordinalkit.experiments.results import TIMES, Results
from ordinalkit.metrics import scorer_names


@dataclass
class MetricComparison:
    """One metric's part of the report."""

    metric: str
    blocks: list[Block]
    #: Each model's mean rank, the best first.
    ranks: dict[str, float] = field(default_factory=dict)
    #: Nemenyi's critical difference, if there is a diagram to draw.
    difference: float | None = None
    #: Each test's kind, its two models, its p-value and Holm's.
    tests: list[tuple[str, str, str, float, float]] = field(default_factory=list)


def means_table(results: Results, metric: str, digits: int = 3) -> list[Block]:
    """Return the table of means, and a remark if they cover different numbers of runs."""
    summary, sign = results.summary(metric), results.resolve_metric(metric)[1]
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
        counts = [Cell(str(part["planned"].max()))] if uneven else []
        rows.append([Cell(str(dataset)), *counts, *(cells.get(m, Cell("–")) for m in models)])
    caption = (
        f"Test {metric_title(metric)}: mean ± standard deviation over "
        + ("each dataset's runs" if uneven else _count(usual, "run"))
        + f". {'Higher' if sign > 0 else 'Lower'} is better"
        + (", and each row's best is marked." if len(models) > 1 else ".")
    )
    header = ["dataset", "runs", *models] if uneven else ["dataset", *models]
    blocks: list[Block] = [TableBlock(caption, header, rows)]
    if (summary["runs"] < summary["planned"]).any():
        other_reason = ""
        if metric == "rps":
            other_reason = ", or the model has no probabilities"
        elif metric not in scorer_names():
            other_reason = ", or have no value for this metric"
        blocks.append(
            Paragraph(
                "These means cover different numbers of runs, and so are not all comparable. "
                "Brackets say how many of the planned runs a mean covers. The others failed or "
                f"have not been done{other_reason}."
            )
        )
    return blocks


def median_times(results: Results) -> pd.DataFrame:
    """Return the median seconds of each step, by dataset and model. No search takes none."""
    rows = [
        {"dataset": run.dataset, "model": run.model, **run.times}
        | ({} if run.parameters else {"search": np.nan})
        for run in results.runs
        if run.error is None
    ]
    times = pd.DataFrame(rows, columns=["dataset", "model", *TIMES])
    return times.groupby(["dataset", "model"], sort=False).median().reset_index()


def time_tables(times: pd.DataFrame) -> list[Block]:
    """Return the table of fit times, and that of search times if any model has a search."""
    captions = {
        "fit": "Seconds to fit the chosen model: the median over each dataset's runs.",
        "search": "Seconds to search the grid: the median over each dataset's runs.",
    }
    blocks: list[Block] = []
    for step, caption in captions.items():
        timed = times.dropna(subset=step)
        models, rows = list(timed["model"].unique()), []
        for dataset, part in timed.groupby("dataset", sort=False):
            texts = dict(zip(part["model"], map(_seconds, part[step]), strict=True))
            rows.append([Cell(str(dataset)), *(Cell(texts.get(model, "–")) for model in models)])
        if rows:
            blocks.append(TableBlock(caption, ["dataset", *models], rows))
    return blocks


def compare(
    results: Results,
    metric: str,
    *,
    alpha: float = 0.05,
    digits: int = 3,
    control: str | None = None,
) -> MetricComparison:
    """Return the means, the mean ranks and the tests of one metric."""
    blocks = means_table(results, metric, digits)
    scores, left_out = _complete_scores(results.summary(metric))
    blocks += [Paragraph(sentence) for sentence in left_out]
    n_datasets, n_models = scores.shape
    if n_models < 2 or n_datasets == 0:
        blocks.append(
            Paragraph("Ranks and tests need two models with all their runs on a dataset.")
        )
        return MetricComparison(metric, blocks)

    errors = -results.resolve_metric(metric)[1] * scores.to_numpy()
    order = np.argsort(statistics.mean_ranks(errors), kind="stable")
    errors, names = errors[:, order], list(scores.columns[order])
    ranks = statistics.mean_ranks(errors)
    caption = (
        f"Mean rank by {metric_title(metric)} over {_count(n_datasets, 'dataset')}; 1 is best."
    )
    rows = [[Cell(n), Cell(f"{r:.2f}")] for n, r in zip(names, ranks, strict=True)]
    blocks += [TableBlock(caption, ["model", "mean rank"], rows), _friedman(errors, alpha)]
    comparison = MetricComparison(metric, blocks, dict(zip(names, ranks.tolist(), strict=True)))
    if control is None:
        _add_wilcoxon(comparison, errors, alpha, None)
    elif control in names:
        _add_rank_tests(comparison, errors, alpha, names.index(control))
        _add_wilcoxon(comparison, errors, alpha, names.index(control))
    else:
        blocks.append(Paragraph(f"There are no tests against {control!r}, since it is left out."))
    if n_datasets > 1:
        comparison.difference = statistics.critical_difference(n_datasets, n_models, alpha)
    return comparison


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


def _add_rank_tests(
    comparison: MetricComparison, errors: Floats, alpha: float, control: int
) -> None:
    names, least = list(comparison.ranks), statistics.FRIEDMAN_MIN_DATASETS
    if len(errors) < least:
        comparison.blocks.append(
            Paragraph(
                f"There are too few datasets to test mean ranks against {names[control]}: "
                f"{len(errors)}, where it needs {least} or more."
            )
        )
        return
    tests = statistics.rank_tests(errors, control)
    comparison.tests += [("mean ranks", names[t.model], names[control], *t[2:]) for t in tests]
    rows = [
        [Cell(names[test.model]), Cell(f"{test.z:z.2f}"), *_p_cells(test, alpha)] for test in tests
    ]
    caption = (
        f"Mean ranks by {metric_title(comparison.metric)} against the control, {names[control]}, "
        "two-sided, with Holm's correction. A positive z is better than the control. Marked "
        f"values are significant at the level {alpha:g}."
    )
    comparison.blocks.append(TableBlock(caption, ["model", "z", "p", "Holm's p"], rows))


def _add_wilcoxon(
    comparison: MetricComparison, errors: Floats, alpha: float, control: int | None
) -> None:
    names, metric, blocks = list(comparison.ranks), comparison.metric, comparison.blocks
    n_datasets, least = len(errors), statistics.wilcoxon_min_datasets(1, alpha)
    if n_datasets < least:
        blocks.append(
            Paragraph(
                f"There are too few datasets for Wilcoxon's test: {n_datasets}, where it needs "
                f"{least} or more to reach the level {alpha:g}."
            )
        )
        return
    pairs = statistics.wilcoxon_pairs(errors, control)
    comparison.tests += [("wilcoxon", names[p.first], names[p.second], *p[-2:]) for p in pairs]
    rows = [
        [
            *(Cell(names[model]) for model in (pair.first, pair.second)),
            *(Cell(str(count)) for count in (pair.wins, pair.ties, pair.losses)),
            *_p_cells(pair, alpha),
        ]
        for pair in pairs
    ]
    caption = (
        f"Wilcoxon's signed-rank tests of {metric_title(metric)} over {n_datasets} datasets, "
        f"two-sided, with Holm's correction. Marked values are significant at the level {alpha:g}."
    )
    header = ["model", "against", "wins", "ties", "losses", "p", "Holm's p"]
    blocks.append(TableBlock(caption, header, rows, n_labels=2))
    if n_datasets < (least := statistics.wilcoxon_min_datasets(len(pairs), alpha)):
        blocks.append(
            Paragraph(
                f"There are too few datasets for Holm's correction over {len(pairs)} pairs: with "
                f"fewer than {least}, not even a model that always wins is significant."
            )
        )


def _p_cells(test: statistics.Pair | statistics.RankTest, alpha: float) -> list[Cell]:
    return [Cell(f"{test.p:.3g}"), Cell(f"{test.p_holm:.3g}", bool(test.p_holm <= alpha))]


def _seconds(seconds: float) -> str:
    return f"{seconds:,.0f}" if seconds >= 100 else f"{seconds:.{1 if seconds >= 10 else 3}f}"


def _mean_text(row: Any, digits: int) -> str:
    text = "–" if row.runs == 0 else f"{row.mean:z.{digits}f}"
    text += f" ± {row.std:.{digits}f}" if row.runs > 1 else ""
    return text + (f" ({row.runs} of {row.planned})" if row.runs < row.planned else "")


def metric_heading(metric: str) -> str:
    """Return a metric's name as a heading would have it."""
    title = metric_title(metric)
    return title[0].upper() + title[1:] if metric in METRIC_NAMES else title


def _count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"
