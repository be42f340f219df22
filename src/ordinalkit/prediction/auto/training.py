"""Fit a pool: split and preprocess the rows, fit the members, stack them, and calibrate."""

from collections.abc import Sequence
from numbers import Integral
from time import monotonic
from typing import Any, Protocol

import numpy as np
from sklearn.utils import check_random_state

from ordinalkit.core.threads import single_blas_thread
from ordinalkit.core.types import Array
from ordinalkit.data.splits import folds_or_hold_out
from ordinalkit.prediction.auto.calibration import Calibrator
from ordinalkit.prediction.auto.cross_validation import CrossValidation
from ordinalkit.prediction.auto.duplicates import override_where_memorized
from ordinalkit.prediction.auto.entity_intervals import calibrate_by_entities
from ordinalkit.prediction.auto.fitted import MemberFit
from ordinalkit.prediction.auto.members.registry import fit_members, member_specs
from ordinalkit.prediction.auto.pool import LeaderboardRow, OpinionPool
from ordinalkit.prediction.auto.preprocessing.later_dates import LaterDates
from ordinalkit.prediction.auto.preprocessing.preprocessor import Preprocessor, fit_preprocessor
from ordinalkit.prediction.auto.preprocessing.time_limits import affordable_rows
from ordinalkit.prediction.auto.stacking import pooled_out_of_fold, stacking_weights
from ordinalkit.prediction.models.seeding import draw_seed
from ordinalkit.prediction.models.training import TrainingData

#: On a larger table, the pool for new groups has only these members. The others would add little.
_MOST_ROWS_FOR_A_FULL_FALLBACK, _QUICK_MEMBERS = 20_000, ("pom", "boosting")


class PoolSettings(Protocol):
    """The parameters of `AutoOrdinal` that bear on one pool."""

    members: Sequence[object] | None
    cv: Any
    text_model: Any
    keep_rows: bool
    n_jobs: int | None
    random_state: Any


def fit_pool(
    settings: PoolSettings,
    data: TrainingData,
    calibrator: Calibrator,
    deadline: float,
    *,
    is_fallback: bool = False,
) -> OpinionPool:
    """Return the pool for some audited rows, at about the `deadline` on the monotonic clock."""
    members = settings.members
    if is_fallback and members is None and len(data) > _MOST_ROWS_FOR_A_FULL_FALLBACK:
        members = _QUICK_MEMBERS
    specs = member_specs(members)
    with single_blas_thread():
        preprocessor, validation, known_entities = _split_and_preprocess(
            settings, data, deadline - monotonic()
        )
        fits = fit_members(specs, validation, deadline)
        if not validation.is_temporal:  # folds that follow time show what the last days are worth
            later_dates = LaterDates.of(validation.rows.X, preprocessor.trends)
            for name in fits.keys() & {spec.name for spec in specs if spec.is_trees}:
                fits[name].member.later_dates = later_dates

        predictions = [fit.out_of_fold for fit in fits.values()]
        noises = np.array([fit.noise for fit in fits.values()])
        truth = validation.indicators, validation.weights
        weights = stacking_weights(predictions, noises, *truth)
        pooled = pooled_out_of_fold(predictions, noises, *truth, validation.splits)
        memorizers = (s.name for s in specs if s.memorizes_duplicates and s.name in fits)
        memorizer = next(memorizers, None) if validation.has_duplicates else None
        if memorizer is not None:
            pooled = override_where_memorized(pooled, fits[memorizer].out_of_fold)

        return OpinionPool(
            preprocessor=preprocessor,
            members={name: fit.member for name, fit in fits.items()},
            weights=dict(zip(fits, weights.tolist(), strict=True)),
            memorizer=memorizer,
            n_classes=data.n_classes,
            class_factors=calibrator.class_factors,
            calibration=calibrator.of_pool(pooled, validation),
            entity_intervals=calibrate_by_entities(calibrator, pooled, validation, known_entities),
            member_calibrations={
                name: calibrator.of_member(fit.out_of_fold, validation)
                for name, fit in fits.items()
            },
            scores={name: _leaderboard_row(fit, validation) for name, fit in fits.items()},
        )


def _split_and_preprocess(
    settings: PoolSettings, data: TrainingData, seconds: float
) -> tuple[Preprocessor, CrossValidation, Array]:
    seed = draw_seed(check_random_state(settings.random_state))
    rows, has_fold_count = data.without_class_weights(), isinstance(settings.cv, Integral)
    if has_fold_count:
        embeds = settings.text_model is not None
        rows = affordable_rows(rows, seconds, seed, embeds=embeds).as_cases()
    rows = rows.with_unit_weights()
    splits = folds_or_hold_out(settings.cv, rows, seed, rows.n_given)
    preprocessor, features, known_entities = fit_preprocessor(
        rows, settings.text_model, settings.keep_rows
    )
    draws_folds = has_fold_count and rows.time is None
    validation = CrossValidation.of(
        rows, features, splits, seed, settings.n_jobs, draws_folds=draws_folds
    )
    validation.keeps_rows = settings.keep_rows
    return preprocessor, validation, known_entities


def _leaderboard_row(fit: MemberFit, validation: CrossValidation) -> LeaderboardRow:
    medians = np.sum(fit.out_of_fold < 0.5, axis=1)
    errors = np.abs(medians - validation.rows.ranks[validation.tested])
    return {
        "mae": float(np.average(errors, weights=validation.weights)),
        "rps": validation.rps(fit.out_of_fold) - fit.noise,
        "settings": ", ".join(f"{key}={value}" for key, value in fit.settings.items()),
    }
