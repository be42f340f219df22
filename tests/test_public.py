"""What the released user docs show, which every later release must still offer.

public.txt has a line for each name. A call lists the arguments that may be given by position, then
``*``, then those that the docs give by name. ``ok.regress().summary`` is a member of a result.
At a release, add what its docs newly show.
"""

import inspect
import re
from pathlib import Path

import pytest

import ordinalkit as ok
from docs.make_reference import commands, result_class
from ordinalkit.prediction.selection.catalogue import CATALOGUE

LINES = Path(__file__).with_name("public.txt").read_text(encoding="utf-8").splitlines()


def lines_of(kind):
    return [line.removeprefix(kind).split() for line in LINES if line.startswith(kind)]


def resolved(path):
    value = ok
    for name in path.split(".")[1:]:
        value = getattr(value, name.removesuffix("()"))
        value = result_class(value) if name.endswith("()") else value
    return value


def is_offered(line):
    path, arguments = re.fullmatch(r"(.*?)(?:\(([^()]+)\))?", line).groups()
    try:
        value = resolved(path)
    except AttributeError:
        return False
    if arguments is None:
        return True
    by_position, _, by_name = (re.findall(r"\w+", part) for part in arguments.partition("*"))
    parameters = [p for p in inspect.signature(value).parameters.values() if p.name != "self"]
    positional = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
    takes_any_name = any(p.kind == p.VAR_KEYWORD for p in parameters)
    has_names = takes_any_name or set(by_name) <= {p.name for p in parameters}
    return positional[: len(by_position)] == by_position and has_names


def test_the_names_and_their_arguments_are_still_offered():
    assert [line for line in LINES if line.startswith("ok.") and not is_offered(line)] == []


@pytest.mark.parametrize("line", ["ok.gone", "ok.POM(*, gone)", "ok.regress(data, formula)"])
def test_a_lost_name_is_noticed(line):
    assert not is_offered(line)


def test_the_flags_are_still_offered():
    for name, *flags in lines_of("ordinalkit "):
        assert set(flags) <= {flag for p in commands()[name].params for flag in p.opts}, name


def test_the_models_and_metrics_keep_their_names():
    assert set(*lines_of("models ")) <= set(CATALOGUE)
    assert set(*lines_of("metrics ")) <= set(ok.metrics.scorer_names())
