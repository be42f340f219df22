"""``ordinalkit fit``."""

import ast
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from ordinalkit.cli import options
from ordinalkit.cli.output import note, say, table
from ordinalkit.cli.progress import progress
from ordinalkit.core.arguments import argument, as_flag, spell
from ordinalkit.core.output.document import Paragraph

_TABLE_ENDINGS = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".html", ".md", ".tex", ".json")

KeepRows = Annotated[
    bool,
    Option("--keep-rows", help="Let the model hold support vectors, and very rare categories."),
]


def fit(
    context: Context,
    data: options.Data,
    model: Annotated[
        str, options.text("--model", "NAME", "One of those that `ordinalkit models` lists.")
    ] = "pom",
    like: Annotated[
        Path | None,
        options.text("--like", "MODEL", "Refit this model file's recipe. Other flags override it."),
    ] = None,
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
    time: options.Time = None,
    overrule: options.Overrule = None,
    keep_rows: KeepRows = False,
    text_model: options.TextModel = None,
    schema: options.SchemaFile = None,
    missing: options.Missing = None,
    recode: options.Recode = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header: options.Header = None,
    metric: options.Metric = None,
    costs: options.Costs = None,
    search: options.Search = "walk",
    folds: Annotated[int, options.text("--folds", "N", "The search's folds.")] = 5,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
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

    For pom, print the coefficients: in the table's own units, or standardised if alpha is set.
    """
    flags = dict(locals())
    del flags["context"]
    if like is not None:  # a default must not override the recipe
        sources = {name: context.get_parameter_source(name) for name in flags}
        flags = {
            name: flags[name] for name, own in sources.items() if own and own.name != "DEFAULT"
        }
    arguments = options.as_arguments(flags)
    from ordinalkit.workflows.fit.call import fit_table, only_for_pom

    extras = [n for n in ("profile", "marginal_effects", "odds_test") if arguments.pop(n, False)]
    if extras and model.strip().lower() != "pom":
        raise only_for_pom(extras[0])
    options.check_output(out, data, *filter(None, [costs]))
    settings, grid = _settings(arguments.pop("set_", []))
    with progress(f"Fitting {model}" if like is None else "Refitting"):
        fitted = fit_table(**arguments, settings=settings, grid=grid, out=out, notify=note)

    say(repr(fitted))
    if fitted.parameters:
        note("The chosen setting's score is optimistic. `ordinalkit compare` gives an honest one.")
    if out is not None:
        say(f"Saved the model to {out}")
    if fitted.name == "pom":
        _explain(fitted, profile, marginal_effects, odds_test)
    elif extras:
        note(only_for_pom(extras[0]).args[0])
    if out is None:
        note("The model was not saved. Add " + argument("out", "model.skops") + " to keep it.")
    elif out.suffix.lower() in _TABLE_ENDINGS:
        note(
            f"{out} is a model file for `ordinalkit predict`: a ZIP archive, whatever its name. "
            "For the coefficients as CSV, use `ordinalkit regress` with --out DIR."
        )


def _explain(fitted: Any, profile: bool, effects: bool, test: bool) -> None:
    say()
    summary = fitted.summary("profile" if profile else "wald")
    blocks = [
        Paragraph(spell(block.text, as_flag)) if isinstance(block, Paragraph) else block
        for block in summary.blocks
    ]
    say(replace(summary, blocks=blocks))
    if baselines := fitted.baselines:
        say("\nBaselines: " + ", ".join(f"{name}={level}" for name, level in baselines.items()))
    if effects:
        say("\nAverage marginal effects on each level's probability, with 95% intervals\n")
        _say_frame(fitted.marginal_effects())
    if test:
        say("\nTest of proportional odds (a small p_value: try that column in --nonproportional)\n")
        _say_frame(fitted.proportional_odds_test())


def _say_frame(frame: Any) -> None:
    labels = frame.index.nlevels
    flat = frame.dropna(axis="columns", how="all").reset_index()
    rows = [
        [*row[:labels], *map(_figure, flat.columns[labels:], row[labels:])]
        for row in flat.itertuples(index=False)
    ]
    table(list(flat.columns), rows, ("<" * labels).ljust(flat.shape[1], ">"))


def _figure(title: str, value: Any) -> str:
    if not isinstance(value, float) or value != value:
        return "-" if value != value else str(value)
    if title == "p_value":
        return "< 0.0001" if value < 1e-4 else f"{value:.4f}"
    return f"{value:.4f}" if value == 0 or abs(value) >= 0.001 else f"{value:.2e}"


def _settings(pairs: list[str]) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """Return the parameters that ``--set`` fixes, and those that it gives several values."""
    fixed, searched = {}, {}
    for pair in pairs:
        name, _, text = (part.strip() for part in pair.partition("="))
        if not text or ("=" in text and text[0] not in "[{"):
            raise ValueError(
                f"--set takes one NAME=VALUE, such as --set C=10 --set gamma=0.1; got {pair!r}."
            )
        values = [_value(item) for item in ([text] if text[0] in "[{" else text.split(","))]
        if len(values) > 1:
            searched[name] = values
        else:
            fixed[name] = values[0]
    return fixed, searched


def _value(text: str) -> Any:
    words = {"true": True, "false": False, "none": None}
    if (text := text.strip()).lower() in words:
        return words[text.lower()]
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError):
        return text
