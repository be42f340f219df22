"""Time and memory of reading a large CSV file, beside ``pandas.read_csv``."""

import argparse
import os
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import ordinalkit as ok
from benchmarks.measure import measure
from ordinalkit.prediction.column_roles import load_problem

_AGREEMENT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
_REGIONS = ["North", "South", "East", "West", "Île de France"]
_HEADER = "File", "Call", "Ours, s", "pandas, s", "Time", "Target", "Ours, MB", "pandas, MB"
_HEADER += "Memory", "Target", "Our sum", "pandas' sum"


def _survey(n_rows: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """An identifier, a time, measurements with blanks, ratings and text labels."""
    seconds = rng.integers(0, 3e7, n_rows).astype("timedelta64[s]")
    columns = {
        "id": np.char.add("R_", rng.permutation(n_rows).astype(str)),
        "started": (np.datetime64("2024-01-01T00:00:00") + seconds).astype(str),
        "region": rng.choice(_REGIONS, n_rows),
    }
    for i in range(8):
        values = np.round(rng.lognormal(3, 1, n_rows), 2)
        columns[f"amount{i}"] = np.where(rng.random(n_rows) < 0.05, np.nan, values)
    columns |= {f"opinion{i}": rng.choice(_AGREEMENT, n_rows) for i in range(4)}
    return columns | {f"rating{i}": rng.integers(1, 6, n_rows) for i in range(12)}


def _numbers(n_rows: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    columns = {f"x{i}": np.round(rng.normal(size=n_rows), 5) for i in range(20)}
    return columns | {"grade": rng.integers(1, 6, n_rows)}


def _write(path: Path, make, megabytes: int, european: bool) -> None:
    def text(n_rows):
        table = pa.Table.from_pandas(pd.DataFrame(make(n_rows, np.random.default_rng(0))))
        options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
        pyarrow.csv.write_csv(table, out := pa.BufferOutputStream(), options)
        return ",".join(table.column_names).encode() + b"\n" + out.getvalue().to_pybytes()

    content = text(megabytes * 10**9 // len(text(1000)))
    if european:
        content = b"Survey of 2024\n\n" + content.translate(bytes.maketrans(b",.", b";,"))
    path.write_bytes(content)


def warm_up() -> None:
    """Leave the libraries' imports out of the measurement."""
    warnings.simplefilter("ignore")
    pa.set_cpu_count(os.cpu_count())  # pandas takes every core too, from version 3.1
    with TemporaryDirectory() as folder:
        _write(path := Path(folder, "small.csv"), _survey, 1, european=False)
        load_problem(path), pd.read_csv(path)


def read(path: str, call: str, european: bool):
    """Return the work, and a function that sums the numbers read."""
    layout = {"sep": ";", "decimal": ",", "skiprows": 2} if european else {}
    work = {
        "read_table": lambda: ok.read_table(path),
        "to a problem": lambda: (lambda p: p.X.assign(y=p.labels))(load_problem(path)),
        "peer": lambda: pd.read_csv(path, **layout),
    }[call]
    return work, lambda frame: frame.select_dtypes("number").sum().sum()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="files of 10 MB, and one turn")
    quick = parser.parse_args().quick
    megabytes = 10 if quick else 100
    print(f"| {' | '.join(_HEADER)} |\n|{'---|' * len(_HEADER)}")
    for title, make, european in (
        ("numbers", _numbers, False),
        ("survey", _survey, False),
        ("survey with a title, semicolons and decimal commas", _survey, True),
    ):
        with TemporaryDirectory() as folder:
            _write(path := Path(folder, "table.csv"), make, megabytes, european)
            calls = "read_table", "to a problem", "peer"
            requests = (("reading.read", str(path), call, european) for call in calls)
            *ours, peer = measure(*requests, cap=600, quick=quick)
        targets = [("3x", "") if european else ("1.5x", "2x"), ("", "")]
        for call, side, (time, memory) in zip(calls, ours, targets, strict=False):
            cells = [f"{megabytes} MB, {title}", call, f"{side.seconds:.2f}", f"{peer.seconds:.2f}"]
            cells += [f"{side.seconds / peer.seconds:.2f}x", time]
            cells += [f"{side.megabytes:.0f}", f"{peer.megabytes:.0f}"]
            cells += [f"{side.megabytes / peer.megabytes:.2f}x", memory]
            print(f"| {' | '.join(cells)} | {side.value:.2f} | {peer.value:.2f} |", flush=True)


if __name__ == "__main__":
    main()
