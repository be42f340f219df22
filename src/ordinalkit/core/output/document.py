"""A document's blocks, and their writers for a terminal, a notebook, Markdown and LaTeX.

Every report is a list of blocks. `ordinalkit.report.document.html` writes one as a page. All text
is the user's as far as the writers know: none of it is read as markup.
"""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape
from shutil import get_terminal_size
from typing import TYPE_CHECKING, NamedTuple

from ordinalkit.core.output import terminal
from ordinalkit.core.output.terminal import fill

if TYPE_CHECKING:  # --help must not wait for pandas
    import pandas as pd


class Heading(NamedTuple):
    """The title of a section or, at `level` 3, of a subsection."""

    text: str
    level: int = 2


class Paragraph(NamedTuple):
    """Prose. A page greys it if it is `muted`, and sets the part that equals `code` as code."""

    text: str
    muted: bool = False
    code: str = ""


class Code(NamedTuple):
    """A command or a call to copy."""

    text: str


class Bullets(NamedTuple):
    """An unordered list."""

    items: list[str]


class Callout(NamedTuple):
    """Conclusions that stand out from the page, the main one first."""

    items: list[str]


class Cell(NamedTuple):
    """A table's entry. A page adds a `subtitle` below it, or a `bar` of a length from 0 to 1."""

    text: str
    best: bool = False
    subtitle: str = ""
    bar: float | None = None


class TableBlock(NamedTuple):
    """`n_labels` columns of names, then columns of numbers, then `n_remarks` columns of prose.

    A page highlights `best_row`, greys `baseline_row`, and hides a `collapsed` table behind its
    caption until that is clicked.
    """

    caption: str
    header: list[str]
    rows: list[list[Cell]]
    n_labels: int = 1
    n_remarks: int = 0
    best_row: int | None = None
    baseline_row: int | None = None
    collapsed: bool = False

    @property
    def alignment(self) -> str:
        """For each column, "<" if it is aligned left and ">" if right."""
        n_numbers = len(self.header) - self.n_labels - self.n_remarks
        return "<" * self.n_labels + ">" * n_numbers + "<" * self.n_remarks


class Picture(NamedTuple):
    """An image. Markdown and LaTeX refer to its files, `stem`.png and `stem`.pdf."""

    caption: str
    stem: str
    image: bytes
    alt: str
    media_type: str = "image/png"


Block = Heading | Paragraph | Code | Bullets | Callout | TableBlock | Picture


def cells(rows: Iterable[Iterable[object]]) -> list[list[Cell]]:
    """Return a table's rows. A value that is no `Cell` becomes one of its text."""
    return [[v if isinstance(v, Cell) else Cell(str(v)) for v in row] for row in rows]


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
        match block:
            case TableBlock():
                parts += [_markdown(block.caption), _markdown_table(block)]
            case Picture():
                parts += [f"![{_markdown(block.alt)}]({block.stem}.png)", _markdown(block.caption)]
            case Heading():
                parts.append(f"{'#' * block.level} {_markdown(block.text)}")
            case Bullets() | Callout():
                parts.append("\n".join(f"- {_markdown(item)}" for item in block.items))
            case _:
                parts.append(_markdown(block.text))
    return "\n\n".join(parts) + "\n"


def latex(title: str, blocks: Sequence[Block]) -> str:
    """Return LaTeX to ``\\input`` into a paper that loads booktabs and graphicx."""
    parts = [f"% {_line(title)}\n% Needs \\usepackage{{booktabs}} and \\usepackage{{graphicx}}."]
    for block in blocks:
        match block:
            case TableBlock():
                parts += _latex_tables(block)
            case Picture():
                image = f"\\includegraphics[width=0.8\\linewidth]{{{block.stem}}}"
                parts.append(_float("figure", [image, f"\\caption{{{_latex(block.caption)}}}"]))
            case Heading():
                parts.append(f"% {_line(block.text)}")
            case Bullets() | Callout():
                parts += map(_latex, block.items)
            case _:
                parts.append(_latex(block.text))
    return "\n\n".join(parts) + "\n"


def text(blocks: Sequence[Block]) -> str:
    """Return lines for a terminal. A name too long for its row gets lines of its own."""
    return _terminal_text(blocks, text_width(), _compact_table)


def text_width() -> int:
    """Return the number of characters in a line of `text`."""
    return min(max(get_terminal_size((100, 24)).columns, 80), 120)


def ruled_text(blocks: Sequence[Block], width: int = sys.maxsize) -> str:
    """Return lines for a terminal, with a rule under each table's header and a star for bold.

    A table that is wider than `width` is split between its columns.
    """
    return _terminal_text(blocks, width, _ruled_table)


def notebook_html(blocks: Sequence[Block]) -> str:
    """Return HTML for a notebook, which brings its own style."""
    parts = []
    for block in blocks:
        match block:
            case TableBlock():
                parts.append(_notebook_table(block))
            case Bullets():
                items = (f"<li><small>{escape(item)}</small></li>" for item in block.items)
                parts.append(f"<ul>{''.join(items)}</ul>")
            case Callout([main, *others]):
                parts.append(f"<p><strong>{escape(main)}</strong></p>")
                parts += [f"<p>{escape(item)}</p>" for item in others]
            case Heading() | Paragraph() | Code():
                parts.append(f"<p>{'<br>'.join(map(escape, block.text.splitlines()))}</p>")
    # These classes keep a notebook from reading the text between two dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def as_table(caption: str, frame: "pd.DataFrame") -> TableBlock:
    """Return a DataFrame as a table, less its empty columns. The index names the rows."""
    columns = {
        str(name): [
            format_number(v, str(name)) if isinstance(v, float | int) else str(v) for v in values
        ]
        for name, values in frame.to_dict("list").items()
    }
    columns = {name: texts for name, texts in columns.items() if set(texts) - {"", "-"}}
    names = [" ".join(map(str, n)) if isinstance(n, tuple) else str(n) for n in frame.index]
    return TableBlock(caption, ["", *columns], cells(zip(names, *columns.values(), strict=True)))


def format_number(value: float, column: str = "") -> str:
    """Spell a number as suits its column of a table of estimates."""
    if value != value:
        return "-"
    if column.startswith("p_"):
        return format_p_value(value)
    if column in ("z", "t", "statistic"):
        return f"{value:.2f}"
    if column.endswith("df"):
        return f"{round(value, 1):,.10g}"
    if column in ("missing", "nnt"):
        return f"{value:.2f}" if column == "missing" else f"{value:,.1f}"
    return f"{value:.4f}" if value == 0 or 0.001 <= abs(value) < 1e5 else f"{value:.3g}"


def format_p_value(value: float, equals: str = "") -> str:
    """Spell a p-value, after `equals` unless it is too small to show."""
    return "< 0.0001" if value < 1e-4 else f"{equals}{value:.4f}"


def printable_line(text: str) -> str:
    """Keep a user's name on its line, and from commanding a terminal."""
    return terminal.printable(text).replace("\n", r"\n").replace("\t", r"\t")


def _terminal_text(
    blocks: Sequence[Block], width: int, lay_out: Callable[[TableBlock, int], str]
) -> str:
    def wrapped(lines: Iterable[str]) -> str:
        return "\n".join(fill(printable_line(line), width) for line in lines)

    parts = []
    for block in blocks:
        match block:
            case TableBlock(caption=""):
                parts.append(lay_out(block, width))
            case TableBlock():
                parts.append(f"{wrapped([block.caption])}\n{lay_out(block, width)}")
            case Bullets() | Callout():
                parts.append(wrapped(block.items))
            case Code():  # a line to paste must stay whole
                parts.append("\n".join(map(printable_line, block.text.split("\n"))))
            case Heading() | Paragraph():
                parts.append(wrapped(block.text.split("\n")))
    return "\n\n".join(parts)


def _compact_table(table: TableBlock, width: int) -> str:
    header = [printable_line(name) for name in table.header]
    rows = ([printable_line(cell.text) for cell in row] for row in table.rows)
    return "\n".join(terminal.aligned(header, rows, table.alignment, rule=False, width=width))


def _ruled_table(table: TableBlock, width: int) -> str:
    lines = [table.header, *([_bold(c, c.text, "* {}") for c in row] for row in table.rows)]
    parts = []
    for columns in terminal.column_groups(lines, table.n_labels, width):
        header, *rows = ([line[column] for column in columns] for line in lines)
        alignment = "".join(table.alignment[column] for column in columns)
        parts.append("\n".join(terminal.aligned(header, rows, alignment)))
    return "\n\n".join(parts)


def _notebook_table(table: TableBlock) -> str:
    styles = ["left" if side == "<" else "right;white-space:nowrap" for side in table.alignment]

    def row(tag: str, texts: Iterable[str]) -> str:
        entries = (
            f'<{tag} style="text-align:{style}">{escape(text)}</{tag}>'
            for style, text in zip(styles, texts, strict=True)
        )
        return f"<tr>{''.join(entries)}</tr>"

    caption = f"<p><strong>{escape(table.caption)}</strong></p>" if table.caption else ""
    body = "".join(row("td", (cell.text for cell in each)) for each in table.rows)
    return f"{caption}<table>{row('th', table.header)}{body}</table>"


def _markdown_table(table: TableBlock) -> str:
    rows = [
        [_markdown(name) for name in table.header],
        [":--" if side == "<" else "--:" for side in table.alignment],
        *([_bold(c, _markdown(c.text), "**{}**") for c in row] for row in table.rows),
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _latex_tables(table: TableBlock) -> Iterator[str]:
    """Yield a float for each page of rows: LaTeX lets a longer one run off the paper."""
    columns = table.alignment.replace("<", "l").replace(">", "r")
    header = " & ".join(map(_latex, table.header)) + r" \\"
    texts = [[_bold(c, _latex(c.text), "\\textbf{{{}}}") for c in row] for row in table.rows]
    rows = [" & ".join(row) + r" \\" for row in texts]
    for start in range(0, len(rows), _ROWS_ON_A_PAGE):
        caption = _latex(f"{table.caption} (Continued.)" if start else table.caption)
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
