"""A tree's thresholds become the 32-bit numbers that split alike, as files now hold them."""

import numpy as np

from ordinalkit.persistence.migrations.stored import StoredFile


def narrow_thresholds(file: StoredFile) -> None:
    for model in file.objects("OrdinalForest", "OrdinalBoosting"):
        if trees := model.attributes.get("trees_"):
            from ordinalkit.solvers.trees.packed import single_thresholds

            trees["threshold"] = single_thresholds(trees).astype(np.float64)


STEPS = [narrow_thresholds]
