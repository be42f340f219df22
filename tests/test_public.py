"""The public names, parameters and flags, which every later release must still offer.

``python -m tests.test_public`` adds what is new to public.txt. It removes no line, and nor may you.
"""

import inspect
from pathlib import Path

from typer.main import get_command

import ordinalkit as ok
from ordinalkit.cli import app

PINNED = Path(__file__).with_name("public.txt")


def described(name, value):
    yield name
    if inspect.ismodule(value):
        for member in value.__all__:
            yield from described(f"{name}.{member}", getattr(value, member))
    elif inspect.isclass(value) or inspect.isfunction(value):
        parameters = [p for p in inspect.signature(value).parameters.values() if p.name != "self"]
        for place, p in enumerate(parameters):
            position = f"{place}: " if p.kind < p.VAR_POSITIONAL else ""
            default = "" if p.default is p.empty else f"={p.default!r}"
            if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD):
                yield f"{name}({position}{p.name}{default})"
    if inspect.isclass(value):
        yield from members(name, value)


def members(name, kind):
    for member in dir(kind):
        owner = next((base for base in kind.__mro__ if member in vars(base)), object)
        ours = owner.__module__.startswith("ordinalkit") and not member.startswith("_")
        if ours and not member.endswith(("_request", "_routing")):
            found = getattr(kind, member)
            found = getattr(found, "__func__", found)
            yield from described(f"{name}.{member}", found if inspect.isfunction(found) else None)


def surface():
    lines = set(described("ok", ok))
    for name, command in get_command(app).commands.items():
        for parameter in command.params:
            lines |= {f"ordinalkit {name} {flag}" for flag in parameter.opts if flag[0] == "-"}
    from ordinalkit.evaluation.catalogue import CATALOGUE

    lines |= {f"model {name}" for name in CATALOGUE}
    return lines | {f"metric {name}" for name in ok.metrics.scorer_names()}


def test_the_public_surface_is_the_pinned_one():
    pinned, offered = set(PINNED.read_text(encoding="utf-8").splitlines()), surface()
    assert sorted(pinned - offered) == [], "These were released, and programs may use them."
    assert sorted(offered - pinned) == [], "If these are meant to be public, pin them."


if __name__ == "__main__":
    lines = surface() | set(PINNED.read_text(encoding="utf-8").splitlines())
    PINNED.write_text("\n".join(sorted(lines)) + "\n", encoding="utf-8")
