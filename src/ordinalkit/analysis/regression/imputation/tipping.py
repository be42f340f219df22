"""Tipping point analysis: the delta at which an effect's interval first holds 0."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.formulas.functions import place_of, spelt
from ordinalkit.analysis.regression.imputation.shift import Shift
from ordinalkit.analysis.regression.longitudinal.schedule import by_time, typical_times
from ordinalkit.analysis.regression.post_estimation import grid
from ordinalkit.analysis.regression.post_estimation.contrasts import contrasts
from ordinalkit.core.arguments import argument
from ordinalkit.inference.estimates import critical_value

FIGURES = ["estimate", "std_error", "lower", "upper", "p_value"]
#: The search ends here, where nearly every imputed response is at one end of the scale.
WIDEST_DELTA = 16

MAX_DELTAS = 200
_STEPS, _PRECISION = 8, 0.01


def tipping_point(
    analysis: Analysis, column: Any, deltas: Any, where: Any, at: Any, confidence: float
) -> pd.DataFrame:
    """Return a column's effect over a range of delta, for each arm against the baseline."""
    critical_value(confidence)
    if analysis.reimpute is None:
        raise ValueError(_why_not(analysis))
    name, given = analysis.find(column), _read_deltas(deltas)
    at = _with_last_visit(analysis, name, at)
    arms = grid.usual_values(analysis, name)
    if arms is None:
        if where is not None:
            raise ValueError(f"{name!r} holds numbers, so every row is shifted. Leave out `where`.")
        centre = float(analysis.sample.X[name].median())
        pairs = [[centre, centre + 1]]
    else:
        pairs = [[arms[0], arm] for arm in arms[1:]]
        if where is not None:
            where = arms[place_of(where, map(spelt, arms), repr(name))]
            pairs = [pair for pair in pairs if where in pair]
    tables = []
    for pair in pairs:
        arm = None if arms is None else pair[1] if where is None else where
        effect = _effect_by_delta(analysis, name, pair, arm, at, confidence)
        table = _over(effect, given or _searched(effect, sign=1 if arm == pair[0] else -1))
        labels = {
            "contrast": "per unit" if arms is None else f"{pair[1]} - {pair[0]}",
            **{own if own not in table else f"{own}_at": value for own, value in at.items()},
            "shifted": "all rows" if arm is None else f"{name}={arm}",
        }
        tables.append(table.assign(**labels)[[*labels, *table]])
    return pd.concat(tables, ignore_index=True)


def _effect_by_delta(
    analysis: Analysis, name: str, pair: list[Any], arm: Any, at: dict[str, Any], confidence: float
) -> Callable[[float], pd.Series]:
    @cache
    def effect(delta: float) -> pd.Series:
        assert analysis.reimpute is not None
        shift = Shift(None, {"": delta}) if arm is None else Shift(name, {spelt(arm): delta})
        table = contrasts(analysis.reimpute(shift), [name], at | {name: pair}, confidence)
        if len(table) > 1:
            raise ValueError(
                f"{name!r} has an effect for each threshold, and a tipping point is for one. Take "
                "it out of " + argument("nonproportional") + "."
            )
        return table[FIGURES].iloc[0].astype(float)

    return effect


def _holds_zero(figures: Any) -> Any:
    return (figures["lower"] <= 0) & (figures["upper"] >= 0)


def _searched(effect: Callable[[float], pd.Series], sign: int) -> list[float]:
    """Return evenly spaced deltas that move the effect towards 0, and the tipping point.

    `sign` is that of a delta which lowers the effect.
    """
    start = effect(0.0)
    if np.isnan(start["std_error"]):
        raise ValueError("The effect has no standard error, so it has no tipping point.")
    side = np.sign(start["estimate"]) or 1.0
    direction = sign * side
    if _holds_zero(start):
        return [float(delta) for delta in np.linspace(-2, 2, _STEPS + 1)]
    if side * effect(direction)["estimate"] > side * effect(-direction)["estimate"]:
        direction = -direction  # which a shift of all rows can need

    def has_tipped(size: float) -> bool:
        return bool(side * effect(direction * size + 0.0)["lower" if side > 0 else "upper"] <= 0)

    reach = 1.0
    while reach < WIDEST_DELTA and not has_tipped(reach):
        reach *= 2
    sizes = np.linspace(0, reach, _STEPS + 1).tolist()
    if (high := next(filter(has_tipped, sizes), None)) is not None:
        low, step = high - reach / _STEPS, reach / _STEPS
        sizes += [reach + step] if high == reach else []
        while (middle := round((low + high) / 2, 2)) - low >= _PRECISION / 2 and middle < high:
            low, high = (low, middle) if has_tipped(middle) else (middle, high)
        sizes.append(high)
    return [float(direction * size) + 0.0 for size in sorted(set(sizes))]


def _over(effect: Callable[[float], pd.Series], deltas: list[float]) -> pd.DataFrame:
    """Tabulate the effect, and mark the delta nearest to 0 at which it is no longer shown."""
    table = pd.DataFrame([effect(delta) for delta in deltas]).reset_index(drop=True)
    table.insert(0, "delta", deltas)
    has_tipped = _holds_zero(table) | (table["estimate"] * effect(0.0)["estimate"] < 0)
    nearest = table["delta"].abs()[has_tipped].nsmallest(1).index
    return table.assign(tipping_point=table.index.isin(nearest))


def _with_last_visit(analysis: Analysis, name: str, at: Any) -> dict[str, Any]:
    """Return `at`, and the last visit's value of each measure of time that interacts."""
    if at is not None and not (isinstance(at, Mapping) and all(map(np.isscalar, at.values()))):
        raise ValueError(f"`at` gives one value for each column, as in {{'week': 6}}; got {at!r}.")
    found = {analysis.find(own): value for own, value in (at or {}).items()}
    sample, design = analysis.sample, analysis.designs.location
    if (visits := sample.visits) is None or visits.columns.time is None:
        return found
    rows = sample.origin[visits.is_known[sample.origin]]
    last = typical_times(visits.subjects[rows], visits.times[rows])[-1]
    terms = [own for own in map(design.columns_of, design.terms.values()) if name in own]
    for other in sorted(set().union(*terms) - {name, *found}):
        if other == visits.columns.time:
            found[other] = visits.columns.value_at(last)
        elif (values := by_time(sample.X[other], visits.times[sample.origin])) is not None:
            found[other] = values[last]
    return found


def _read_deltas(deltas: Any) -> list[float]:
    if deltas is None:
        return []
    try:
        found = np.array(list(deltas), dtype=float)
    except (TypeError, ValueError):
        found = np.array([np.nan])
    if found.ndim != 1 or not 0 < len(found) <= MAX_DELTAS or not np.isfinite(found).all():
        raise ValueError(
            f"`deltas` is a list of up to {MAX_DELTAS} numbers, such as [0, 1, 2]; got {deltas!r}."
        )
    return [float(delta) for delta in found]


def _why_not(analysis: Analysis) -> str:
    sample = analysis.sample
    start = "A tipping point shifts the imputed responses, and "
    if sample.filled_responses is not None:
        return (
            start
            + "given imputations can't be shifted. Fit the table with its blanks, and give "
            + argument("impute", 20)
            + "."
        )
    if sample.visits is not None and sample.visits.first is not None:
        return (
            start
            + "a transition model imputes none. Fit the visits without previous(), and give "
            + argument("impute", 20)
            + "."
        )
    return (
        start
        + "this fit has none. If responses are missing, give "
        + argument("impute", 20)
        + " with "
        + argument("auxiliary")
        + ", with "
        + argument("subject")
        + " and "
        + argument("time")
        + ", or with "
        + argument("delta", 0)
        + "."
    )
