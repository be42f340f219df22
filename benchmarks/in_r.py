"""Time a piece of R on a table, as the peer of one of our calls."""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.measure import ONE_THREAD, Measurement

_PROGRAM = """
packages <- strsplit("{packages}", " ")[[1]]
for (name in packages) suppressMessages(library(name, character.only = TRUE))
rows <- read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE)
{prepare}
seconds <- system.time(value <- {{ {work} }})[["elapsed"]]
cat(sprintf("\\n%.6f %.6f", seconds, value))
"""


def in_r(frame, packages, prepare, work):
    """Run `work` once, on one thread, with the frame as ``rows``. It ends with a figure to show.

    Loading the packages and the table is not timed, and memory is not measured.
    """
    with TemporaryDirectory() as folder:
        frame.to_csv(table := Path(folder) / "rows.csv", index=False)
        done = subprocess.run(
            ["Rscript", "-", table],
            input=_PROGRAM.format(packages=packages, prepare=prepare, work=work),
            env=os.environ | ONE_THREAD,
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        )
    return Measurement(*map(float, done.stdout.split()[-2:]), np.nan)


def versions(packages):
    """Return R's packages with their versions."""
    code = 'for (name in commandArgs(TRUE)) cat(name, format(packageVersion(name)), "\\n")'
    command = ["Rscript", "-e", code, *packages.split()]
    return ", ".join(map(str.strip, subprocess.check_output(command, text=True).splitlines()))
