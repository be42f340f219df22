"""Find a pretrained encoder's files, in a folder or on Hugging Face.

A revision names the very files of a fit. A folder's is their digest. That of a model on Hugging
Face is its commit and then, each after a "+", the optional files that were used.
"""

import hashlib
import os
from contextlib import suppress
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

from ordinalkit.core.arguments import argument

TOKENIZER, NETWORKS = "tokenizer.json", ("onnx/model.onnx", "model.onnx")
POOLING, PROMPTS = "1_Pooling/config.json", "config_sentence_transformers.json"
OF_A_FOLDER = "sha256:"
EXAMPLE = "'Xenova/all-MiniLM-L6-v2'"

#: Each file by its name in the model: the tokenizer, the network, and then the optional ones.
Files = dict[str, Path]


def library(name: str) -> Any:
    """Import one of the libraries of the extra `text`."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime reads it as it loads
    try:
        module = import_module(name)
    except ImportError as error:
        raise ImportError(
            f"A pretrained text model needs {name}. Install it with: pip install 'ordinalkit[text]'"
        ) from error
    if name == "tokenizers" and module.__version__.startswith("0."):
        raise ImportError(
            f"A pretrained text model needs tokenizers 1.0 or later, and {module.__version__} is "
            "installed. Upgrade it with: pip install --upgrade 'tokenizers>=1.0'"
        )
    return module


def folder_revision(folder: Path) -> str:
    """Return the digest of the files that a folder's encoder uses."""
    return _digest(_files_in(folder))


@lru_cache(maxsize=8)
def fetch(name: str) -> tuple[str, str]:
    """Download ``owner/name[@revision]`` if need be, and return its name and its revision."""
    repository, _, revision = name.partition("@")
    for needed in "onnxruntime", "tokenizers":  # before a download that would be of no use
        library(needed)
    try:
        files = _hub_files(repository, revision or None, download=True)
        commit, optional = files[TOKENIZER].parent.name, []
        for file in _optional_names(list(files)[1]):
            with suppress(library("huggingface_hub").errors.EntryNotFoundError):
                _hub_file(repository, file, commit, download=True)
                optional.append(file)
    except (OSError, ValueError) as error:
        raise ValueError(
            argument("text_model") + f" is {name!r}, which is no folder, and can't be fetched from "
            f"Hugging Face. Check the name and the connection. The model needs {TOKENIZER} and "
            f"{NETWORKS[0]}, as {EXAMPLE} has."
        ) from error
    return repository, "+".join([commit, *optional])


def local_files(name: str, revision: str) -> Files:
    """Return the very files that a fit used, or say how to get them."""
    if revision.startswith(OF_A_FOLDER):
        return _fitted_folder(name, revision)
    commit, *optional = revision.split("+")
    try:
        files = _hub_files(name, commit, download=False)
        return files | {file: _hub_file(name, file, commit, download=False) for file in optional}
    except OSError as error:
        wanted = " ".join([TOKENIZER, NETWORKS[0], *optional])
        raise ValueError(
            f"The model reads text with {name}, which is not on this machine. Fetch it "
            f"with: hf download {name} {wanted} --revision {commit}"
        ) from error


def _fitted_folder(name: str, revision: str) -> Files:
    nearby = Path(name.replace("\\", "/").rpartition("/")[2])
    folders = [folder for folder in (Path(name), nearby) if folder.is_dir()]
    for folder in folders:
        files = _files_in(folder)
        # A fit that digested only the tokenizer and the network obeyed no other file.
        for used in files, dict(list(files.items())[:2]):
            if _digest(used) == revision:
                return used
    problem = "whose files have changed since the fit" if folders else "which is missing"
    raise ValueError(
        f"The model reads text with the folder {name}, {problem}. Put the fit's copy there, "
        f"or in the working directory as {nearby}."
    )


def _optional_names(network: str) -> list[str]:
    """Return the files of a network's external weights, and of its settings."""
    return [f"{network}_data", f"{network}.data", POOLING, PROMPTS]


def _files_in(folder: Path) -> Files:
    networks = [name for name in NETWORKS if (folder / name).is_file()]
    if not (networks and (folder / TOKENIZER).is_file()):
        raise ValueError(
            f"The folder {folder} holds no text model, which needs {TOKENIZER}, and "
            f"{' or '.join(NETWORKS)}."
        )
    names = [TOKENIZER, networks[0], *_optional_names(networks[0])]
    return {name: folder / name for name in names if (folder / name).is_file()}


def _digest(files: Files) -> str:
    return _digest_of(
        tuple((file, file.stat().st_mtime_ns, file.stat().st_size) for file in files.values())
    )


@lru_cache(maxsize=8)
def _digest_of(versions: tuple[tuple[Path, int, int], ...]) -> str:
    whole = hashlib.sha256()
    for path, *_ in versions:
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return OF_A_FOLDER + whole.hexdigest()


def _hub_files(repository: str, revision: str | None, *, download: bool) -> Files:
    """Return the tokenizer and the network of one commit, which names the tokenizer's folder."""
    files = {TOKENIZER: _hub_file(repository, TOKENIZER, revision, download=download)}
    commit = files[TOKENIZER].parent.name
    try:
        files[NETWORKS[0]] = _hub_file(repository, NETWORKS[0], commit, download=download)
    except library("huggingface_hub").errors.EntryNotFoundError:
        files[NETWORKS[1]] = _hub_file(repository, NETWORKS[1], commit, download=download)
    return files


def _hub_file(repository: str, name: str, revision: str | None, *, download: bool) -> Path:
    hub = library("huggingface_hub")
    return Path(
        hub.hf_hub_download(repository, name, revision=revision, local_files_only=not download)
    )
