"""The pooling and the prompt that an encoder declares, in Sentence Transformers' files."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from ordinalkit.core.types import Array
from ordinalkit.features.text.encoder_files import POOLING, PROMPTS, Files


def _weighted_mean(vectors: Array, skipped: int) -> Array:
    positions = np.arange(skipped, vectors.shape[1]) + 1
    return np.asarray(np.average(vectors[:, skipped:], axis=1, weights=positions))


#: Each mode's vector for a window, from its tokens' vectors and the number that the prompt takes.
_MODES: dict[str, Callable[[Array, int], Array]] = {
    "cls": lambda vectors, _: vectors[:, 0],
    "max": lambda vectors, skipped: vectors[:, skipped:].max(axis=1),
    "mean": lambda vectors, skipped: vectors[:, skipped:].mean(axis=1, dtype=np.float32),
    "mean_sqrt_len_tokens": lambda vectors, skipped: (
        vectors[:, skipped:].sum(axis=1) / np.sqrt(vectors.shape[1] - skipped)
    ),
    "weightedmean": _weighted_mean,
    "lasttoken": lambda vectors, _: vectors[:, -1],
}
_FLAGS = {"cls": "cls_token", "max": "max_tokens", "mean": "mean_tokens"}
_FLAGS |= {"weightedmean": "weightedmean_tokens"}


class Pooling(NamedTuple):
    """How token vectors become one: by some `modes`, side by side. `prompt` precedes each text."""

    modes: list[str]
    prompt: str
    includes_prompt: bool

    @classmethod
    def declared_in(cls, files: Files) -> Self:
        """Read an encoder's settings. One that has none is mean-pooled, with no prompt."""
        pooling, general = _settings(files, POOLING), _settings(files, PROMPTS)
        flagged = [mode for mode in _MODES if pooling.get(f"pooling_mode_{_FLAGS.get(mode, mode)}")]
        modes = pooling.get("pooling_mode") or flagged or "mean"
        modes = [modes] if isinstance(modes, str) else list(modes)
        if unknown := set(modes) - _MODES.keys():
            raise ValueError(f"{POOLING} asks for the unknown pooling mode {min(unknown)!r}.")
        prompts = {name.lower(): text for name, text in (general.get("prompts") or {}).items()}
        prompt = prompts.get((general.get("default_prompt_name") or "classification").lower())
        return cls(modes, prompt or "", pooling.get("include_prompt", True))

    def pool(self, vectors: Array, n_before_text: int) -> Array:
        """Return a vector for each window, whose text starts after `n_before_text` tokens."""
        skipped = n_before_text if self.prompt and not self.includes_prompt else 0
        return np.hstack([_MODES[mode](vectors, skipped) for mode in self.modes])


def _settings(files: Files, name: str) -> dict[str, Any]:
    return dict(json.loads(files[name].read_bytes())) if name in files else {}
