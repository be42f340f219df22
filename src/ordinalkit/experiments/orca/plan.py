"""Turn an ORCA INI file into experiments."""

import os
from collections import Counter
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from os.path import expanduser
from pathlib import Path
from typing import Any

from ordinalkit.core.messages import suggestion
from ordinalkit.experiments.config.places import FileError, located
from ordinalkit.experiments.design import Experiment
from ordinalkit.experiments.orca.ini import (
    FIXED,
    GENERAL,
    SEARCHED,
    Item,
    Section,
    known_name,
    parse_ini,
)
from ordinalkit.experiments.orca.matlab import parse_vector
from ordinalkit.experiments.orca.methods import (
    ALGORITHM,
    METHODS,
    Key,
    choice,
    keys_of,
    number,
    translate,
    truth,
    whole_number,
)
from ordinalkit.experiments.orca.results import portable
from ordinalkit.experiments.plan import Plan
from ordinalkit.experiments.results import endings
from ordinalkit.features.standardize import Standardize
from ordinalkit.prediction.models.rules import Rule, whole
from ordinalkit.prediction.selection.runs.datasets import SEED, Dataset, partition_folders, require
from ordinalkit.prediction.selection.runs.models import Model

_METRICS = {name: name for name in ("mae", "mze", "amae", "mmae", "gm", "ms")}
_METRICS |= {"ccr": "accuracy", "spearman": "pearson", "tkendall": "kendall", "wkappa": "kappa"}


def _count(name: str, default: int, rule: Rule) -> Key:
    def read(value: float) -> int:
        require(name, whole_number(value), rule)
        return int(value)

    return Key(None, default, read, numeric=True)


_GENERAL_KEYS = {
    "basedir": Key(None, None, str),
    "datasets": Key(None, None, str),
    "standarize": Key(None, True, truth),
    "num_folds": _count("num_folds", 5, whole(2)),
    "seed": _count("seed", 1, SEED),
    "cvmetric": Key(None, "mae", choice("metric", _METRICS)),
    "report_sum": Key(None, False, truth),
}


def orca_plan(text: str, path: Path) -> Plan:
    """Check every experiment's keys, and only then load the data."""
    readers = [_Reader(section, path) for section in parse_ini(text, path)]
    folders = [reader.folders() for reader in readers]
    names = _dataset_names([folder for some in folders for folder in some])
    loaded: dict[str, Dataset] = {}
    experiments = [
        reader.experiment({names[folder.resolve()]: folder for folder in some}, loaded)
        for reader, some in zip(readers, folders, strict=True)
    ]
    owners: dict[str, int] = {}
    for reader in readers:
        for folder in map(portable, reader.layout["titles"].values()):
            line = reader.section.line
            if owners.setdefault(folder.casefold(), line) != line:
                raise FileError(path, line, f"Two experiments would write {folder}. Rename one.")
            if len(folder.encode()) > 255:
                raise FileError(path, line, f"{folder} is too long for a folder. Shorten the name.")
    return Plan(
        experiments,
        metrics=["spearman" if e.metric == "pearson" else e.metric for e in experiments],
        notices=[notice for reader in readers for notice in reader.notices],
        orca={reader.section.name: reader.layout for reader in readers},
    )


def _dataset_names(folders: list[Path]) -> dict[Path, str]:
    """Name each distinct folder. Namesakes are told apart by the folders that hold them."""
    names = {folder.resolve(): folder.name for folder in reversed(folders)}
    for name, count in Counter(names.values()).items():
        if count > 1:
            places = [place for place in names if names[place] == name]
            homes = [place.parent if place.name == name else place for place in places]
            names |= {p: f"{name} ({end})" for p, end in zip(places, endings(homes), strict=True)}
    return names


class _OrcaModel(Model):
    follows_orca = True


class _Reader:
    """One section's meaning."""

    def __init__(self, section: Section, path: Path) -> None:
        self.section, self.path = section, path
        self.notices: list[str] = []
        self.general = self._values(GENERAL, _GENERAL_KEYS)
        algorithm = self._read(self._required(FIXED, "algorithm"), ALGORITHM)
        member = "SVORIM"
        if algorithm == "OPBE" and (item := section.items[FIXED].get("base_algorithm")):
            member = self._read(item, METHODS["OPBE"].keys["base_algorithm"])
        keys = keys_of(algorithm, member)
        grid = self._grid(keys)
        fixed = {k: v for k, v in self._values(FIXED, keys).items() if k not in grid}
        translation = translate(algorithm, fixed)
        lines = {
            keys[known_name(item.key, keys, "key")].parameter: item.line
            for subsection in (FIXED, SEARCHED)
            for item in section.items[subsection].values()
        }
        with located(path, lambda name: lines.get(name.rpartition("__")[2], section.line)):
            self.model = _OrcaModel(
                translation.model,
                name=section.name,
                settings=translation.settings,
                grid={str(keys[name].parameter): grid[name] for name in sorted(grid)},
            )
        self.linear = translation.linear
        self.layout = {
            "names": {keys[name].parameter: name for name in grid},
            "fixed": {k: v for k, v in fixed.items() if keys[k].numeric and v is not None},
            "report_sum": self.general["report_sum"],
            "stems": {},
            "titles": {},
        }

    def experiment(self, folders: dict[str, Path], loaded: dict[str, Dataset]) -> Experiment:
        """Load the datasets that `loaded` lacks, and return the experiment."""
        for name, folder in folders.items():
            if name not in loaded:
                with self._at(self._required(GENERAL, "datasets")):
                    loaded[name] = Dataset.from_partitions(folder, name=name)
            self.layout["stems"][name] = loaded[name].stem
            self.layout["titles"][name] = f"{folder.name}-{self.section.name}"
        with located(self.path, lambda _: self.section.line):
            return _OrcaExperiment(
                [loaded[name] for name in folders],
                [self.model],
                metric=self.general["cvmetric"],
                inner_folds=self.general["num_folds"],
                prepare=Standardize(
                    standardize=self.general["standarize"], per_feature=self.linear
                ),
                seed=self.general["seed"],
                score_training=True,
            )

    def folders(self) -> list[Path]:
        """Return the folders of the datasets."""
        base, listed = self._required(GENERAL, "basedir"), self._required(GENERAL, "datasets")
        given = Path(expanduser(base.value.replace("\\", "/")))
        roots = [root for root in (given, self.path.parent / given) if root.is_dir()]
        if not roots:
            raise FileError(
                self.path,
                base.line,
                f"There is no folder {base.value}, from the working directory or from this file's.",
            )
        names = list(dict.fromkeys(filter(None, map(str.strip, listed.value.split(",")))))
        with self._at(listed):
            further = listed.doubtful.partition(",")[0].strip()
            if further and any(further in os.listdir(root) for root in roots):
                raise _semicolon_error(listed)
            if listed.value.lower() == "all":
                return partition_folders(
                    next((r for r in roots if any(r.glob("*/matlab"))), roots[0])
                )
            root = max(roots, key=lambda root: sum((root / name).is_dir() for name in names))
            for name in names:
                if not (root / name).is_dir():
                    there = [folder.name for folder in partition_folders(root)]
                    raise ValueError(f"{root} has no dataset {name!r}. {suggestion(name, there)}")
        return [root / name for name in names]

    def _grid(self, keys: dict[str, Key]) -> dict[str, list[Any]]:
        grid = {}
        for item in self.section.items[SEARCHED].values():
            with self._at(item):
                name = _key_name(item, keys, SEARCHED)
                if not keys[name].numeric:
                    raise ValueError(
                        f"{name} cannot be searched. Set it under {{{FIXED}}}, in one experiment "
                        "for each value."
                    )
                _refuse_numbers_in_comment(item)
                grid[name] = [keys[name].read(value) for value in parse_vector(item.value)]
            if name.lower() in self.section.items[FIXED]:
                self.notices.append(
                    f"[{self.section.name}] both sets and searches {name}: it is searched."
                )
        return grid

    def _values(self, subsection: str, keys: dict[str, Key]) -> dict[str, Any]:
        values = {name: key.default for name, key in keys.items()}
        for item in self.section.items[subsection].values():
            with self._at(item):
                name = _key_name(item, keys, subsection)
            values[name] = self._read(item, keys[name])
        return values

    def _read(self, item: Item, key: Key) -> Any:
        with self._at(item):
            if key.numeric:
                _refuse_numbers_in_comment(item)
            return key.read(number(item.value) if key.numeric else item.value)

    def _required(self, subsection: str, name: str) -> Item:
        if item := self.section.items[subsection].get(name):
            return item
        if name == "algorithm":  # a misspelling says more than an absence
            everything = {k: v for algorithm in METHODS for k, v in keys_of(algorithm).items()}
            for item in self.section.items[FIXED].values():
                with self._at(item):
                    _key_name(item, everything, FIXED)
        message = f"[{self.section.name}] needs `{name} = ...` under {{{subsection}}}."
        raise FileError(self.path, self.section.line, message)

    def _at(self, item: Item) -> AbstractContextManager[None]:
        return located(self.path, lambda _: item.line)


class _OrcaExperiment(Experiment):
    """Also tunes for "pearson", which ORCA calls Spearman's correlation."""

    def _metric_name(self, metric: str) -> str:
        return metric


def _refuse_numbers_in_comment(item: Item) -> None:
    numbers = None
    with suppress(ValueError):
        numbers = parse_vector(item.doubtful)
    unclosed = item.value.count("[") > item.value.count("]")
    if numbers or (unclosed and item.doubtful):
        raise _semicolon_error(item)


def _semicolon_error(item: Item) -> ValueError:
    return ValueError(
        f"A semicolon starts a comment, so {item.key} would be only {item.value[:80]}. Separate "
        "values with commas, or move the comment to a line of its own."
    )


def _key_name(item: Item, valid: Iterable[str], subsection: str) -> str:
    key = item.key.lower()
    if subsection != GENERAL and key in _GENERAL_KEYS:
        raise ValueError(f"{item.key} belongs under {{{GENERAL}}}.")
    if subsection == GENERAL and key == "algorithm":
        raise ValueError(f"{item.key} belongs under {{{FIXED}}}.")
    return known_name(item.key, valid, "key" if subsection == GENERAL else "parameter")
