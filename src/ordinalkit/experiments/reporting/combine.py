"""Put the results of several folders side by side."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from ordinalkit.core.messages import listing
from ordinalkit.experiments.results import Outline, Results


def combine(parts: Mapping[str, Results]) -> Results:
    """Return one experiment's worth of results, from several under their folders' names.

    Names that agree mean the same dataset or model, unless the runs show otherwise. Then the
    folder's name tells them apart. A run that several folders hold counts once.
    """
    if len(parts) == 1:
        return next(iter(parts.values()))
    notices = [notice for part in parts.values() for notice in part.outline.notices]
    datasets = _names(parts, "dataset", notices)
    parts = {folder: _renamed(part, datasets[folder], {}) for folder, part in parts.items()}
    models = _names(parts, "model", notices)
    parts = {folder: _renamed(part, {}, models[folder]) for folder, part in parts.items()}

    planned = list(dict.fromkeys(entry for part in parts.values() for entry in part.outline.runs))
    ended: dict[tuple[str, int, str], Any] = {}
    for run in (run for part in parts.values() for run in part.runs):
        other = ended.setdefault(place := (run.dataset, run.partition, run.model), run)
        if run.test is not None:
            test = replace(run.test, metrics=other.metrics | run.metrics)
            ended[place] = replace(run, test=test)
    outline = Outline(
        runs=planned,
        metrics=list(dict.fromkeys(m for part in parts.values() for m in part.outline.metrics)),
        own_metrics=_own_metrics(parts, notices),
        notices=list(dict.fromkeys(notices)),
    )
    return Results(outline, [ended[entry[:3]] for entry in planned if entry[:3] in ended])


def _names(
    parts: Mapping[str, Results], kind: str, notices: list[str]
) -> dict[str, dict[str, str]]:
    """Return each folder's new names for the datasets, or the models, that only seem the same."""
    traits, reason = {
        "dataset": (_splits, "other rows or other splits, so their means cannot be compared"),
        "model": (_keys, "other settings or other features"),
    }[kind]
    meanings: dict[str, dict[str, dict[Any, Any]]] = defaultdict(lambda: defaultdict(dict))
    for folder, part in parts.items():
        for name, trait, value in traits(part):
            meanings[name][folder][trait] = value
    names: dict[str, dict[str, str]] = defaultdict(dict)
    for name, by_folder in meanings.items():
        groups: list[tuple[dict[Any, Any], list[str]]] = []
        for folder, meaning in by_folder.items():
            group = next((group for group in groups if _agree(group[0], meaning)), None)
            if group is None:
                groups.append(group := ({}, []))
            group[0].update(meaning)
            group[1].append(folder)
        if len(groups) > 1:
            for _, folders in groups:
                for folder in folders:
                    names[folder][name] = f"{name} ({', '.join(folders)})"
            apart = listing(names[folders[0]][name] for _, folders in groups)
            notices.append(f"The {kind}s {apart} are kept apart: they have {reason}.")
    return names


def _agree(first: Mapping[Any, Any], second: Mapping[Any, Any]) -> bool:
    return all(first[trait] == second[trait] for trait in first.keys() & second.keys())


def _splits(part: Results) -> Iterator[tuple[str, Any, Any]]:
    numbers = defaultdict(set)
    for dataset, partition, *_ in part.outline.runs:
        numbers[dataset].add(partition)
    for dataset, partitions in numbers.items():
        yield dataset, "partitions", partitions
    for run in part.runs:
        if run.test is not None:
            tested = np.concatenate([run.test.rows, run.test.true]).tobytes()
            yield run.dataset, run.partition, (run.order, tested)


def _keys(part: Results) -> Iterator[tuple[str, Any, Any]]:
    for dataset, partition, model, key in part.outline.runs:
        yield model, (dataset, partition), key


def _renamed(part: Results, datasets: Mapping[str, str], models: Mapping[str, str]) -> Results:
    outline = part.outline
    entries = [(datasets.get(d, d), p, models.get(m, m), key) for d, p, m, key in outline.runs]
    runs = [
        replace(r, dataset=datasets.get(r.dataset, r.dataset), model=models.get(r.model, r.model))
        for r in part.runs
    ]
    own = {
        name: {**metric, "digests": {datasets.get(d, d): v for d, v in metric["digests"].items()}}
        for name, metric in outline.own_metrics.items()
    }
    return Results(replace(outline, runs=entries, own_metrics=own), runs)


def _own_metrics(parts: Mapping[str, Results], notices: list[str]) -> dict[str, Any]:
    """Return the folders' own metrics, and say where one name may mean two."""
    owns = {folder: part.outline.own_metrics for folder, part in parts.items()}
    for (here, first), (there, second) in combinations(owns.items(), 2):
        for name in sorted(first.keys() & second.keys()):
            if first[name]["sign"] != second[name]["sign"]:
                raise ValueError(
                    f"{here} and {there} disagree on whether a greater {name} is better. Correct "
                    "or rename it in one experiment, and run that again."
                )
            if not _agree(first[name]["digests"], second[name]["digests"]):
                notices.append(
                    f"{name} has other costs or other code in {here} than in {there}. Check that "
                    "it means the same in both before you compare them."
                )
    return {name: metric for own in owns.values() for name, metric in own.items()}
