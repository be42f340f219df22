"""The section on the best model: its errors, intervals, calibration, projection and search."""

from collections.abc import Iterator

from ordinalkit.core.arguments import Argument
from ordinalkit.core.confusion import ConfusionMatrix
from ordinalkit.core.nesting import model_and_features
from ordinalkit.core.output.document import Block, Heading, Paragraph, TableBlock, cells
from ordinalkit.core.scale import Scale
from ordinalkit.data.problem import Problem
from ordinalkit.plots import style
from ordinalkit.plots.confusion_matrix import draw_confusion
from ordinalkit.plots.grid import draw_search
from ordinalkit.plots.latent import Projecting, ThresholdModel, draw_projection
from ordinalkit.plots.predictions import draw_calibration
from ordinalkit.report.comparison.parts import Spelling, amount, features_for, remark, subheading
from ordinalkit.report.findings import Diagnostics, Leaderboard, short_names
from ordinalkit.report.pictures import vector_picture


def diagnostics_section(
    problem: Problem, board: Leaderboard, evidence: Diagnostics, splits: str, spelling: Spelling
) -> Iterator[Block]:
    """Yield the section."""
    yield Heading(f"A closer look at {board.winner_name}")
    chosen = f" with {evidence.parameters}" if evidence.parameters else ""
    yield Paragraph(f"It is saved as model.skops, refitted on all rows{chosen}.")
    yield from _errors(problem, evidence, splits)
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
            rows.append([level, amount(total), *(f"{n / total:.0%}" for n in sides), f"{mae:.3f}"])
    yield subheading("Errors by level")
    header = ["true level", "predictions", "too low", "exact", "too high", "mae"]
    yield TableBlock("", header, cells(rows))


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
    draw_calibration(ax, found.held_out, found.ranks, found.levels, evidence.weights)
    yield subheading(title)
    yield remark(
        f"{stand_in}In this reliability diagram, held-out rows are grouped by the probability that "
        "they were given. Where a line follows the diagonal, things happen as often as predicted."
    )
    yield vector_picture(ax, "Observed shares against predicted probabilities")


def _projection(problem: Problem, evidence: Diagnostics) -> Iterator[Block]:
    fitted = evidence.search.best_estimator_
    model, X = model_and_features(fitted, features_for(fitted, problem))
    if not isinstance(model, Projecting):
        return
    ax = style.new_axes((7.6, 3.8))
    draw_projection(
        ax,
        model.project(X),
        problem.labels.to_numpy(),
        model.thresholds_ if isinstance(model, ThresholdModel) else None,
        model.order_.tolist(),
        sample_weight=problem.weights,
    )
    yield subheading("Projection and thresholds")
    yield remark(
        "The model places each row on one latent axis, which the thresholds cut into levels. These "
        "are the saved model's own training rows, so the levels overlap less here than they will "
        "on new rows."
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
