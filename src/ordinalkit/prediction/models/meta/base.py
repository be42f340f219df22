"""The base of the models that are built from other models."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.svm import SVC, SVR
from sklearn.utils import Tags, check_array, get_tags
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.validation import check_is_fitted, validate_data

from ordinalkit.core.frames import as_pandas
from ordinalkit.core.nesting import final_model, model_and_features
from ordinalkit.core.types import Floats, Matrix
from ordinalkit.data.rows import parameter_rows
from ordinalkit.prediction.models.base import OrdinalClassifier
from ordinalkit.prediction.models.features import advising_preparation, numeric_features
from ordinalkit.prediction.models.meta.binary_logistic import BinaryLogistic
from ordinalkit.prediction.models.routing import check_requested, router
from ordinalkit.prediction.models.training import TrainingData
from ordinalkit.prediction.models.units import check_units

_NUMERIC_FAMILIES = (
    "sklearn.svm.",
    "sklearn.linear_model.",
    "sklearn.neural_network.",
    "sklearn.discriminant_analysis",
)


class Wrapper(OrdinalClassifier):
    """A model whose members are other estimators, fitted to ranks.

    A member that is left at None is its default, whose parameters can be read and set all the
    same. Features reach the members as they came: a DataFrame keeps its names, its categories and
    its blanks.
    """

    #: Whether a member's parameters may name the caller's labels.
    _translates_labels: ClassVar[bool] = False

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        time: Any = None,
        **params: Any,
    ) -> Self:
        """Fit the members.

        Parameters
        ----------
        X : whatever the members take
        y : array of shape (n_rows,)
            Whole numbers, an ordered Categorical, or any labels that `order` lists.
        sample_weight : array of shape (n_rows,), optional
            Multiplies each row's loss. Rows of weight 0 are dropped.
        groups, time : arrays of shape (n_rows,), optional
            Wherever this fit or a member's holds rows out, those of one group go together, and
            they are later than those it learns.
        **params
            Passed to each member's ``fit``. One that has a value for each row follows its rows.
        """
        self.check_parameters()
        check_requested(self, params)
        data = self._training_data(X, y, sample_weight, groups, time)
        data = replace(data, params=parameter_rows(params, data.origin, data.n_given))
        with advising_preparation(self, data.X):
            self._fit_with_decision(data)
        self._keep_reference(data)
        return self

    def _defaults(self) -> dict[str, Any]:
        """Return a new default for each parameter that holds a member."""
        return {}

    def _member(self, name: str = "estimator") -> Any:
        member = getattr(self, name)
        return self._defaults()[name] if member is None else member

    def _templates(self) -> list[Any]:
        return [self._member(name) for name in self._defaults()]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters and, if `deep`, those of the members."""
        params: dict[str, Any] = super().get_params(deep)
        for name, default in self._defaults().items() if deep else ():
            if params[name] is None:
                params |= {f"{name}__{key}": value for key, value in default.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, and those of a member as ``estimator__C``."""
        for name, default in self._defaults().items():
            nested = any(key.startswith(f"{name}__") for key in params)
            if nested and params.get(name, getattr(self, name)) is None:
                params[name] = default
        super().set_params(**params)
        return self

    def check_parameters(self) -> None:
        super().check_parameters()
        name = type(self).__name__
        for template in self._templates():
            if isinstance(template, type) or not hasattr(template, "get_params"):
                raise ValueError(
                    f"{name} takes scikit-learn models, such as SVORIM() with its brackets; "
                    f"got {template!r}."
                )
            if get_tags(template).input_tags.pairwise:
                raise ValueError(
                    f"{name} chooses rows for its members, so it can't take a precomputed kernel. "
                    "Give it the features, and name the kernel."
                )
            weights = getattr(final_model(template), "class_weight", None)
            if isinstance(weights, dict) and not self._translates_labels:
                raise ValueError(
                    f"{name}'s members never see your labels, so a class_weight that names them "
                    f"would weigh the wrong rows. Give class_weight to {name} itself."
                )

    def _require(self, template: Any, kind: str, *methods: str) -> None:
        """Refuse a member that has none of `methods`, saying which `kind` of model is needed."""
        model = final_model(template)
        if not any(hasattr(part, method) for part in _tuned(model) for method in methods):
            raise ValueError(
                f"{type(self).__name__} needs {kind}, but {type(model).__name__} has no "
                f"{' or '.join(methods)}."
            )

    def _require_thresholds(self, template: Any) -> None:
        self._require(template, "a threshold model, such as SVORIM or POM", "project")

    def _features(self, X: Any, *, reset: bool = False) -> Matrix:
        """Check the columns' names and number, and their values if members take only numbers."""
        X, templates = as_pandas(X), self._templates()
        numeric = all(map(_takes_numbers_only, templates))
        if reset:
            self._passes_frames = isinstance(X, pd.DataFrame) or not numeric
            self._passes_sparse = sparse.issparse(X) and all(map(_takes_sparse, templates))
        else:
            check_is_fitted(self)
        if not self._passes_frames:
            X = numeric_features(self, X, reset=reset)
        elif numeric:
            numbers = numeric_features(self, X, reset=reset)
            X = X if isinstance(X, pd.DataFrame) else numbers
        else:
            X = _indexable(X)
            validate_data(self, X, reset=reset, skip_check_array=True)
        if not sparse.issparse(X):
            return X
        return _narrow_indices(X) if self._passes_sparse else X.toarray()

    def _for_search(self, data: TrainingData) -> TrainingData:
        quick = self._without_names(data)
        self._passes_frames &= quick is data
        return super()._for_search(quick)

    def _without_names(self, data: TrainingData) -> TrainingData:
        """Turn a frame into an array where members can't tell, for fits that are thrown away.

        Checking a frame takes longer than a small fit does.
        """
        templates = self._templates()
        if not isinstance(data.X, pd.DataFrame) or not all(map(_takes_numbers_only, templates)):
            return data
        settings = repr([list(template.get_params().values()) for template in templates])
        if any(repr(name) in settings for name in getattr(self, "feature_names_in_", ())):
            return data
        return replace(data, X=check_array(data.X, dtype=float, order="C", ensure_all_finite=False))

    def _check_units(self, X: Matrix) -> None:
        """Speak for scikit-learn's models. Ours speak for themselves."""
        for template in self._templates():
            if not isinstance(template, OrdinalClassifier) and _takes_numbers_only(template):
                numbers = X if sparse.issparse(X) else check_array(X, ensure_all_finite=False)
                check_units(template, numbers, getattr(self, "feature_names_in_", None))

    def get_metadata_routing(self) -> MetadataRouter:
        """Tell scikit-learn's routing that the members' fit parameters pass through this model."""
        return router(self, self._templates())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # unordered blobs may defeat a member by design
        members = [get_tags(t) for t in self._templates() if _has_tags(t)]
        for name in ("allow_nan", "categorical", "string", "dict") if members else ():
            setattr(tags.input_tags, name, all(getattr(m.input_tags, name) for m in members))
        tags.input_tags.positive_only = any(m.input_tags.positive_only for m in members)
        tags.non_deterministic = any(m.non_deterministic for m in members)
        return tags


def _has_tags(model: Any) -> bool:
    return hasattr(model, "__sklearn_tags__") and not isinstance(model, type)


def _takes_numbers_only(model: Any) -> bool:
    """Say whether a model is known to turn its input into floats. Tags alone don't promise that."""
    if isinstance(model, Wrapper):
        return all(map(_takes_numbers_only, model._templates()))
    if isinstance(model, OrdinalClassifier):
        return not model._takes_tables
    # scikit-learn has no public base class or tag for these families.
    is_numeric = type(model).__module__.startswith(_NUMERIC_FAMILIES)
    return isinstance(model, BinaryLogistic) or (is_numeric and not hasattr(model, "estimator"))


def _takes_sparse(model: Any) -> bool:
    """libsvm is slower on sparse rows unless they are very wide, so it gets a dense copy."""
    return get_tags(model).input_tags.sparse and not isinstance(final_model(model), SVC | SVR)


def _narrow_indices(X: Any) -> Any:
    """Return CSR rows with 32-bit indices where those suffice: liblinear and trees need them."""
    if max(X.nnz, *X.shape) >= 2**31:
        return X
    indices, pointers = (part.astype(np.int32, copy=False) for part in (X.indices, X.indptr))
    return type(X)((X.data, indices, pointers), shape=X.shape)


def _indexable(X: Any) -> Any:
    """Return rows that can be counted and chosen among."""
    if sparse.issparse(X):
        return X.tocsr()
    if isinstance(X, pd.DataFrame | pd.Series | np.ndarray):
        return X
    rows = np.asarray(X)
    return np.asarray(X, dtype=object) if rows.dtype.kind in "US" else rows


def _tuned(model: Any) -> Iterator[Any]:
    """Yield a model and, if it is a search, what it tunes."""
    yield model
    if hasattr(model, "refit") and hasattr(model, "estimator"):
        yield model.estimator
        yield final_model(model.estimator)


def projection_and_cuts(member: Any, X: Any) -> tuple[Floats, Floats]:
    """Return a fitted threshold model's projection of `X`, and its finite thresholds."""
    model, features = model_and_features(member, X)
    return model.project(features), model.thresholds_[np.isfinite(model.thresholds_)]
