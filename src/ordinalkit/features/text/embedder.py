"""Embed texts with a pretrained encoder, on ONNX Runtime."""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from threading import Lock
from time import monotonic
from typing import Any

import numpy as np

from ordinalkit.core.types import Array
from ordinalkit.features.text.caches import EmbeddingCache
from ordinalkit.features.text.encoder_files import library, local_files
from ordinalkit.features.text.pooling import Pooling

#: A longer text is embedded in windows, and only so many of its tokens are read.
MAX_TOKENS = 2_048

_WINDOW, _TOKENS_IN_A_BATCH, _TEXTS_AT_ONCE = 256, 1_024, 10_000
_SECONDS_BETWEEN_LINES = 5


@lru_cache(maxsize=2)
def load_embedder(name: str, revision: str) -> "Embedder":
    """Load an encoder from the files that a fit used."""
    runtime, tokenizers = library("onnxruntime"), library("tokenizers")
    files = local_files(name, revision)
    tokenizer, network, *_ = files.values()
    runtime.disable_telemetry_events()
    options = runtime.SessionOptions()
    options.log_severity_level = 4  # its errors are raised as well
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        return Embedder(
            tokenizers.Tokenizer.from_file(str(tokenizer)),
            runtime.InferenceSession(str(network), options, providers=["CPUExecutionProvider"]),
            Pooling.declared_in(files),
        )
    except Exception as error:  # ONNX Runtime's errors have no other base
        raise ValueError(
            f"{name} is not a text encoder that can be run: {' '.join(str(error).split())}"
        ) from error


class Embedder:
    """A loaded tokenizer and network, with the embeddings that they gave last."""

    def __init__(self, tokenizer: Any, session: Any, pooling: Pooling) -> None:
        window = min(getattr(tokenizer.truncation, "max_length", _WINDOW), _WINDOW)
        tokenizer.padding = tokenizer.truncation = None
        self._tokenizer, self._session, self._lock = tokenizer.compile(), session, Lock()
        bare = self._tokenizer.encode("a", add_special_tokens=False).ids
        marked = self._tokenizer.encode("a").ids
        start = marked.index(bare[0])
        self._opening, self._closing = marked[:start], marked[start + len(bare) :]
        self._pooling = pooling
        prompt = self._tokenizer.encode(pooling.prompt.rstrip(), add_special_tokens=False).ids
        self._n_prompt = len(prompt) if pooling.prompt else 0
        self._opening += prompt[: self._n_prompt]
        self._room = window - len(self._opening) - len(self._closing)
        self._width = self._run([[*self._opening, *bare, *self._closing]]).shape[1]
        self.recent = EmbeddingCache()

    def embed(self, texts: Sequence[str]) -> Array:
        """Return each text's embedding: the mean of its windows', weighted by their lengths."""
        sums, n_tokens = np.zeros((len(texts), self._width), np.float32), np.zeros(len(texts))
        report = _progress(len(texts))
        with self._lock:
            for start in range(0, len(texts), _TEXTS_AT_ONCE):
                some = texts[start : start + _TEXTS_AT_ONCE]
                for owners, windows, share in self._batches(some):
                    np.add.at(sums, start + owners, self._run(windows) * len(windows[0]))
                    np.add.at(n_tokens, start + owners, len(windows[0]))
                    report(start + int(share * len(some)))
        sums /= np.maximum(n_tokens, 1)[:, None]
        return sums

    def _batches(self, texts: Sequence[str]) -> Iterator[tuple[Array, list[list[int]], float]]:
        """Yield some windows' texts, those windows, and the share of the work that is then done.

        A batch's windows have one length, so no time goes on padding.
        """
        by_length: dict[int, list[tuple[int, list[int]]]] = {}
        prompted = [self._pooling.prompt + text if text else "" for text in texts]
        encoded = self._tokenizer.encode_batch(prompted, add_special_tokens=False)
        for owner, text in enumerate(encoded):
            ids = text.ids[self._n_prompt :][:MAX_TOKENS]
            n_windows = -(-len(ids) // self._room)
            for part in range(n_windows):
                own = ids[part * len(ids) // n_windows : (part + 1) * len(ids) // n_windows]
                window = [*self._opening, *own, *self._closing]
                by_length.setdefault(len(window), []).append((owner, window))
        done, total = 0, sum(length * len(found) for length, found in by_length.items())
        for length, found in sorted(by_length.items()):
            size = _TOKENS_IN_A_BATCH // length
            for start in range(0, len(found), size):
                owners, windows = zip(*found[start : start + size], strict=True)
                done += length * len(windows)
                yield np.array(owners), list(windows), done / total

    def _run(self, windows: list[list[int]]) -> Array:
        """Return each window's pooled token vectors."""
        ids = np.array(windows)
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        inputs = {
            each.name: known[each.name].astype(np.int32 if "int32" in each.type else np.int64)
            for each in self._session.get_inputs()
            if each.name in known
        }
        vectors = self._session.run([self._session.get_outputs()[0].name], inputs)[0]
        if vectors.ndim == 2:  # the network has pooled them
            return np.asarray(vectors)
        return self._pooling.pool(vectors, len(self._opening))


def _progress(total: int) -> Callable[[int], None]:
    """Return a function that says how far a long embedding has come, every so often."""
    begun = said = monotonic()

    def report(done: int) -> None:
        nonlocal said
        if (now := monotonic()) - said >= max(_SECONDS_BETWEEN_LINES, (now - begun) / 10):
            said = now
            line = f"Embedding texts: {done:,} of {total:,} done, {now - begun:.0f} s"
            print(line, file=sys.stderr, flush=True)

    return report
