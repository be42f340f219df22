"""Find a pretrained text encoder, and embed texts with it on ONNX Runtime."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from threading import Lock
from time import monotonic
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from ordinalkit.core.arguments import argument
from ordinalkit.core.types import Array
from ordinalkit.features.text.caches import EmbeddingCache

#: A longer text is embedded in windows, and only so many of its tokens are read.
MAX_TOKENS = 2_048

_TOKENIZER, _NETWORKS = "tokenizer.json", ("onnx/model.onnx", "model.onnx")
_WINDOW, _TOKENS_IN_A_BATCH, _TEXTS_AT_ONCE = 256, 1_024, 10_000
_SECONDS_BETWEEN_LINES = 5
_OF_A_FOLDER = "sha256:"
_EXAMPLE = "'Xenova/all-MiniLM-L6-v2'"


class TextModel(NamedTuple):
    """A name on Hugging Face and a commit, or a folder and the digest of its files."""

    name: str
    revision: str

    def embed(self, texts: Sequence[str]) -> Array:
        """Return the mean of each text's token vectors. It downloads nothing."""
        if (shared := _SHARED.get(self)) is not None:
            return shared.rows.get(texts, lambda new: _embedder(self).embed(new))
        embedder = _embedder(self)
        return embedder.recent.get(texts, embedder.embed)

    @property
    def pinned(self) -> str:
        """The name by which `find_text_model` gives this very model again."""
        is_folder = self.revision.startswith(_OF_A_FOLDER)
        return self.name if is_folder else f"{self.name}@{self.revision}"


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
            argument("text_model")
            + f" must be a folder or a name such as {_EXAMPLE}; got {name!r}."
        )
    folder = Path(name).expanduser()
    if folder.is_dir():
        return TextModel(str(folder.resolve()), _digest(_files_in(folder)))
    return _fetched(os.fspath(name))


def _library(name: str) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime reads it as it loads
    try:
        return import_module(name)
    except ImportError as error:
        raise ImportError(
            f"A pretrained text model needs {name}. Install it with: pip install 'ordinalkit[text]'"
        ) from error


def _files_in(folder: Path) -> tuple[Path, Path]:
    """Return a folder's tokenizer and its network."""
    networks = [folder / name for name in _NETWORKS if (folder / name).is_file()]
    if not (networks and (folder / _TOKENIZER).is_file()):
        raise ValueError(
            f"The folder {folder} holds no text model, which needs {_TOKENIZER}, and "
            f"{' or '.join(_NETWORKS)}."
        )
    return folder / _TOKENIZER, networks[0]


def _digest(files: Sequence[Path]) -> str:
    return _digest_of(tuple((file, file.stat().st_mtime_ns, file.stat().st_size) for file in files))


@lru_cache(maxsize=8)
def _digest_of(versions: tuple[tuple[Path, int, int], ...]) -> str:
    whole = hashlib.sha256()
    for path, *_ in versions:
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return _OF_A_FOLDER + whole.hexdigest()


@lru_cache(maxsize=8)
def _fetched(name: str) -> TextModel:
    repository, _, revision = name.partition("@")
    for library in "onnxruntime", "tokenizers":  # before a download that would be of no use
        _library(library)
    try:
        tokenizer, _ = _hub_files(repository, revision or None, download=True)
    except (OSError, ValueError) as error:
        raise ValueError(
            argument("text_model") + f" is {name!r}, which is no folder, and can't be fetched from "
            f"Hugging Face. Check the name and the connection. The model needs {_TOKENIZER} and "
            f"{_NETWORKS[0]}, as {_EXAMPLE} has."
        ) from error
    return TextModel(repository, tokenizer.parent.name)


def _hub_files(repository: str, revision: str | None, *, download: bool) -> tuple[Path, Path]:
    """Return the tokenizer and the network of one commit, which names the tokenizer's folder."""
    hub = _library("huggingface_hub")

    def file(name: str, commit: str | None) -> Path:
        only_local = not download
        return Path(
            hub.hf_hub_download(repository, name, revision=commit, local_files_only=only_local)
        )

    tokenizer = file(_TOKENIZER, revision)
    try:
        return tokenizer, file(_NETWORKS[0], tokenizer.parent.name)
    except hub.errors.EntryNotFoundError:
        return tokenizer, file(_NETWORKS[1], tokenizer.parent.name)


def _local_files(model: TextModel) -> tuple[Path, Path]:
    """Return the very files that a fit used, or say how to get them."""
    if not model.revision.startswith(_OF_A_FOLDER):
        try:
            return _hub_files(model.name, model.revision, download=False)
        except OSError as error:
            raise ValueError(
                f"The model reads text with {model.name}, which is not on this machine. Fetch it "
                f"with: hf download {model.name} {_TOKENIZER} {_NETWORKS[0]} --revision "
                + model.revision
            ) from error
    nearby = Path(model.name.replace("\\", "/").rpartition("/")[2])
    folders = [folder for folder in (Path(model.name), nearby) if folder.is_dir()]
    for folder in folders:
        if _digest(files := _files_in(folder)) == model.revision:
            return files
    problem = "whose files have changed since the fit" if folders else "which is missing"
    raise ValueError(
        f"The model reads text with the folder {model.name}, {problem}. Put the fit's copy there, "
        f"or in the working directory as {nearby}."
    )


@lru_cache(maxsize=2)
def _embedder(model: TextModel) -> "_Embedder":
    runtime, tokenizers = _library("onnxruntime"), _library("tokenizers")
    tokenizer, network = _local_files(model)
    runtime.disable_telemetry_events()
    options = runtime.SessionOptions()
    options.log_severity_level = 4  # its errors are raised as well
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        return _Embedder(
            tokenizers.Tokenizer.from_file(str(tokenizer)),
            runtime.InferenceSession(str(network), options, providers=["CPUExecutionProvider"]),
        )
    except Exception as error:  # ONNX Runtime's errors have no other base
        raise ValueError(
            f"{model.name} is not a text encoder that can be run: {' '.join(str(error).split())}"
        ) from error


class _Embedder:
    """A loaded tokenizer and network, with the embeddings that they gave last."""

    def __init__(self, tokenizer: Any, session: Any) -> None:
        window = min(getattr(tokenizer.truncation, "max_length", _WINDOW), _WINDOW)
        tokenizer.padding = tokenizer.truncation = None
        self._tokenizer, self._session, self._lock = tokenizer.compile(), session, Lock()
        bare = self._tokenizer.encode("a", add_special_tokens=False).ids
        marked = self._tokenizer.encode("a").ids
        start = marked.index(bare[0])
        self._opening, self._closing = marked[:start], marked[start + len(bare) :]
        self._room = window - len(marked) + len(bare)
        self._width = self._run([marked]).shape[1]
        self.recent = EmbeddingCache()

    def embed(self, texts: Sequence[str]) -> Array:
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
        for owner, text in enumerate(self._tokenizer.encode_batch(texts, add_special_tokens=False)):
            ids = text.ids[:MAX_TOKENS]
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
        """Return the mean of each window's token vectors."""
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
        return np.asarray(vectors.mean(axis=1, dtype=np.float32) if vectors.ndim == 3 else vectors)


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
