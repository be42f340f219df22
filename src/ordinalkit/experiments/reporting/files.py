"""Write the report on an experiment as pages and diagrams."""

from collections.abc import Sequence
from pathlib import Path

from ordinalkit._files import atomic_path, write_text
from ordinalkit._types import Floats
from ordinalkit.experiments.reporting.tables import Comparison, metric_title
from ordinalkit.experiments.results import Results
from ordinalkit.metrics import scorer_names
from ordinalkit.report import document
from ordinalkit.report.document import Block, Heading, Paragraph, Picture

_PAGES = {
    "report.md": document.markdown,
    "report.tex": document.latex,
    "report.html": document.html,
}
_DIAGRAM = "critical-difference-{}"
#: Every file that `write_report` may write.
REPORT_FILES = [
    *_PAGES,
    *(f"{_DIAGRAM.format(name)}.{end}" for name in scorer_names() for end in ("png", "pdf")),
]


def write_report(
    results: Results, comparisons: Sequence[Comparison], folder: Path, title: str, alpha: float
) -> list[str]:
    """Write the pages and the diagrams, and return their names."""
    blocks: list[Block] = []
    pictures = []
    for comparison in comparisons:
        name = metric_title(comparison.metric)
        blocks += [Heading(name[0].upper() + name[1:]), *comparison.blocks]
        if comparison.diagram is not None:
            stem = _DIAGRAM.format(comparison.metric)
            caption = (
                f"Mean ranks by {name}, the best on the left. A bar joins models that Nemenyi's "
                f"test does not tell apart at the level {alpha:g}."
            )
            blocks.append(Picture(caption, stem, _draw(comparison.diagram, folder / stem)))
            pictures += [f"{stem}.png", f"{stem}.pdf"]
    if notices := results.notices:
        blocks += [Heading("Notes"), *(Paragraph(f"Note: {notice}") for notice in notices)]
    for name, render in _PAGES.items():
        write_text(folder / name, render(title, blocks))
    return [*_PAGES, *pictures]


def _draw(diagram: tuple[list[str], Floats, float], stem: Path) -> bytes:
    from ordinalkit.plots.ranks import critical_difference_figure

    figure = critical_difference_figure(*diagram)
    for kind in ("pdf", "png"):
        with atomic_path(stem.with_suffix(f".{kind}")) as draft:
            figure.savefig(draft, format=kind, dpi=200)
            data = draft.read_bytes()
    return data
