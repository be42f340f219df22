"""Choose the entities' effects and interactions that lower the error on held-out rows."""

from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ordinalkit.core.types import Floats
from ordinalkit.features.joint import terms
from ordinalkit.features.joint.encoders import UNKNOWN
from ordinalkit.features.joint.evidence import clear_gain
from ordinalkit.features.joint.layout import Layout, known_means, standardized
from ordinalkit.features.joint.mixed_model import CrossFitting, MixedModel
from ordinalkit.features.joint.terms import Entity, Interaction, Term

#: The least falls in the mean squared error, as shares of it.
_LEAST_MAIN_GAIN, _LEAST_INTERACTION_GAIN = 0.005, 0.002
#: Interactions are tried for so many columns of each sort.
_MOST_ENTITIES, _MOST_DATES, _MOST_OPTION_COLUMNS, _MOST_NUMBERS = 3, 2, 4, 4
_FEWEST_INTERACTING_ROWS, _MOST_SLOPES = 300, 5_000_000
_FOLDS_FOR_FACTORS = 3


class Selection(NamedTuple):
    """The entities' own effects, their interactions with features, and the pairs that interact."""

    main_effects: list[Term]
    interactions: list[Interaction]
    pairs: list[tuple[Entity, Entity]]


def select_terms(
    entities: list[Entity],
    layout: Layout,
    covariates: Floats,
    target: Floats,
    fitting: CrossFitting,
    *,
    mix_numbers: bool,
) -> Selection:
    """Judge each entity's effect, and then each interaction on the errors that those leave."""
    main_effects = [terms.main_effect(entity) for entity in entities]
    fits = MixedModel(main_effects, covariates, target, fitting).fit_folds()
    effects = {term: fitting.held_out([fit.values(term) for fit in fits]) for term in main_effects}
    errors = target - fitting.held_out([fit.fixed for fit in fits]) - sum(effects.values())

    n_known = {entity: np.sum(entity.places != UNKNOWN) for entity in entities}
    busiest = sorted(entities, key=lambda entity: -n_known[entity])[:_MOST_ENTITIES]
    busiest = [entity for entity in busiest if n_known[entity] >= _FEWEST_INTERACTING_ROWS]
    interactions: list[Interaction] = []
    for main in (term for term in main_effects if term.entity in busiest):
        candidates = _candidates(main.entity, layout, target, fitting.fewest_rows, mix_numbers)
        interactions += _paying(candidates, main, errors + effects[main], fitting)
    pairs = [pair for pair in combinations(busiest, 2) if _factors_pay(pair, errors, fitting)]
    interacting = {term.entity for term in interactions}.union(*pairs)
    kept = [
        term
        for term, effect in effects.items()
        if term.entity in interacting
        or clear_gain(errors + effect, errors, fitting.weights, _LEAST_MAIN_GAIN)
    ]
    return Selection(kept, interactions, pairs)


def most_correlated(features: Floats, target: Floats, count: int) -> list[int]:
    """Return the places of the features that vary and follow the target most closely."""
    strengths = np.abs(target @ standardized(features))
    strongest = np.argsort(-strengths, kind="stable")[:count]
    return sorted(strongest[strengths[strongest] > 1e-6].tolist())


def _candidates(
    entity: Entity, layout: Layout, target: Floats, fewest_rows: int, mix_numbers: bool
) -> Iterator[Interaction]:
    def column(number: int) -> str:
        return layout.learnt[number].encoder.column

    trends: dict[str, int] = {}
    for number in layout.of_kinds("date"):
        trends.setdefault(column(number), number)
    for name, number in list(trends.items())[:_MOST_DATES]:
        time = layout.features(number)[:, 0]
        if term := terms.drift(entity, f"drift with {name}", number, time, fewest_rows):
            yield term

    for number in layout.of_kinds("multiple response", "category")[:_MOST_OPTION_COLUMNS]:
        features = layout.features(number)
        options = _options(features)
        if options and len(entity.digests) * len(options) <= _MOST_SLOPES:
            features = features[:, options]
            inputs = [(number, place) for place in options]
            zeros, ones = np.zeros(len(options)), np.ones(len(options))
            label = f"taste for {column(number)}"
            yield terms.slopes(entity, label, inputs, features, zeros, ones, fewest_rows)

    if mix_numbers and (numbers := layout.of_kinds("number")):
        all_numbers = np.hstack([layout.features(number) for number in numbers])
        for place in most_correlated(all_numbers, target, _MOST_NUMBERS):
            number, features = numbers[place], all_numbers[:, [place]]
            center, spread = known_means(features), np.nanstd(features, axis=0)
            label = f"slope on {column(number)}"
            yield terms.slopes(entity, label, [(number, 0)], features, center, spread, fewest_rows)


def _options(features: Floats) -> list[int]:
    """Return the places of the features that mark an option by 1, and its absence by 0."""
    low, high = np.fmin.reduce(features), np.fmax.reduce(features)
    return np.flatnonzero((low == 0) & (high == 1)).tolist()


def _paying(
    candidates: Iterable[Interaction], main: Term, partial_residuals: Floats, fitting: CrossFitting
) -> list[Interaction]:
    """Return the interactions that predict better beside an entity's `main` effect than it alone.

    The effect is fitted again with each, since they overlap.
    """

    def errors_of(*chosen: Term) -> Floats:
        no_covariates = np.empty((len(partial_residuals), 0))
        fits = MixedModel(chosen, no_covariates, partial_residuals, fitting).fit_folds()
        by_fold = [np.sum([fit.values(term) for term in chosen], axis=0) for fit in fits]
        return partial_residuals - fitting.held_out(by_fold)

    before = errors_of(main)
    return [
        term
        for term in candidates
        if any(len(block.keys) for block in term.blocks)
        and clear_gain(before, errors_of(main, term), fitting.weights, _LEAST_INTERACTION_GAIN)
    ]


def _factors_pay(pair: tuple[Entity, Entity], errors: Floats, fitting: CrossFitting) -> bool:
    after, tested = errors.copy(), np.zeros(len(errors), dtype=bool)
    for train, test in fitting.folds[-_FOLDS_FOR_FACTORS:]:
        after[test] -= fitting.products(pair, errors, train)[test]
        tested |= test
    weights = fitting.weights[tested]
    return clear_gain(errors[tested], after[tested], weights, _LEAST_INTERACTION_GAIN) > 0
