"""A schema and its encoders as one text and some arrays.

A model file keeps each value apart, which is slow for a table of thousands of columns.
"""

import json
from typing import Any

import numpy as np

from ordinalkit.data.schema import Schema
from ordinalkit.features import kinds  # noqa: F401  # defines, and so registers, every encoder
from ordinalkit.features.base import ENCODER_CLASSES, Encoder
from ordinalkit.features.joint import encoders as joint  # noqa: F401  # and these


def encoder_from_plain(plain: dict[str, Any]) -> Encoder:
    """Undo `Encoder.to_plain`."""
    fields = dict(plain)
    return ENCODER_CLASSES[fields.pop("encoder")](**fields)


def pack(schema: Schema, encoders: list[Encoder]) -> dict[str, Any]:
    """Return the text, and each encoder's arrays under its place and their names."""
    plain, arrays = [], {}
    for place, encoder in enumerate(encoders):
        fields = encoder.to_plain()
        for name in [name for name, value in fields.items() if isinstance(value, np.ndarray)]:
            arrays[f"{place} {name}"] = fields.pop(name)
        plain.append(fields)
    return {"text": json.dumps({"schema": schema.to_plain(), "encoders": plain}), "arrays": arrays}


def unpack(packed: dict[str, Any]) -> tuple[Schema, list[Encoder]]:
    """Undo `pack`."""
    plain = json.loads(packed["text"])
    for label, array in packed["arrays"].items():
        place, name = label.split()
        plain["encoders"][int(place)][name] = array
    return Schema.from_plain(plain["schema"]), list(map(encoder_from_plain, plain["encoders"]))
