"""Attributes that an object could lack while its class supplied a default.

A model that was read from format 1 and saved again lacks them in format 2 as well.
"""

from typing import Any

from ordinalkit.persistence.migrations.stored import StoredFile, StoredObject

_WRAPPERS = (
    *("CalibratedOrdinal", "ParameterEnsemble", "ProjectionStacking", "SubspaceEnsemble"),
    *("CostSensitiveOneVsAll", "HPOLD", "Nominal", "OPBE", "OrderedPartitions", "RoundedRegressor"),
)


def add_intercept(file: StoredFile) -> None:
    for model in file.objects("BinaryLogistic"):
        if "coef_" in model.attributes:
            model.add_missing(intercept_=0.0)


def add_scorer_settings(file: StoredFile) -> None:
    for scorer in file.objects("Scorer"):
        scorer.add_missing(costs=None, _weight_request=None)


def say_what_wrappers_pass(file: StoredFile) -> None:
    """In format 1, a wrapper gave its members dense arrays, and frames only to Pipelines."""
    for wrapper in file.objects(*_WRAPPERS):
        if "classes_" in wrapper.attributes:
            parameters = [v for name, v in wrapper.attributes.items() if not name.endswith("_")]
            wrapper.add_missing(_passes_frames=_has_pipeline(parameters), _passes_sparse=False)


def _has_pipeline(value: Any) -> bool:
    """Say whether a value is a Pipeline, a search that tunes one, or a list with either."""
    from sklearn.pipeline import Pipeline

    if isinstance(value, list | tuple):
        return any(map(_has_pipeline, value))
    stored = isinstance(value, StoredObject)
    attributes = value.attributes if stored else getattr(value, "__dict__", {})
    tuned = attributes.get("estimator") if "refit" in attributes else None
    return isinstance(value, Pipeline) or isinstance(tuned, Pipeline)


def add_what_auto_gained(file: StoredFile) -> None:
    for auto in file.objects("AutoOrdinal"):
        auto.add_missing(overrule=None, text_model=None, _for_new_groups=None, _screening=None)
        auto.add_missing(_recalls=False)


STEPS = [add_intercept, add_scorer_settings, say_what_wrappers_pass, add_what_auto_gained]
