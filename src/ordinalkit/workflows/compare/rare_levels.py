"""Levels that the winner never or hardly ever predicts, and what its probabilities can find."""

import numpy as np

from ordinalkit.core.arguments import NEXT, Message, argument
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Array
from ordinalkit.prediction.models.held_out import HeldOut
from ordinalkit.prediction.models.operating_points import FEWEST_CASES, FlagCurve
from ordinalkit.report.findings import FlagAdvice
from ordinalkit.workflows.compare.error_analysis import ErrorAnalysis

#: A level is hardly ever predicted if it is so for under this share of as many rows as have it.
_HARDLY_EVER = 0.2
_BUDGETS, _RECALLS = (0.1, 0.01, 0.05, 0.2), (0.8, 0.5, 0.9)  # the usual one first
_MOST_NAMED = 6


def rare_level_lines(errors: ErrorAnalysis, saved: str) -> list[str]:
    """Return the verdict's lines on neglected levels. `saved` is the model that is handed over."""
    true, predicted = _totals(errors.rows)
    never = (true > 0) & (predicted == 0)
    hardly_ever = ~never & (predicted < _HARDLY_EVER * true)
    clauses = [
        f"{how} predicts {_either(errors.rows.scale.levels[which])}"
        for how, which in (("never", never), ("hardly ever", hardly_ever))
        if which.any()
    ]
    if not clauses:
        return []
    opening = f"{errors.winner} {', and '.join(clauses)}."
    if (rank := _rank_to_flag(errors)) is None:
        return [
            f"{opening} To make rare levels count, compare with "
            + argument("metric", "amae")
            + ", or price each kind of mistake in "
            + argument("costs")
            + "."
        ]
    return [f"{opening} {_cases_found(errors, rank)}", _remedy(errors, rank, saved)]


def flag_advice(errors: ErrorAnalysis) -> FlagAdvice | None:
    """Return some settings of a flag, if the probabilities find cases that the decision misses."""
    rank = _rank_to_flag(errors)
    if rank is None or errors.ranker is None:
        return None
    cut, curve = errors.cuts.iloc[rank - 1], FlagCurve.of(errors.rows, rank)
    if cut["cases"] < FEWEST_CASES or not cut["roc_auc_lower"] > 0.5:
        return None
    points = {
        ("budget", budget): point
        for budget in _BUDGETS
        if budget * curve.n_rows >= FEWEST_CASES and (point := curve.at_budget(budget))
    }
    points |= {
        ("recall", recall): curve.at_recall(recall)
        for recall in _RECALLS
        if curve.n_cases >= curve.cases_needed(recall)
    }
    level = errors.rows.scale.levels.tolist()[rank]
    return FlagAdvice(level, _cut_name(errors.rows, rank), cut["share"], points) if points else None


def _totals(rows: HeldOut) -> tuple[Array, Array]:
    """Return the weight of the rows that have each level, and of those predicted to."""
    size = len(rows.scale)
    true = np.bincount(rows.true, rows.weights, size)
    return true, np.bincount(rows.predicted, rows.weights, size)


def _rank_to_flag(errors: ErrorAnalysis) -> int | None:
    """Return the highest cut that the decision neglects, and if possible one with enough cases."""
    true, predicted = (np.cumsum(totals[::-1])[::-1] for totals in _totals(errors.rows))
    neglected = np.flatnonzero(predicted < _HARDLY_EVER * true).tolist()
    enough = [rank for rank in neglected if errors.cuts["cases"].iloc[rank - 1] >= FEWEST_CASES]
    return max(enough or neglected, default=None)


def _either(levels: Array) -> str:
    if not 1 < len(levels) <= _MOST_NAMED:
        return listing(levels, _MOST_NAMED)
    return f"{listing(levels[:-1])} or {listing(levels[-1:])}"


def _cut_name(rows: HeldOut, rank: int) -> str:
    name = listing([rows.scale.levels[rank]])
    return name if rank == len(rows.scale) - 1 else f"{name} or above"


def _cases_found(errors: ErrorAnalysis, rank: int) -> str:
    def n_found(rows: HeldOut) -> int:
        return int(np.sum((rows.true >= rank) & (rows.predicted >= rank)))

    sentence = (
        f"It finds {n_found(errors.rows):,} of the {np.sum(errors.rows.true >= rank):,} held-out "
        f"cases of {_cut_name(errors.rows, rank)}"
    )
    if errors.baseline is None:
        return f"{sentence}."
    return f"{sentence}, against {n_found(errors.baseline):,} for the baseline."


def _remedy(errors: ErrorAnalysis, rank: int, saved: str) -> str:
    if errors.ranker is None:
        return (
            "It gives no probabilities by which to flag such rows. For a model that does, use "
            + argument("models", "auto")
            + "."
        )
    cut = errors.cuts.iloc[rank - 1]
    whose = "Its probabilities"
    if errors.ranker != errors.winner:
        whose = f"It gives no probabilities. Those of {errors.ranker}"
    if cut["cases"] >= FEWEST_CASES and not cut["roc_auc_lower"] > 0.5:
        return (
            f"{whose} do not clearly find them either: ROC AUC {cut['roc_auc']:.2f} against 0.50 "
            "for the baseline."
        )
    if (advice := flag_advice(errors)) is None:
        return (
            "Those are too few cases to set a threshold on the probabilities, and flag such rows."
        )
    setting, point = next(iter(advice.points.items()))
    first = Message()
    if errors.ranker != saved:
        first = "compare again with " + argument("models", errors.ranker) + ", and "
    return Message(
        f"{whose} can find them: the {point.flagged:.0%} of rows that they rank highest hold "
        f"{point.recall:.0%} of those cases, against {point.flagged:.0%} for the baseline. ",
        "To flag such rows in a new table, " + first + "run predict with ",
        argument("flag", advice.level),
        NEXT,
        argument(*setting),
        ".",
    )
