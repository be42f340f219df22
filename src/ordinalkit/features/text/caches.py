"""Caches of the latest texts' encoders and embeddings, keyed by digests. They hold no text."""

import hashlib
import pickle
from collections.abc import Callable, Sequence
from itertools import islice
from threading import Lock
from typing import Any

import numpy as np

from ordinalkit.core.types import Array
from ordinalkit.features.base import Learnt

_MOST_BYTES, _BYTES_OF_AN_ENTRY = 200_000_000, 150


class EncoderCache:
    """The latest encoders. In a comparison, every model asks for those of the same rows."""

    def __init__(self) -> None:
        self._fits: dict[bytes, list[Learnt]] = {}
        self._lock = Lock()

    def get(self, inputs: list[Any], learn: Callable[[], list[Learnt]]) -> list[Learnt]:
        """Return what `learn` gives, which must follow from the `inputs` alone."""
        digest = hashlib.blake2b(digest_size=16)
        for each in inputs:
            digest.update(pickle.dumps(each))
        found = self._fits.get(key := digest.digest()) or learn()
        with self._lock:
            self._fits.pop(key, None)
            self._fits[key] = found
            while sum(map(_size, self._fits.values())) > _MOST_BYTES / 2:
                del self._fits[next(iter(self._fits))]
        return found


encoder_cache = EncoderCache()


def _size(fit: list[Learnt]) -> int:
    parts = [part for each in fit for part in (each.held_out, *vars(each.encoder).values())]
    return 100_000 + sum(getattr(part, "nbytes", 0) for part in parts)


class EmbeddingCache:
    """A row of numbers for each of the latest texts or, if `keeps_all`, for every one."""

    def __init__(self, *, keeps_all: bool = False) -> None:
        self._rows: dict[bytes, bytes] = {}
        self._keeps_all, self._lock = keeps_all, Lock()

    def get(self, texts: Sequence[str], compute: Callable[[list[str]], Array]) -> Array:
        """Return a float32 row for each of some distinct texts, computing those that are new."""
        keys = [_key(text) for text in texts]
        rows = [self._rows.get(key) for key in keys]
        new = [place for place, row in enumerate(rows) if row is None]
        if len(new) == len(texts):
            self._keep(keys, found := compute(list(texts)).astype(np.float32, copy=False))
            return found
        if new:
            found = compute([texts[place] for place in new]).astype(np.float32, copy=False)
            self._keep([keys[place] for place in new], found)
            for place, row in zip(new, found, strict=True):
                rows[place] = row.tobytes()
        joined = bytearray().join(row or b"" for row in rows)
        return np.frombuffer(joined, np.float32).reshape(len(texts), -1)

    def _keep(self, keys: list[bytes], rows: Array) -> None:
        most = _MOST_BYTES // (rows.itemsize * rows.shape[1] + _BYTES_OF_AN_ENTRY)
        if self._keeps_all:
            most = len(self._rows) + len(keys)
        with self._lock:
            self._rows.update(zip(keys[-most:], map(np.ndarray.tobytes, rows[-most:]), strict=True))
            for oldest in list(islice(self._rows, max(len(self._rows) - most, 0))):
                del self._rows[oldest]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=Lock())


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=16).digest()
