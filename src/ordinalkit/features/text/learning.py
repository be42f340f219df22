"""Fit the encoders of a column of text."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ordinalkit.core.threads import single_blas_thread
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.features.base import MIN_SUPPORT, Learnt, Training
from ordinalkit.features.text.caches import encoder_cache
from ordinalkit.features.text.corpus import Corpus
from ordinalkit.features.text.encoders import (
    LEVEL,
    CharacterScores,
    EmbeddingScores,
    RidgeScores,
    Style,
    TextScore,
    WordScores,
    as_texts,
    unit_embeddings,
)
from ordinalkit.features.text.pretrained import find_text_model
from ordinalkit.features.text.style import MEASURES, style_of
from ordinalkit.features.text.word_statistics import ExtremeWords, Measures, WordMeans
from ordinalkit.solvers.ridge import CrossFittedRidge, cross_fitted_ridge

_N_FOLDS = 10
# A selective fit keeps a score or a measure only if its evidence has a smaller p-value.
_SCORE_P_VALUE, _MEASURE_P_VALUE = 0.05, 0.002
_N_PREDICTIVE_WORDS, _TEXTS_FOR_PREDICTIVE_WORDS = 100, 5_000


def learn_text(column: str, values: Any, training: Training) -> list[Learnt]:
    """Return the encoders, each with the training rows' features. Their scores are out of fold."""
    texts = as_texts(values)
    model = None if training.text_model is None else find_text_model(training.text_model)
    training = replace(training, text_model=model, fill=True)  # a blank is an empty text

    def learn() -> list[Learnt]:
        with single_blas_thread():
            return _Learner(column, texts, training).encoders()

    return encoder_cache.get([column, texts, *vars(training).values()], learn)


class _Learner:
    def __init__(self, column: str, texts: list[str], training: Training) -> None:
        self._column, self._texts, self._training = column, texts, training
        self._corpus = Corpus.of(texts)
        self._shares = training.weights / training.weights.sum()
        self._targets = {} if training.ranks is None else _targets(training, self._shares)
        # A text that recurs within a group counts once towards the rows that share a word.
        duplicates = pd.DataFrame({"text": texts, "unit": training.units}).duplicated()
        self._counted = np.flatnonzero(~duplicates)
        self._parts = np.unique(training.parts(_N_FOLDS), return_inverse=True)[1]
        self._extreme_words: list[Measures] = []  # left by the fit on character n-grams

    def encoders(self) -> list[Learnt]:
        scores = self._scores() if self._targets else []
        if self._training.baseline and scores:
            return scores
        return scores + self._kept_measures(self._measures(), scores)

    @cached_property
    def _target_columns(self) -> Floats:
        return np.column_stack(list(self._targets.values()))

    def _measures(self) -> list[Measures]:
        """Return what may add to the scores. For coefficients that can be read, only the length."""
        style = style_of(self._corpus)
        if self._training.baseline:
            return [Measures(Style, MEASURES[:1], style[:, :1], {})]
        measures = [Measures(Style, MEASURES, style, {}), *self._extreme_words]
        if LEVEL in self._targets:
            levels, weights = self._targets[LEVEL], self._training.weights
            measures.append(
                WordMeans.measures(self._corpus, self._counted, levels, weights, self._parts)
            )
        return measures

    def _scores(self) -> list[Learnt]:
        """Return the scores. For coefficients that can be read, only the words give one."""
        learnt, training = [], self._training
        for kind in (WordScores,) if training.baseline else (WordScores, CharacterScores):
            terms = kind.terms(self._corpus)
            vocabulary = terms.vocabulary(self._counted)
            fit = self._ridge(terms.factors(vocabulary))
            learnt += self._kept_scores(kind, fit, **vocabulary._asdict())
            if kind is CharacterScores and LEVEL in self._targets:  # which is the first target
                coef, without = fit.coef[:, 0].copy(), fit.coef_without[:, :, 0]
                self._extreme_words.append(
                    ExtremeWords.measures(self._corpus, vocabulary, coef, without, self._parts)
                )
        if score := TextScore([each.encoder for each in learnt]):
            first = next(at for at, each in enumerate(learnt) if TextScore([each.encoder]))
            encoder: Any = learnt[first].encoder
            telling = replace(encoder, telling=self._predictive_words(score))
            learnt[first] = Learnt(telling, learnt[first].held_out)
        if (model := training.text_model) is not None:
            source = {"model": model.name, "revision": model.revision}
            fit = self._ridge([unit_embeddings(model, self._texts)])
            learnt += self._kept_scores(EmbeddingScores, fit, **source)
        return learnt

    def _ridge(self, factors: list[Any]) -> CrossFittedRidge:
        return cross_fitted_ridge(
            factors, self._target_columns, self._training.weights, self._parts
        )

    def _kept_scores(
        self, kind: type[RidgeScores], fit: CrossFittedRidge, **fields: Any
    ) -> list[Learnt]:
        """Return the encoder of some scores, unless the fit is selective and none is predictive."""
        training, targets = self._training, self._target_columns
        kept = np.full(targets.shape[1], True)
        if training.selective:
            kept = self._z_statistics(fit.held_out, targets) > -ndtri(_SCORE_P_VALUE)
        if not kept.any():
            return []
        fields |= {"coef": fit.coef[:, kept], "intercept": fit.intercept[kept].tolist()}
        labels = np.array(list(self._targets))[kept].tolist()
        return [self._learnt(kind, labels, fit.held_out[:, kept], **fields)]

    def _kept_measures(self, measures: list[Measures], scores: list[Learnt]) -> list[Learnt]:
        """Return the measures' encoders. A selective fit takes those that add to the `scores`."""
        numbers = np.hstack([each.numbers for each in measures])
        kept = np.arange(numbers.shape[1])
        if self._training.selective and self._targets:
            known: list[Any] = [np.ones(len(numbers)), *(each.held_out for each in scores)]
            kept = self._forward_selection(numbers, np.column_stack(known))
        if not len(kept) and not scores:
            kept = np.arange(1)  # a table needs some feature
        learnt, start = [], 0
        for kind, labels, numbers, fields in measures:
            if own := [at for at in range(len(labels)) if start + at in kept]:
                own_labels = [labels[at] for at in own]
                learnt.append(self._learnt(kind, own_labels, numbers[:, own], **fields))
            start += len(labels)
        return learnt

    def _forward_selection(self, measures: Floats, known: Floats) -> Ints:
        """Return the measures that, one after another, explain more of some target."""
        targets, chosen = self._target_columns, list[int]()
        varied = np.sum(measures != np.median(measures, axis=0), axis=0) >= MIN_SUPPORT
        while True:
            given = np.column_stack((known, measures[:, chosen]))
            left = _residuals(measures, given, self._shares) * varied
            unexplained = _residuals(targets, given, self._shares)
            evidence = [np.abs(self._z_statistics(left, each[:, None])) for each in unexplained.T]
            strongest = np.max(evidence, axis=0)
            if strongest.max() < -ndtri(_MEASURE_P_VALUE / 2):
                return np.sort(np.array(chosen, dtype=np.intp))
            chosen.append(int(np.argmax(strongest)))
            varied[chosen] = False

    def _z_statistics(self, features: Floats, targets: Floats) -> Floats:
        """Return the z statistic of each feature's covariance with its centred target."""
        products = self._shares[:, None] * (features - self._shares @ features) * targets
        spread = np.sqrt(np.sum(products**2, axis=0))
        return np.asarray(products.sum(axis=0) / (spread + 1e-9))

    def _learnt(self, kind: type, labels: list[str], numbers: Floats, **fields: Any) -> Learnt:
        center, scale = np.zeros(len(labels)), np.ones(len(labels))
        if self._training.standardize:
            center = self._shares @ numbers
            scale = np.sqrt(self._shares @ (numbers - center) ** 2)
            scale[scale < 1e-6] = 1
        encoder = kind(self._column, labels, center.tolist(), scale.tolist(), **fields)
        return Learnt(encoder, (numbers - center) / scale)

    def _predictive_words(self, score: TextScore) -> list[list[Any]]:
        sample = self._corpus.take(
            self._counted[:: -(-len(self._counted) // _TEXTS_FOR_PREDICTIVE_WORDS)]
        )
        n_words = len(sample.words)
        totals = np.bincount(sample.tokens, score.token_contributions(sample), n_words)
        n_texts = np.bincount(sample.word_terms.counts.indices, minlength=n_words)
        sizes = np.abs(totals) / np.sqrt(n_texts) * (n_texts >= MIN_SUPPORT)
        best = np.argsort(-sizes, kind="stable")[
            : min(_N_PREDICTIVE_WORDS, np.count_nonzero(sizes))
        ]
        return [[sample.words[at], round(float(totals[at] / n_texts[at]), 4)] for at in best]


def _targets(training: Training, shares: Floats) -> dict[str, Array]:
    """Return what the scores predict: the rank, and how far out on the scale it lies."""
    centred = training.targets()
    if not training.ranked:
        return {f"class {k + 2}": target for k, target in enumerate(centred.T)}
    targets = {LEVEL: centred[:, 0]}
    if len(np.unique(centred)) > 2 and not training.baseline:
        line = np.column_stack((np.ones(len(centred)), centred))
        targets["extremity"] = _residuals(np.abs(centred), line, shares)[:, 0]
    return targets


def _residuals(columns: Floats, given: Floats, shares: Floats) -> Floats:
    """Return what weighted least squares on the `given` columns leaves of some others."""
    roots = np.sqrt(shares)[:, None]
    return np.asarray(columns - given @ np.linalg.lstsq(roots * given, roots * columns)[0])
