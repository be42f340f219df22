"""Decisions, class weights and intervals."""

from ordinalkit.persistence.migrations.stored import StoredFile

_MARGIN_MODELS = ("SVORIM", "SVOREX", "REDSVM", "KDLOR", "PCDOC", "ORBoost", "RoundedRegressor")


def add_decision(file: StoredFile) -> None:
    for model in file.objects(*_MARGIN_MODELS):
        model.add_missing(decision="auto")


def keep_class_weights_in_the_fit(file: StoredFile) -> None:
    """The stored models were fitted with their class weights, so nothing is left to apply."""
    for model in file.objects("OrdinalForest", "AutoOrdinal"):
        if "classes_" in model.attributes:
            model.add_missing(_class_factors=None)


def add_intervals_by_level(file: StoredFile) -> None:
    for conformal in file.objects("ConformalOrdinal"):
        state = conformal.attributes
        if "_calibration" in state:  # it has only the kind that it was asked for
            state["_calibration_by_level"] = None
            if state["by_level"]:
                state["_calibration_by_level"], state["_calibration"] = state["_calibration"], None
    for auto in file.objects("AutoOrdinal"):
        auto.add_missing(by_level=False)
        state = auto.attributes
        if "_member_calibrations" in state:
            state["_calibration_by_level"] = None
            state["_member_decisions"] = {
                name: {"_calibration": calibration}
                for name, calibration in state.pop("_member_calibrations").items()
            }
            state["same_as_alone_"] = state.pop("_same_as_alone", [])


STEPS = [add_decision, keep_class_weights_in_the_fit, add_intervals_by_level]
