"""Check an ONNX model against the model that it was made from, on rows made up from the schema."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.types import Array
from ordinalkit.data.schema import ColumnSchema
from ordinalkit.features.kinds.duration import days_of
from ordinalkit.features.target_encoding import digest_of
from ordinalkit.features.tracing.plain_cells import coded_numbers
from ordinalkit.features.tracing.rows import TracedRows
from ordinalkit.persistence.onnx.inputs import Input, hex_digest

#: The most by which an exported probability may differ from the model's.
TOLERANCE = 1e-5
N_ROWS = 400

_BLANK_SHARE, _UNSEEN_SHARE = 0.1, 0.05
_TIED_SHARE = 0.01
_UNSEEN = "a label that no table has"
_SECONDS_A_DAY = 86_400


def made_up_rows(rows: TracedRows) -> pd.DataFrame:
    """Return rows as a model has read them. The first half have no blank and no unseen label."""
    rng, columns = np.random.default_rng(0), {}
    is_late = np.arange(N_ROWS) >= N_ROWS // 2
    for name, schema in rows.schema.items():
        chance = np.where(is_late, rng.random(N_ROWS), 1)
        is_blank = chance < _BLANK_SHARE
        if name in rows.vocabularies:
            labels = [*rows.vocabularies[name].labels.categories[1:], _UNSEEN]
            codes = rng.integers(max(len(labels) - 1, 1), size=N_ROWS)
            codes[chance < _BLANK_SHARE + _UNSEEN_SHARE] = len(labels) - 1
            if schema.kind != "check box":  # whose blank is a level
                codes[is_blank] = -1
            values = pd.Categorical.from_codes(codes, pd.Index(labels, dtype=object))
            columns[name] = values.remove_unused_categories()
        else:
            columns[name] = _made_up_values(schema, rng).mask(is_blank).array
    return rows.schema.frame(columns, N_ROWS)


def _made_up_values(schema: ColumnSchema, rng: np.random.Generator) -> pd.Series:
    if schema.separator is not None:
        options = np.array(schema.levels, dtype=object)
        ticks = rng.random((N_ROWS, len(options))) < 2 / max(len(options), 4)
        return pd.Series(
            [schema.separator.join(options[row]) or _UNSEEN for row in ticks], dtype="category"
        )
    low, high = schema.range or (-1, 1)
    values = low + (high - low) * rng.uniform(-0.05, 1.05, N_ROWS)
    if schema.kind == "number":
        values[::2] = np.round(values[::2])
        is_coded = np.isin(values, list(coded_numbers(schema)))
        for lowest, highest in schema.no_answer_ranges:
            is_coded |= (lowest <= values) & (values <= highest)
        return pd.Series(values).mask(is_coded)
    seconds = np.round(values * _SECONDS_A_DAY).astype(np.int64)
    seconds[::2] -= seconds[::2] % 3600
    return pd.Series(seconds.astype("datetime64[s]" if schema.kind == "date" else "timedelta64[s]"))


def feed_of(inputs: list[Input], rows: pd.DataFrame) -> dict[str, Array]:
    """Return rows that a model has read as the inputs of its ONNX file."""
    feed = {}
    for each in inputs:
        cells = rows[each.column]
        if each.is_text:
            spell: Any = (lambda x: hex_digest(digest_of(x))) if each.holds == "digest" else str
            values = pd.Categorical(cells)
            feed[each.name] = np.array([*map(spell, values.categories), ""], object)[values.codes]
        elif each.holds == "number":
            feed[each.name] = cells.to_numpy(dtype=np.float64)
        else:
            feed[each.name] = days_of(cells.to_numpy(), local=True)
    return feed


def run(content: bytes, feed: Mapping[str, Array]) -> dict[str, Array]:
    """Return the outputs of an ONNX model by their names."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3  # errors
    session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, dict(feed)), strict=True))


def check_outputs(
    found: Mapping[str, Array], methods: Mapping[str, Callable[[Any], Array]], rows: pd.DataFrame
) -> float:
    """Compare each output with its method's, and return the probabilities' largest difference.

    Rounding may break a near tie the other way, so a few rows' labels may differ.
    """
    largest = 0.0
    for name, method in methods.items():
        with warnings.catch_warnings(action="ignore"):
            expected = np.asarray(method(rows))
        if name == "probabilities":
            largest = float(np.max(np.abs(found[name] - expected)))
            is_right = largest <= TOLERANCE
        else:
            if found[name].dtype == object:
                differ = found[name] != expected.astype(str)
            else:
                differ = ~np.isclose(found[name], expected.astype(float), TOLERANCE, 0)
            is_right = differ.reshape(len(rows), -1).any(axis=1).mean() <= _TIED_SHARE
        if not is_right:
            raise ValueError(
                f"The output {name!r} of the ONNX file differs from the model's, so nothing was "
                "written. Upgrade onnxruntime, or serve this model through ordinalkit.load."
            )
    return largest
