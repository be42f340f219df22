"""Measure the sides of a comparison, each in a process of its own, on one thread. Linux only."""

import json
import os
import signal
import subprocess
import sys
import time
import warnings
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from statistics import median
from threading import Timer
from typing import Any, NamedTuple

ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
_TURN_SECONDS = 0.5  # quicker work is repeated for this long in each turn
_TURNS = 7
_ENOUGH_SECONDS = 25  # a side that has run this long in all takes no more turns


class Measurement(NamedTuple):
    """Seconds, what the work returned, and peak megabytes above those in use at its start."""

    seconds: float
    value: float | None = None
    megabytes: float | None = None

    @property
    def capped(self) -> bool:
        return self.megabytes is None


def measure(*requests: tuple[Any, ...], cap: float, quick: bool) -> list[Measurement]:
    """Time functions of `workloads`, each given as its name and arguments.

    A name such as "mixed.crossed" is of another module here, which also has a ``warm_up``.
    They take turns, so that a machine's drift falls on all alike. A peer is stopped when a turn
    has taken `cap` seconds.
    """
    with ExitStack() as stack:
        sides = [_Side(request, cap, stack) for request in requests]
        for side in sides:
            side.answer()  # the data is loaded, and compiled code is warm
        for _ in range(1 if quick else _TURNS):
            for side in sides:
                side.take_turn()
        return [side.result() for side in sides]


class _Side:
    def __init__(self, request: tuple[Any, ...], cap: float, stack: ExitStack) -> None:
        self._request, self._cap = request, cap if "peer" in request else 86_400
        command = [sys.executable, "-m", "benchmarks.measure", json.dumps(request)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._child = stack.enter_context(
            subprocess.Popen(command, env=os.environ | ONE_THREAD, **pipes)
        )
        self._times: list[float] = []
        self._capped = False

    def answer(self) -> Any:
        if line := self._child.stdout.readline():
            return json.loads(line)
        if self._child.wait() != -signal.SIGKILL or not self._capped:
            raise RuntimeError(f"{self._request} failed with the status {self._child.returncode}.")
        return None

    def take_turn(self) -> None:
        if self._capped or sum(self._times) >= _ENOUGH_SECONDS:
            return
        timer = Timer(self._cap, self._stop)
        timer.start()
        try:
            print(file=self._child.stdin, flush=True)
            self._times.append(self.answer())
        finally:
            timer.cancel()

    def result(self) -> Measurement:
        if self._capped:
            return Measurement(self._cap)
        self._child.stdin.close()
        return Measurement(median(self._times), *self.answer())

    def _stop(self) -> None:
        self._capped = True
        self._child.kill()


def _megabytes(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def _main() -> None:
    """Take a turn for each line of the input. At its end, judge the work and give its memory."""
    answers, sys.stdout = sys.stdout, sys.stderr
    name, *arguments = json.loads(sys.argv[1])
    module, _, name = name.rpartition(".")
    workloads = import_module(f"benchmarks.{module or 'workloads'}")
    workloads.warm_up()
    if "peer" in arguments:
        warnings.simplefilter("ignore")
    work, judge = getattr(workloads, name)(*arguments)
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    before, peak = _megabytes("VmRSS"), None
    print("null", file=answers, flush=True)
    for _ in sys.stdin:
        times: list[float] = []
        while sum(times) < _TURN_SECONDS:
            result = None  # free the last go's memory
            started = time.perf_counter()
            result = work()
            times.append(time.perf_counter() - started)
            peak = _megabytes("VmHWM") - before if peak is None else peak
        print(median(times), file=answers, flush=True)
    if peak is not None:
        print(json.dumps([float(judge(result)), peak]), file=answers, flush=True)


if __name__ == "__main__":
    _main()
