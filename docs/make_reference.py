"""Write reference.md from the docstrings and from the help of the commands."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from typer.main import get_command

import ordinalkit as ok
from ordinalkit.cli import app

PAGE = Path(__file__).with_name("reference.md")

_OPENING = """\
# Reference

Every command, flag and public name, with `import ordinalkit as ok`.
`python docs/make_reference.py` writes this page from `--help` and the docstrings, so edit those."""
_SCIKIT_LEARNS = re.compile(r"[gs]et_params|.*_request|.*_routing")
#: In the docstring of a method that other modules call, but users don't. It is Sphinx's mark.
_INTERNAL = ":meta private:"
_LISTS = {"Parameters", "Other Parameters", "Attributes", "Returns", "Yields", "Raises", "Warns"}


class Entry(NamedTuple):
    """A public name, or the class of a result, which users get but need not name."""

    section: str
    name: str
    value: Any


def commands() -> dict[str, Any]:
    """Return the commands by name."""
    return dict(get_command(app).commands)


def entries() -> Iterator[Entry]:
    """Yield every public function and class, then the classes that those return."""
    named = []
    for name in sorted(ok.__all__, key=str.lower):
        value = getattr(ok, name)
        if inspect.ismodule(value):
            for member in sorted(value.__all__, key=str.lower):
                named.append(Entry(f"ok.{name}", f"ok.{name}.{member}", getattr(value, member)))
        else:
            section = "Estimators" if inspect.isclass(value) else "Functions"
            named.append(Entry(section, f"ok.{name}", value))
    yield from sorted(named, key=lambda entry: (entry.section != "Functions", entry.section))
    seen = [entry.value for entry in named]
    for value in seen:  # which grows
        functions = members(value).values() if inspect.isclass(value) else [value]
        for kind in filter(None, map(result_class, functions)):
            if kind not in seen:
                seen.append(kind)
                yield Entry("Results", kind.__name__, kind)


def result_class(function: Any) -> type | None:
    """Return the class of ours that a function is declared to return, if there is one."""
    if not inspect.isfunction(function):
        return None
    kind = function.__annotations__.get("return")
    kind = inspect.unwrap(function).__globals__.get(kind) if isinstance(kind, str) else kind
    return kind if inspect.isclass(kind) and _is_ours(kind) else None


def members(kind: type) -> dict[str, Any]:
    """Return a class's public methods and properties, but for scikit-learn's and internal ones."""
    found = {}
    for base in filter(_is_ours, reversed(kind.__mro__)):
        for name, member in vars(base).items():
            if not name.startswith("_") and not _SCIKIT_LEARNS.fullmatch(name):
                found[name] = member
    functions = {name: getattr(kind, name) for name in found}
    functions = {name: getattr(each, "__func__", each) for name, each in functions.items()}
    return {
        name: member
        for name, member in sorted(functions.items())
        if inspect.isfunction(member) or isinstance(member, property | cached_property)
        if _INTERNAL not in description(kind, name)
    }


def description(value: Any, member: str | None = None) -> str:
    """Return the docstring that we wrote for a name, or for a class's member."""
    if member is not None:
        versions = (vars(base).get(member) for base in filter(_is_ours, value.__mro__))
        texts = (getattr(each, "fn", each).__doc__ for each in versions if each is not None)
        return inspect.cleandoc(next(filter(None, texts), ""))
    text = inspect.cleandoc(value.__doc__ or "")
    return "" if inspect.isclass(value) and text.startswith(f"{value.__name__}(") else text


def page() -> str:
    """Return the whole page."""
    sections = {"Commands": {f"ordinalkit {n}": _command(c) for n, c in commands().items()}}
    described: dict[tuple[str, str], str] = {}
    for entry in entries():
        sections.setdefault(entry.section, {})[entry.name] = _entry(entry, described)
    contents = ["| Section | Names |", "|---|---|"]
    parts = []
    for section, texts in sections.items():
        anchors = [_anchor(name) for name in texts]
        # GitHub numbers the second of two headings that differ only in case: Report and report.
        anchors = [f"{a}-1" if a in anchors[:i] else a for i, a in enumerate(anchors)]
        names = (re.split("[ .]", name)[-1] for name in texts)
        links = (f"[`{name}`](#{anchor})" for name, anchor in zip(names, anchors, strict=True))
        contents.append(f"| [{section}](#{_anchor(section)}) | {', '.join(links)} |")
        parts.append(f"## {section}")
        if section.startswith("ok."):
            parts.append(_markdown(description(getattr(ok, section.removeprefix("ok.")))))
        parts += [f"### `{name}`\n\n{text}" for name, text in texts.items()]
    return "\n\n".join([_OPENING, "\n".join(contents), *parts]) + "\n"


def _command(command: Any) -> str:
    lines = ["| Argument or flag | Meaning | Default |", "|---|---|---|"]
    for parameter in command.params:
        value = parameter.metavar or parameter.name.upper()
        if parameter.param_type_name == "option":
            flags = ", ".join(parameter.opts + parameter.secondary_opts)
            value = flags if parameter.is_flag else f"{flags} {value}"
        has_default = parameter.default is not None and parameter.default is not False
        default = f"`{parameter.default}`" if has_default else ""
        cells = f"`{value}`", _prose(parameter.help or ""), default
        lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return _markdown(inspect.cleandoc(command.help or "")) + "\n\n" + "\n".join(lines)


def _entry(entry: Entry, described: dict[tuple[str, str], str]) -> str:
    """`described` has the class that first showed each member, to which the later ones link."""
    if not callable(entry.value):
        return f"`{entry.value!r}`"
    parts = []
    if entry.section != "Results":
        call = textwrap.fill(entry.name + _signature(entry.value), 100, subsequent_indent="    ")
        parts.append(f"```\n{call}\n```")
    parts.append(_markdown(description(entry.value)))
    shared: dict[str, list[str]] = {}
    own = []
    for name, member in members(entry.value).items() if inspect.isclass(entry.value) else ():
        call = name + (_signature(member) if inspect.isfunction(member) else "")
        text = description(entry.value, name)
        if (first := described.setdefault((call, text), entry.name)) != entry.name:
            shared.setdefault(first, []).append(f"`{name}`")
        elif text:
            own.append(f"#### `{call}`\n\n{_markdown(text)}")
    links = [f"{', '.join(names)} as in [`{n}`](#{_anchor(n)})" for n, names in shared.items()]
    if links:
        parts.append(f"It also has {'; '.join(links)}.")
    return "\n\n".join(parts + own)


def _signature(function: Any) -> str:
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(bare)))


def _markdown(docstring: str) -> str:
    """Turn numpydoc into Markdown."""
    opening, *rest = re.split(r"(?m)^(\w[\w ]*)\n-{3,}\n", docstring)
    parts = list(_paragraphs(opening))
    for title, body in zip(rest[::2], rest[1::2], strict=True):
        parts.append(f"**{title}**")
        parts += [_bullets(body)] if title in _LISTS else _paragraphs(body)
    return "\n\n".join(parts)


def _paragraphs(text: str) -> Iterator[str]:
    for paragraph in filter(str.strip, re.split(r"\n\s*\n", text)):
        paragraph = paragraph.strip("\n").rstrip()
        if paragraph.startswith((">>>", "  ")):
            language = "pycon" if paragraph.startswith(">>>") else ""
            yield f"```{language}\n{textwrap.dedent(paragraph)}\n```"
        else:
            yield _prose(paragraph)


def _bullets(body: str) -> str:
    lines = []
    for item in re.split(r"\n(?=\S)", body.strip()):
        head, _, meaning = item.partition("\n")
        names, _, kind = head.partition(" : ")
        is_names = re.fullmatch(r"[\w*]+(, [\w*]+)*", names)
        line = f"`{names}`" if is_names else _prose(names)
        line += f" ({_prose(kind)})" if kind else ""
        line += ": " + _prose(" ".join(meaning.split())) if meaning.strip() else ""
        lines.append(f"- {line}")
    return "\n".join(lines)


def _prose(text: str) -> str:
    """Keep code as code, and let no sign of a formula be read as markup."""
    text = re.sub(r":\w+:(?=`)", "", text)
    pieces = re.split(r"(``.+?``|`[^`]+`)", text, flags=re.DOTALL)
    pieces[::2] = [re.sub(r"([*<$~]|\](?=\()|(?<!\w)_)", r"\\\1", piece) for piece in pieces[::2]]
    return "".join(pieces)


def _anchor(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def _is_ours(kind: type) -> bool:
    return kind.__module__.startswith("ordinalkit")


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
