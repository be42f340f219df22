"""Settings for the tests, and for the examples in docstrings."""

import gc
import os

# Test processes run side by side, and their matrices are small.
for library in "OMP", "OPENBLAS", "MKL":
    os.environ.setdefault(f"{library}_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "agg")
gc.set_threshold(50_000)  # thousands of collected tests make each full pass slow
