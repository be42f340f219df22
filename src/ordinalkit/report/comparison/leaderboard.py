"""The leaderboard: on the page, on a terminal and in a notebook."""

from collections.abc import Iterator

from ordinalkit.core.arguments import spell
from ordinalkit.core.output import document
from ordinalkit.core.output.document import (
    Block,
    Bullets,
    Callout,
    Heading,
    Paragraph,
    TableBlock,
    cells,
)
from ordinalkit.data.problem import Problem
from ordinalkit.report.comparison.parts import Spelling, remark
from ordinalkit.report.findings import Leaderboard


def leaderboard_text(headline: str, board: Leaderboard, splits: str, spelling: Spelling) -> str:
    """Return the leaderboard and the verdict, for a terminal."""
    opening = Paragraph(f"{headline}\n{_caption(board, splits)}")
    verdict = Callout([spell(sentence, spelling) for sentence in board.verdict()])
    return document.ruled_text([opening, _table(board), verdict])


def leaderboard_html(headline: str, board: Leaderboard, splits: str, notes: list[str]) -> str:
    """Return the verdict, the leaderboard and the notes, for a notebook."""
    blocks: list[Block] = [Paragraph(headline), Callout(board.verdict()), _table(board)]
    return document.notebook_html([*blocks, remark(_caption(board, splits)), Bullets(notes)])


def leaderboard_section(board: Leaderboard, splits: str) -> Iterator[Block]:
    """Yield the leaderboard, and how to read it."""
    yield Heading("Leaderboard")
    yield Paragraph(
        f"Means over {splits}, on rows that took no part in tuning or fitting. Every model had the "
        f"same splits. Ranked by {board.metric} ({board.meaning})."
    )
    yield _table(board)
    yield remark(
        "“± sd” is the standard deviation between splits, and the time is the total over them. "
        "The parameters are those chosen most often. The best of several means is a little "
        "optimistic. Two models tie if a 95% confidence interval for the difference of their "
        "errors, paired row by row, includes 0."
    )


def periods_section(problem: Problem, board: Leaderboard) -> Iterator[Block]:
    """Yield each model's metric in each period, if the splits went forward in time."""
    if board.by_period is None or problem.timeline is None:
        return
    yield Heading(f"{board.metric} by period")
    caption = (
        f"Each period of {problem.timeline.column} was predicted from earlier rows alone "
        "(forward validation). The first periods had the fewest to learn from."
    )
    rows = [
        [period, f"{n_rows:,}", *(f"{score:.3f}" for score in scores)]
        for period, n_rows, *scores in board.by_period.itertuples()
    ]
    yield TableBlock(caption, ["period", *board.by_period.columns], cells(rows))


def _caption(board: Leaderboard, splits: str) -> str:
    return f"Means over {splits}, on held-out rows. {board.metric}: {board.meaning}."


def _table(board: Leaderboard) -> TableBlock:
    header, rows = board.display()
    places: dict[str | None, int] = {s.model: place for place, s in enumerate(board.standings)}
    best, baseline = places.get(board.winner_name), places.get(board.baseline)
    return TableBlock("", header, cells(rows), n_remarks=1, best_row=best, baseline_row=baseline)
