"""Digests that stand for the groups' names in a model file, so that it lists no person's code."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.formulas.functions import spelt
from ordinalkit.data.spelling import key


def group_digests(names: Sequence[str]) -> dict[str, str]:
    """Return each name's digest: that of any of its spellings, unless those are other groups."""
    n_spellings = Counter(map(_canonical, names))
    return {
        name: _digest(_canonical(name)) if n_spellings[_canonical(name)] == 1 else _exact(name)
        for name in names
    }


def as_digests(values: Any, digests: Sequence[str]) -> pd.Categorical:
    """Return groups' names as those `digests`, or NaN. A digest stays as it is."""
    values, places = pd.Categorical(values), {digest: j for j, digest in enumerate(digests)}

    def place_of(name: str) -> int:
        tries = name, _exact(name), _digest(_canonical(name))
        return next((places[each] for each in tries if each in places), -1)

    found = [place_of(spelt(name)) for name in values.categories.tolist()]
    return pd.Categorical.from_codes(np.array([*found, -1])[values.codes], list(digests))


def _canonical(name: str) -> str:
    text = key(name)
    return text.lstrip("0") if text.isdecimal() else text


def _exact(name: str) -> str:
    return _digest("\0" + name)


def _digest(text: str) -> str:
    return "#" + hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
