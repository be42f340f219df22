"""The benchmark table: what is compared, and how a comparison reads."""

from collections.abc import Iterable, Iterator
from functools import partial
from statistics import geometric_mean
from typing import NamedTuple

from benchmarks.measure import Measurement, measure

SEARCHED = (
    "toy",
    "automobile",
    "balance-scale",
    "melanoma-5classes-abcd-100",
    "eucalyptus",
    "winequality-red",
)
HEADER = "Work", "Ours, s", "Peer, s", "Ratio", "Target", "Ours", "Peer", "Ours, MB", "Peer, MB"


class Row(NamedTuple):
    """A line of the table. The ratio is the peer's time over ours, unless it is given."""

    work: str
    target: str
    ours: Measurement | None = None
    peer: Measurement | None = None
    given: str = ""

    @property
    def ratio(self) -> float:
        return self.peer.seconds / self.ours.seconds

    def cells(self) -> list[str]:
        sides = self.ours, self.peer
        ratio = self.given or (f"{_bound(self.peer)}{_rounded(self.ratio)}x" if self.peer else "")
        return [
            self.work,
            *(f"{_bound(side)}{_rounded(side.seconds)}" if side else "" for side in sides),
            ratio,
            self.target,
            *(_figure(side.value) if side else "" for side in sides),
            *(f"{side.megabytes:.0f}" if side and not side.capped else "" for side in sides),
        ]


def growth(work: str, many: Measurement, few: Measurement) -> Row:
    """Return the line that sets a fit beside the same on a tenth of the rows."""
    ratios = f"{many.seconds / few.seconds:.1f}x time, "
    ratios += f"{many.megabytes / max(few.megabytes, 1):.1f}x memory"
    return Row(work, "12x", many, few, ratios)


def print_rows(rows: Iterable[Row]) -> None:
    """Print a Markdown table, each line as soon as it is measured."""
    print("|", " | ".join(HEADER), "|\n|---" + "|--:" * (len(HEADER) - 1) + "|")
    for row in rows:
        print(
            "|", " | ".join("" if cell == "nan" else cell for cell in row.cells()), "|", flush=True
        )


def _bound(side: Measurement) -> str:
    return ">" if side.capped else ""


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _figure(value: float | None) -> str:
    return "" if value is None or value != value else f"{value:.3f}"


class Suite:
    """Each public method yields the rows of one part of the table."""

    PARTS = ("search", "era", "pcd", "large", "scaling", "pom", "nnpom", "orboost", "jobs", "start")

    def __init__(self, quick: bool) -> None:
        self.quick = quick
        self._measure = partial(measure, cap=10 if quick else 300, quick=quick)

    def _both(self, work: str, target: str, name: str, *arguments: object) -> Row:
        sides = ((name, side, *arguments) for side in ("ours", "peer"))
        return Row(work, target, *self._measure(*sides))

    def search(self) -> Iterator[Row]:
        targets = {"SVORIM": 20, "SVOREX": 20, "REDSVM": 20, "KDLOR": 10, "PCDOC": 5}
        for model, target in targets.items():
            rows = []
            for dataset in SEARCHED[3:4] if self.quick else SEARCHED:
                work = f"{model} search, {dataset.partition('-5')[0]}"
                rows.append(self._both(work, "5x" * (target == 20), "search", model, dataset))
                yield rows[-1]
            if not self.quick:
                mean = geometric_mean(row.ratio for row in rows)
                bound = ">" * any(row.peer.capped for row in rows)
                yield Row(
                    f"{model} search, geometric mean",
                    f"{target}x",
                    given=f"{bound}{_rounded(mean)}x",
                )

    def era(self) -> Iterator[Row]:
        for model in ("SVORIM",) if self.quick else ("SVORIM", "SVOREX", "REDSVM"):
            yield self._both(f"{model} search, ERA", "200x", "search", model, "ERA")

    def pcd(self) -> Iterator[Row]:
        yield self._both("PCD, californiahousing", "40x", "pcd", 1)
        yield Row("PCD, ten times the rows", "300 MB more", *self._measure(("pcd", "ours", 10)))

    def large(self) -> Iterator[Row]:
        n_rows = 3000 if self.quick else 16_000
        sides = ("ours", n_rows, None), ("ours", n_rows, 500), ("peer", n_rows, None)
        exact, approximate, peer = self._measure(*(("large_svorim", *side) for side in sides))
        yield Row(f"Exact SVORIM, {n_rows:,} rows", "20x, 500 MB", exact, peer)
        yield Row("The same with 500 components", "100x", approximate, peer)

    def scaling(self) -> Iterator[Row]:
        small = 10_000 if self.quick else 100_000
        components = {"n_components": 100, "random_state": 0}
        svms = ("SVORIM",) if self.quick else ("SVORIM", "SVOREX", "REDSVM")
        cases = [(f"{m}, 100 components", m, components) for m in (*svms, "KDLOR", "PCDOC")]
        cases += [(f"Linear {model}", model, {"kernel": "linear"}) for model in svms]
        for work, model, settings in [*cases, ("POM", "POM", {})]:
            few, many = self._measure(*(("scaling", model, settings, n * small) for n in (1, 10)))
            growth = f"{many.seconds / few.seconds:.1f}x time, "
            growth += f"{many.megabytes / max(few.megabytes, 1):.1f}x memory"
            yield Row(f"{work}, {10 * small:,} rows against {small:,}", "12x", many, few, growth)

    def pom(self) -> Iterator[Row]:
        yield self._both("POM, 200,000 x 50", "1x", "pom", 200_000)

    def nnpom(self) -> Iterator[Row]:
        yield self._both("NNPOM, melanoma", "3x", "nnpom", 1 if self.quick else 10)

    def orboost(self) -> Iterator[Row]:
        for learner, target in ("perceptron", "5x"), ("stump", "20x"):
            work = f"ORBoost, {learner}s, melanoma"
            yield self._both(work, target, "orboost", learner, 1 if self.quick else 10)

    def jobs(self) -> Iterator[Row]:
        two, one = self._measure(("parallel_search", 2), ("parallel_search", 1))
        yield Row("Five-fold search, `n_jobs=2` against 1", "1.7x", two, one)

    def start(self) -> Iterator[Row]:
        yield self._both("`ordinalkit --help` against `import sklearn`", "1x", "start")
        hard = {"C": 1000, "gamma": 0.01}  # it calls on every solver
        cases = [("SVORIM", hard, 2000), ("PCDOC", hard, 2000), ("PCDOC", hard, 6000)]
        cases += [("NNPOM", {"max_iter": 5}, 2000), ("ORBoost", {"n_estimators": 5}, 2000)]
        for model, settings, n_rows in cases[:1] if self.quick else cases:
            seconds = self._measure(("first_fit", model, settings, n_rows))[0].value
            work = f"Compiling for a first {model} fit, {n_rows:,} rows"
            yield Row(work, "10 s", given=f"{seconds:.1f} s")
