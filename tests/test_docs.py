"""The pages' links lead somewhere, their code runs, and it prints what they show.

A page's Python blocks run in order, as one program. A ``text`` block right after a ``python`` or
``sh`` block shows what that prints, or a run of it; ``...`` stands for anything. Commands run only
if their output is shown. A block below the line ``<!-- not run: REASON -->`` is only compiled.
"""

import doctest
import re
import shlex
from pathlib import Path
from typing import NamedTuple

import matplotlib.pyplot as plt
import pytest
from typer.main import get_command

from ordinalkit.cli import app
from tests.cli.commands import succeed

ROOT = Path(__file__).resolve().parents[1]
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("benchmarks/*.md")),
]
FENCED = re.compile(r"^(<!-- not run: [^\n]+ -->\n+)?```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    language: str
    code: str
    runs: bool
    shown: str | None


def blocks(page):
    found = FENCED.findall(page.read_text(encoding="utf-8"))
    for (mark, language, code), after in zip(found, [*found[1:], ("", "", "")], strict=False):
        yield Block(language, code, not mark, after[2] if after[1] == "text" else None)


def commands(block):
    """Yield the words of each of our commands in a block of shell."""
    for line in block.code.replace("\\\n", " ").splitlines() if block.language == "sh" else ():
        if found := re.search(r"(?:^|&& )ordinalkit (.*)", line):
            yield shlex.split(found[1], comments=True)


def anchors(page):
    text = FENCED.sub("", page.read_text(encoding="utf-8"))
    found = set()
    for heading in re.findall(r"^#+ (.+)$", text, re.MULTILINE):
        anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        found.add(f"{anchor}-1" if anchor in found else anchor)
    return found


def shows(shown, printed):
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    return doctest.OutputChecker().check_output(f"... {shown} ...", f"| {printed} |", flags)


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@each(PAGES)
def test_links_and_pictures_lead_somewhere(page):
    known = {}
    for link in re.findall(r"(?<!\\)\]\((?!http)(\S+?)\)", page.read_text(encoding="utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        if anchor and target not in known:
            known[target] = anchors(target)
        assert not anchor or anchor in known[target], link


def test_the_commands_and_flags_that_the_pages_show_exist():
    offered = get_command(app).commands
    lines = [words for page in PAGES for block in blocks(page) for words in commands(block)]
    assert lines
    for name, *words in lines:
        flags = {flag for p in offered[name].params for flag in p.opts + p.secondary_opts}
        used = {word.partition("=")[0] for word in words if word.startswith("--")}
        assert used <= flags | {"--help"}, (name, words)


def has_code_to_run(page):
    return any(b.language == "python" or (b.shown and any(commands(b))) for b in blocks(page))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@each(list(filter(has_code_to_run, PAGES)))
def test_the_code_runs_and_prints_what_is_shown(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "page"}
    for block in blocks(page):
        program = block.language == "python" and compile(block.code, page.name, "exec")
        if program and block.runs:
            exec(program, names)
            printed = capsys.readouterr().out
        elif block.runs and block.shown and any(commands(block)):
            printed = "".join(succeed(*words).output for words in commands(block))
        else:
            continue
        assert not block.shown or shows(block.shown, printed), f"It now prints:\n{printed}"
    plt.close("all")


def test_a_changed_figure_is_noticed():
    printed = "Title\nage   1.50  0.20\nsex   2.25  0.31\n"
    assert shows("age 1.50 0.20\n", printed)
    assert shows("Title\n...\nsex 2.25 0.31\n", printed)
    assert not shows("age 1.50 0.2\n", printed)
