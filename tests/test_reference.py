import inspect
import re

from docs import make_reference as reference


def test_the_page_is_up_to_date():
    is_current = reference.PAGE.read_text(encoding="utf-8") == reference.page()
    assert is_current, "Run `python docs/make_reference.py`."


def test_every_public_name_has_a_description():
    lacking = []
    for section, name, value in reference.entries():
        text = reference.description(value)
        if not callable(value):  # a constant, which its module or a function there describes
            around = reference.page().partition(f"## {section}\n")[2].partition("\n## ")[0]
            text = f"`{name.rpartition('.')[2]}`" in around and "described"
        lacking += [] if text else [name]
        for member in reference.members(value) if inspect.isclass(value) else ():
            if not (reference.description(value, member) or re.search(rf"\b{member}\b", text)):
                lacking.append(f"{name}.{member}")
    assert lacking == []


def test_every_command_and_flag_has_a_description():
    lacking = []
    for name, command in reference.commands().items():
        lacking += [] if command.help else [name]
        lacking += [f"{name} {flag.opts[0]}" for flag in command.params if not flag.help]
    assert lacking == []
