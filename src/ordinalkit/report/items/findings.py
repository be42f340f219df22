"""An item analysis in plain sentences."""

from collections.abc import Iterator

import numpy as np

from ordinalkit.analysis.psychometrics.scales.factors import LEAST_ITEMS, SALIENT
from ordinalkit.analysis.psychometrics.scales.scale import FittedScale
from ordinalkit.analysis.psychometrics.scales.study import Study
from ordinalkit.report.phrases import in_words, with_interval

#: An RMSEA past which an item's misfit is worth a look, and an effect size for DIF likewise.
_NOTABLE_MISFIT, _NOTABLE_DIF = 0.05, 0.2
_USUAL_ALPHA = 0.7
_LONGEST_LISTING = 250  # in characters; the table of items has the rest


def findings(study: Study) -> list[str]:
    """Return the conclusions, the main one first."""
    return [
        _structure(study),
        *_unplaced(study),
        *_reliability(study),
        *_reversals(study),
        *_directions(study),
        *(sentence for scale in study.scales for sentence in _weak_items(scale)),
        *_misfit(study),
        *_dif(study),
    ]


def _structure(study: Study) -> str:
    scales, n_items = study.scales, len(study.responses.names) - len(study.unplaced)
    if len(scales) == 1:
        opening = f"{n_items} items form one scale"
    else:
        parts = [f"{scale.name} ({in_words(scale.responses.names, 6)})" for scale in scales]
        if sum(map(len, parts)) > _LONGEST_LISTING:
            parts = [f"{scale.name} ({len(scale.responses.names)} items)" for scale in scales]
        opening = f"{n_items} items form {len(scales)} scales: {'; '.join(parts)}"
    if study.eigenvalues is None:
        return f"{opening}."
    suggested = int(np.argmin(np.greater(*study.eigenvalues)))
    if suggested == 0:
        return (
            "The items have no more in common than chance would give, by parallel analysis. They "
            "are taken for one scale below, but its score measures little."
        )
    found = f"Parallel analysis finds {suggested} factor{'' if suggested == 1 else 's'}"
    if suggested > study.factors.count:
        found += f", but so many would leave one with under {LEAST_ITEMS} items"
    return f"{opening}. {found}."


def _unplaced(study: Study) -> Iterator[str]:
    if names := study.unplaced:
        yield (
            f"{in_words(names)} {'fits' if len(names) == 1 else 'fit'} no scale: that takes a "
            f"loading of {SALIENT} on a factor with {LEAST_ITEMS} such items."
        )


def _reliability(study: Study) -> Iterator[str]:
    alphas = {scale.name: scale.reliability.loc["alpha"] for scale in study.scales}
    low = [name for name, alpha in alphas.items() if alpha["estimate"] < _USUAL_ALPHA]
    if len(alphas) == 1:
        verdict = "below" if low else "which reaches"
        yield (
            f"The reliability of the items' sum, by Cronbach's alpha, is "
            f"{with_interval(alphas.popitem()[1])}, {verdict} the usual {_USUAL_ALPHA}."
        )
        return
    values = [alpha["estimate"] for alpha in alphas.values()]
    verdict = f"It is below the usual {_USUAL_ALPHA} for {in_words(low)}." if low else ""
    yield f"Cronbach's alpha runs from {min(values):.2f} to {max(values):.2f}. {verdict}".strip()


def _reversals(study: Study) -> Iterator[str]:
    turned = [name for scale in study.scales for name in scale.items.query("reversed").index]
    if turned and study.is_reversal_given:
        yield f"Turned {in_words(turned, 30)}, as asked."
    elif turned:
        yield (
            f"Turned {in_words(turned, 30)}: {'it runs' if len(turned) == 1 else 'each runs'} "
            "against the other items of its scale, so its highest level now counts as the lowest."
        )


def _directions(study: Study) -> Iterator[str]:
    """Say which way the scores point if the levels are labels, whose codes may run either way."""
    for scale in study.scales:
        place = int(scale.loadings.argmax())
        item, top = scale.responses.items[place], scale.responses.used_levels[place][-1]
        if not item.is_numeric:
            yield f"A high score on {scale.name} goes with “{item.levels[top]}” in {item.label}."


def _weak_items(scale: FittedScale) -> Iterator[str]:
    items, alpha = scale.items, scale.reliability.loc["alpha", "estimate"]
    if len(weak := items.index[items["loading"].abs() < SALIENT]):
        yield f"Weakly related to the rest of {scale.name}, by a loading under {SALIENT}: " + (
            f"{in_words(weak)}."
        )
    if (best := items["alpha_without"].max()) > alpha + 0.01:
        yield (
            f"Without {items['alpha_without'].idxmax()}, the alpha of {scale.name} would rise from "
            f"{alpha:.2f} to {best:.2f}."
        )


def _misfit(study: Study) -> Iterator[str]:
    condition = f"p_value < 0.05 and rmsea > {_NOTABLE_MISFIT}"
    if names := [name for scale in study.scales for name in scale.item_fit.query(condition).index]:
        yield (
            f"The answers to {in_words(names)} depart from the model's curves, with an RMSEA above "
            f"{_NOTABLE_MISFIT}."
        )


def _dif(study: Study) -> Iterator[str]:
    if study.dif is None or (groups := study.scales[0].groups) is None:
        return
    flagged = study.dif.query("flagged").sort_values("effect_size", ascending=False)
    if flagged.empty:
        yield f"No item shows clear differential item functioning (DIF) by {groups.column}."
        return
    notable = flagged.index[flagged["effect_size"] >= _NOTABLE_DIF]
    size = f"It reaches {_NOTABLE_DIF} standard deviations in {in_words(notable)}."
    yield (
        f"Differential item functioning (DIF) by {groups.column} is clear in "
        f"{in_words(flagged.index)}. "
        + (size if len(notable) else f"It is small: under {_NOTABLE_DIF} standard deviations.")
    )
    top = flagged.iloc[0]
    if abs(top["difference"]) >= 0.005:
        name = flagged.index[0]
        is_turned = any(scale.items["reversed"].get(name, False) for scale in study.scales)
        yield (
            f"At the same trait, people with {groups.column} = {top['group']} answer {name} "
            f"{abs(top['difference']):.2f} points "
            f"{'higher' if (top['difference'] > 0) != is_turned else 'lower'}, on average, than "
            f"those with {groups.column} = {groups.names[0]}."
        )
