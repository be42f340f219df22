"""Write the report on an experiment as pages and diagrams."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from io import BytesIO
from pathlib import Path

import numpy as np

from ordinalkit.core.output.document import Block, Picture, latex, markdown
from ordinalkit.core.output.files import atomic_files, atomic_path
from ordinalkit.core.output.metric_names import metric_title
from ordinalkit.experiments.reporting.tables import MetricComparison
from ordinalkit.metrics import scorer_names
from ordinalkit.report.document import html

_PAGES = {"report.md": markdown, "report.tex": latex, "report.html": html}
_DIAGRAM = "critical-difference-{}"
_KINDS = ("png", "pdf")


def report_files(own_metrics: Iterable[str] = ()) -> list[str]:
    """Return every file that `write_report` may write."""
    metrics = [*scorer_names(), *own_metrics]
    return [*_PAGES, *(f"{_DIAGRAM.format(name)}.{end}" for name in metrics for end in _KINDS)]


def write_report(
    title: str, blocks: Sequence[Block], pictures: Mapping[str, bytes], folder: Path
) -> list[str]:
    """Write the pages and the pictures, all or none, and return their names."""
    contents = {name: render(title, blocks).encode() for name, render in _PAGES.items()}
    contents |= pictures
    with atomic_files(folder, contents) as drafts:
        for draft, content in zip(drafts, contents.values(), strict=True):
            with atomic_path(draft) as path:  # so that an error names its file
                path.write_bytes(content)
    return list(contents)


def diagram(comparison: MetricComparison, alpha: float) -> tuple[Picture, dict[str, bytes]]:
    """Return the critical-difference diagram, and the content of its files by their names."""
    from ordinalkit.plots.fonts import add_fallback_fonts
    from ordinalkit.plots.ranks import critical_difference_figure

    assert comparison.difference is not None
    ranks, stem = comparison.ranks, _DIAGRAM.format(comparison.metric)
    figure = critical_difference_figure(
        [*ranks], np.array([*ranks.values()]), comparison.difference
    )
    add_fallback_fonts(figure)
    contents = {}
    for kind in _KINDS:
        figure.savefig(buffer := BytesIO(), format=kind, dpi=200)
        contents[f"{stem}.{kind}"] = buffer.getvalue()
    caption = (
        f"Mean ranks by {metric_title(comparison.metric)}, the best on the left. A bar joins "
        f"models that Nemenyi's test does not tell apart at the level {alpha:g}."
    )
    return Picture(caption, stem, contents[f"{stem}.png"], "Critical-difference diagram"), contents


def framed(page: str) -> str:
    """Return a page in a frame, so that its style does not spill into a notebook."""
    style = "width: 100%; height: 40rem; border: 0"
    return f'<iframe sandbox style="{style}" srcdoc="{escape(page)}"></iframe>'
