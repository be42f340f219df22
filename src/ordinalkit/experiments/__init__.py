"""Compare models on datasets by nested cross-validation.

Describe an `Experiment` as `Dataset` and `Model` objects, or in a file, and pass it to `run`.
"""

from ordinalkit.experiments.data import Dataset
from ordinalkit.experiments.design import Experiment, Model
from ordinalkit.experiments.engine import run
from ordinalkit.experiments.records import Run
from ordinalkit.experiments.results import Results
from ordinalkit.experiments.store import load_results

__all__ = ["Dataset", "Experiment", "Model", "Results", "Run", "load_results", "run"]
