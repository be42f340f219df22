"""The page that ``ordinalkit compare`` writes: one file, which loads nothing from elsewhere."""

import warnings
from collections.abc import Iterator

from ordinalkit import __version__
from ordinalkit.core.arguments import spell
from ordinalkit.core.confusion import ConfusionMatrix
from ordinalkit.core.output.document import Block, Bullets, Callout, Code, Heading, Paragraph
from ordinalkit.core.scale import Scale
from ordinalkit.data.problem import Problem
from ordinalkit.report.comparison.data import data_section
from ordinalkit.report.comparison.leaderboard import leaderboard_section, periods_section
from ordinalkit.report.comparison.parts import Spelling, counted, remark, subheading
from ordinalkit.report.document import html
from ordinalkit.report.findings import Diagnostics, Leaderboard


def render(
    problem: Problem,
    board: Leaderboard,
    evidence: Diagnostics | None,
    *,
    splits: str,
    notes: list[str],
    command: str,
    spelling: Spelling,
) -> str:
    """Return the page. `evidence` is None where no model won; `splits` is such as "5 folds"."""
    blocks = list(_opening(problem, board, evidence, spelling))
    blocks += leaderboard_section(board, splits)
    blocks += periods_section(problem, board)
    if evidence is not None:
        # These import Matplotlib, which the leaderboard alone does not need.
        from ordinalkit.report.comparison.diagnostics import diagnostics_section
        from ordinalkit.report.comparison.explanations import explanations_section

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            warnings.filterwarnings("ignore", "No installed font")  # the browser draws the text
            blocks += diagnostics_section(problem, board, evidence, splits, spelling)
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
        order = None if problem.counted else problem.order
        table = ConfusionMatrix.of(evidence.y_true, evidence.y_pred, order, evidence.weights)
        near = f", and is within one level {table.off_by_one():.0%} of the time"
        verdict.append(
            f"On held-out rows, {board.winner_name} predicts the exact level "
            f"{table.accuracy():.0%} of the time{near if n_levels > 2 else ''}."
        )
    yield Callout(verdict)
