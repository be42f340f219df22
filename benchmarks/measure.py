"""Measure one side of a comparison, in a process of its own, on one thread. Linux only."""

import json
import os
import signal
import subprocess
import sys
import time
import warnings
from pathlib import Path
from statistics import median
from threading import Timer
from typing import Any, NamedTuple

_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
_REPEAT_SECONDS = 3  # quick work is repeated for this long, and its median is taken
_MOST_REPEATS = 15
_THRICE_SECONDS = 20  # work that takes less goes three times at least


class Measurement(NamedTuple):
    """Seconds, what the work returned, and peak megabytes above those in use at its start."""

    seconds: float
    value: float | None = None
    megabytes: float | None = None

    @property
    def capped(self) -> bool:
        return self.megabytes is None


def measure(
    workload: str, *arguments: Any, cap: float | None = None, quick: bool = False
) -> Measurement:
    """Time a function of `workloads`, and stop it if its first go takes `cap` seconds."""
    request = json.dumps([quick, workload, *arguments])
    command = [sys.executable, "-m", "benchmarks.measure", request]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | _ONE_THREAD
    ) as child:
        child.stdout.readline()  # the data is loaded, and compiled code is warm
        timer = Timer(cap or 86_400, child.kill)
        timer.start()
        try:
            child.stdout.readline()  # the first go has ended
        finally:
            timer.cancel()
        lines = child.stdout.read().splitlines()
    if child.returncode == 0:
        return Measurement(*json.loads(lines[-1]))
    if cap and child.returncode == -signal.SIGKILL:
        return Measurement(cap)
    raise RuntimeError(f"{workload}{arguments} failed with the status {child.returncode}.")


def _megabytes(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def _again(times: list[float], quick: bool) -> bool:
    if quick:
        return sum(times) < 0.5
    if len(times) < 3:
        return not times or times[0] < _THRICE_SECONDS
    return sum(times) < _REPEAT_SECONDS and len(times) < _MOST_REPEATS


def _main() -> None:
    from benchmarks import workloads

    quick, name, *arguments = json.loads(sys.argv[1])
    workloads.warm_up()
    if "peer" in arguments:
        warnings.simplefilter("ignore")
    work, judge = getattr(workloads, name)(*arguments)
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    before = _megabytes("VmRSS")
    print(flush=True)
    times: list[float] = []
    while _again(times, quick):
        result = None  # the last go's result must not count towards this one's memory
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
        if len(times) == 1:
            peak = _megabytes("VmHWM") - before
            print(flush=True)
    print(json.dumps([median(times), float(judge(result)), peak]))


if __name__ == "__main__":
    _main()
