import runpy
import shutil

import pytest

from ordinalkit.core import compiling
from tests.core.test_files import files_of_at_most, posix

MODULE = """
from ordinalkit.solvers.jit import compiled
@compiled
def callee(x): return x + {}
@compiled
def plus(x): return callee(x)
"""


@pytest.fixture
def call(tmp_path, monkeypatch):
    """Import a module anew, and return its function's result and whether the cache had it."""
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    (tmp_path / "loops.py").write_text(MODULE.format(1))

    def call():
        plus = runpy.run_path(str(tmp_path / "loops.py"), run_name=__name__)["plus"]
        return plus(1), bool(plus.dispatcher.stats.cache_hits)

    assert [call(), call()] == [(2, False), (2, True)]
    return call


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_truncated_file_is_compiled_again_and_mended(call, tmp_path, suffix, kept):
    (path,) = tmp_path.glob(f"__pycache__/*plus*.{suffix}")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert [call(), call(), call()] == [(2, False), (2, False), (2, True)]


def test_a_damaged_file_of_a_callee_is_done_without(call, tmp_path):
    (caller,) = tmp_path.glob("__pycache__/*plus*.nbi")
    (callee,) = tmp_path.glob("__pycache__/*callee*.nbi")
    caller.unlink()
    callee.write_bytes(b"")
    assert [call(), call(), call()] == [(2, False), (2, False), (2, True)]


def test_no_writable_cache_folder_is_needed(call, tmp_path, monkeypatch):
    shutil.rmtree(tmp_path / "__pycache__")
    (tmp_path / "__pycache__").touch()  # a file in a folder's place stops even root
    for name in ("XDG_CACHE_HOME", "HOME"):
        monkeypatch.setenv(name, str(tmp_path / "__pycache__"))
    assert call() == (2, False)


def test_only_a_miss_of_the_cache_counts_as_compiling(call, tmp_path):
    before = compiling.seconds_compiling()
    assert call() == (2, True)
    assert compiling.seconds_compiling() == before
    (tmp_path / "loops.py").write_text(MODULE.format(10))
    assert call() == (11, False)
    assert compiling.seconds_compiling() > before
    assert not compiling.is_compiling()


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_file_that_can_be_neither_read_nor_written_is_done_without(call, tmp_path, suffix):
    (path,) = tmp_path.glob(f"__pycache__/*plus*.{suffix}")
    path.unlink()
    path.mkdir()
    assert call() == (2, False)


@posix
def test_a_full_disk_does_not_bring_back_older_code(call, tmp_path):
    (tmp_path / "loops.py").write_text(MODULE.format(10))
    with files_of_at_most(2000):  # room for the index, but not for the code
        assert call() == (11, False)
    assert call() == (11, False)
