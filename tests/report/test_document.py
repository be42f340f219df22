import re
from html import unescape

import pytest
from markdown_it import MarkdownIt

from ordinalkit.core.output import document
from ordinalkit.core.output.document import (
    Bullets,
    Callout,
    Cell,
    Code,
    Heading,
    Paragraph,
    TableBlock,
)
from ordinalkit.report.document import html

NAMES = ["<script>", "$x_1$", "a|b", "**b** `c`", "[a](b)", r"\input{x} 50% #1 &amp; ~^", "a\\"]


def blocks(name):
    return [
        TableBlock(f"On {name}", ["dataset", name], [[Cell(name), Cell("1 ± 2", True)]]),
        Paragraph(f"A {name}"),
    ]


def cells(page):
    return [cell.strip() for cell in re.findall(r"<t[hd](?: [^>]*)?>(.*?)</t[hd]>", page, re.S)]


@pytest.mark.parametrize("name", NAMES)
def test_html_and_rendered_markdown_show_a_name_as_it_is(name):
    rendered = MarkdownIt().enable("table").render(document.markdown("T", blocks(name)))
    for page in (rendered, html("T", blocks(name))):
        found = cells(page)
        assert not any("<" in cell for cell in found[:3])
        assert [unescape(cell).replace("\N{NO-BREAK SPACE}", " ") for cell in found] == [
            "dataset",
            name,
            name,
            "<strong>1 ± 2</strong>",
        ]


def test_latex_has_no_command_of_the_users():
    text = document.latex("two\nlines", blocks("[*\\input{x}\n50% $a_1$ & #~^<"))
    name = (
        r"{[}{*}\textbackslash{}input\{x\} 50\% \$a\_1\$ \& \#"
        r"\textasciitilde{}\textasciicircum{}\textless{}"
    )
    assert name + r" & \textbf{1 $\pm$ 2} \\" in text.splitlines()
    assert text.startswith("% two lines\n")
    assert r"\input" not in text


def test_a_long_latex_table_continues_on_further_pages():
    table = TableBlock("Pairs.", ["pair", "p"], [[Cell(f"row{n}"), Cell("1")] for n in range(80)])
    floats = document.latex("T", [table]).split(r"\begin{table}")[1:]
    assert [part.count("row") for part in floats] == [36, 36, 8]
    assert all(r"pair & p \\" in part for part in floats)
    assert ["Continued" in part for part in floats] == [False, True, True]


def test_a_page_may_break_a_cell_before_its_deviation_only():
    assert "1 ±\N{NO-BREAK SPACE}2" in html("T", blocks("x"))


def test_every_block_keeps_users_text_as_text():
    name = "<x>"
    table = TableBlock(name, [name], [[Cell(name, subtitle=name)]], collapsed=True)
    every = [Heading(name, 3), Paragraph(f"a {name}", code=name), Code(name), Bullets([name])]
    every += [Callout([name, name]), table]
    page, notebook = html("T", every), document.notebook_html(every)
    assert name not in page + notebook
    assert (page.count("&lt;x&gt;"), notebook.count("&lt;x&gt;")) == (10, 9)
    assert "a <code>&lt;x&gt;</code>" in page
    assert document.ruled_text(every).count(name) == 9


def test_a_ruled_table_aligns_remarks_left_and_splits_to_fit():
    rows = [[Cell("a"), Cell("1.5", best=True), Cell("ok")]]
    table = TableBlock("", ["model", "mean error", "remark"], rows, n_remarks=1)
    assert document.ruled_text([table]).splitlines() == [
        "model  mean error  remark",
        "-----  ----------  ------",
        "a           * 1.5  ok",
    ]
    assert document.ruled_text([table], width=20).splitlines()[3:] == [
        "",
        "model  remark",
        "-----  ------",
        "a      ok",
    ]
