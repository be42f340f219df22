import os
import signal
import subprocess
import sys

import pytest

CALLER = """
import os, sys, time
from ordinalkit.prediction.selection.runs.workers import on_this_machine

class Sleeping:
    def __init__(self, key):
        self.key = key

    def outcome(self):
        os.write(1, f"{os.getpid()}\\n".encode())
        time.sleep(120)

list(on_this_machine(map(Sleeping, "ab"), 2, 2, forked=sys.argv[1] == "fork"))
"""


@pytest.mark.slow
@pytest.mark.parametrize("pool", ["loky", "fork"] if sys.platform == "linux" else ["loky"])
def test_workers_end_when_their_parent_is_killed(pool):
    with subprocess.Popen([sys.executable, "-c", CALLER, pool], stdout=subprocess.PIPE) as caller:
        try:
            workers = {int(caller.stdout.readline()) for _ in range(2)}
        finally:
            caller.kill()
        assert len(workers - {caller.pid}) == 2
        try:
            caller.communicate(timeout=20)  # the pipe stays open for as long as a worker lives
        except subprocess.TimeoutExpired:
            for worker in workers:
                os.kill(worker, signal.SIGTERM)
            raise
