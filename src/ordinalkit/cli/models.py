"""``ordinalkit models``."""

from typing import Annotated, Any

import typer

from ordinalkit.cli.output import say, table


def models(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Show this model's parameters.")
    ] = None,
) -> None:
    """List the models, or one model's parameters."""
    from ordinalkit.prediction.selection.catalogue import CATALOGUE, DEFAULT_MODELS, find

    if name is None:
        rows = [
            [f"{entry.name}*" if entry.name in DEFAULT_MODELS else entry.name, entry.description]
            for entry in CATALOGUE.values()
        ]
        table(["model", "description"], rows)
        say("\n* compare runs these by default. For a model's parameters: ordinalkit models NAME")
        return
    entry = find(name)
    model = entry.build()
    say(f"{entry.name}: {entry.description}")
    gives = {"project": "projections", "predict_proba": "probabilities"}
    say(f"It gives {', '.join(['labels', *(v for k, v in gives.items() if hasattr(model, k))])}.\n")
    rows = [
        [parameter, _spelt(value), ", ".join(map(_spelt, entry.grid.get(parameter, ())))]
        for parameter, value in model.get_params().items()
        if parameter.rpartition("__")[2] != "order" and not _is_models(value)
    ]
    table(["parameter", "default", "searched"], rows)


def _is_models(value: Any) -> bool:
    return any(map(_is_models, value)) if isinstance(value, list | tuple) else hasattr(value, "fit")


def _spelt(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
