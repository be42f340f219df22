"""What a fit keeps of a column of text, and how it then scores new texts."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ordinalkit.core.types import Array, Floats
from ordinalkit.features.base import Encoder
from ordinalkit.features.text.corpus import Corpus
from ordinalkit.features.text.pretrained import TextModel
from ordinalkit.features.text.style import MEASURES, style_of
from ordinalkit.features.text.tfidf import CharacterNgrams, Vocabulary, WordNgrams
from ordinalkit.solvers.ridge import product

#: The label of the score of the rank, which is in levels.
LEVEL = "level"


@dataclass(frozen=True)
class TextFeatures(Encoder, stored_as="text features"):
    """Some numbers of a text, one for each of the `labels`, less `center` and over `scale`."""

    labels: list[str]
    center: list[float]
    scale: list[float]

    def names(self) -> list[str]:
        return [f"{self.column} ({label})" for label in self.labels]

    def encode(self, values: Any) -> Floats:
        codes, texts = pd.factorize(values, use_na_sentinel=False)
        return np.asarray((self.numbers(as_texts(texts)) - self.center) / self.scale)[codes]

    def numbers(self, texts: list[str]) -> Floats:
        """Return a row for each of some distinct texts."""
        raise NotImplementedError


@dataclass(frozen=True)
class Style(TextFeatures, stored_as="style"):
    """Some of the `MEASURES`."""

    def numbers(self, texts: list[str]) -> Floats:
        return style_of(Corpus.of(texts))[:, [*map(MEASURES.index, self.labels)]]


@dataclass(frozen=True)
class RidgeScores(TextFeatures, stored_as="text scores"):
    """Ridge regressions on a text's row of some matrix. The `labels` name their targets."""

    coef: Array
    intercept: list[float]

    source: ClassVar[str]

    def names(self) -> list[str]:
        return [f"{self.column} ({label} by {self.source})" for label in self.labels]

    def numbers(self, texts: list[str]) -> Floats:
        # In 64 bits, so that rounding does not make a row depend on the others.
        return product(self.factors(texts), self.coef.astype(np.float64)) + self.intercept

    def factors(self, texts: list[str]) -> list[Any]:
        """Return the matrices whose product has a row for each text."""
        raise NotImplementedError


@dataclass(frozen=True)
class WordScores(RidgeScores, stored_as="word scores"):
    """Scores from word unigrams and bigrams. `telling` has the most predictive words' effects."""

    keys: Array
    idf: Array
    telling: list[list[Any]] = field(default_factory=list)

    source: ClassVar = "words"
    terms: ClassVar[type[WordNgrams | CharacterNgrams]] = WordNgrams

    def factors(self, texts: list[str]) -> list[Any]:
        return self.terms(Corpus.of(texts)).factors(Vocabulary(self.keys, self.idf))

    def contributions(self, corpus: Corpus) -> Floats:
        """Return each token's part in its text's score of the level."""
        coef = self.coef[:, self.labels.index(LEVEL)].astype(np.float64)
        return self.terms(corpus).contributions(Vocabulary(self.keys, self.idf), coef)


@dataclass(frozen=True)
class CharacterScores(WordScores, stored_as="letter scores"):
    """Scores from character n-grams, which also serve misspelt, inflected and unseen words."""

    source: ClassVar = "letters"
    terms: ClassVar = CharacterNgrams


@dataclass(frozen=True)
class EmbeddingScores(RidgeScores, stored_as="embedding scores"):
    """Scores from the embedding of a pretrained model."""

    model: str
    revision: str

    source: ClassVar = "embedding"

    def factors(self, texts: list[str]) -> list[Any]:
        return [unit_embeddings(TextModel(self.model, self.revision), texts)]


class TextScore:
    """What a model has learnt from the words of one column, as a score in levels.

    The score is the mean of those from word and from character n-grams. It is one of the model's
    inputs, so a word's effect on a prediction may differ. If the words do not predict the level,
    there is no score, and both methods return empty lists.
    """

    def __init__(self, encoders: list[Encoder]) -> None:
        self._scores = [e for e in encoders if isinstance(e, WordScores) and LEVEL in e.labels]

    def word_contributions(self, text: Any) -> list[tuple[str, float]]:
        """Return the words of a text in their order and in lower case, each with its part.

        The parts sum to the text's score less that of a blank.
        """
        if not self._scores:
            return []
        corpus = Corpus.of(as_texts([text]))
        words = corpus.words[corpus.tokens].tolist()
        return list(zip(words, self.token_contributions(corpus).tolist(), strict=True))

    def telling_words(self, n_words: int = 20) -> list[tuple[str, float]]:
        """Return up to 100 of the most predictive words, each with its mean part in a text.

        They are ranked by the size of that part, times the root of the texts that have the word.
        """
        return [(word, part) for each in self._scores for word, part in each.telling][:n_words]

    def token_contributions(self, corpus: Corpus) -> Floats:
        """Return the part of each of a corpus's tokens."""
        return np.asarray(np.mean([each.contributions(corpus) for each in self._scores], axis=0))

    def __bool__(self) -> bool:
        return bool(self._scores)


def as_texts(values: Any) -> list[str]:
    """Return a column's cells, with an empty text for a blank."""
    return [text if isinstance(text, str) else "" for text in np.asarray(values, dtype=object)]


def unit_embeddings(model: TextModel, texts: list[str]) -> Array:
    """Return the texts' embeddings, scaled to length 1. A blank has all 0."""
    codes, distinct = pd.factorize(np.array(texts, dtype=object))
    vectors = model.embed(distinct.tolist())
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1), 1e-12)[:, None])[codes]
