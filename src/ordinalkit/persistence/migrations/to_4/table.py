"""The header's loose `table` becomes the model bundle. Other areas' steps still see the former."""

from typing import Any

from ordinalkit.persistence.migrations.stored import StoredFile


def _bundle_from_table(table: dict[str, Any]) -> dict[str, Any]:
    """Return the plain values of the bundle that a `table` stands for."""
    intervals = None
    if rule := table.get("intervals"):
        intervals = {
            "levels": rule["levels"],
            "overall": rule["calibration"],
            "by_level": rule.get("calibration_by_level"),
            "shares": rule.get("shares"),
        }
    return {
        "target": {
            "name": table.get("target"),
            "schema": table.get("target_schema"),
            "cuts": table.get("cuts"),
            "weight": table.get("weight"),
            "parts": table.get("target_parts", []),
            "weights_are_counts": table.get("weights_are_counts", False),
            "cluster": table.get("cluster"),
        },
        "convention": table.get("convention", {}),
        "costs": table.get("costs"),
        "recipe": None,
        "intervals": intervals,
        "summary": None,
        "performance": None,
    }


def make_the_bundle(file: StoredFile) -> None:
    file.table = _bundle_from_table(file.table)


def describe_regressions_targets(file: StoredFile) -> None:
    """A regression held such a `table` itself."""
    for model in file.objects("FormulaModel"):
        if "_training" in model.attributes:
            bundle = _bundle_from_table(model.attributes.pop("_training"))
            model.add_missing(_target=bundle["target"], _convention=bundle["convention"])


STEPS = [make_the_bundle, describe_regressions_targets]
