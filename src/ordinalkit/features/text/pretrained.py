"""A pretrained text encoder, and the embeddings that the fits of one job share."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from ordinalkit.core.arguments import argument
from ordinalkit.core.types import Array
from ordinalkit.features.text.caches import EmbeddingCache
from ordinalkit.features.text.embedder import load_embedder
from ordinalkit.features.text.encoder_files import EXAMPLE, OF_A_FOLDER, fetch, folder_revision


class TextModel(NamedTuple):
    """A name on Hugging Face or a folder, and a revision as `encoder_files` describes it."""

    name: str
    revision: str

    def embed(self, texts: Sequence[str]) -> Array:
        """Return each text's embedding. It downloads nothing."""
        if (shared := _SHARED.get(self)) is not None:
            return shared.rows.get(texts, lambda new: load_embedder(*self).embed(new))
        embedder = load_embedder(*self)
        return embedder.recent.get(texts, embedder.embed)

    @property
    def pinned(self) -> str:
        """The name by which `find_text_model` gives this very model again."""
        is_folder = self.revision.startswith(OF_A_FOLDER)
        return self.name if is_folder else f"{self.name}@{self.revision.partition('+')[0]}"


class SharedEmbeddings:
    """While it lives, its model embeds no text twice. Sent to a worker, it serves there too."""

    def __init__(self, model: TextModel, rows: EmbeddingCache | None = None) -> None:
        self.model, self.rows = model, rows or EmbeddingCache(keeps_all=True)
        _SHARED[model] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return SharedEmbeddings, (self.model, self.rows)

    def __deepcopy__(self, memo: Any) -> "SharedEmbeddings":  # as pandas does with a frame's attrs
        return self


_SHARED: WeakValueDictionary[TextModel, SharedEmbeddings] = WeakValueDictionary()


def find_text_model(name: Any) -> TextModel:
    """Return the model in a folder, or that of ``owner/name[@revision]``, fetched if need be."""
    if not isinstance(name, str | os.PathLike) or not os.fspath(name):
        raise ValueError(
            argument("text_model") + f" must be a folder or a name such as {EXAMPLE}; got {name!r}."
        )
    folder = Path(name).expanduser()
    if folder.is_dir():
        return TextModel(str(folder.resolve()), folder_revision(folder))
    return TextModel(*fetch(os.fspath(name)))
