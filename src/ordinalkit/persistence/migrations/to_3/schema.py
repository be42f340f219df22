"""Models now hold a schema and encoders, where they had arrays, and their file had the codes."""

from typing import Any

import numpy as np

from ordinalkit.persistence.migrations.stored import StoredFile

Plain = dict[str, Any]

_BLANK = "(blank)"
_DAYS_OF_A_DATE = 10_000  # the files did not tell dates from durations, which are read alike


def prepare_by_schema(file: StoredFile) -> None:
    """Turn each preparation, and that within `auto`, into a schema and encoders."""
    fitted = {}
    for prepare in file.objects("PrepareColumns"):
        prepare.add_missing(selective=False, kinds=None, missing=None, text_model=None, order=None)
        if "fill_" in prepare.attributes:
            fitted[id(prepare.attributes)] = prepare, *_columns(prepare.attributes)
    for auto in file.objects("AutoOrdinal"):
        auto.add_missing(kinds=None, missing=None)
        if table := auto.attributes.pop("_table", None):
            del auto.attributes["categories_"]
            auto.attributes["_prepare"] = table.attributes["prepare_"]
            _, schema, encoders = fitted[id(table.attributes["prepare_"].attributes)]
            _add_scores_and_positions(table.attributes, schema, encoders)
    for prepare, schema, encoders in fitted.values():
        _install(prepare.attributes, [_with_codes(each, file.table) for each in schema], encoders)


def regress_by_schema(file: StoredFile) -> None:
    for model in file.objects("FormulaModel"):
        if "categories_" in model.attributes:
            columns = zip(
                *map(model.attributes.get, ("feature_names_in_", "categories_")), strict=True
            )
            model.attributes["_schema"] = [
                _with_codes({"name": name, "kind": "category" if levels else "number"}, file.table)
                for name, levels in columns
            ]


def keep_only_the_targets_codes(file: StoredFile) -> None:
    if "convention" in file.table:
        target = {"name": file.table["target"], "kind": "ordered category"}
        file.table["target_schema"] = _with_codes(target, file.table)
        convention = file.table["convention"]
        file.table["convention"] = {key: convention.get(key) for key in ("separator", "decimal")}
        file.table.pop("ranges", None)


def _columns(old: Plain) -> tuple[list[Plain], list[Plain]]:
    """Take the old attributes, and return each column's schema and its encoder."""
    names = old.get("feature_names_in_", [f"x{place}" for place in range(old["n_features_in_"])])
    timed = old.pop("_timed", ())
    learnt = zip(names, *map(old.pop, ("categories_", "fill_", "center_", "scale_")), strict=True)
    schema, encoders = [], []
    for place, (name, categories, fill, center, scale) in enumerate(learnt):
        if categories is None:
            is_date = abs(fill) > _DAYS_OF_A_DATE
            kind = ("date" if is_date else "duration") if place in timed else "number"
            schema.append({"name": name, "kind": kind})
            encoder: dict[str, Any] = {
                "encoder": "days" if place in timed else "scaled",
                "fill": float(fill) if old["fill"] else None,
                "center": float(center),
                "scale": float(scale),
            }
        else:
            levels = _spelt(categories)
            is_box = levels[:1] == [_BLANK]
            schema.append(
                {"name": name, "kind": "check box" if is_box else "category", "levels": levels}
            )
            fills = bool(levels) and (old["fill"] or is_box)
            encoder = {
                "encoder": "one-hot",
                "levels": levels,
                "first": int(old["baseline"]),
                "fill": int(fill) if fills else None,
                # An unseen category counted as the commonest.
                "shares": [float(at == fill) for at in range(len(levels))] if fills else None,
            }
        encoders.append(encoder | {"column": name})
    return schema, encoders


def _add_scores_and_positions(table: Plain, schema: list[Plain], encoders: list[Plain]) -> None:
    """Append what `auto` appended. A scored column had a column of 0 in its own place."""
    from ordinalkit.features.target_encoding import digests_of

    for place, scores in zip(table["scored_"], table["scores_"], strict=True):
        name, levels = schema[place]["name"], _spelt(table["categories_"][place])
        schema[place] = {"name": name, "kind": "category"}
        encoders[place] = {"encoder": "zero", "column": name}
        digests, first = np.unique(digests_of(levels), return_index=True)
        fields = {"digests": digests, "scores": scores[np.append(first, len(levels))]}
        encoders.append({"encoder": "category scores", "column": name} | fields)
    for place, order in table["ordered_"]:
        known, levels = schema[place].get("levels", []), _spelt(order)
        schema[place]["levels"] = list(dict.fromkeys([*known, *levels]))
        column = schema[place]["name"]
        encoders.append({"encoder": "position", "column": column, "fill": None, "levels": levels})


def _with_codes(column: Plain, table: Plain) -> Plain:
    name, convention = column["name"], table.get("convention", {})
    declared = convention.get("missing", ())
    codes = {
        "no_answer": [code for owner, codes in declared if owner in (None, name) for code in codes],
        "value_labels": convention.get("value_labels", {}).get(name),
        "range": table.get("ranges", {}).get(name),
    }
    return column | {key: value for key, value in codes.items() if value}


def _install(attributes: Plain, schema: list[Plain], encoders: list[Plain]) -> None:
    from ordinalkit.data.schema import Schema
    from ordinalkit.features.serialization import encoder_from_plain

    attributes["schema_"] = Schema.from_plain(schema)
    attributes["_encoders"] = [encoder_from_plain(each) for each in encoders]


def _spelt(categories: list[Any]) -> list[str]:
    from ordinalkit.data.reading.cells import spelt

    return [spelt(category) for category in categories]


STEPS = [prepare_by_schema, regress_by_schema, keep_only_the_targets_codes]
