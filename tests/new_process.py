"""Run programs, each in a process that has imported nothing of ordinalkit.

One interpreter imports the third-party libraries and forks for each program, which is much quicker
than starting an interpreter for each.
"""

import json
import os
import subprocess
import sys
import traceback
from importlib import import_module
from pathlib import Path

import pytest

needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="forking is safe only on Linux")

LIBRARIES = ("pandas", "sklearn.pipeline", "skops.io", "typer")


def failures(programs, folder, libraries=LIBRARIES):
    """Return the traceback of each of the named programs that fails. They run in `folder`."""
    subprocess.run(
        [sys.executable, "-P", __file__, *libraries],
        input=json.dumps(programs),
        text=True,
        cwd=folder,
        check=True,
    )
    return {file.stem: file.read_text() for file in folder.glob("*.failed")}


def _run_forked(name, program):
    report = Path(f"{name}.failed")
    if (child := os.fork()) == 0:
        try:
            exec(program, {"__name__": "__main__"})
        except BaseException:
            report.write_text(traceback.format_exc())
        os._exit(0)
    if status := os.waitpid(child, 0)[1]:
        report.write_text(f"The process ended with the status {status}.")


if __name__ == "__main__":
    for library in sys.argv[1:]:
        import_module(library)
    assert "ordinalkit" not in sys.modules
    for name, program in json.load(sys.stdin).items():
        _run_forked(name, program)
