"""What reports and plots call each metric."""

from typing import NamedTuple


class MetricName(NamedTuple):
    """A short `title`, as in the middle of a sentence, and its `meaning` in plain words."""

    title: str
    meaning: str


METRIC_NAMES = {
    "mae": MetricName("MAE", "mean absolute error"),
    "amae": MetricName("AMAE", "mean absolute error, averaged over the levels"),
    "mmae": MetricName("MMAE", "mean absolute error of the worst level"),
    "mze": MetricName("MZE", "share of wrong predictions"),
    "mean_cost": MetricName("mean cost", "mean cost of a prediction"),
    "rps": MetricName("RPS", "ranked probability score"),
    "accuracy": MetricName("accuracy", "share of exact predictions"),
    "ms": MetricName("minimum sensitivity", "lowest recall of any level"),
    "gm": MetricName("geometric mean of recalls", "geometric mean of the levels' recalls"),
    "off_by_one": MetricName("share within one step", "share of predictions within one level"),
    "spearman": MetricName("Spearman's rho", "Spearman's rho"),
    "kendall": MetricName("Kendall's tau-b", "Kendall's tau-b"),
    "kappa": MetricName("linear kappa", "kappa with linear weights"),
    "qwk": MetricName("quadratic kappa", "kappa with quadratic weights"),
}


def metric_title(metric: str) -> str:
    """Return a metric's name as a sentence would have it. A user's own metric keeps its name."""
    known = METRIC_NAMES.get(metric.lower())
    return known.title if known else metric
