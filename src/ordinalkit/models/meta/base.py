"""The base of the models that are built from other models."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ordinalkit._inspect import final_model, model_and_features
from ordinalkit._types import Floats, Matrix
from ordinalkit.models.base import OrdinalClassifier


class Wrapper(OrdinalClassifier):
    """A model whose members are other estimators, fitted to ranks.

    A member that is left at None is its default, whose parameters can be read and set all the
    same. Where a member is a Pipeline, features reach it as they came: a DataFrame keeps its names
    and its text, and missing values are the Pipeline's to fill.
    """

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

    def _check_parameters(self) -> None:
        super()._check_parameters()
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
            if isinstance(getattr(final_model(template), "class_weight", None), dict):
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
        if not self._has_pipeline():
            return super()._features(X, reset=reset)
        if not reset:
            check_is_fitted(self)
        if hasattr(X, "iloc") and X.ndim == 2:
            return validate_data(self, X, reset=reset, skip_check_array=True)
        X = validate_data(
            self, X, reset=reset, accept_sparse="csr", dtype=np.float64, ensure_all_finite=False
        )
        return X.toarray() if sparse.issparse(X) else X

    def _has_pipeline(self) -> bool:
        return any(isinstance(part, Pipeline) for t in self._templates() for part in _tuned(t))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # unordered blobs may defeat a member by design
        return tags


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


def keys_named(estimator: Any, name: str) -> list[str]:
    """Return the full names of the parameters called `name`, at any depth."""
    return [key for key in estimator.get_params() if key.rpartition("__")[2] == name]


def draw_seed(random_state: Any) -> int | None:
    """Draw a seed for folds and members from a wrapper's `random_state`, unless that is None."""
    return None if random_state is None else int(check_random_state(random_state).randint(2**30))


def seeded(template: Any, seed: int | None) -> Any:
    """Return a clone of `template`, with `seed` wherever its own random_state is None."""
    member = clone(template)
    params = member.get_params()
    unset = [key for key in keys_named(member, "random_state") if params[key] is None]
    return member if seed is None else member.set_params(**dict.fromkeys(unset, seed))
