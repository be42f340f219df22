"""Compare models on datasets by nested cross-validation.

Describe an `Experiment` as `Dataset` and `Model` objects, or in a file, and pass it to `run`.
`report` turns the results into tables and tests.
"""

from ordinalkit.experiments.design import Experiment
from ordinalkit.experiments.engine import preview, run
from ordinalkit.experiments.own_metrics import Metric
from ordinalkit.experiments.plan import Preview
from ordinalkit.experiments.reporting.report import Report, report
from ordinalkit.experiments.results import Results
from ordinalkit.experiments.store import load_results
from ordinalkit.prediction.selection.runs.datasets import Dataset
from ordinalkit.prediction.selection.runs.models import Model
from ordinalkit.prediction.selection.runs.records import Run

__all__ = [
    "Dataset",
    "Experiment",
    "Metric",
    "Model",
    "Preview",
    "Report",
    "Results",
    "Run",
    "load_results",
    "preview",
    "report",
    "run",
]
