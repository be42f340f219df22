"""A document of headings, paragraphs, tables and pictures, as Markdown, LaTeX or HTML.

All text is the user's as far as these writers know: none of it is read as markup.
"""

import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from typing import NamedTuple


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
            parts += [f"![Critical-difference diagram]({block.stem}.png)", _markdown(block.caption)]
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


def html(title: str, blocks: Sequence[Block]) -> str:
    """Return one self-contained page."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    pages = Environment(
        loader=PackageLoader("ordinalkit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["base64"] = lambda data: b64encode(data).decode()
    kinds = [(type(block).__name__, block) for block in blocks]
    return pages.get_template("document.html").render(title=title, blocks=kinds)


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
