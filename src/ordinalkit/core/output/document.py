"""A document of headings, paragraphs, tables and pictures, as text, Markdown, LaTeX or HTML.

All text is the user's as far as these writers know: none of it is read as markup.
"""

import re
from collections.abc import Iterator, Sequence
from html import escape
from shutil import get_terminal_size
from typing import Any, NamedTuple

from ordinalkit.core.output import terminal
from ordinalkit.core.output.terminal import fill


class Heading(NamedTuple):
    text: str


class Paragraph(NamedTuple):
    text: str


class Cell(NamedTuple):
    text: str
    best: bool = False


class Table(NamedTuple):
    """`n_labels` columns of names, then columns of numbers."""

    caption: str
    header: list[str]
    rows: list[list[Cell]]
    n_labels: int = 1


class Picture(NamedTuple):
    """A picture that is also saved as `stem`.png and `stem`.pdf."""

    caption: str
    stem: str
    png: bytes
    alt: str = "Critical-difference diagram"


Block = Heading | Paragraph | Table | Picture

_ROWS_ON_A_PAGE = 36
_SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a row's end, these two would be read as its options
    "*": "{*}",
    "±": r"$\pm$",
    "χ": r"$\chi$",
    "²": r"$^2$",
    "–": "--",
}


def markdown(title: str, blocks: Sequence[Block]) -> str:
    """Return GitHub-flavoured Markdown."""
    parts = [f"# {_markdown(title)}"]
    for block in blocks:
        if isinstance(block, Table):
            numbers = len(block.header) - block.n_labels
            rows = [
                [_markdown(name) for name in block.header],
                [":--"] * block.n_labels + ["--:"] * numbers,
                *([_bold(c, _markdown(c.text), "**{}**") for c in row] for row in block.rows),
            ]
            parts += [_markdown(block.caption), "\n".join(f"| {' | '.join(r)} |" for r in rows)]
        elif isinstance(block, Picture):
            parts += [f"![{_markdown(block.alt)}]({block.stem}.png)", _markdown(block.caption)]
        else:
            parts.append("## " * isinstance(block, Heading) + _markdown(block.text))
    return "\n\n".join(parts) + "\n"


def latex(title: str, blocks: Sequence[Block]) -> str:
    """Return LaTeX to ``\\input`` into a paper that loads booktabs and graphicx."""
    parts = [f"% {_line(title)}\n% Needs \\usepackage{{booktabs}} and \\usepackage{{graphicx}}."]
    for block in blocks:
        if isinstance(block, Table):
            parts += _latex_tables(block)
        elif isinstance(block, Picture):
            image = f"\\includegraphics[width=0.8\\linewidth]{{{block.stem}}}"
            parts.append(_float("figure", [image, f"\\caption{{{_latex(block.caption)}}}"]))
        elif isinstance(block, Heading):
            parts.append(f"% {_line(block.text)}")
        else:
            parts.append(_latex(block.text))
    return "\n\n".join(parts) + "\n"


def text(blocks: Sequence[Block]) -> str:
    """Return lines for a terminal. A name too long for its row gets lines of its own."""
    width = min(max(get_terminal_size((100, 24)).columns, 80), 120)
    parts = []
    for block in blocks:
        if isinstance(block, Table):
            parts.append("\n".join([fill(printable(block.caption), width), *_rows(block, width)]))
        elif not isinstance(block, Picture):
            parts.append("\n".join(fill(printable(line), width) for line in block.text.split("\n")))
    return "\n\n".join(parts)


def fragment(blocks: Sequence[Block]) -> str:
    """Return HTML for a notebook, which brings its own style."""
    parts = []
    for block in blocks:
        if isinstance(block, Table):
            rows = [[cell.text for cell in row] for row in block.rows]
            parts += [f"<p><strong>{escape(block.caption)}</strong></p>", "<table>"]
            for tag, row in [("th", block.header), *(("td", row) for row in rows)]:
                styles = ["left"] * block.n_labels + ["right;white-space:nowrap"] * len(row)
                cells = (
                    f'<{tag} style="text-align:{style}">{escape(cell)}</{tag}>'
                    for style, cell in zip(styles, row, strict=False)
                )
                parts.append(f"<tr>{''.join(cells)}</tr>")
            parts.append("</table>")
        elif not isinstance(block, Picture):
            parts.append(f"<p>{'<br>'.join(map(escape, block.text.splitlines()))}</p>")
    # These classes keep a notebook from reading the text between two dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def as_table(caption: str, frame: Any) -> Table:
    """Return a DataFrame as a table, less its empty columns. The index names the rows."""
    columns = {
        str(name): [figure(v, str(name)) if isinstance(v, float | int) else str(v) for v in values]
        for name, values in frame.to_dict("list").items()
    }
    columns = {name: cells for name, cells in columns.items() if set(cells) - {"", "-"}}
    names = [" ".join(map(str, n)) if isinstance(n, tuple) else str(n) for n in frame.index]
    rows = [[Cell(text) for text in row] for row in zip(names, *columns.values(), strict=True)]
    return Table(caption, ["", *columns], rows)


def figure(value: float, column: str = "") -> str:
    """Spell a number as suits its column of a table of estimates."""
    if value != value:
        return "-"
    if column.startswith("p_"):
        return p_value(value)
    if column in ("z", "t", "statistic"):
        return f"{value:.2f}"
    if column.endswith("df"):
        return f"{round(value, 1):,.10g}"
    if column in ("missing", "nnt"):
        return f"{value:.2f}" if column == "missing" else f"{value:,.1f}"
    return f"{value:.4f}" if value == 0 or 0.001 <= abs(value) < 1e5 else f"{value:.3g}"


def p_value(value: float, equals: str = "") -> str:
    """Spell a p-value, after `equals` unless it is too small to show."""
    return "< 0.0001" if value < 1e-4 else f"{equals}{value:.4f}"


def printable(text: str) -> str:
    """Keep a user's name on its line, and from commanding a terminal."""
    return terminal.printable(text).replace("\n", r"\n").replace("\t", r"\t")


def _rows(table: Table, width: int) -> list[str]:
    header = [printable(name) for name in table.header]
    rows = ([printable(cell.text) for cell in row] for row in table.rows)
    return terminal.aligned(header, rows, "<".ljust(len(header), ">"), rule=False, width=width)


def _latex_tables(table: Table) -> Iterator[str]:
    """Yield a float for each page of rows: LaTeX lets a longer one run off the paper."""
    columns = "l" * table.n_labels + "r" * (len(table.header) - table.n_labels)
    header = " & ".join(map(_latex, table.header)) + r" \\"
    cells = [[_bold(c, _latex(c.text), "\\textbf{{{}}}") for c in row] for row in table.rows]
    rows = [" & ".join(row) + r" \\" for row in cells]
    for start in range(0, len(rows), _ROWS_ON_A_PAGE):
        caption = _latex(table.caption) + " (Continued.)" * (start > 0)
        lines = [f"\\caption{{{caption}}}", _SHRINK_TO_FIT, f"\\begin{{tabular}}{{{columns}}}"]
        lines += [r"\toprule", header, r"\midrule", *rows[start : start + _ROWS_ON_A_PAGE]]
        yield _float("table", [*lines, r"\bottomrule", r"\end{tabular}}"])


def _float(kind: str, lines: list[str]) -> str:
    return "\n".join([f"\\begin{{{kind}}}[htbp]", r"\centering", *lines, f"\\end{{{kind}}}"])


def _bold(cell: Cell, text: str, form: str) -> str:
    return form.format(text) if cell.best else text


def _line(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|#&$~@]|:(?=//))", r"\\\1", _line(text))


def _latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in _line(text))
