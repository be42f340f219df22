"""Everything that a model can tell apart in a column of labels."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.types import Ints
from ordinalkit.features.target_encoding import Digested, digest_of

BLANK, UNSEEN = 0, 1


class Vocabulary:
    """A code for a blank, for an unseen label, for each of the `names`, and for each other digest.

    Any function of the column is thus a table, with a row for each of the `labels`.

    >>> Vocabulary(["low"], [digest_of("Ann")]).codes_of(["low", "ann", "Bob", None]).tolist()
    [2, 3, 1, 0]
    """

    def __init__(self, names: Sequence[str], digests: Collection[int] = ()) -> None:
        self.names = {name: code for code, name in enumerate(names, UNSEEN + 1)}
        named = {digest_of(name): code for name, code in self.names.items()} if digests else {}
        self._hidden = sorted(set(digests) - named.keys())
        first = UNSEEN + 1 + len(self.names)
        #: Empty unless some label is known only by its digest. It then has the names' too.
        self.digests = {digest: code for code, digest in enumerate(self._hidden, first)}
        if self.digests:
            self.digests |= named

    @cached_property
    def labels(self) -> pd.Categorical:
        """A label for each code."""
        unseen = Digested(next(n for n in range(len(self.digests) + 1) if n not in self.digests))
        labels = pd.Index([unseen, *self.names, *map(Digested, self._hidden)], dtype=object)
        return pd.Categorical.from_codes(np.arange(-1, len(labels)), labels)

    def code_of(self, label: Any) -> int:
        """Return the code of a label that is not blank."""
        if (code := self.names.get(label)) is not None:
            return code
        return self.digests.get(digest_of(label), UNSEEN) if self.digests else UNSEEN

    def codes_of(self, values: Any) -> Ints:
        """Return each value's code."""
        values = pd.Categorical(values)
        return np.array([*map(self.code_of, values.categories.tolist()), BLANK])[values.codes]
