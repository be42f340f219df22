"""Crossed random effects of entities, such as users and films, as features.

rank = x·β + Σ_j (u_j[entity] + its interactions). The effects are shrunk by empirical Bayes, and
the training rows' features are cross-fitted. Some of those rows pass for rows of new entities, so
that a model learns what to predict for them, and how surely.

Koren (2009), "Collaborative filtering with temporal dynamics".
"""

import numpy as np
import pandas as pd

from ordinalkit.core.types import Array, Floats
from ordinalkit.data.timeline import period_numbers
from ordinalkit.features.base import Learnt, Training
from ordinalkit.features.joint.encoders import (
    UNKNOWN,
    EntityEffects,
    EntityFactors,
    EntityPlace,
    WeightedSum,
)
from ordinalkit.features.joint.layout import Layout, standardized
from ordinalkit.features.joint.mixed_model import CrossFitting, Fit, Fold, MixedModel
from ordinalkit.features.joint.selection import Selection, most_correlated, select_terms
from ordinalkit.features.joint.terms import Entity, Term
from ordinalkit.features.kinds.entity import HiddenOneHot
from ordinalkit.features.target_encoding import TargetEncoding, frequent_digests

_N_FOLDS = 10
_FEWEST_KNOWN_ROWS, _MOST_COVARIATES = 50, 32
_SMALL_TABLE, _FEW_ROWS_OF_AN_ENTITY = 5_000, 8
_PRIOR_ROWS_OF_SPREAD = 10
#: The rows that should have each column's entity unknown, within these shares of all rows.
_UNKNOWN_ROWS, _UNKNOWN_SHARES = 400, (0.02, 0.1)
#: The share for entities that make up the groups, since new groups are what a model is judged on.
_UNKNOWN_SHARE_OF_GROUPS = 0.2


def add_entity_effects(
    layout: Layout,
    training: Training,
    fewest_rows: int,
    *,
    mix_numbers: bool,
) -> None:
    """Replace entities' encoders by their effects, and append interactions, where they pay."""
    if not (entities := _entities(layout, fewest_rows)):
        return
    grouping = [entity for entity in entities if _lies_within_units(entity, training)]
    if not grouping and _are_too_sparse(entities):
        return
    folds = _folds(training, splits_units=bool(grouping))
    fitting = CrossFitting(training.weights / training.weights.mean(), folds, fewest_rows)
    if len(folds) < 2:
        return
    target = training.targets()[:, 0]
    covariates = _covariates(layout, entities, target)
    chosen = select_terms(entities, layout, covariates, target, fitting, mix_numbers=mix_numbers)
    if not chosen.main_effects:
        return
    model = MixedModel([*chosen.main_effects, *chosen.interactions], covariates, target, fitting)
    features = _Features(layout, model, fitting, standardize=training.standardize)
    features.add(chosen, grouping if training.time is None else [])


def _entities(layout: Layout, fewest_rows: int) -> list[Entity]:
    """Return the columns of entities in which enough rows have one that may be stored."""
    entities = []
    for number, (encoder, _) in enumerate(layout.learnt):
        if isinstance(encoder, TargetEncoding | HiddenOneHot):
            values = pd.Categorical(layout.columns[encoder.column])
            digests, places = frequent_digests(values, fewest_rows)
            rare = np.where(values.isna(), -1, values.codes.astype(np.intp) + len(digests))
            codes = np.where(places == UNKNOWN, rare, places)
            if np.sum(places != UNKNOWN) >= _FEWEST_KNOWN_ROWS:
                entities.append(Entity(encoder.column, number, codes, places, digests))
    return entities


def _are_too_sparse(entities: list[Entity]) -> bool:
    """Tell whether a small table's entities have so few rows that target encoding does better.

    Folds and rows that pass for new would then leave a model few rows with an effect to learn from.
    """
    n_rows = len(entities[0].places)
    usual_counts = (np.median(each.totals(np.ones(n_rows))[each.places]) for each in entities)
    return n_rows < _SMALL_TABLE and float(max(usual_counts)) < _FEW_ROWS_OF_AN_ENTITY


def _lies_within_units(entity: Entity, training: Training) -> bool:
    """Tell whether holding out a unit would leave most of its rows with an unknown entity."""
    known = entity.places != UNKNOWN
    n_units = pd.Series(training.units[known]).groupby(entity.places[known]).transform("nunique")
    return bool(np.mean(n_units == 1) > 0.5)


def _folds(training: Training, *, splits_units: bool) -> list[Fold]:
    """Return folds in which a period learns from the earlier ones, or else random ones."""
    if training.time is not None and (periods := period_numbers(training.time, _N_FOLDS)).any():
        return [Fold(periods < each, periods == each) for each in range(1, periods.max() + 1)]
    parts = training.parts(_N_FOLDS)
    if splits_units:
        parts = np.random.default_rng(0).permutation(len(parts)) % _N_FOLDS
    return [Fold(parts != part, parts == part) for part in np.unique(parts)]


def _covariates(layout: Layout, entities: list[Entity], target: Floats) -> Floats:
    """Return the other columns' most telling features, so that the effects are net of them."""
    numbers = {entity.number for entity in entities}
    others = [
        layout.features(number)
        for number, (encoder, _) in enumerate(layout.learnt)
        if number not in numbers and encoder.column in layout.columns
    ]
    features = np.hstack([np.empty((len(target), 0)), *others])
    return standardized(features[:, most_correlated(features, target, _MOST_COVARIATES)])


class _Features:
    """Turns the fits of a mixed model into encoders, and into the training rows' features."""

    def __init__(
        self, layout: Layout, model: MixedModel, fitting: CrossFitting, *, standardize: bool
    ) -> None:
        self._layout, self._fitting, self._standardize = layout, fitting, standardize
        self._everything = np.ones(len(fitting.weights), dtype=bool)
        self._final, self._fits = model.fit(self._everything), model.fit_folds()
        self._is_known: dict[Entity, Array] = {}
        self._place_positions: dict[Entity, int] = {}

    def add(self, chosen: Selection, grouping: list[Entity]) -> None:
        """Add the features of the chosen terms and, if there are several, their total."""
        layout, entities = self._layout, [term.entity for term in chosen.main_effects]
        self._is_known = _known_rows(entities, grouping, self._fitting)
        units = [self._add_main_effect(term) for term in chosen.main_effects]
        summands = dict(zip((each.number for each in entities), units, strict=True))

        for term in chosen.interactions:
            held_out = self._fitting.held_out([fit.values(term) for fit in self._fits])
            held_out *= self._is_known[term.entity]
            unit, inputs = self._unit(held_out), [self._place_position(term.entity)]
            inputs += [layout.position(number) + place for number, place in term.inputs]
            encoder = term.encoder([coef / unit for coef in self._final.coefs[term]], inputs)
            summands[len(layout.learnt)] = unit
            layout.add(encoder, held_out[:, None] / unit)
        for pair in chosen.pairs:
            unit = self._add_factors(pair)
            summands[len(layout.learnt) - 1] = unit

        if len(summands) > 1:
            self._add_total(entities[0].column, summands)

    def _add_total(self, column: str, units: dict[int, float]) -> None:
        """Append the sum of some encoders' first features, which are in the given units."""
        layout, weights = self._layout, np.array(list(units.values()))
        total = np.column_stack([layout.features(number)[:, 0] for number in units]) @ weights
        unit, inputs = self._unit(total), [layout.position(number) for number in units]
        encoder = WeightedSum(column, "total of all effects", inputs, weights / unit)
        layout.add(encoder, total[:, None] / unit)

    def _add_main_effect(self, term: Term) -> float:
        """Replace an entity's encoder, and return the unit of its effect."""
        entity, folds = term.entity, self._fitting.folds
        by_fold = [
            self._scores(term, fit, fold.train)[entity.places]
            for fit, fold in zip(self._fits, folds, strict=True)
        ]
        held_out = self._fitting.held_out(by_fold) * self._is_known[entity][:, None]
        units = np.array([self._unit(feature) for feature in held_out.T])
        center = held_out.mean(axis=0) if self._standardize else 0
        scores = (self._scores(term, self._final, self._everything) - center) / units
        encoder = EntityEffects(entity.column, entity.digests, scores)
        self._layout.learnt[entity.number] = Learnt(encoder, (held_out - center) / units)
        return float(units[0])

    def _scores(self, term: Term, fit: Fit, train: Array) -> Floats:
        """Return each place's effect, log count and spread, which are 0 if it is unknown."""
        entity, weights = term.entity, self._fitting.weights * train
        effects = np.append(fit.coefs[term][0][: len(entity.digests)], 0)
        counts, sizes = entity.totals(weights), np.abs(fit.residuals)
        excess = entity.totals(weights * (sizes - np.average(sizes, weights=weights)))
        spreads = excess / (counts + _PRIOR_ROWS_OF_SPREAD)
        scores = np.column_stack((effects, np.log1p(counts), spreads))
        return np.asarray(scores * self._fitting.is_supported(entity, train)[:, None])

    def _add_factors(self, pair: tuple[Entity, Entity]) -> float:
        """Append two entities' low-rank interaction, and return its unit."""
        fitting, (first, second) = self._fitting, pair
        by_fold = [
            fitting.products(pair, fit.residuals, fold.train)
            for fit, fold in zip(self._fits, fitting.folds, strict=True)
        ]
        held_out = fitting.held_out(by_fold) * self._is_known[first] * self._is_known[second]
        unit, inputs = self._unit(held_out), [self._place_position(each) for each in pair]
        left, right = fitting.factors(pair, self._final.residuals, self._everything)
        label = f"interaction with {second.column}"
        encoder = EntityFactors(first.column, label, inputs, left / unit, right)
        self._layout.add(encoder, held_out[:, None] / unit)
        return unit

    def _place_position(self, entity: Entity) -> int:
        if entity not in self._place_positions:
            encoder = EntityPlace(entity.column, entity.digests)
            self._place_positions[entity] = self._layout.add(encoder)
        return self._place_positions[entity]

    def _unit(self, feature: Floats) -> float:
        spread = float(feature.std())
        return spread if self._standardize and spread > 1e-9 else 1.0


def _known_rows(
    entities: list[Entity], grouping: list[Entity], fitting: CrossFitting
) -> dict[Entity, Array]:
    """Mark, for each column, the training rows that keep their entity's features.

    Rows are drawn to lose them, until enough lack each column's alone, and all columns'.
    """
    n_rows = len(fitting.weights)
    known = np.zeros((n_rows, len(entities)), dtype=bool)
    for train, test in fitting.folds:
        for place, entity in enumerate(entities):
            known[test, place] = fitting.is_supported(entity, train)[entity.places[test]]

    share = float(np.clip(_UNKNOWN_ROWS / n_rows, *_UNKNOWN_SHARES))
    share *= min(3 / (len(entities) + 1), 1)
    shares = {frozenset(entities): share} | {frozenset([entity]): share for entity in entities}
    if of_groups := frozenset(grouping) & frozenset(entities):
        shares[of_groups] = _UNKNOWN_SHARE_OF_GROUPS
    rng = np.random.default_rng(0)
    for unknown, share in shares.items():
        pattern = np.array([entity not in unknown for entity in entities])
        n_lacking = int(share * n_rows) - np.sum((known == pattern).all(axis=1))
        complete = rng.permutation(np.flatnonzero(known.all(axis=1)))
        known[complete[: np.clip(n_lacking, 0, len(complete) // 2)]] = pattern
    return dict(zip(entities, known.T, strict=True))
