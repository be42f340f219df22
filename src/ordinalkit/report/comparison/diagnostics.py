"""The section on the best model: its errors, intervals, calibration, projection and search."""

from collections.abc import Iterator

import numpy as np

from ordinalkit.core.arguments import Argument
from ordinalkit.core.confusion import ConfusionMatrix
from ordinalkit.core.messages import listing
from ordinalkit.core.nesting import model_and_features
from ordinalkit.core.output.document import Block, Heading, Paragraph, TableBlock, cells
from ordinalkit.core.scale import Scale
from ordinalkit.data.problem import Problem
from ordinalkit.plots import style
from ordinalkit.plots.confusion_matrix import draw_confusion
from ordinalkit.plots.grid import draw_search
from ordinalkit.plots.latent import Projecting, cuts_in_use, draw_projection, unreachable_levels
from ordinalkit.plots.predictions import draw_calibration, draw_logit_calibration
from ordinalkit.report.comparison.parts import (
    Spelling,
    amount,
    column_cell,
    counted,
    features_for,
    remark,
    subheading,
)
from ordinalkit.report.findings import Diagnostics, Leaderboard, SavedModel, short_names
from ordinalkit.report.pictures import vector_picture

_MOST_SEGMENTS = 10
#: With a cut that has a smaller share of the rows on one side, calibration gets logit axes.
_RARE_SHARE = 0.05


def diagnostics_section(
    problem: Problem,
    board: Leaderboard,
    evidence: Diagnostics,
    saved: SavedModel | None,
    splits: str,
    spelling: Spelling,
) -> Iterator[Block]:
    """Yield the section."""
    yield Heading(f"A closer look at {board.winner_name}")
    chosen = f" with {evidence.parameters}" if evidence.parameters else ""
    if saved is not None and saved.name == board.winner_name:
        yield Paragraph(f"It is saved as model.skops, refitted on all rows{chosen}.")
    else:
        instead = "" if saved is None else f": model.skops holds {saved.name}"
        yield Paragraph(f"It was refitted on all rows{chosen}, but is not saved{instead}.")
    yield from _errors(problem, evidence, splits)
    yield from _segments(problem, board, evidence)
    yield from _intervals(problem, evidence, spelling)
    yield from _calibration(board, evidence)
    yield from _projection(problem, evidence)
    yield from _search(board, evidence)


def _errors(problem: Problem, evidence: Diagnostics, splits: str) -> Iterator[Block]:
    order = None if problem.counted else problem.order
    levels = Scale.of(evidence.y_true, evidence.y_pred, order=order).levels.tolist()
    side = 4.2 + 0.25 * min(len(levels), 12)
    ax = style.new_axes((side + 1.4, side - 0.6))
    draw_confusion(ax, evidence.y_true, evidence.y_pred, levels, sample_weight=evidence.weights)
    yield subheading("Confusion matrix")
    yield remark(f"The held-out predictions of {splits} together. Those on the diagonal are exact.")
    yield vector_picture(ax, "Held-out rows by true and predicted level")

    table = ConfusionMatrix.of(evidence.y_true, evidence.y_pred, order, evidence.weights)
    rows = []
    for rank, (level, counts) in enumerate(zip(levels, table.counts, strict=True)):
        if total := counts.sum():
            sides = counts[:rank].sum(), counts[rank], counts[rank + 1 :].sum()
            mae = counts @ table.distances[rank] / total
            shares = [f"{n / total:.0%}" for n in sides]
            n_predicted = table.counts[:, rank].sum()
            rows.append([level, amount(total), *shares, f"{mae:.3f}", amount(n_predicted)])
    yield subheading("Errors by level")
    unit = "rows" if evidence.weights is None else "weighted rows"
    mae_title = "mae" if problem.counted else "mae, in levels"
    header = ["true level", unit, "too low", "exact", "too high", mae_title, "times predicted"]
    yield TableBlock("", header, cells(rows))


def _segments(problem: Problem, board: Leaderboard, evidence: Diagnostics) -> Iterator[Block]:
    table, metric, n_tested = evidence.segments
    if not n_tested:
        return
    yield subheading("Segments with greater errors")
    looked_at = (
        f"{counted(n_tested, 'segment')} of the table (a column's categories, ranges or blanks)"
    )
    if table.empty:
        yield remark(f"Of {looked_at}, none has a clearly greater {metric} than the other rows.")
        return
    yield remark(
        f"Of {looked_at}, these have a clearly greater {metric} than the other rows, allowing for "
        "the number that were tested. Trust predictions less there. If the baseline's error is "
        f"as great, the rows are hard to predict; if it is less, {board.winner_name} does harm."
    )
    rows = [
        [
            column_cell(problem, found["column"]),
            found["segment"],
            f"{found['rows']:,}",
            *(f"{found[name]:.3f}" for name in ("error", "other_rows", "baseline")),
        ]
        for found in table.head(_MOST_SEGMENTS).to_dict("records")
    ]
    header = ["column", "segment", "rows", metric, "other rows", "baseline here"]
    yield TableBlock("", header, cells(rows), n_labels=2)
    if n_more := len(table) - len(rows):
        yield remark(f"The evidence is weaker for {n_more} more, which are left out.")


def _intervals(problem: Problem, evidence: Diagnostics, spelling: Spelling) -> Iterator[Block]:
    if not evidence.intervals or (conditional := evidence.intervals_by_level) is None:
        return
    yield subheading("Conformal intervals")
    flag = spelling(Argument("coverage", 0.9)).strip("`")
    yield remark(
        "A conformal interval is a run of levels that should hold the true one. Each split's "
        f"intervals were calibrated on the {'other' if problem.timeline is None else 'earlier'} "
        f"splits' errors. To add them to predictions, use {flag}.",
        code=flag,
    )
    width = f"mean width, of {len(Scale.of(problem.labels))} levels"
    rows = [
        [f"{nominal:.0%}", f"{quality.coverage:.1%}", f"{quality.width:.2f}"]
        for nominal, quality in evidence.intervals.items()
    ]
    yield TableBlock("", ["nominal coverage", "observed coverage", width], cells(rows), n_labels=0)

    flag = spelling(Argument("by_level", True)).strip("`")
    yield remark(
        f"That coverage is marginal: an average, of which a rare level may get much less. With "
        f"{flag} it is class-conditional: it holds for the rows of each true level, and 90% "
        f"intervals span {conditional.width:.2f} levels.",
        code=flag,
    )
    rows = [
        [level, f"{share:.1%}", f"{conditional.by_level[level]:.1%}"]
        for level, share in evidence.intervals[0.9].by_level.items()
    ]
    yield TableBlock("", ["true level", "covered by 90% intervals", "by level"], cells(rows))


def _calibration(board: Leaderboard, evidence: Diagnostics) -> Iterator[Block]:
    if (found := evidence.probabilities) is None:
        return
    title, stand_in = "Calibration", ""
    if found.name != board.winner_name:
        title = f"Calibration of {found.name}"
        stand_in = (
            f"{board.winner_name} gives no probabilities, so this is the best model that does. "
        )
    ax = style.new_axes((6.2, 4.4))
    shares = evidence.cuts["share"]
    rarer = np.minimum(shares, 1 - shares)
    has_rare_level = ((rarer > 0) & (rarer < _RARE_SHARE)).any()
    draw = draw_logit_calibration if has_rare_level else draw_calibration
    draw(ax, found.held_out, found.ranks, found.levels, evidence.weights)
    axes = (
        " The axes are stretched near 0 and 1, to show the rare levels." if has_rare_level else ""
    )
    yield subheading(title)
    yield remark(
        f"{stand_in}In this reliability diagram, held-out rows are grouped by the probability that "
        "they were given. Where a line follows the diagonal, things happen as often as predicted."
        f"{axes}"
    )
    yield vector_picture(ax, "Observed shares against predicted probabilities")


def _projection(problem: Problem, evidence: Diagnostics) -> Iterator[Block]:
    fitted = evidence.search.best_estimator_
    model, X = model_and_features(fitted, features_for(fitted, problem))
    if not isinstance(model, Projecting):
        return
    ax = style.new_axes((7.6, 3.8))
    values, levels = model.project(X), model.order_.tolist()
    cuts = cuts_in_use(model, values, model.predict(X))
    draw_projection(
        ax, values, problem.labels.to_numpy(), cuts, levels, sample_weight=problem.weights
    )
    lines = "The prediction does not follow from that place alone, so no thresholds are drawn."
    if cuts is not None:
        lines = "The lines are the thresholds at which its prediction changes."
        if unreachable := unreachable_levels(cuts, levels):
            lines += f" It never predicts {listing(unreachable)} in this range."
    yield subheading("Projection and thresholds")
    yield remark(
        f"The model places each row on one latent axis. {lines} These are the saved model's own "
        "training rows, so the levels overlap less here than they will on new rows."
    )
    yield vector_picture(
        ax, "The rows along the projection, coloured by true level, with the thresholds"
    )


def _search(board: Leaderboard, evidence: Diagnostics) -> Iterator[Block]:
    search = evidence.search
    settings = [short_names(setting) for setting in search.cv_results_["params"]]
    if len(settings) < 2:
        return
    ax = style.new_axes((7.0, 4.2))
    scores, sign = search.cv_results_["mean_test_score"], search.scorer_.sign
    draw_search(ax, settings, scores, board.metric, sign, best=search.best_index_)
    yield subheading("Hyperparameter search")
    command = "ordinalkit fit --set"
    yield remark(
        f"The cross-validated {board.metric} of each setting that was tried for the saved model. "
        f"If the best lies at an edge, try a wider range with {command}.",
        code=command,
    )
    yield vector_picture(ax, "The score of each setting, with the best one marked")
