"""Turn a table's columns into a model's features."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import reduce
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ordinalkit.core.scale import Scale
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.core.weights import check_weights
from ordinalkit.data.reading.options import ReadOptions
from ordinalkit.data.reading.table import Table
from ordinalkit.data.rows import check_groups, check_time
from ordinalkit.data.schema import ColumnSchema, Schema
from ordinalkit.data.timeline import period_numbers
from ordinalkit.features.assembly import HeldOutScores, encoded, with_blocks, with_joint_features
from ordinalkit.features.background import rows_to_summarise, summary_of
from ordinalkit.features.base import MIN_SUPPORT, Encoder, Learnt, Training
from ordinalkit.features.frames import (
    as_frame,
    as_rows,
    frame_of_records,
    input_names,
    new_rows,
    training_schema,
)
from ordinalkit.features.joint.encoders import (
    UNKNOWN,
    EntityEffects,
    EntityPlace,
    JointEncoder,
    JointInput,
)
from ordinalkit.features.joint.layout import Layout
from ordinalkit.features.kinds import KINDS
from ordinalkit.features.kinds.date import Trend
from ordinalkit.features.kinds.empty import Zero
from ordinalkit.features.kinds.text import text_columns
from ordinalkit.features.records import is_records
from ordinalkit.features.schema_inference import read_by_schema
from ordinalkit.features.serialization import pack, unpack
from ordinalkit.features.text.encoders import TextScore
from ordinalkit.features.tracing.prediction import Output, PredictionGraph, answer_records
from ordinalkit.features.tracing.rows import TracedRows
from ordinalkit.features.unseen import averaged_over_unseen, unseen_notices
from ordinalkit.solvers.graph.operations import constant_columns


class PrepareColumns(TransformerMixin, BaseEstimator):
    """Turn a table's columns into numbers: fill blanks, standardize, and encode the rest.

    A frame's schema is inferred as the commands infer a file's, and new rows are matched to it by
    name. An array is taken as numbers.

    A number is standardized, after its outliers are soft-clipped if its tails are heavy. A category
    is one-hot encoded, and an ordered one also gives its position. A date gives its trend and its
    cycles, and a duration its length. A blank is imputed by the training rows' median or commonest
    category, and an unseen category is an average of the others. Identifiers are left out.
    Free text gives measures of its style and, with `y`, out-of-fold ridge scores from the TF-IDF of
    its word and character n-grams, and measures of its strongest and rarest words.

    With `y`, entities such as users and films get crossed random effects, and their interactions
    with each other, with dates and with options, wherever held-out rows show that these pay. Any
    other column of very many categories gets target encoding. Both are cross-fitted.

    Parameters
    ----------
    standardize : bool
        Whether to centre each numeric column and divide it by its standard deviation.
    baseline : bool
        Whether to give only features whose coefficients can be read. Each first category then goes
        without a column, so that effects are relative to it.
    fill : bool
        If false, a blank stays NaN in each of its column's features, for a model that takes blanks.
    keep_names : bool
        Whether named columns give a pandas DataFrame, so that the next step of a Pipeline knows
        the names. If false the result is an array, unless ``set_output`` asks for a frame.
    selective : bool
        Whether to leave out what the rows can't support, as `AutoOrdinal` does. A category of one
        or two rows then counts as unseen, and is not stored. An ordered column gives only its
        position, unless `y` shows a nonlinear effect, and a text only its predictive features.
    keep_rows : bool
        Whether to learn and store even the categories of one or two rows, which `selective` leaves
        out, and such entities. A saved model then says something of single rows.
    mix_numbers : bool
        Whether a number may also enter other features, where `y` shows that they pay, as in
        `AutoOrdinal`: residuals of columns that nearly determine each other, and entities' slopes.
        A column's coefficient or monotone constraint then covers only a part of its effect.
    kinds : dict, optional
        The kind of some columns, in place of the one that their values suggest: "number",
        "category", "ordered category", "check box", "date", "duration", "text", "entity",
        "multiple response", or "identifier", which leaves a column out.
    missing : list, or dict from a column to a list, optional
        More cells that mean no answer, as in `read_table`.
    schema : path or dict, optional
        A schema file from `inspect`, as in `read_table`. `kinds` and `missing` override it.
    text_model : str or path, optional
        A pretrained encoder that gives further scores of each text: ``owner/name[@revision]`` on
        Hugging Face, or a folder. It needs the extra ``text``.
    order : list, optional
        The labels of `y` from lowest to highest, if they are text.

    Attributes
    ----------
    schema_ : mapping
        For each column that is used, by name: its ``kind``, ``levels``, ``range`` and codes.
    categories_ : list
        For each input column, its categories, or None if it has none.
    reference_summary_ : array
        Each feature's distribution, with no training row in it, which `explain` compares with.
    texts_ : dict
        For each column of text, what was learnt from its words: ``word_contributions(text)`` and
        ``telling_words(n_words)`` each give a list of (word, signed part of a level).
    """

    #: With metadata routing on, groups and time come without being asked for.
    __metadata_request__fit: ClassVar = {"groups": True, "time": True}

    def __init__(
        self,
        *,
        standardize: bool = True,
        baseline: bool = False,
        fill: bool = True,
        keep_names: bool = True,
        selective: bool = False,
        keep_rows: bool = False,
        mix_numbers: bool = False,
        kinds: Mapping[str, str] | None = None,
        missing: Any = None,
        schema: Any = None,
        text_model: Any = None,
        order: Any = None,
    ) -> None:
        self.standardize = standardize
        self.baseline = baseline
        self.fill = fill
        self.keep_names = keep_names
        self.selective = selective
        self.keep_rows = keep_rows
        self.mix_numbers = mix_numbers
        self.kinds = kinds
        self.missing = missing
        self.schema = schema
        self.text_model = text_model
        self.order = order

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """Learn each column's features, as if each row came `sample_weight` times."""
        columns, n_rows, held_out = self._fit(X, y, sample_weight, groups, time)
        rows = rows_to_summarise(weights := check_weights(sample_weight, n_rows), len(columns))
        some = {name: values[rows] for name, values in columns.items()}
        scores = {
            place: (np.arange(len(rows)), own[np.searchsorted(kept, rows)])
            for place, (kept, own) in held_out.items()
        }
        self._keep_reference(encoded(self._encoders, some, len(rows), scores), weights[rows])
        return self

    def fit_transform(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Any:
        """Fit, and return the features.

        No row's scores come from its own label, from its group's or, with no groups, its period's.
        The exception is entities' effects: with `time` they come from earlier rows, and if the
        entities make up the groups, some rows learn from the rest of their group.
        """
        columns, n_rows, held_out = self._fit(X, y, sample_weight, groups, time)
        features = encoded(self._encoders, columns, n_rows, held_out)
        weights = check_weights(sample_weight, n_rows)
        rows = rows_to_summarise(weights, len(columns))
        self._keep_reference(features[rows], weights[rows])
        return self.as_output(with_joint_features(self._encoders, features, held_out), X)

    def transform(self, X: Any) -> Any:
        """Return each column's features in that column's place, and then any joint ones."""
        features = None
        if is_records(X):
            features = answer_records(self, [self], PrepareColumns._graph, X, "features")
        return self.as_output(self.joined(self.by_column(X)) if features is None else features, X)

    def traced_rows(self, *others: Self) -> TracedRows:
        """Return the inputs of a graph, which also serve `others` that read some of its columns.

        :meta private:
        """
        check_is_fitted(self)
        return TracedRows(self.schema_, [each for own in (self, *others) for each in own._encoders])

    def _graph(self) -> PredictionGraph:
        rows = self.traced_rows()
        return PredictionGraph(rows, lambda _: Output(self.joined(self.by_column(rows))))

    def by_column(self, X: Any) -> Floats:
        """Return the first stage of `transform`, in which each feature depends on one column.

        The places of the joint features hold 0.

        :meta private:
        """
        check_is_fitted(self)
        if isinstance(X, TracedRows):
            return X.encoded(self._encoders)
        frame = frame_of_records(X, self.schema_) if is_records(X) else as_frame(X)
        if frame is None and all(column.kind == "number" for column in self.schema_.values()):
            columns, n_rows = self._array_columns(X, reset=False)
        else:
            values = new_rows(self, as_rows(X) if frame is None else frame, self.read_rows)
            columns, n_rows = _arrays(values), len(values)
        return encoded(self._encoders, columns, n_rows, {})

    def joined(self, by_column: Floats) -> Floats:
        """Return the second stage of `transform`: the features that a model sees.

        :meta private:
        """
        return with_joint_features(self._encoders, by_column, {})

    def read_rows(self, table: Table) -> pd.DataFrame:
        """Return a table's columns as they were read in the fit, and note what the fit lacked.

        :meta private:
        """
        values = read_by_schema(table, self.schema_)
        table.notices.extend(unseen_notices(values, self._encoders))
        return values

    def knows(self, rows: pd.DataFrame, columns: list[str]) -> Array:
        """Mark the rows of `read_rows` whose category in any of some columns was learnt.

        :meta private:
        """

        def are_known(encoder: Encoder) -> Array:
            if isinstance(rows, TracedRows):
                return rows.are_known(encoder)
            cells = rows[encoder.column]
            return np.asarray(cells.notna().to_numpy() & ~encoder.unseen(cells.array))

        known = [
            are_known(encoder)
            for encoder in self._shown_encoders
            if encoder.column in columns and not isinstance(encoder, JointEncoder)
        ]
        if not known:
            like = rows.anchor if isinstance(rows, TracedRows) else rows
            return constant_columns(like, [0])[:, 0] > 0
        return reduce(np.logical_or, known)

    def known_entities(self, features: Floats) -> Array:
        """Mark, for each column with entities' effects, the rows of `joined` that have one.

        :meta private:
        """
        known = [
            encoder.are_known(features[:, block])
            for encoder, block in with_blocks(self._shown_encoders)
            if isinstance(encoder, EntityEffects)
        ]
        return np.column_stack(known) if known else features[:, :0].astype(bool)

    def trend_places(self) -> list[int]:
        """Return the places of the features of `joined` that are dates' trends.

        :meta private:
        """
        blocks = with_blocks(self._shown_encoders)
        return [block.start for encoder, block in blocks if isinstance(encoder, Trend)]

    @property
    def mixes_numbers(self) -> bool:
        """Whether `mix_numbers` has added a feature.

        :meta private:
        """
        owners = np.array(input_names(self))[self.feature_owners()]
        joint = (each for each in self._encoders if isinstance(each, JointEncoder))
        read = {owners[position] for each in joint for position in each.inputs}
        return any(self.schema_[name].kind == "number" for name in read)

    def through(self, predict: Callable[[Floats], Floats], rows: Any) -> Floats:
        """Return a function of `by_column`, averaged over any unseen category's stand-ins.

        `rows` are an array, or what `read_rows` gives.

        :meta private:
        """

        def of_rows(X: Any) -> Floats:
            return predict(self.by_column(X))

        if isinstance(rows, TracedRows):
            return rows.averaged_over_unseen(of_rows, self._encoders)
        if isinstance(rows, pd.DataFrame):
            return averaged_over_unseen(of_rows, rows, self._encoders)
        return of_rows(rows)

    @property
    def categories_(self) -> list[list[Any] | None]:
        """For each input column, its categories, or None if it has none."""
        return self.schema_.levels_of(input_names(self))

    @property
    def texts_(self) -> dict[str, TextScore]:
        """For each column of text, what was learnt from its words."""
        return {
            name: TextScore([encoder for encoder in self._encoders if encoder.column == name])
            for name in text_columns(self.schema_)
        }

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the features' names: a numeric column's own, and "column=category"."""
        return np.array([name for names in self._names(input_features) for name in names], object)

    def features_by_column(self) -> dict[str, list[str]]:
        """Return the names of the features that each input column gives.

        :meta private:
        """
        check_is_fitted(self)
        features: dict[str, list[str]] = {name: [] for name in input_names(self)}
        for encoder, names in zip(self._shown_encoders, self._names(None), strict=True):
            features[encoder.column] += names
        return features

    def feature_owners(self) -> Ints:
        """Return the column of each feature of `by_column`, as its place among the input columns.

        :meta private:
        """
        places = {name: place for place, name in enumerate(input_names(self))}
        widths = [len(encoder.names()) for encoder in self._encoders]
        return np.repeat([places[each.column] for each in self._encoders], widths).astype(np.intp)

    @property
    def _shown_encoders(self) -> list[Encoder]:
        return [encoder for encoder in self._encoders if not isinstance(encoder, JointInput)]

    def _fit(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, time: Any
    ) -> tuple[dict[str, Any], int, HeldOutScores]:
        """Return the columns' values, the number of rows, and the encoders' held-out scores."""
        if (frame := as_frame(X)) is None:
            columns, n_rows = self._array_columns(X, reset=True)
            schema = Schema(ColumnSchema(name, "number") for name in columns)
        else:
            schema, values = training_schema(
                self, frame, self.kinds, ReadOptions(missing=self.missing, schema=self.schema)
            )
            columns, n_rows = _arrays(values), len(frame)
        text_columns(schema, self.text_model)
        weights = check_weights(sample_weight, n_rows)
        kept = np.flatnonzero(weights)
        kinds = {column.kind for column in schema.used.values()}
        needs_labels = self.mix_numbers or bool(kinds - {"number"})
        training = self._training(y if needs_labels else None, weights, groups, time, kept)

        are_all_kept = len(kept) == n_rows
        cells = columns if are_all_kept else {name: own[kept] for name, own in columns.items()}
        of_entities = training if self.baseline else replace(training, selective=True)
        learnt: list[Learnt] = []
        for place, (name, column) in enumerate(schema.items()):
            if name in columns:
                own = of_entities if column.kind == "entity" else training
                learnt += KINDS[column.kind].encoders(column, cells[name], own)
            elif (
                column.kind == "empty"
                and frame is not None
                and frame.dtypes.iloc[place].kind in "iuf"
            ):
                learnt.append(Learnt(Zero(name)))
        if training.ranked and not self.baseline:
            self._add_joint_encoders(Layout(schema, cells, learnt), training)
        self._encoders = [each.encoder for each in learnt]
        self.schema_ = _narrowed(schema, self._encoders)
        held_out = {
            place: (kept, each.held_out)
            for place, each in enumerate(learnt)
            if each.held_out is not None
        }
        return columns, n_rows, held_out

    def _add_joint_encoders(self, layout: Layout, training: Training) -> None:
        # Only a fit needs their solvers, which are slow to import.
        from ordinalkit.features.joint.entities import add_entity_effects
        from ordinalkit.features.joint.residuals import add_residuals

        fewest_rows = 1 if self.keep_rows else MIN_SUPPORT
        add_entity_effects(layout, training, fewest_rows, mix_numbers=self.mix_numbers)
        if self.mix_numbers:
            add_residuals(layout, training)

    def _keep_reference(self, features: Floats, weights: Floats) -> None:
        """Summarise the rows of `by_column`. The reference's entities have no interactions."""
        for encoder, block in with_blocks(self._encoders):
            if isinstance(encoder, EntityPlace):
                features[:, block] = UNKNOWN
        self.reference_summary_ = summary_of(features, weights, self.feature_owners())

    def _training(self, y: Any, weights: Floats, groups: Any, time: Any, kept: Ints) -> Training:
        ranks, ranked = (None, False) if y is None else _ranks(y, self.order)
        groups, time = check_groups(groups, len(weights)), check_time(time, len(weights))
        return (_TrainingOnEveryCategory if self.keep_rows else Training)(
            weights[kept],
            None if ranks is None else ranks[kept],
            ranked,
            _units(groups, time, len(weights))[kept],
            self.standardize,
            self.baseline,
            self.fill,
            self.selective,
            None if time is None else time[kept],
            self.text_model,
        )

    def _array_columns(self, X: Any, *, reset: bool) -> tuple[dict[str, Any], int]:
        X = validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")
        return dict(zip(input_names(self), X.T, strict=True)), len(X)

    def as_output(self, features: Floats, X: Any = None) -> Any:
        """Return features as `transform` gives them, with the index of `X` if it has one.

        :meta private:
        """
        if not (self.keep_names and hasattr(self, "feature_names_in_")):
            return features
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(features, index, self.get_feature_names_out(), copy=False)

    def _names(self, input_features: Any) -> list[list[str]]:
        """Return each encoder's names, numbered if need be: "site=q" may also be a column's."""
        check_is_fitted(self)
        own = input_names(self)
        given = dict(zip(own, own if input_features is None else input_features, strict=True))
        taken, names = set(given.values()), []
        for encoder in self._shown_encoders:
            column = given[encoder.column]
            endings = (name.removeprefix(encoder.column) for name in encoder.names())
            names.append([_unused(column + end, taken) if end else column for end in endings])
        return names

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "schema_" in state:
            state["_packed"] = pack(state.pop("schema_"), state.pop("_encoders"))
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if "_packed" in state:
            state["schema_"], state["_encoders"] = unpack(state.pop("_packed"))
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class _TrainingOnEveryCategory(Training):
    """The training of `keep_rows`, for which no category is too rare."""

    @property
    def min_frequency(self) -> int:
        return 1


def _units(groups: Ints | None, time: Floats | None, n_rows: int) -> Ints:
    """Return what scores hold out together: groups, else ten periods, else single rows."""
    if groups is not None:
        return groups
    periods = np.zeros(1, np.intp) if time is None else period_numbers(time, 10)
    return periods if periods.any() else np.arange(n_rows)


def _arrays(values: pd.DataFrame) -> dict[str, Any]:
    """Return each column as an array: pandas' own for categories and text, and else NumPy's."""
    return {
        str(name): column.array if column.dtype.kind == "O" else column.to_numpy()
        for name, column in values.items()
    }


def _ranks(y: Any, order: Any) -> tuple[Ints | None, bool]:
    """Return each label's rank, and whether the ranks follow a scale or only tell labels apart."""
    try:
        return Scale.of(y, order=order).ranks(y), True
    except ValueError:  # text with no order, which the model after this step may have
        codes, labels = pd.factorize(np.ravel(y), sort=True)
        return (codes if len(labels) <= 20 else None), False


def _narrowed(schema: Schema, encoders: list[Encoder]) -> Schema:
    """Return the schema of the used columns, with only the categories that encoders hold."""
    known: dict[str, set[str]] = {name: set() for name in schema}
    for encoder in encoders:
        known[encoder.column].update(encoder.known_levels())
    return Schema(
        column.narrowed([level for level in column.levels if level in known[name]])
        if column.levels
        else column
        for name, column in schema.used.items()
    )


def _unused(name: str, taken: set[str]) -> str:
    number, free = 1, name
    while free in taken:
        number += 1
        free = f"{name} ({number})"
    taken.add(free)
    return free
