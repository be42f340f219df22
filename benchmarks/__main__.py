"""Time ordinalkit beside its peers, and print a Markdown table: ``python -m benchmarks``."""

import argparse
from pathlib import Path

from benchmarks.picture import draw
from benchmarks.table import HEADER, Suite

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("--quick", action="store_true", help="fewer and smaller problems")
parser.add_argument("--only", nargs="+", choices=Suite.PARTS, default=Suite.PARTS)
parser.add_argument("--picture", type=Path, help="draw the searches' times in this PNG file")
options = parser.parse_args()

try:
    from benchmarks.workloads import DATA
except ModuleNotFoundError as error:
    parser.exit(1, f'{error}. Install the peers with: pip install ".[bench]"\n')
if not (DATA / "partitions").is_dir():
    parser.exit(1, f"There is no data in {DATA}. Set ORDINALKIT_DATA: see docs/performance.md.\n")

print("|", " | ".join(HEADER), "|\n|---" + "|--:" * (len(HEADER) - 1) + "|")
suite, rows = Suite(options.quick), []
for part in options.only:
    for row in getattr(suite, part)():
        row = row._replace(target="") if options.quick else row  # the targets are for full sizes
        rows.append(row)
        print("|", " | ".join(row.cells()), "|", flush=True)
if options.picture:
    draw(
        [row for row in rows if row.work.startswith("SVORIM search") and row.peer], options.picture
    )
