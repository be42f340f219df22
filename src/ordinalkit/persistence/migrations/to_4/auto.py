"""`AutoOrdinal` keeps what it fitted in an `OpinionPool`, and its parts have new names."""

from typing import Any

from ordinalkit.persistence.migrations.stored import StoredFile, StoredObject

_RENAMED = {
    "Expansion": "KernelExpansion",
    "Member": "PoolMember",
    "Scaling": "MemberScaler",
    "Screening": "FeatureScreening",
}
_MEMORIZER_OF_FORMAT_3 = "extra-trees"


def rename_the_parts(file: StoredFile) -> None:
    for part in file.objects(*_RENAMED):
        part.name = _RENAMED[part.name]


def add_later_dates(file: StoredFile) -> None:
    for member in file.objects("PoolMember"):
        member.add_missing(later_dates=None)


def gather_the_pool(file: StoredFile) -> None:
    """The model for new groups was an `AutoOrdinal` too. It lies within, so it comes first."""
    for auto in file.objects("AutoOrdinal"):
        state = auto.attributes
        if "_members" not in state:
            continue
        state["_pool"] = _pool(state)
        rare_share = state.pop("_rare_share", 0.0)
        if state["_for_new_groups"] is not None:
            columns, second = state["_for_new_groups"]
            pool = (second.attributes if isinstance(second, StoredObject) else vars(second))[
                "_pool"
            ]
            fallback = {"columns": columns, "pool": pool, "rare_share": rare_share}
            state["_for_new_groups"] = StoredObject("NewGroupFallback", fallback)


def _pool(state: dict[str, Any]) -> StoredObject:
    """Take the pool's attributes out of the estimator's."""
    steps = {"encoder": state.pop("_prepare"), "screening": state.pop("_screening")}
    decisions = state.pop("_member_decisions")
    attributes = {
        "preprocessor": StoredObject("Preprocessor", steps),
        "members": state.pop("_members"),
        "weights": state.pop("weights_"),
        "memorizer": _MEMORIZER_OF_FORMAT_3 if state.pop("_recalls") else None,
        "n_classes": len(state["_present"]),
        "class_factors": state.pop("_class_factors"),
        "calibration": _calibration(state),
        "entity_intervals": [],
        "member_calibrations": {name: _calibration(each) for name, each in decisions.items()},
        "scores": state.pop("_scores"),
    }
    del state["_calibration"], state["_calibration_by_level"]
    return StoredObject("OpinionPool", attributes)


def _calibration(state: dict[str, Any]) -> dict[str, Any]:
    intervals = {"overall": state["_calibration"], "by_level": state.get("_calibration_by_level")}
    return {"intervals": intervals, "decision_cuts": state.get("decision_cuts_")}


STEPS = [rename_the_parts, add_later_dates, gather_the_pool]
