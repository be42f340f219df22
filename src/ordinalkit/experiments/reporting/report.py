"""The report on one experiment or several, as one Python call."""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import suggestion
from ordinalkit.core.output import document
from ordinalkit.experiments.reporting import files, tables
from ordinalkit.experiments.reporting.combine import combine
from ordinalkit.experiments.results import Results, endings
from ordinalkit.experiments.store import load_results
from ordinalkit.report.document import html

Source = Results | str | os.PathLike[str]


class Report:
    """What `report` returns. It prints as Markdown, and a notebook shows it as a page.

    Attributes
    ----------
    results : Results
        The runs that it covers, from all the folders.
    ranks : DataFrame
        The columns are "metric", "model" and "mean_rank".
    tests : DataFrame
        The columns are "metric", "test" ("wilcoxon" or "mean ranks"), "model", "against", "p"
        and "p_holm".
    times : DataFrame
        The median seconds of "search", "fit" and "predict", for each "dataset" and "model".
    """

    def __init__(
        self, results: Results, comparisons: list[tables.MetricComparison], title: str, alpha: float
    ) -> None:
        self.results = results
        self.ranks = pd.DataFrame(
            [(each.metric, *pair) for each in comparisons for pair in each.ranks.items()],
            columns=["metric", "model", "mean_rank"],
        )
        self.tests = pd.DataFrame(
            [(each.metric, *test) for each in comparisons for test in each.tests],
            columns=["metric", "test", "model", "against", "p", "p_holm"],
        )
        self.times = tables.median_times(results)
        self._comparisons, self._title, self._alpha = comparisons, title, alpha
        self._time_blocks = tables.time_tables(self.times)
        self.written_files: list[str] = []

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write report.md, report.html, report.tex and the diagrams: all of them, or none."""
        self.written_files = files.write_report(self._title, *self._document(), Path(folder))

    def terminal_blocks(self) -> list[document.Block]:
        """Return what the command prints: the tables and the tests, with no heading or diagram.

        :meta private:
        """
        return [block for each in self._comparisons for block in each.blocks] + self._time_blocks

    def _document(self, pictures: bool = True) -> tuple[list[document.Block], dict[str, bytes]]:
        blocks: list[document.Block] = []
        drawn: dict[str, bytes] = {}
        for comparison in self._comparisons:
            blocks += [document.Heading(tables.metric_heading(comparison.metric))]
            blocks += comparison.blocks
            if pictures and comparison.difference is not None:
                picture, saved = files.diagram(comparison, self._alpha)
                blocks.append(picture)
                drawn |= saved
        blocks += [document.Heading("Times"), *self._time_blocks]
        if notices := self.results.notices:
            blocks.append(document.Heading("Notes"))
            blocks += [document.Paragraph(f"Note: {notice}") for notice in notices]
        return blocks, drawn

    def __repr__(self) -> str:
        return document.markdown(self._title, self._document(pictures=False)[0])

    def _repr_html_(self) -> str:
        return files.framed(html(self._title, self._document()[0]))


def report(
    results: Source | Iterable[Source],
    *,
    metric: str | Iterable[str] | None = None,
    control: str | None = None,
    alpha: float = 0.05,
    digits: int = 3,
    out: str | os.PathLike[str] | None = None,
) -> Report:
    """Compare an experiment's models by their means, ranks, tests and times.

    Parameters
    ----------
    results : Results or path, or a list of them
        What `run` returned, or its folder. Several are reported as one experiment.
    metric : str or list of str, optional
        By default, the experiment's metrics.
    control : str, optional
        A model to test every other against, in place of the tests of all pairs.
    alpha : float
        The level of the tests.
    digits : int
        The decimals of each mean.
    out : path, optional
        A folder in which to save the report.

    Returns
    -------
    Report

    Examples
    --------
    >>> from ordinalkit.datasets import load_balance_scale
    >>> from ordinalkit.experiments import Dataset, Experiment, Model, report, run
    >>> data = Dataset(*load_balance_scale(), folds=3)
    >>> report(run(Experiment([data], ["baseline", Model("pom", grid={})]))).ranks
      metric     model  mean_rank
    0    mae       pom        1.0
    1    mae  baseline        2.0
    """
    if not 1e-6 <= alpha < 1:
        raise ValueError(
            argument("alpha") + f" must lie between 0.000001 and 1, such as 0.05; got {alpha:g}."
        )
    if not isinstance(digits, int) or not 0 <= digits <= 12:
        raise ValueError(argument("digits") + f" must be from 0 to 12; got {digits!r}.")
    parts = _loaded([results] if isinstance(results, Results | str | os.PathLike) else [*results])
    whole, names = combine(parts), ", ".join(parts)
    asked = [metric] if isinstance(metric, str) else list(metric or whole.outline.metrics)
    metrics = dict.fromkeys(whole.resolve_metric(name)[0] for name in asked)
    models = dict.fromkeys(model for _, _, model, _ in whole.outline.runs)
    if control is not None and control not in models:
        raise ValueError(
            argument("control", control) + f" names no model. {suggestion(control, models)}"
        )
    if len(whole.failures) == len(whole.runs):
        problem = f"No run in {names} has succeeded yet, so there is nothing to report."
        raise ValueError("\n".join([problem, *whole.notices]))
    comparisons = [
        tables.compare(whole, name, alpha=alpha, digits=digits, control=control) for name in metrics
    ]
    made = Report(whole, comparisons, f"Results of {names}", alpha)
    if out is not None:
        made.save(out)
    return made


def _loaded(sources: list[Source]) -> dict[str, Results]:
    """Name each folder by the end of its path, and results in memory by their place."""
    if not sources:
        raise ValueError("There are no results to report. Give at least one result folder.")
    paths = {i: Path(s).resolve() for i, s in enumerate(sources) if not isinstance(s, Results)}
    distinct = list(dict.fromkeys(paths.values()))
    names = dict(zip(distinct, endings(distinct), strict=True)) if paths else {}
    parts = {}
    for place, source in enumerate(sources):
        if isinstance(source, Results):
            parts["the experiment" if len(sources) == 1 else f"experiment {place + 1}"] = source
        else:
            parts[names[paths[place]]] = load_results(source)
    return parts
