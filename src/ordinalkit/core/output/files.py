"""Atomic writes. A failure leaves the earlier files as they were, and its error names the file."""

import errno
import os
import shutil
import signal
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import current_thread, main_thread
from typing import Any, NamedTuple, NoReturn
from uuid import uuid4


class _File(NamedTuple):
    named: Path  # as the caller spells it
    target: Path  # where any links lead
    draft: Path


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a hidden path beside `path`, and move it into place if the block succeeds.

    A reader sees the earlier file or the new one, whole. The new one has the earlier one's
    permissions. Missing folders are made.
    """
    path = Path(path)
    with unwinding_on_signals(), _replacing([(path, ".tmp")], path) as (draft,):
        yield draft


@contextmanager
def atomic_files(folder: str | os.PathLike[str], names: Iterable[str]) -> Iterator[list[Path]]:
    """Yield a draft for each name, in order. Replace all the files in `folder`, or none.

    The block must write every draft. Each has its name's suffix, for writers that go by it.
    """
    paths = [Path(folder, name) for name in names]
    suffixed = [(path, f".tmp{path.suffix}") for path in paths]
    with unwinding_on_signals(), _replacing(suffixed, Path(folder)) as drafts:
        yield drafts


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write UTF-8 text atomically, with its line ends as they are."""
    with atomic_path(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def holds(path: Path, text: str) -> bool:
    """Say whether a file already is what `write_text` would make it."""
    return path.is_file() and path.read_bytes() == text.encode()


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Make SIGTERM and SIGHUP raise SystemExit, so that drafts are removed as after Ctrl-C.

    A signal that the program handles or ignores, as under ``nohup``, is left to it.
    """
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    fatal = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    with ExitStack() as restore:
        if current_thread() is main_thread():  # no other may set a handler
            for number in fatal:
                restore.callback(signal.signal, number, signal.signal(number, _exit))
        yield


def _exit(signal_number: int, _frame: object) -> NoReturn:
    raise SystemExit(128 + signal_number)


@contextmanager
def _replacing(paths: list[tuple[Path, str]], whole: Path) -> Iterator[list[Path]]:
    """Take each path with its draft's suffix. An error that names no file is put on `whole`."""
    targets = [(path, Path(os.path.realpath(path)), suffix) for path, suffix in paths]
    files = [_File(path, target, _hidden(target, suffix)) for path, target, suffix in targets]
    try:
        for file in files:
            _begin(file)
        yield [file.draft for file in files]
        for file in files:
            whole = file.named
            _finish(file)
        _move(files)
    except OSError as error:
        real = {None: whole} | {str(p): file.named for file in files for p in file[1:]}
        blamed = real.get(error.filename and str(error.filename))
        if blamed is None or error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, str(blamed)) from None
    finally:
        for file in files:
            _discard(file.draft)


def _hidden(beside: Path, suffix: str) -> Path:
    return beside.parent / f".{uuid4().hex}{suffix}"


def _discard(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def _begin(file: _File) -> None:
    if file.named.is_dir():
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR), str(file.named))
    if file.named.exists() and not file.named.is_file():
        raise OSError(errno.EINVAL, "Not an ordinary file", str(file.named))
    with suppress(FileExistsError):  # a file in a folder's place: the draft's error says so
        file.target.parent.mkdir(parents=True, exist_ok=True)
    if file.target.exists():
        file.draft.touch(0o600)  # the earlier file may be private


def _finish(file: _File) -> None:
    with file.draft.open("rb+") as draft:
        os.fsync(draft.fileno())
    with suppress(OSError):  # there is no earlier file, or the file system has no permissions
        shutil.copymode(file.target, file.draft)
        if hasattr(os, "chown"):
            os.chown(file.draft, -1, file.target.stat().st_gid)


def _move(files: list[_File]) -> None:
    """Move the drafts into place. If one cannot be moved, put the earlier files back."""
    set_aside = []
    with ExitStack() as undo:
        for file in files:
            if not file.target.exists():
                undo.callback(_discard, file.target)
            elif file is not files[-1]:  # nothing can fail after the last
                set_aside.append(file.target.replace(_hidden(file.target, ".tmp")))
                undo.callback(set_aside[-1].replace, file.target)
            file.draft.replace(file.target)
        undo.pop_all()
    for earlier in set_aside:
        _discard(earlier)


def check_folder(folder: str | os.PathLike[str], files: Sequence[str], source: Any) -> None:
    """Refuse a folder for the results that is a file, or where they would replace `source`."""
    path = Path(folder)
    if not path.is_dir() and (path.exists() or path.suffix in {Path(f).suffix for f in files}):
        raise ValueError(
            f"The results are several files, so they go in a folder, and {str(path)!r} names a "
            "file. Give a name such as 'results'."
        )
    if source is not None and any(Path(source).resolve() == (path / f).resolve() for f in files):
        raise ValueError(
            f"Writing to {path} would overwrite the table {source}. Use another folder."
        )
