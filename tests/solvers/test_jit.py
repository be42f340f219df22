import runpy

import pytest

from tests.core.test_files import files_of_at_most, posix

MODULE = "from ordinalkit.solvers.jit import compiled\n@compiled\ndef plus(x): return x + {}\n"


@pytest.fixture
def call(tmp_path, monkeypatch):
    """Import a module anew, and return its function's result and whether the cache had it."""
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    (tmp_path / "loops.py").write_text(MODULE.format(1))

    def call():
        plus = runpy.run_path(str(tmp_path / "loops.py"), run_name=__name__)["plus"]
        return plus(1), bool(plus.stats.cache_hits)

    assert [call(), call()] == [(2, False), (2, True)]
    return call


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_truncated_file_is_compiled_again_and_mended(call, tmp_path, suffix, kept):
    (path,) = tmp_path.glob(f"__pycache__/*.{suffix}")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert [call(), call()] == [(2, False), (2, True)]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_file_that_can_be_neither_read_nor_written_is_done_without(call, tmp_path, suffix):
    (path,) = tmp_path.glob(f"__pycache__/*.{suffix}")
    path.unlink()
    path.mkdir()
    assert call() == (2, False)


@posix
def test_a_full_disk_does_not_bring_back_older_code(call, tmp_path):
    (tmp_path / "loops.py").write_text(MODULE.format(10))
    with files_of_at_most(2000):  # room for the index, but not for the code
        assert call() == (11, False)
    assert call() == (11, False)
