"""What `compare` returns."""

import os
import shlex
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.arguments import Argument, as_flag, as_python, spell
from ordinalkit.core.output.files import atomic_files, write_text
from ordinalkit.core.output.terminal import aligned, printable
from ordinalkit.data.problem import Problem
from ordinalkit.experiments.records import Run
from ordinalkit.experiments.results import Results
from ordinalkit.metrics import scorer
from ordinalkit.report.findings import describe_parameters
from ordinalkit.workflows.compare.standings import leaderboard
from ordinalkit.workflows.compare.trials import Contest
from ordinalkit.workflows.held_out import HeldOut
from ordinalkit.workflows.inputs import Notes, describe_training
from ordinalkit.workflows.tuning import fit_all

FILES = ("leaderboard.csv", "model.skops", "report.html")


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
    notes : list of str
        What was assumed, left out or approximated, and what failed.
    """

    def __init__(
        self,
        contest: Contest,
        results: Results,
        problem: Problem,
        *,
        headline: str,
        unit: str,
        index: pd.Index | None,
        notes: Notes,
        call: list[Argument],
        n_jobs: int | None,
    ) -> None:
        (dataset,) = contest.datasets
        self._contest, self._dataset, self._problem = contest, dataset, problem
        self._headline, self._unit, self._index = headline, unit, index
        self._splits = f"{dataset.n_splits} {unit}{'s' * (dataset.n_splits != 1)}"
        self._call, self._n_jobs = call, n_jobs
        self._n_failed, self._n_runs = len(results.failures), len(results.runs)
        runs: dict[str, list[Run]] = {}
        for run in results.runs:
            runs.setdefault(run.model, []).append(run)
        self._held_out = {
            name: HeldOut.of(
                (s, r.test) for s, r in zip(dataset._splits, own, strict=True) if r.test
            )
            for name, own in runs.items()
            if all(run.error is None for run in own)
        }
        metric = contest.metric
        self._costs = contest._costs
        self._scorer = scorer(metric, costs=contest._costs if metric == "mean_cost" else None)
        repeats = sum(len(split.test) for split in dataset._splits) / len(dataset._rows.ranks)
        self._board = leaderboard(runs, self._held_out, self._scorer, max(repeats, 1))

        self.leaderboard, self.notes = self._board.frame(), notes
        self.best_name = self._board.winner.model if self._board.winner else None
        self.tied = [standing.model for standing in self._board.tied()]
        self._fold_models = [
            fitted
            for run in runs.get(self.best_name or "", [])
            if (fitted := getattr(run, "fitted", None)) is not None
        ]

    @property
    def best_model(self) -> Any:
        """The best model, tuned and fitted on all rows when it is first asked for.

        It is a Pipeline of the steps "prepare" and "model", which takes the table's columns that
        its ``feature_names_in_`` lists.
        """
        if self.best_name is None:
            raise ValueError("No model finished every run, so there is no best. See the notes.")
        return self._search.best_estimator_

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Each row's predictions from when it was held out.

        The columns are ``split``, ``true``, the best model's ``prediction``, and one for each model
        that finished every run. A pandas frame's rows keep their index, and others count from 0. A
        weighted table adds ``weight``, and a row of counts appears once for each part of it.
        """
        if not self._held_out:
            raise ValueError("No model finished every run, so there are none. See the notes.")
        rows = next(iter(self._held_out.values()))
        ranks = {"true": rows.true}
        if self.best_name is not None:
            ranks["prediction"] = self._held_out[self.best_name].predicted
        names = [name for name in self.leaderboard.model if name in self._held_out]
        ranks |= {name: self._held_out[name].predicted for name in names}
        columns: dict[str, Any] = {"split": rows.splits}
        for name, codes in ranks.items():
            labels = pd.Categorical.from_codes(codes, rows.scale.levels.tolist(), ordered=True)
            columns[name] = labels if rows.scale.declared else np.asarray(labels)
        if self._problem.weights is not None:
            columns["weight"] = rows.weights
        if self._problem.kept is None:
            return pd.DataFrame(columns, index=rows.rows)
        frame = pd.DataFrame(columns, index=self._problem.kept[rows.rows]).sort_index(kind="stable")
        return frame if self._index is None else frame.set_axis(self._index[frame.index])

    def save(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write leaderboard.csv, model.skops and report.html: all of them, or none.

        Returns the files' paths. With no best model there is no model.skops.
        """
        return self._save(Path(folder), on_command_line=False)

    def __repr__(self) -> str:
        notes = "".join(f"\nNote: {note}" for note in self.notes)
        return printable(self._text() + "\n" * bool(notes) + notes)

    def _repr_html_(self) -> str:
        from ordinalkit.report.comparison import render_leaderboard

        return render_leaderboard(self._headline, self._board, self._splits, self.notes)

    def _text(self) -> str:
        board = self._board
        header, rows = board.display()
        means = f"Means over {self._splits}, on held-out rows. {board.metric}: {board.meaning}."
        table = aligned(header, rows, "<" + ">" * (len(header) - 2))
        return "\n".join([self._headline, means, "", *table, "", *board.verdict()])

    @cached_property
    def _search(self) -> Any:
        return self._refit(str(self.best_name))

    def _refitted(self) -> str:
        chosen = describe_parameters(self._search.best_params_)
        return f"{self.best_name}{f' with {chosen}' * bool(chosen)}, refitted on all rows"

    def _refit(self, name: str) -> Any:
        recipe = self._contest._recipes[name, self._dataset.name]
        return fit_all(recipe, self._dataset._rows, self._n_jobs)

    def _save(self, folder: Path, *, on_command_line: bool) -> list[Path]:
        from ordinalkit.data.write import write_csv
        from ordinalkit.persistence.model_files import write_model_file
        from ordinalkit.report.comparison import render
        from ordinalkit.workflows.compare.evidence import evidence_for

        names = [name for name in FILES if self.best_name or name != "model.skops"]
        if self.best_name is None and (earlier := folder / "model.skops").exists():
            self.notes.add(f"{earlier} is from an earlier run, and was left as it is.")
        evidence = evidence_for(self) if self.best_name else None
        style = as_flag if on_command_line else as_python
        page = render(
            self._problem,
            self._board,
            evidence,
            splits=self._splits,
            notes=[spell(note, style) for note in self.notes],
            command=self._command(folder) if on_command_line else self._python(folder),
            spelling=style,
        )
        with atomic_files(folder, names) as drafts:
            write_csv(self.leaderboard, drafts[0])
            if self.best_name is not None:
                training = (
                    describe_training(self._problem, self._costs) if self._unit == "fold" else {}
                )
                if not hasattr(self.best_model[-1], "predict_interval"):
                    training["intervals"] = self._held_out[self.best_name].interval_rule()
                write_model_file(self.best_model, drafts[1], table=training)
            write_text(drafts[-1], page)
        return [folder / name for name in names]

    def _command(self, folder: Path) -> str:
        data, *options = self._call
        words = ["ordinalkit compare", shlex.quote(data.value)]
        for name, value in [*options, ("out", os.fspath(folder))]:
            repeated = name in ("models", "features", "drop", "categorical")
            words += [as_flag(Argument(name, item)) for item in (value if repeated else [value])]
        return " ".join(words)

    def _python(self, folder: Path) -> str:
        data, *options = (
            named if not hasattr(named.value, "shape") else named._replace(value=_Name(named.name))
            for named in self._call
        )
        arguments = ", ".join([repr(data.value), *map(as_python, options)])
        return f"ok.compare({arguments}).save({os.fspath(folder)!r})"


class _Name(str):
    """A frame or an array in a call, shown by its argument's name."""

    def __repr__(self) -> str:
        return str(self)
