"""Check a finished run of ORCA's published.ini against the means that ORCA published.

    ordinalkit run published.ini --out published-results --jobs -1
    python benchmarks/published.py published-results

A mean passes if it is lower than the published one, or within two standard errors of the
difference. The exit status is 1 if any does not.
"""

import argparse
import sys
from math import sqrt

from ordinalkit.cli.output import table
from ordinalkit.experiments import load_results

PARTITIONS = 30
#: ORCA's mean test MAE and its standard deviation, by experiment and dataset.
PUBLISHED = {
    ("svorim", "pasture"): (0.322, 0.107),
    ("svorim", "tae"): (0.475, 0.069),
    ("svorim", "toy"): (0.018, 0.013),
    ("svc1v1", "pasture"): (0.315, 0.127),
    ("svc1v1", "tae"): (0.534, 0.109),
    ("svc1v1", "toy"): (0.052, 0.023),
    ("pom", "toy"): (0.981, 0.039),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", help="the --out folder of the run")
    try:
        summary = load_results(parser.parse_args().folder).summary("mae")
    except (OSError, ValueError) as error:
        parser.error(str(error))
    found = {(row.model, row.dataset): row for row in summary.itertuples()}
    rows = []
    for pair, (mean, deviation) in PUBLISHED.items():
        ours, published = found.get(pair), f"{mean:.3f} ± {deviation:.3f}"
        if ours is None or ours.runs != PARTITIONS:
            runs = 0 if ours is None else ours.runs
            rows.append([*pair, published, "", "", "", f"{runs} of {PARTITIONS} runs"])
            continue
        difference = ours.mean - mean
        allowed = 2 * sqrt((ours.std**2 + deviation**2) / PARTITIONS)
        verdict = "met" if abs(difference) <= allowed else "bettered" if difference < 0 else "worse"
        measured = f"{ours.mean:.3f} ± {ours.std:.3f}"
        rows.append([*pair, published, measured, f"{difference:+.3f}", f"{allowed:.3f}", verdict])
    header = ["model", "dataset", "published", "ordinalkit", "difference", "allowed", "verdict"]
    table(header, rows, "<<>>>><")
    return int(any(row[-1] not in ("met", "bettered") for row in rows))


if __name__ == "__main__":
    sys.exit(main())
