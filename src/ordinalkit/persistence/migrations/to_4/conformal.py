"""A model's overall and class-conditional interval calibrations are one attribute."""

from ordinalkit.persistence.migrations.stored import StoredFile


def gather_the_calibrations(file: StoredFile) -> None:
    for model in file.objects("ConformalOrdinal"):
        state = model.attributes
        if "_calibration" in state:
            state["_intervals"] = {
                "overall": state.pop("_calibration"),
                "by_level": state.pop("_calibration_by_level"),
            }


STEPS = [gather_the_calibrations]
