"""Where each lasting name is defined today.

Programs use the public names, and model files hold the names of classes. A module may move, but a
name may never leave these tables.
"""

PUBLIC = {
    "AutoOrdinal": "evaluation.auto.model",
    "CalibratedOrdinal": "models.ensembles.calibrated",
    "ConformalOrdinal": "models.meta.conformal",
    "CostSensitiveOneVsAll": "models.meta.one_vs_all",
    "ELMOP": "models.networks.elmop",
    "HPOLD": "models.meta.hpold",
    "KDLOR": "models.kernel.kdlor",
    "NNOP": "models.networks.neural",
    "NNPOM": "models.networks.neural",
    "OPBE": "models.meta.opbe",
    "ORBoost": "models.trees.orboost",
    "OrderedPartitions": "models.meta.ordered_partitions",
    "OrdinalBoosting": "models.trees.boosting",
    "OrdinalForest": "models.trees.forest",
    "OrdinalSearchCV": "evaluation.searching.search",
    "PCDOC": "models.kernel.pcdoc",
    "POM": "models.cumulative.pom",
    "ParameterEnsemble": "models.ensembles.copies",
    "PrepareColumns": "features.columns",
    "ProjectionStacking": "models.ensembles.stacking",
    "REDSVM": "models.kernel.svm",
    "RankedClassifier": "models.meta.ranked",
    "RoundedRegressor": "models.meta.rounded",
    "SVOREX": "models.kernel.svm",
    "SVORIM": "models.kernel.svm",
    "SubspaceEnsemble": "models.ensembles.copies",
    "ThresholdLogistic": "models.cumulative.threshold_logistic",
    "compare": "workflows.compare",
    "fit_table": "workflows.fit",
    "load": "persistence.model_files",
    "model_and_features": "core.nesting",
    "pcd_projection": "models.kernel.projection",
    "predict_table": "workflows.predict",
    "project_table": "workflows.project",
    "read_table": "data.reading.table",
    "regress": "workflows.regress",
    "save": "persistence.model_files",
}

#: Classes that are not public, but that the catalogue builds or a model file may hold.
INTERNAL = {
    "BinaryLogistic": "models.meta.binary_logistic",
    "Expansion": "evaluation.auto.fitted",
    "FormulaModel": "regression.model",
    "MedianBaseline": "models.meta.nominal",
    "Member": "evaluation.auto.fitted",
    "Nominal": "models.meta.nominal",
    "Scaling": "evaluation.auto.features",
    "Scorer": "metrics",
    "Standardize": "features.standardize",
    "TableFeatures": "evaluation.auto.features",
}

CLASSES = {
    name: f"{module}.{name}" for name, module in (PUBLIC | INTERNAL).items() if name[0].isupper()
}


def home(name: str) -> tuple[str, str]:
    """Return the module and the class that a lasting name means today."""
    module, _, attribute = f"ordinalkit.{CLASSES[name]}".rpartition(".")
    return module, attribute
