"""``ordinalkit export``."""

from pathlib import Path
from typing import Annotated

import typer

from ordinalkit.cli import options
from ordinalkit.cli.output import note, say, table


def export(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A model file from compare, fit or regress.")
    ],
    out: Annotated[
        Path | None,
        options.text("--out", "FILE", "Where to write it. The default is MODEL, ending in .onnx."),
    ] = None,
    coverage: options.Coverage = None,
    by_level: options.ByLevel = False,
    trust: Annotated[
        list[str] | None, options.text("--trust", "TYPE", "Also allow this type in the model file.")
    ] = None,
) -> None:
    """Write a saved model as an ONNX file, which predicts without ordinalkit.

    The file is checked against the model before it is written.
    """
    from ordinalkit.workflows.export import export as export_model

    out = out or model.with_suffix(".onnx")
    options.check_output(out, model)
    found = export_model(
        model, out, coverage=coverage, by_level=by_level, trusted=trust or (), notify=note
    )
    rows = [
        [each.name, "string" if each.is_text else "double", each.holds] for each in found.inputs
    ]
    table(["input", "type", "holds"], rows, "<<<")
    say(f"\nOutputs: {', '.join(found.outputs)}")
    if found.classes is not None:
        say(f"Probabilities are of: {', '.join(map(str, found.classes))}")
    say(f"Checked against the model, and saved to {out}")
