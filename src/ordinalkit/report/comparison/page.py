"""The page that ``ordinalkit compare`` writes: one file, which loads nothing from elsewhere."""

import warnings
from collections.abc import Iterator

from ordinalkit import __version__
from ordinalkit.core.arguments import spell
from ordinalkit.core.confusion import ConfusionMatrix
from ordinalkit.core.output.document import Block, Bullets, Callout, Code, Heading, Paragraph
from ordinalkit.core.scale import Scale
from ordinalkit.core.types import Array
from ordinalkit.data.problem import Problem
from ordinalkit.report.comparison.data import data_section
from ordinalkit.report.comparison.leaderboard import leaderboard_section, periods_section
from ordinalkit.report.comparison.parts import Spelling, counted, remark, subheading
from ordinalkit.report.document import html
from ordinalkit.report.findings import Diagnostics, Leaderboard, SavedModel


def render(
    problem: Problem,
    board: Leaderboard,
    evidence: Diagnostics | None,
    *,
    splits: str,
    notes: list[str],
    command: str,
    saved: SavedModel | None,
    spelling: Spelling,
) -> str:
    """Return the page. `evidence` is None where no model won; `splits` is such as "5 folds"."""
    blocks = list(_opening(problem, board, evidence, spelling))
    ranking = [*leaderboard_section(board, splits), *periods_section(problem, board)]
    if evidence is None:
        blocks += ranking
    else:
        # These import Matplotlib, which the leaderboard alone does not need.
        from ordinalkit.report.comparison.cuts import cuts_section, flag_section
        from ordinalkit.report.comparison.diagnostics import diagnostics_section
        from ordinalkit.report.comparison.explanations import explanations_section

        blocks += flag_section(evidence, saved, spelling)
        blocks += ranking
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            warnings.filterwarnings("ignore", "No installed font")  # the browser draws the text
            blocks += cuts_section(board, evidence)
            blocks += diagnostics_section(problem, board, evidence, saved, splits, spelling)
            blocks += explanations_section(problem, board, evidence, spelling)
    blocks += data_section(problem)
    if notes:
        blocks += [subheading("Notes"), Bullets(notes)]
    blocks += [Heading("To reproduce this"), Code(command)]
    blocks.append(remark(f"Made by ordinalkit {__version__}."))
    return html(f"Predicting {problem.target} in {problem.name}", blocks, wide=False)


def _opening(
    problem: Problem, board: Leaderboard, evidence: Diagnostics | None, spelling: Spelling
) -> Iterator[Block]:
    """Yield the table's size and the verdict."""
    if problem.target in problem.labels_of_columns:
        yield Paragraph(problem.labels_of_columns[problem.target])
    (n_rows, n_columns), n_levels = problem.X.shape, len(Scale.of(problem.labels))
    yield remark(f"{n_rows:,} rows · {counted(n_columns, 'column')} · {n_levels} levels")
    verdict = [spell(sentence, spelling) for sentence in board.verdict()]
    if evidence is not None:
        verdict.append(_exact_shares(problem, board, evidence))
    yield Callout(verdict)


def _exact_shares(problem: Problem, board: Leaderboard, evidence: Diagnostics) -> str:
    """Say how often the winner is right, and nearly right, each beside the baseline."""

    def agreement(predicted: Array) -> ConfusionMatrix:
        order = None if problem.counted else problem.order
        return ConfusionMatrix.of(evidence.y_true, predicted, order, evidence.weights)

    def share(metric: str) -> str:
        own = f"{agreement(evidence.y_pred).metric(metric):.0%} of the time"
        if evidence.y_baseline is None:
            return own
        return (
            f"{own}, against {agreement(evidence.y_baseline).metric(metric):.0%} for the baseline"
        )

    exact = f"On held-out rows, {board.winner_name} predicts the exact level {share('accuracy')}."
    if len(Scale.of(problem.labels)) == 2:
        return exact
    return f"{exact} It is within one level {share('off_by_one')}."
