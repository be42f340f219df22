"""The command line. Each command has a file, which imports the library only once it runs."""

import gc
from importlib import import_module
from typing import Annotated

import typer

from ordinalkit import __version__
from ordinalkit.cli.output import guarded, say
from ordinalkit.core import forking
from ordinalkit.core.output.files import unwinding_on_signals

_COMMANDS = (
    "inspect",
    "tabulate",
    "compare",
    "fit",
    "predict",
    "export",
    "monitor",
    "regress",
    "items",
    "agreement",
    "power",
    "project",
    "models",
    "run",
    "report",
)

#: Between collections. Imports make a million objects and little garbage.
_YOUNG_OBJECTS = 200_000

app = typer.Typer(
    name="ordinalkit",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _show_version(asked: bool) -> None:
    if asked:
        say(f"ordinalkit {__version__}")
        raise typer.Exit


@app.callback()
def _ordinalkit(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Predict ordered labels: disease stages, ratings, survey answers."""


for _name in _COMMANDS:
    app.command(_name)(guarded(getattr(import_module(f"{__name__}.{_name}"), _name)))


def main() -> None:
    """Run the command that the process was started with."""
    gc.set_threshold(_YOUNG_OBJECTS)
    forking.allow()
    try:
        with unwinding_on_signals():
            app(prog_name="ordinalkit")
    finally:
        gc.freeze()  # the process is ending, and a last collection would take a tenth of its time
