"""The vocabulary of each language, read on first use from the TOML files in ``languages/``."""

import re
import tomllib
import unicodedata
from collections.abc import Mapping
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from ordinalkit.core.caching import cached_property
from ordinalkit.data.spelling import key

#: A label's step on a scale, and its usual place among the near synonyms of that step.
Step = tuple[float, float]

_ACCENTS = re.compile("[\u0300-\u036f]")
_JOINERS = re.compile(r"_|(?<=[^\W\d])-(?=[^\W\d])")


def _unaccented(text: str) -> str:
    return _ACCENTS.sub("", unicodedata.normalize("NFD", text))


@lru_cache(maxsize=8192)
def plain(label: str) -> str:
    """Return a label as the vocabulary has it: no capitals, accents, apostrophes or hyphens.

    >>> plain("Don’t_know"), plain("Très  satisfait(e)")
    ('dont know', 'tres satisfait')
    """
    text = _JOINERS.sub(" ", _unaccented(key(label))).replace("'", "")
    return re.sub(r"(?<=\w)\((?:e|a|s)\)|(?<=\wo)/a\b", "", text).strip()


def _alternatives(text: str) -> list[str]:
    return [stripped for each in text.split("|") if (stripped := each.strip())]


def _ladder(text: str) -> dict[str, Step]:
    return {
        phrase: (step, within)
        for step, synonyms in enumerate(text.split("<"))
        for within, phrase in enumerate(_alternatives(synonyms))
    }


class Language:
    """One vocabulary file. docs/labels.md describes its keys, each of which is optional."""

    def __init__(self, content: Mapping[str, Any]) -> None:
        self._content = content
        self._words: dict[tuple[str, str], list[str]] = {}

    def words(self, section: str, name: str) -> list[str]:
        """Return a list of phrases."""
        if (section, name) not in self._words:
            self._words[section, name] = _alternatives(self._content.get(section, {}).get(name, ""))
        return self._words[section, name]

    def factors(self, section: str) -> dict[str, float]:
        """Return the number that each word of a section stands for."""
        entries = self._content.get(section, {}).items()
        return {word: value for words, value in entries for word in _alternatives(words)}

    @cached_property
    def scales(self) -> dict[str, dict[str, Step]]:
        """Each scale's labels, by its name."""
        return {name: _ladder(text) for name, text in self._content.get("scales", {}).items()}

    @cached_property
    def degrees(self) -> list[tuple[str, str, Step]]:
        """What stands before and after the X of "very X", and the step that it gives."""
        ladder = _ladder(self._content.get("templates", {}).get("degrees", ""))
        parts = ((phrase.partition("*"), step) for phrase, step in ladder.items())
        return [(before, after, step) for (before, _, after), step in parts]

    def pairs(self, section: str, name: str) -> set[tuple[str, str]]:
        """Return pairs of words, each with the lower first."""
        split = (pair.partition("<") for pair in self.words(section, name))
        return {(lower.strip(), higher.strip()) for lower, _, higher in split}

    @cached_property
    def opposites(self) -> set[tuple[str, str]]:
        """The two poles of bipolar scales."""
        return self.pairs("templates", "opposites")


@cache
def languages() -> list[Language]:
    """Return every language that has a file, in the order of their names."""
    paths = sorted((files(__package__) / "languages").iterdir(), key=lambda path: path.name)
    texts = (path.read_text(encoding="utf-8") for path in paths if path.name.endswith(".toml"))
    return [Language(tomllib.loads(_unaccented(text.casefold()))) for text in texts]


@cache
def words(section: str, name: str) -> frozenset[str]:
    """Return a list of phrases, from all languages."""
    return frozenset(word for language in languages() for word in language.words(section, name))


@cache
def pairs(name: str) -> frozenset[tuple[str, str]]:
    """Return a list of the section "pairs", from all languages."""
    return frozenset(pair for language in languages() for pair in language.pairs("pairs", name))


def has_phrase(text: str, phrase: str) -> bool:
    """Tell whether a phrase occurs as whole words, or anywhere in a script with no spaces."""
    if phrase not in text:
        return False
    is_unspaced = unicodedata.east_asian_width(phrase[0]) == "W"
    return is_unspaced or f" {phrase} " in " {} ".format(re.sub(r"[,;:/()!?.]", " ", text))
