"""A document of headings, paragraphs, tables and pictures, as Markdown, LaTeX or HTML.

All text is the user's as far as these writers know: none of it is read as markup.
"""

import re
from base64 import b64encode
from collections.abc import Sequence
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
            columns = "l" * block.n_labels + "r" * (len(block.header) - block.n_labels)
            rows = [[_bold(c, _latex(c.text), "\\textbf{{{}}}") for c in row] for row in block.rows]
            lines = [" & ".join(row) + r" \\" for row in [map(_latex, block.header), *rows]]
            body = [
                _SHRINK_TO_FIT,
                f"\\begin{{tabular}}{{{columns}}}",
                r"\toprule",
                lines[0],
                r"\midrule",
            ]
            body += [*lines[1:], r"\bottomrule", r"\end{tabular}}"]
            parts.append(_float("table", [f"\\caption{{{_latex(block.caption)}}}", *body]))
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
