import errno
import os
import signal
import stat
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest

from ordinalkit.core.output.files import atomic_files, write_text
from ordinalkit.data.write import write_csv

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions and limits")
NAMES = ["a.txt", "new.txt", "b.tsv", "c.txt"]


@contextmanager
def files_of_at_most(size):
    """Do what ``ulimit -f`` does."""
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.fixture
def earlier(tmp_path):
    for name in set(NAMES) - {"new.txt"}:
        (tmp_path / name).write_text("old")
    return contents(tmp_path)


def write_all(folder, n_rows=1):
    with atomic_files(folder, NAMES) as (first, second, table, last):
        first.write_text("new")
        write_text(second, "new")
        write_csv(pd.DataFrame({"x": [1] * n_rows, "y": 2}), table)
        write_text(last, "new")


def test_all_the_files_are_replaced_and_a_writer_sees_the_suffix(tmp_path, earlier):
    write_all(tmp_path)
    assert contents(tmp_path) == dict.fromkeys(NAMES, "new") | {"b.tsv": "x\ty\n1\t2\n"}


@posix
def test_a_failed_write_replaces_none_and_names_the_file_and_the_cause(tmp_path, earlier):
    with pytest.raises(OSError, match="too large") as caught, files_of_at_most(1000):
        write_all(tmp_path, n_rows=1000)
    assert caught.value.filename == str(tmp_path / "b.tsv")
    assert contents(tmp_path) == earlier


@pytest.mark.parametrize("stuck", ["a.txt", "b.tsv", "c.txt"])
def test_a_file_that_cannot_be_moved_brings_the_others_back(tmp_path, earlier, monkeypatch, stuck):
    replace = Path.replace

    def locked(source, target):  # as on Windows, while a spreadsheet has the file open
        if stuck in (source.name, target.name):
            raise OSError(errno.EACCES, "In use", str(source), None, str(target))
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(PermissionError) as caught:
        write_all(tmp_path)
    assert (caught.value.filename, caught.value.filename2) == (str(tmp_path / stuck), None)
    assert contents(tmp_path) == earlier


@posix
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_permissions_and_links_are_kept(tmp_path, earlier, mode):
    (tmp_path / "b.tsv").chmod(mode)
    (tmp_path / "c.txt").rename(tmp_path / "real.txt").chmod(mode)
    (tmp_path / "c.txt").symlink_to("real.txt")
    write_all(tmp_path)
    write_text(tmp_path / "c.txt", "newer")
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()}
    assert modes["b.tsv"] == modes["real.txt"] == mode
    assert modes["new.txt"] == modes["a.txt"]
    assert (tmp_path / "real.txt").read_text() == "newer"


@posix
@pytest.mark.parametrize(
    ("name", "cause"),
    [("folder", "Is a directory"), ("file/x.csv", "Not a directory"), ("pipe", "Not an ordinary")],
)
def test_what_is_in_the_way_is_named_and_left(tmp_path, name, cause):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").touch()
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match=cause) as caught:
        write_text(tmp_path / name, "new")
    assert caught.value.filename == str(tmp_path / name)
    assert sorted(os.listdir(tmp_path)) == ["file", "folder", "pipe"]


STOPPED_WHILE_WRITING = """
import signal, sys
from ordinalkit.core.output.files import atomic_files

number = getattr(signal, sys.argv[2])
signal.signal(number, signal.SIG_DFL)
with atomic_files(sys.argv[1], ["a.txt", "new.txt"]) as drafts:
    for draft in drafts:
        draft.write_text("new")
    signal.raise_signal(number)
"""


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_to_stop_leaves_no_draft(tmp_path, earlier, name):
    done = subprocess.run([sys.executable, "-c", STOPPED_WHILE_WRITING, tmp_path, name])
    assert done.returncode == 128 + getattr(signal, name)
    assert contents(tmp_path) == earlier


@pytest.mark.parametrize("handler", [signal.SIG_DFL, signal.SIG_IGN])
def test_a_programs_own_handling_of_signals_is_kept(tmp_path, handler):
    before = signal.signal(signal.SIGTERM, handler)
    try:
        with atomic_files(tmp_path, []):
            assert (signal.getsignal(signal.SIGTERM) == handler) == (handler == signal.SIG_IGN)
        assert signal.getsignal(signal.SIGTERM) == handler
    finally:
        signal.signal(signal.SIGTERM, before)
