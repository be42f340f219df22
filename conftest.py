"""Settings for the tests, and for the examples in docstrings."""

import os

# Test processes run side by side, and their matrices are small.
for library in "OMP", "OPENBLAS", "MKL":
    os.environ.setdefault(f"{library}_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "agg")
