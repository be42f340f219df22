"""What ``fit --model pom`` adds: baselines, the summary, marginal effects and the odds test."""

from typing import TYPE_CHECKING, Any

from ordinalkit._messages import listing, suggestion
from ordinalkit.cli import output
from ordinalkit.cli.output import say

if TYPE_CHECKING:
    from ordinalkit.tables.problem import Problem
    from ordinalkit.tables.reading.table import Table


def choose_baselines(table: "Table", problem: "Problem", pairs: list[str]) -> None:
    """Move the level of each COLUMN=LEVEL to the front of its column's categories."""
    from ordinalkit.preprocessing.spelling import places

    for pair in pairs:
        splits = [(pair[:i], pair[i + 1 :]) for i, mark in enumerate(pair) if mark == "="]
        if not splits:
            raise ValueError(f"--baseline takes COLUMN=LEVEL, such as region=North; got {pair!r}.")
        name, level = next((split for split in splits if table.match(split[0])), splits[0])
        column = problem.X[_feature(table, problem, name)]
        if column.dtype != "category":
            raise ValueError(
                f"The column {column.name!r} holds numbers, so it has no baseline. To read it as "
                "categories, use --categorical."
            )
        levels = column.cat.remove_unused_categories().cat.categories.tolist()
        if (place := places([level], levels)[0]) < 0:
            raise ValueError(
                f"No row has {level!r} in {column.name!r}. {suggestion(level, levels)}"
            )
        problem.X[column.name] = column.cat.set_categories([levels.pop(place), *levels])


def features_of(table: "Table", problem: "Problem", prepare: Any, names: list[str]) -> list[str]:
    """Return the names of the features that some of the table's columns give."""
    by_column = prepare.fit(problem.X, sample_weight=problem.weights).features_by_column()
    return [feature for name in names for feature in by_column[_feature(table, problem, name)]]


def explain(pipeline: Any, problem: "Problem", profile: bool, effects: bool, test: bool) -> None:
    """Print the summary of a Pipeline of `PrepareColumns` and `POM`, and whatever else is asked."""
    prepare, model = pipeline[0], pipeline[-1]
    X, y, weights = prepare.transform(problem.X), problem.labels, problem.weights
    say()
    say(model.summary(X, y, weights, intervals="profile" if profile else "wald"))
    levels = {name: c for name, c in zip(problem.X, prepare.categories_, strict=True) if c}
    if levels:
        say("\nBaselines: " + ", ".join(f"{name}={c[0]}" for name, c in levels.items()))
    if problem.groups is not None:
        output.note("The standard errors take the rows as independent, whatever their --group.")
    terms = {
        name: own for name, own in prepare.features_by_column().items() if own and name in levels
    }
    if effects:
        say("\nAverage marginal effects on each level's probability, with 95% intervals\n")
        _say_frame(model.marginal_effects(X, weights, terms=terms))
    if test:
        say("\nTest of proportional odds (a small p_value: try that column in --nonproportional)\n")
        _say_frame(model.proportional_odds_test(X, y, weights, terms=terms))


def _feature(table: "Table", problem: "Problem", name: str) -> str:
    if (found := table.find(name)) not in problem.X:
        raise ValueError(f"{found!r} is not among the features, which are {listing(problem.X)}.")
    return found


def _say_frame(frame: Any) -> None:
    labels = frame.index.nlevels
    flat = frame.dropna(axis="columns", how="all").reset_index()
    rows = [
        [*row[:labels], *map(_figure, flat.columns[labels:], row[labels:])]
        for row in flat.itertuples(index=False)
    ]
    output.table(list(flat.columns), rows, ("<" * labels).ljust(flat.shape[1], ">"))


def _figure(title: str, value: Any) -> str:
    if not isinstance(value, float) or value != value:
        return "-" if value != value else str(value)
    if title == "p_value":
        return "< 0.0001" if value < 1e-4 else f"{value:.4f}"
    return f"{value:.4f}" if value == 0 or abs(value) >= 0.001 else f"{value:.2e}"
