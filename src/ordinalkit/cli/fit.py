"""``ordinalkit fit``."""

import ast
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ordinalkit.cli import explain, options
from ordinalkit.cli.output import note, progress, say

if TYPE_CHECKING:
    from ordinalkit.selection.catalogue import Entry
    from ordinalkit.tables.problem import Problem


def fit(
    data: options.Data,
    model: Annotated[
        str, options.text("--model", "NAME", "One of those that `ordinalkit models` lists.")
    ] = "pom",
    out: Annotated[
        Path | None, options.text("--out", "FILE", "Where to save the model, such as model.skops.")
    ] = None,
    set_: Annotated[
        list[str] | None,
        options.text("--set", "NAME=VALUE", "Fix a parameter, or search several values: C=1,10."),
    ] = None,
    target: options.Target = None,
    order: options.Order = None,
    bins: options.Bins = None,
    features: options.Features = None,
    drop: options.Drop = None,
    categorical: options.Categorical = None,
    weight: options.Weight = None,
    group: options.Group = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    metric: options.Metric = "mae",
    folds: Annotated[int, options.text("--folds", "N", "The search's folds.")] = 5,
    seed: options.Seed = 0,
    jobs: options.Jobs = 1,
    baseline: Annotated[
        list[str] | None,
        options.text("--baseline", "COLUMN=LEVEL", "pom: the category to compare the others with."),
    ] = None,
    nonproportional: Annotated[
        list[str] | None,
        options.text("--nonproportional", "COLUMNS", "pom: give these a slope for each threshold."),
    ] = None,
    profile: Annotated[
        bool, Option("--profile", help="pom: profile intervals, in place of Wald's.")
    ] = False,
    marginal_effects: Annotated[
        bool, Option("--marginal-effects", help="pom: average effects on each level's probability.")
    ] = False,
    odds_test: Annotated[
        bool, Option("--odds-test", help="pom: test proportional odds, column by column.")
    ] = False,
) -> None:
    """Tune one model, and save it with its preparation.

    For pom, print the coefficients, in the table's own units and unpenalised unless alpha is set.
    """
    from sklearn.pipeline import Pipeline

    from ordinalkit import OrdinalSearchCV
    from ordinalkit.metrics import scorer
    from ordinalkit.models.members import weight_arguments
    from ordinalkit.persistence.model_files import write_model_file
    from ordinalkit.preprocessing.columns import PrepareColumns
    from ordinalkit.selection.catalogue import find
    from ordinalkit.tables.apply import describe_training
    from ordinalkit.tables.counts import as_cases

    entry, metric = find(model), scorer(metric).name
    is_pom = entry.name == "pom"
    if not is_pom and (baseline or nonproportional or profile or marginal_effects or odds_test):
        raise ValueError(
            "--baseline, --nonproportional, --profile, --marginal-effects and --odds-test are for "
            "--model pom only."
        )
    options.check_numbers(folds=folds, seed=seed, jobs=jobs)
    options.check_output(out, data)
    fixed, searched = _settings(entry, set_ or [])
    table, problem = options.read_problem(
        data,
        target=target,
        order=order,
        bins=bins,
        features=features,
        drop=drop,
        categorical=categorical,
        weight=weight,
        group=group,
        sheet=sheet,
        decimal=decimal,
        encoding=encoding,
    )

    prepare, max_rows = PrepareColumns(), None
    if is_pom:
        prepare = PrepareColumns(standardize=False, baseline=True).set_output(transform="pandas")
        explain.choose_baselines(table, problem, baseline or [])
        if names := options.columns(table, nonproportional):
            fixed["nonproportional"] = explain.features_of(table, problem, prepare, names)
        cases = as_cases(problem) if searched else problem
    else:
        cases = as_cases(problem)
        fixed, searched, max_rows = _within_budget(entry, cases, fixed, searched)
    note(*cases.notices)
    levels = None if problem.counted else problem.order
    estimator = entry.build(order=levels, random_state=seed, **fixed)
    estimator._check_parameters()
    weight_arguments(estimator, problem.weights)
    if searched and metric == "rps" and not hasattr(estimator, "predict_proba"):
        raise ValueError(f"{entry.name} gives no probabilities, so it can't be tuned for rps.")
    search = OrdinalSearchCV(
        Pipeline([("prepare", prepare), ("model", estimator)]),
        {f"model__{name}": values for name, values in searched.items()},
        scoring=metric if searched else "mae",
        cv=folds,
        n_jobs=jobs,
        random_state=seed,
        max_rows=max_rows,
    )
    with progress(f"Fitting {entry.name}"):
        search.fit(cases.X, cases.labels, sample_weight=cases.weights, groups=cases.groups)

    say(options.headline(problem))
    say(f"Model: {entry.name}, {entry.description}")
    if searched:
        _say_choice(search, metric)
    if out is not None:  # before the inference, which may be slow or refused
        write_model_file(search.best_estimator_, out, table=describe_training(problem))
        say(f"Saved the model to {out}")
    if is_pom:
        explain.explain(search.best_estimator_, problem, profile, marginal_effects, odds_test)
    if out is None:
        note("The model was not saved. Add --out model.skops to keep it.")


def _settings(entry: "Entry", pairs: list[str]) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """Return the parameters that ``--set`` fixes, and those that it gives several values."""
    from ordinalkit.selection.parameters import name_to_search

    fixed, searched = {}, {}
    for pair in pairs:
        name, _, text = (part.strip() for part in pair.partition("="))
        if not text or ("=" in text and text[0] not in "[{"):
            raise ValueError(
                f"--set takes one NAME=VALUE, such as --set C=10 --set gamma=0.1; got {pair!r}."
            )
        if name in ("order", "nonproportional"):
            raise ValueError(f"Use --{name} in place of --set {name}.")
        if name.rpartition("__")[2] == "random_state":
            raise ValueError(f"Use --seed in place of --set {name}.")
        values = [_value(item) for item in ([text] if text[0] in "[{" else text.split(","))]
        if len(values) > 1:
            searched[name] = values
        else:
            fixed[name] = values[0]
    if twice := fixed.keys() & searched.keys():
        raise ValueError(f"--set gives {twice.pop()} twice. Either fix it or search it.")
    entry.build(**fixed)
    for name, values in searched.items():
        for value in values:
            entry.build(**fixed, **{name: value})._check_parameters()
    return fixed, {
        name_to_search(entry.build(**fixed), name): values for name, values in searched.items()
    }


def _value(text: str) -> Any:
    words = {"true": True, "false": False, "none": None}
    if (text := text.strip()).lower() in words:
        return words[text.lower()]
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError):
        return text


def _within_budget(
    entry: "Entry", problem: "Problem", fixed: dict[str, Any], searched: dict[str, list[Any]]
) -> tuple[dict[str, Any], dict[str, list[Any]], int | None]:
    """Add the default grid, and what a large table needs, to what the user set."""
    from ordinalkit.selection.budget import plan

    planned = plan(entry.name, len(problem.X), fixed)
    note(*planned.notices)
    settings = {k: v for k, v in planned.settings.items() if k not in searched}
    return settings, {**planned.grid, **searched}, planned.max_rows


def _say_choice(search: Any, metric: str) -> None:
    from ordinalkit.metrics import scorer
    from ordinalkit.report.findings import describe_parameters

    tried = len(search.cv_results_["params"])
    say(
        f"Chose {describe_parameters(search.best_params_)} among {tried} settings, with a "
        f"cross-validated {metric} of {scorer(metric).sign * search.best_score_ + 0:.3f}."
    )
    note("The score of the chosen setting is optimistic. `ordinalkit compare` gives an honest one.")
