"""The page that ``ordinalkit compare`` writes: one file, which loads nothing from elsewhere."""

import base64
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from ordinalkit import __version__
from ordinalkit.core.agreement import Agreement
from ordinalkit.core.arguments import Argument, spell
from ordinalkit.core.nesting import model_and_features
from ordinalkit.core.scale import Scale
from ordinalkit.data.problem import Problem
from ordinalkit.data.reading.cells import spelt
from ordinalkit.plots import style
from ordinalkit.plots.agreement import draw_confusion
from ordinalkit.plots.grid import draw_search
from ordinalkit.plots.latent import draw_projection
from ordinalkit.plots.predictions import draw_calibration, partial_dependence
from ordinalkit.report.findings import Evidence, Leaderboard, OddsRatios, short_names

_MOST_COLUMNS = 200
_MOST_IMPORTANT = 20
_MOST_ODDS = 30
_MOST_WORDS = 15


def render(
    problem: Problem,
    board: Leaderboard,
    evidence: Evidence | None,
    *,
    splits: str,
    notes: list[str],
    command: str,
    spelling: Callable[[Argument], str],
) -> str:
    """Return the page. `evidence` is None where no model won; `splits` is such as "5 folds"."""
    header, rows = board.display()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        warnings.filterwarnings("ignore", "No installed font")  # the browser draws the text
        winner = evidence and _winner(problem, board.metric, evidence)
    return _template("comparison.html").render(
        problem=problem,
        levels=_levels(problem),
        columns=[_column(problem.X[name]) for name in problem.X.columns[:_MOST_COLUMNS]],
        board=board,
        header=header,
        rows=rows,
        winner=winner,
        splits=splits,
        notes=notes,
        command=command,
        version=__version__,
        titles=problem.labels_of_columns,
        spell=lambda text: spell(text, spelling),
        flag=lambda name, value=None: spelling(Argument(name, value)).strip("`"),
    )


def render_leaderboard(headline: str, board: Leaderboard, splits: str, notes: list[str]) -> str:
    """Return the verdict, the leaderboard and the notes, for a notebook."""
    header, rows = board.display()
    return _template("notebook.html").render(
        headline=headline, board=board, header=header, rows=rows, splits=splits, notes=notes
    )


def _template(name: str) -> Any:
    environment = Environment(
        loader=PackageLoader("ordinalkit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(name)


def _levels(problem: Problem) -> list[dict[str, Any]]:
    scale = Scale.of(problem.labels)
    totals = np.bincount(scale.ranks(problem.labels), problem.weights, len(scale))
    return [
        {
            "name": name,
            "rows": _amount(total),
            "share": total / totals.sum(),
            "bar": total / totals.max(),
        }
        for name, total in zip(scale.levels.tolist(), totals, strict=True)
    ]


def _column(values: pd.Series) -> dict[str, Any]:
    if values.dtype == "category":
        counts = values.value_counts()
        names = [str(name) for name in counts.index[counts > 0]]
        shown = [name if len(name) <= 40 else f"{name[:39]}…" for name in names[:5]]
        kind = "1 category" if len(names) == 1 else f"{len(names)} categories"
        detail = " · ".join(shown + ["…"] * (len(names) > 5))
    elif values.dtype.kind == "O":
        kind, detail = "text", f"median length {values.str.len().median():,.0f} characters"
    elif values.dtype.kind in "mM":
        kind = "dates" if values.dtype.kind == "M" else "durations"
        detail = " to ".join(
            spelt(end.round("s")) for end in (values.min(), values.max()) if end is not pd.NaT
        )
    else:
        kind = "numbers"
        low, high, median = map(_amount, (values.min(), values.max(), values.median()))
        detail = f"{low} to {high}, median {median}"
    return {
        "name": values.name,
        "kind": kind,
        "detail": detail,
        "missing": int(values.isna().sum()),
    }


def _amount(value: float) -> str:
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"


def _winner(problem: Problem, metric: str, evidence: Evidence) -> dict[str, Any]:
    order = None if problem.counted else problem.order
    levels = Scale.of(evidence.y_true, evidence.y_pred, order=order).levels.tolist()
    side = 4.2 + 0.25 * min(len(levels), 12)
    ax = style.new_axes((side + 1.4, side - 0.6))
    draw_confusion(ax, evidence.y_true, evidence.y_pred, levels, sample_weight=evidence.weights)
    table = Agreement.of(evidence.y_true, evidence.y_pred, order, evidence.weights)
    return {
        "parameters": evidence.parameters,
        "exact": table.accuracy(),
        "near": table.off_by_one(),
        "confusion": _picture(ax),
        "errors": _errors_by_level(table, levels),
        "projection": _projection(problem, evidence.search),
        "importances": None if evidence.importances is None else _importances(evidence.importances),
        "search": _search(evidence.search, metric),
        "intervals": evidence.intervals,
        "intervals_by_level": evidence.intervals_by_level,
        "probabilities": _probabilities(problem, evidence),
        "odds": _odds(evidence.odds_ratios),
        "words": {name: _words(own) for name, own in evidence.words.items()},
        "explained": evidence.explained,
    }


def _probabilities(problem: Problem, evidence: Evidence) -> dict[str, Any] | None:
    if (found := evidence.probabilities) is None:
        return None
    ax = style.new_axes((6.2, 4.4))
    draw_calibration(ax, found.held_out, found.ranks, found.levels, evidence.weights)
    drawn = problem.X.loc[
        :, [dtype == "category" or dtype.kind != "O" for dtype in problem.X.dtypes]
    ]
    columns = [name for name in evidence.main_columns if name in drawn and drawn[name].count()][:4]
    if not columns:  # a text has no values to go along
        return {"name": found.name, "calibration": _picture(ax), "dependence": None}
    across = min(len(columns), 2)
    down = -(-len(columns) // across)
    figure = Figure(figsize=(3.5 * across + 1.7, 3.1 * down), layout="constrained")
    axes = [figure.add_subplot(down, across, i + 1) for i in range(len(columns))]
    named = hasattr(found.model, "feature_names_in_")
    X = problem.X if named else problem.X.to_numpy()
    places = problem.X.columns.get_indexer(columns).tolist()
    partial_dependence(found.model, X, places, sample_weight=problem.weights, ax=axes)
    for panel, name in zip(axes, columns, strict=True):
        panel.set_xlabel(style.plain(problem.labels_of_columns.get(name, name), 40, 2))
    return {"name": found.name, "calibration": _picture(ax), "dependence": _picture(axes[0])}


def _words(parts: list[tuple[str, float]]) -> dict[str, list[tuple[str, float]]]:
    sides = {"higher": 1, "lower": -1}
    return {
        side: [p for p in parts if p[1] * sign > 0][:_MOST_WORDS] for side, sign in sides.items()
    }


def _odds(odds: OddsRatios) -> dict[str, Any]:
    table = pd.DataFrame() if odds.table is None else odds.table
    rows = table.head(_MOST_ODDS).to_dict("records")
    return {"rows": rows, "more": len(table) - len(rows), "notes": odds.notes}


def _errors_by_level(table: Agreement, levels: list[Any]) -> list[dict[str, Any]]:
    return [
        {
            "name": level,
            "rows": _amount(counts.sum()),
            "lower": counts[:rank].sum() / counts.sum(),
            "exact": counts[rank] / counts.sum(),
            "higher": counts[rank + 1 :].sum() / counts.sum(),
            "mae": counts @ table.distances[rank] / counts.sum(),
        }
        for rank, (level, counts) in enumerate(zip(levels, table.counts, strict=True))
        if counts.any()
    ]


def _projection(problem: Problem, search: Any) -> str | None:
    named = hasattr(search.best_estimator_, "feature_names_in_")
    model, X = model_and_features(search, problem.X if named else problem.X.to_numpy())
    if not hasattr(model, "project"):
        return None
    ax = style.new_axes((7.6, 3.8))
    thresholds = getattr(model, "thresholds_", None)
    levels = model.order_.tolist()
    draw_projection(
        ax,
        model.project(X),
        problem.labels.to_numpy(),
        thresholds,
        levels,
        sample_weight=problem.weights,
    )
    return _picture(ax)


def _importances(by_split: pd.DataFrame) -> dict[str, Any]:
    means = by_split.mean(axis="columns").sort_values(ascending=False, kind="stable")
    spreads = by_split.std(axis="columns")
    longest = max(means.max(), 1e-12)
    rows = [
        {
            "name": name,
            "mean": round(mean, 3) + 0.0,
            "spread": None if np.isnan(spreads[name]) else spreads[name],
            "bar": max(mean, 0) / longest,
        }
        for name, mean in means.head(_MOST_IMPORTANT).items()
    ]
    return {"rows": rows, "more": len(means) - len(rows), "splits": by_split.shape[1]}


def _search(search: Any, metric: str) -> str | None:
    cells = [short_names(cell) for cell in search.cv_results_["params"]]
    if len(cells) < 2:
        return None
    ax = style.new_axes((7.0, 4.2))
    scores, sign = search.cv_results_["mean_test_score"], search.scorer_.sign
    draw_search(ax, cells, scores, metric, sign, best=search.best_index_)
    return _picture(ax)


def _picture(ax: Any) -> str:
    """Return a figure as an image's address. Its text stays text, drawn with the reader's fonts."""
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ordinalkit"}):
        drawing = style.svg(ax.figure)
    return f"data:image/svg+xml;base64,{base64.b64encode(drawing.encode()).decode()}"
