"""What `compare` returns."""

import os
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.arguments import (
    Argument,
    argument,
    as_flag,
    as_python,
    check_range,
    message_of,
    spell,
)
from ordinalkit.core.output.files import atomic_files, write_text
from ordinalkit.core.output.terminal import printable
from ordinalkit.core.types import Ints
from ordinalkit.data.problem import Problem
from ordinalkit.data.questions import OpenQuestions
from ordinalkit.metrics import scorer
from ordinalkit.persistence.bundle import Intervals, ModelBundle
from ordinalkit.persistence.kept_rows import keeps_rows
from ordinalkit.persistence.model_files import write_model_file
from ordinalkit.prediction.models.held_out import HeldOut
from ordinalkit.prediction.selection.catalogue import find
from ordinalkit.prediction.selection.performance import Performance
from ordinalkit.prediction.selection.runs.datasets import OuterSplit
from ordinalkit.report.comparison import leaderboard_html, leaderboard_text, render
from ordinalkit.report.findings import Diagnostics, Probabilities, SavedModel, describe_parameters
from ordinalkit.workflows.bundling import attach_with_intervals, describe_training
from ordinalkit.workflows.compare.audited import with_findings
from ordinalkit.workflows.compare.contest import ComparedRun, Contest
from ordinalkit.workflows.compare.cuts import operating_points
from ordinalkit.workflows.compare.error_analysis import ErrorAnalysis
from ordinalkit.workflows.compare.invocation import python_call, shell_command
from ordinalkit.workflows.compare.periods import with_periods
from ordinalkit.workflows.compare.rare_levels import flag_advice, rare_level_lines
from ordinalkit.workflows.compare.standings import leaderboard
from ordinalkit.workflows.compare.without_rows import Substitute, substitute
from ordinalkit.workflows.inputs import Notes
from ordinalkit.workflows.training_rows import rows_refusal, without_rows
from ordinalkit.workflows.tuning import Tuning, fit_all

FILES = ("leaderboard.csv", "model.skops", "report.html")
MAX_EXPLAINED_ROWS = 100


class Comparison:
    """Models ranked on one table. It prints as the leaderboard, with a verdict in plain words.

    Attributes
    ----------
    leaderboard : DataFrame
        A row a model, best first: ``model``, each metric's mean (errors are positive), its
        deviation between splits as ``NAME_std``, ``runs``, ``planned``, ``seconds`` and
        ``parameters``.
    best_name : str or None
        The best model, other than the baseline, that finished every run.
    tied : list of str
        The models whose paired errors can't be told from the best one's.
    verdict : list of str
        The conclusion, any levels that the best model neglects, and the audit's findings.
    known_groups_score : float or None
        If the audit found groups, the best model's metric for further rows of known ones.
    by_period : DataFrame or None
        With `time`, or with drift, a row for each period that was tested: its ``rows``, and each
        model's metric.
    n_runs, n_failed : int
        The runs, one for each model and split, and those of them that failed.
    notes : list of str
        What was assumed, left out or approximated, and what failed.
    """

    def __init__(
        self,
        contest: Contest,
        tuning: Tuning,
        runs: dict[str, list[ComparedRun]],
        problem: Problem,
        *,
        headline: str,
        unit: str,
        index: pd.Index | None,
        notes: Notes,
        call: list[Argument],
        n_jobs: int | None,
    ) -> None:
        dataset = contest.dataset
        self._contest, self._dataset, self._problem = contest, dataset, problem
        self._headline, self._unit, self._index = headline, unit, index
        self._splits = f"{dataset.n_splits} {unit}{'' if dataset.n_splits == 1 else 's'}"
        if problem.test is not None:
            self._splits = f"the {len(problem.test.y):,} rows of {problem.test.name}"
        self._call, self._n_jobs = call, n_jobs
        self._runs, self._tuning = runs, tuning
        self._searches: dict[str, Any] = {}
        self.n_runs = sum(map(len, runs.values()))
        self.n_failed = sum(run.error is not None for own in runs.values() for run in own)
        self._held_out = {
            name: HeldOut.joined(map(_held_out, dataset.splits, own))
            for name, own in runs.items()
            if all(run.error is None for run in own)
        }
        metric = tuning.metric
        self._scorer = scorer(metric, costs=tuning.costs if metric == "mean_cost" else None)
        repeats = sum(len(split.test) for split in dataset.splits) / len(dataset.rows.ranks)
        self._repeats = max(repeats, 1)
        board = leaderboard(runs, self._held_out, self._scorer, self._repeats)
        board = with_periods(board, problem, self._held_out, self._scorer)
        self._board = with_findings(board, contest, problem, n_jobs)
        self.by_period = self._board.by_period

        self.leaderboard, self.notes = self._board.frame(), notes
        self.best_name = self._board.winner.model if self._board.winner else None
        self.tied = [standing.model for standing in self._board.tied()]
        saved = self.best_name
        if dict(call).get("models") is None and self._substitute is not None:
            notes.add(self._substitute.note, warn=False)
            saved = self._substitute.name
        if saved is not None:
            self._board = replace(self._board, rare_levels=rare_level_lines(self._errors, saved))
        self.verdict, self.known_groups_score = self._board.verdict(), self._board.on_known_groups

    @cached_property
    def _substitute(self) -> Substitute | None:
        """What stands in for a winner that holds training rows."""
        if self._tuning.keep_rows or self.best_name in (None, self._board.baseline):
            return None
        finished = (name for name in self.leaderboard.model if name in self._held_out)
        ranked = {name: self._runs[name] for name in finished if name != self._board.baseline}
        return substitute(self._contest, ranked, self._scorer, self._tuning.seed)

    @cached_property
    def best_model(self) -> Any:
        """The best model, tuned and fitted on all rows when it is first asked for.

        It is a Pipeline of the steps "prepare" and "model", which takes the table's columns that
        its ``feature_names_in_`` lists. Without `keep_rows` it holds no training row: a
        kernel model gets synthetic inducing points in place of its support vectors, or gives way
        to the best other model if that then predicts better. A note says which. Where neither can
        be had, it is the winner as it is, and `save` refuses it.
        """
        if self.best_name is None:
            raise ValueError(f"{self._board.why_no_winner()}, so there is no best. See the notes.")
        fitted = self._search(self._saved_name).best_estimator_
        if self._substitute is not None:
            self.notes.add(self._substitute.note, warn=False)
            if self._substitute.name == self.best_name:
                fitted = without_rows(fitted, self._dataset.fitting_rows, self._tuning.seed)
        arguments = dict(self._call)
        if self._saved_name == "pom":  # `fit` searches its penalty only if it is asked to
            arguments["grid"] = find("pom").grid
        bundle = describe_training(self._saved_name, self._problem, self._tuning, arguments)
        if self._unit == "partition":  # its columns have no names
            bundle = ModelBundle(recipe=bundle.recipe)
        held_out = self._saved_held_out()
        bundle = replace(bundle, evaluate=partial(Performance.of, held_out))
        attach_with_intervals(fitted, bundle, partial(Intervals.of, held_out))
        return fitted

    @property
    def _saved_name(self) -> str:
        return str(self.best_name) if self._substitute is None else self._substitute.name

    def _saved_held_out(self) -> HeldOut:
        """Return the held-out predictions of the kind of model that `best_model` is."""
        if self._substitute is None:
            return self._held_out[self._saved_name]
        return HeldOut.joined(map(_held_out, self._dataset.splits, self._substitute.runs))

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Each row's predictions from when it was held out.

        The columns are ``split``, ``true``, the best model's ``prediction``, and one for each model
        that finished every run. A pandas frame's rows keep their index, and others count from 0. A
        weighted table adds ``weight``, and a row of counts appears once for each part of it.
        """
        if not self._held_out:
            raise ValueError("No model finished every run, so there are none. See the notes.")
        name, rows = next(iter(self._held_out.items()))
        partitions = np.array([run.partition for run in self._runs[name]])
        ranks = {"true": rows.true}
        if self.best_name is not None:
            ranks["prediction"] = self._held_out[self.best_name].predicted
        names = [name for name in self.leaderboard.model if name in self._held_out]
        ranks |= {name: self._held_out[name].predicted for name in names}
        columns: dict[str, Any] = {"split": partitions[rows.splits]}
        for name, codes in ranks.items():
            labels = pd.Categorical.from_codes(codes, rows.scale.levels.tolist(), ordered=True)
            columns[name] = labels if rows.scale.declared else np.asarray(labels)
        if self._problem.weights is not None:
            columns["weight"] = rows.weights
        return self._by_row(pd.DataFrame(columns))

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        """The best model's held-out probabilities: the rows of `predictions`, and a column a level.

        If it has none, they are those of the best model that has, and a note says so.
        """
        rows = self._ranked_rows()
        return self._by_row(pd.DataFrame(rows.probabilities, columns=rows.scale.levels.tolist()))

    @property
    def cuts(self) -> pd.DataFrame:
        """How well the best model tells each level or above from the rest, on held-out rows.

        There is a row for each level but the lowest. ``cases`` counts the rows that reach it, and
        ``share`` is their part of the weight. ``roc_auc`` and ``average_precision`` are of the
        `probabilities`; ``recall`` and ``precision`` are of the predicted levels. These five have
        95% intervals, ``NAME_lower`` to ``NAME_upper``, which allow for weights and groups.
        """
        if self._errors.ranker is not None:
            self._ranked_rows()  # which notes a stand-in
        return self._errors.cuts

    def operating_points(self, level: Any) -> pd.DataFrame:
        """Return the trade-off of flagging rows for a level or above, on held-out rows.

        There is a row for each distinct probability, from the highest down: that ``threshold``, the
        share of rows that reach it as ``flagged``, and their ``recall`` and ``precision``.
        """
        return operating_points(self._ranked_rows(), level)

    @property
    def segments(self) -> pd.DataFrame:
        """The segments of the table in which the best model's held-out error is clearly greater.

        A row has the ``column``, its category or range as ``segment``, its ``rows``, their
        mean ``error``, that of the ``other_rows``, the ``baseline``'s in the segment, and a
        ``p_value`` that allows for all the segments tested. The error is the MAE, unless the metric
        is "mean_cost" or "rps".
        """
        return self._errors.segments.table

    def save_predictions(self, path: str | os.PathLike[str]) -> None:
        """Write `predictions` and any `probabilities` as CSV, with no other cell of the table.

        The first column, ``row``, counts the table's rows from 1, and does not count its header.
        """
        from ordinalkit.data.write import write_csv

        frame = self.predictions.reset_index(drop=True)
        frame.insert(0, "row", self._row_numbers()[0] + 1)
        if self.best_name is not None and self._errors.ranker is not None:
            probabilities = self.probabilities.add_prefix("probability_").reset_index(drop=True)
            frame = pd.concat([frame, probabilities], axis="columns")
        write_csv(frame, path)

    @cached_property
    def _errors(self) -> ErrorAnalysis:
        if self.best_name is None:
            raise ValueError(f"{self._board.why_no_winner()}, so there is no best. See the notes.")
        splits = self._dataset.splits
        return ErrorAnalysis(
            self._board, self._held_out, self._problem, splits, self._scorer, self._repeats
        )

    def _ranked_rows(self) -> HeldOut:
        """Return the held-out rows with probabilities, and note if those are another model's."""
        if (ranker := self._errors.ranker) is None:
            raise ValueError(
                f"{self.best_name} gives no probabilities. Add a model that does to "
                + argument("models")
                + ", such as 'auto' or 'pom'."
            )
        if ranker != self.best_name:
            self.notes.add(f"{self.best_name} gives no probabilities, so they are {ranker}'s.")
        return self._errors.rows

    def _row_numbers(self) -> tuple[Ints, Ints]:
        """Return the held-out rows' places in their table as they are listed, and that order."""
        runs = self._runs[next(iter(self._held_out))]
        numbers = np.concatenate([run.test.rows for run in runs if run.test])
        if (kept := (self._problem.test or self._problem).kept) is None:
            return numbers, np.arange(len(numbers))
        order = np.argsort(kept[numbers], kind="stable")
        return kept[numbers][order], order

    def _by_row(self, held_out: pd.DataFrame) -> pd.DataFrame:
        """Put rows that follow the splits in the table's order, under its index."""
        numbers, order = self._row_numbers()
        return held_out.iloc[order].set_axis(
            numbers if self._index is None else self._index[numbers]
        )

    def __repr__(self) -> str:
        notes = "".join(f"\nNote: {note}" for note in self.notes)
        return printable(
            f"{self.leaderboard_text()}\n{notes}" if notes else self.leaderboard_text()
        )

    def _repr_html_(self) -> str:
        return leaderboard_html(self._headline, self._board, self._splits, self.notes)

    def leaderboard_text(self, *, on_command_line: bool = False) -> str:
        """Return the leaderboard and the verdict as they print, without the notes.

        :meta private:
        """
        style = as_flag if on_command_line else as_python
        return leaderboard_text(self._headline, self._board, self._splits, style)

    def describe_best(self) -> str:
        """Return the name and the settings of `best_model`."""
        chosen = describe_parameters(self._search(self._saved_name).best_params_)
        described = f"{self._saved_name} with {chosen}" if chosen else self._saved_name
        return f"{described}, refitted on all rows"

    def _search(self, name: str) -> Any:
        """Return a model's search on all rows, which is fitted when it is first asked for."""
        if name not in self._searches:
            recipe = self._contest.recipes[name]
            self._searches[name] = fit_all(recipe, self._dataset.fitting_rows, self._n_jobs)
        return self._searches[name]

    def save(
        self,
        folder: str | os.PathLike[str],
        *,
        explain_rows: int = 0,
        on_command_line: bool = False,
    ) -> list[Path]:
        """Write leaderboard.csv, model.skops and report.html: all of them, or none.

        Returns the files' paths. With no best model there is no model.skops. The report shows the
        Python call that made it or, `on_command_line`, the command. It holds no row of the table,
        unless `explain_rows` asks for so many held-out ones with their reasons.

        If the model uses a column that may leak the target, or would hold training rows without
        `keep_rows`, the other two files are written, and a ValueError then says what to decide.
        """
        from ordinalkit.data.write import write_csv

        check_range("explain_rows", explain_rows, 0, MAX_EXPLAINED_ROWS)
        folder = Path(folder)
        refusal = self._refusal_to_save()
        has_model = self.best_name is not None and refusal is None
        names = [name for name in FILES if has_model or name != "model.skops"]
        if not has_model and (earlier := folder / "model.skops").exists():
            self.notes.add(f"{earlier} is from an earlier run, and was left as it is.")
        evidence = self._evidence(self.best_name, explain_rows) if self.best_name else None
        style = as_flag if on_command_line else as_python
        page = render(
            self._problem,
            self._board,
            evidence,
            splits=self._splits,
            notes=[spell(note, style) for note in self.notes],
            command=(shell_command if on_command_line else python_call)(self._call, folder),
            saved=SavedModel(self._saved_name, folder / "model.skops") if has_model else None,
            spelling=style,
        )
        with atomic_files(folder, names) as drafts:
            write_csv(self.leaderboard, drafts[0])
            if has_model:
                write_model_file(self.best_model, drafts[1])
            write_text(drafts[-1], page)
        if refusal is not None:
            written = f"Wrote {' and '.join(names)} to {folder}, but not the model. "
            refusal.args = (written + message_of(refusal),)
            raise refusal
        return [folder / name for name in names]

    def _refusal_to_save(self) -> ValueError | None:
        """Return what the user must decide before `best_model` goes into a file."""
        if self.best_name is None:
            return None
        if self._problem.leakage_questions:
            return OpenQuestions(self._problem.leakage_questions)
        if not self._tuning.keep_rows and keeps_rows(self.best_model):
            return rows_refusal(self.best_name)
        return None

    def _evidence(self, name: str, n_explained: int) -> Diagnostics:
        """Refit the winner, and measure what its report shows."""
        from ordinalkit.workflows.compare.evidence import evidence_for, explained_rows
        from ordinalkit.workflows.compare.importance import permutation_importance

        fold_models = [run.fitted for run in self._runs[name] if run.fitted is not None]
        columns, seed = self._problem.X.columns, self._tuning.seed
        judge = self._scorer
        if self._errors.ranker == name and flag_advice(self._errors) is not None:
            judge = scorer("rps")  # the predicted level hardly changes, so its errors show little
        by_split = permutation_importance(fold_models, self._dataset.splits, judge, columns, seed)
        evidence = evidence_for(
            self._problem,
            self._search(name),
            self._errors,
            self._held_out[name],
            by_split,
            judge.name,
            self._probabilities(),
        )
        if not n_explained:
            return evidence
        split = self._dataset.splits[0]
        rows = split.rows.take(np.random.default_rng(seed).permutation(split.test)[:n_explained])
        return replace(evidence, explained=explained_rows(fold_models[0], rows, self.notes))

    def _probabilities(self) -> Probabilities | None:
        """Return the winner's or, if it has none, those of the best model that has."""
        name, rows = self._errors.ranker, self._errors.rows
        if name is None or rows.probabilities is None:
            return None
        model = self._search(name).best_estimator_
        return Probabilities(name, model, rows.scale.levels.tolist(), rows.true, rows.probabilities)


def _held_out(split: OuterSplit, run: ComparedRun) -> HeldOut:
    assert run.test is not None
    return HeldOut.of(
        split.rows, [(split.train, split.test)], run.test.predicted, run.test.probabilities
    )
