"""The summary of a fitted model: tables to compute with, and a document to read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ordinalkit.core.output import document
from ordinalkit.core.output.document import Block, Paragraph, as_table, format_p_value
from ordinalkit.core.types import Floats
from ordinalkit.inference.estimates import (
    parameter_table,
    picking,
    threshold_table,
    wald_table,
    with_odds_ratios,
)
from ordinalkit.inference.notes import Facts, cautions, describe_blanks
from ordinalkit.inference.record import FitRecord
from ordinalkit.inference.vcov.covariance import Estimates

ODDS = ["odds_ratio", "odds_lower", "odds_upper"]

_FAMILIES = {
    "cumulative": ("Cumulative", "a higher level"),
    "adjacent": ("Adjacent-category", "the next level up"),
    "sequential": ("Sequential", "going on past a level"),
}


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RegressionSummary:
    """The summary of a regression or a `POM`. It prints as text, and shows as HTML in a notebook.

    Attributes
    ----------
    coefficients : DataFrame
        ``estimate``, ``std_error``, ``statistic``, ``p_value``, ``lower`` and ``upper``; for the
        logit link also ``odds_ratio``, ``odds_lower`` and ``odds_upper``. ``df`` is there if the
        coefficients have degrees of freedom of their own, and ``missing_information`` if pooled.
        `POM` names the statistic ``z``. A non-proportional column has a row for each threshold.
    scale_coefficients, thresholds : DataFrame
        The first six of those columns. A measurement has only the thresholds between groups of
        its values.
    quartile_effects : DataFrame
        For each column in a spline or a polynomial, the effect of a rise between its quartiles.
    pseudo_r2 : dict
        ``mcfadden`` and ``nagelkerke``, against the model of thresholds alone.
    variance_components : DataFrame
        A row for each random effect. With profile intervals it has ``lower`` and ``upper``.
    covariance : DataFrame
    log_likelihood, aic, bic : float
        NaN where they don't hold.
    n_rows : float
        The number of rows, each as often as its count.
    df : float
        The degrees of freedom of ``statistic``, which is z if they are infinite, and else t.
    link, intervals : str
    confidence : float
    null_log_likelihood, null_statistic, null_df, null_p_value
        The test against the model with thresholds only.
    aliased : list of str
        The coefficients that the rows can't determine. They are 0, with no standard error.
    condition_number : float
        Of the Hessian, for standardised columns.
    notes : list of str
        What a reader must know before trusting the figures.
    blocks : list
        The document.
    """

    title: str
    coefficients: pd.DataFrame
    scale_coefficients: pd.DataFrame
    thresholds: pd.DataFrame
    quartile_effects: pd.DataFrame
    pseudo_r2: dict[str, float]
    variance_components: pd.DataFrame
    covariance: pd.DataFrame
    log_likelihood: float
    aic: float
    bic: float
    n_rows: float
    n_dropped: int
    n_parameters: int
    df: float
    link: str
    intervals: str
    confidence: float
    null_log_likelihood: float
    null_statistic: float
    null_df: int
    null_p_value: float
    condition_number: float
    aliased: list[str]
    converged: bool
    notes: list[str]
    blocks: list[Block]

    def __repr__(self) -> str:
        return f"{document.printable_line(self.title)}\n{document.text(self.blocks)}"

    def _repr_html_(self) -> str:
        return self.to_html()

    def with_notes(self, notes: list[str]) -> "RegressionSummary":
        """Return the summary with further notes.

        :meta private:
        """
        blocks = [*self.blocks, *map(Paragraph, notes)]
        return replace(self, notes=self.notes + notes, blocks=blocks)

    def to_html(self) -> str:
        """Return HTML to put inside a page."""
        return document.notebook_html([Paragraph(self.title), *self.blocks])

    def to_markdown(self) -> str:
        """Return GitHub-flavoured Markdown."""
        return document.markdown(self.title, self._paragraphs())

    def to_latex(self) -> str:
        """Return LaTeX to ``\\input`` into a paper that loads booktabs and graphicx."""
        return document.latex(self.title, self._paragraphs())

    def _paragraphs(self) -> list[Block]:
        """Make each line a paragraph, for the formats that would run them together."""
        blocks: list[Block] = []
        for block in self.blocks:
            if isinstance(block, Paragraph):
                blocks += map(Paragraph, block.text.split("\n"))
            else:
                blocks.append(block)
        return blocks


class RandomEffectsPart(NamedTuple):
    """What a mixed model adds to a summary. `tables` are by caption."""

    variance_components: pd.DataFrame
    headline: list[str]
    tables: dict[str, pd.DataFrame]
    notes: list[str]


def describe_intervals(confidence: float, limits: Floats | None) -> str:
    """Name the intervals, for a caption. They are profile intervals if there are `limits`."""
    return f"with {100 * confidence:g}% {'Wald' if limits is None else 'profile'} intervals"


def summarise_features(
    fit: FitRecord,
    confidence: float,
    limits: Floats | None = None,
    notes: Sequence[str] = (),
    *,
    has_likelihood: bool = True,
) -> RegressionSummary:
    """Summarise a model of features with no formula, such as `POM`. Its statistic is ``z``."""
    has_likelihood = has_likelihood and fit.penalty == 0
    df = fit.n_parameters - fit.layout.width
    gain = max(fit.log_likelihood - fit.null_log_likelihood, 0.0) if has_likelihood else np.nan
    p = float(special.chdtrc(df, 2 * gain)) if df else np.nan
    facts = Facts(
        has_likelihood=has_likelihood,
        overall=["chi-squared", 2 * gain, df, np.inf, p],
        notes=list(notes),
    )
    remedies = (
        "Use profile intervals, merge sparse levels, or set alpha above 0.",
        "Raise max_iter.",
    )
    summary = summarise(fit, facts, confidence, limits, remedies=remedies)
    names = {"statistic": "z"}
    return replace(
        summary,
        coefficients=summary.coefficients.rename(columns=names).rename_axis("feature"),
        thresholds=summary.thresholds.rename(columns=names),
    )


def summarise(
    fit: FitRecord,
    facts: Facts,
    confidence: float,
    limits: Floats | None = None,
    *,
    random: RandomEffectsPart | None = None,
    remedies: tuple[str, str] | None = None,
) -> RegressionSummary:
    """Build the summary.

    `limits` are profile intervals, from those of the slopes and the scale's coefficients on.
    `remedies` are for separation and for a fit that stopped short, if not those of `regress`.
    """
    layout = fit.layout
    table = parameter_table(fit, np.append(fit.slopes, fit.scales), confidence)
    if limits is not None:
        table[["lower", "upper"]] = limits[: len(table)]
    if facts.n_imputations:
        table["missing_information"] = np.where(
            table["std_error"].isna(), np.nan, facts.missing_information
        )
    coefficients, scales = table.iloc[: len(fit.slopes)], table.iloc[len(fit.slopes) :]
    scales = scales.set_axis(pd.Index(fit.scale_columns, name="name"))
    if layout.link == "logit":
        has_odds = fit.free[fit.slopes] & ~coefficients.index.isin(facts.curves)
        coefficients = with_odds_ratios(coefficients, has_odds)
    quartile_effects = _quartile_effects(facts, layout.link, confidence)
    thresholds = threshold_table(fit, confidence)

    deviance = -2 * fit.log_likelihood if facts.has_likelihood else np.nan
    figures = {
        "Log-likelihood": np.nan
        if facts.is_weighted or facts.n_imputations
        else fit.log_likelihood,
        "AIC": deviance + 2 * fit.n_parameters,
        "BIC": deviance + float(np.log(fit.n_rows)) * fit.n_parameters,
    }
    separation, stopped = remedies or _remedies(facts)
    notes = cautions(fit, separation=separation, stopped=stopped)
    notes += (random.notes if random else []) + facts.notes

    family, event = _FAMILIES[layout.family]
    kind = describe_intervals(confidence, limits)
    where = " within a group" if random else ""
    if facts.scale:
        where += ", where the scale is 1"
    tables = {
        f"Coefficients, {kind} (positive: higher levels)": coefficients.drop(
            columns=ODDS, errors="ignore"
        ),
        f"Odds ratios of {event}{where}": pd.concat([_odds(coefficients), _odds(quartile_effects)]),
        "Effects of a rise from the lower quartile to the upper": quartile_effects.iloc[
            : 0 if layout.link == "logit" else None
        ],
        f"Logarithm of the scale, {kind} (positive: more spread)": scales,
        **(random.tables if random else {}),
        f"Thresholds, {describe_intervals(confidence, None)}": thresholds.iloc[
            : 0 if facts.n_values else None
        ],
    }
    if layout.width < len(thresholds):
        own = parameter_table(fit, np.arange(layout.width), confidence)
        tables[f"Parameters of the {layout.thresholds} thresholds"] = own
    blocks: list[Block] = [Paragraph("\n".join(_headline(fit, facts, random, figures)))]
    blocks += [as_table(c, _lettered(t, fit)) for c, t in tables.items() if len(t)]
    if facts.baselines:
        named = (f"{name}={level}" for name, level in facts.baselines.items())
        blocks.append(Paragraph(_line(f"Baselines: {', '.join(named)}.")))
    if facts.labels:
        blocks.append(Paragraph("\n".join(_line(f"{a}: {b}") for a, b in facts.labels.items())))
    blocks += map(Paragraph, notes)

    n_rows = round(fit.n_rows) if np.isclose(fit.n_rows, round(fit.n_rows), 1e-12) else fit.n_rows
    _, null_statistic, null_df, _, null_p_value = facts.overall
    return RegressionSummary(
        title=f"{family} {layout.link} {'mixed ' if random else ''}model",
        coefficients=coefficients,
        scale_coefficients=scales,
        thresholds=thresholds,
        quartile_effects=quartile_effects,
        pseudo_r2=pseudo_r2(fit),
        variance_components=random.variance_components if random else no_components(),
        covariance=_covariance(fit),
        log_likelihood=figures["Log-likelihood"],
        aic=figures["AIC"],
        bic=figures["BIC"],
        n_rows=n_rows,
        n_dropped=facts.n_dropped,
        n_parameters=fit.n_parameters,
        df=fit.df,
        link=layout.link,
        intervals="wald" if limits is None else "profile",
        confidence=confidence,
        null_log_likelihood=fit.null_log_likelihood,
        null_statistic=null_statistic,
        null_df=null_df,
        null_p_value=null_p_value,
        condition_number=fit.condition_number,
        aliased=fit.aliased,
        converged=fit.status == "converged",
        notes=notes,
        blocks=blocks,
    )


def no_components() -> pd.DataFrame:
    """Return the table of a model with no random effects."""
    index = pd.MultiIndex.from_arrays([[], []], names=["group", "term"])
    return pd.DataFrame(
        index=index, columns=["std_dev", "std_error", "n_groups", "icc"], dtype=float
    )


def _remedies(facts: Facts) -> tuple[str, str]:
    merge = "Use profile intervals, or merge" if facts.has_likelihood else "Merge"
    centre = ", or put center() around the scale's numbers" if facts.scale else ""
    return f"{merge} sparse categories or levels.", f"Simplify the model{centre}."


def pseudo_r2(fit: FitRecord) -> dict[str, float]:
    """Return McFadden's and Nagelkerke's. Sampling weights count in both likelihoods."""
    null, gain = fit.null_log_likelihood, fit.log_likelihood - fit.null_log_likelihood
    nagelkerke = np.expm1(-2 * gain / fit.n_rows) / np.expm1(2 * null / fit.n_rows)
    return {"mcfadden": round(-gain / null, 12) + 0, "nagelkerke": round(float(nagelkerke), 12) + 0}


def _quartile_effects(facts: Facts, link: str, confidence: float) -> pd.DataFrame:
    names = pd.Index([row[0] for row in facts.quartile_effects], name="name")
    figures = np.array([row[1:] for row in facts.quartile_effects], dtype=float).reshape(-1, 3)
    table = wald_table(Estimates(*figures.T), names, confidence)
    return with_odds_ratios(table, np.ones(len(table), dtype=bool)) if link == "logit" else table


def _headline(
    fit: FitRecord, facts: Facts, random: RandomEffectsPart | None, figures: dict[str, float]
) -> list[str]:
    levels = [str(level) for level in fit.levels]
    levels = levels if len(levels) <= 12 else [*levels[:3], "...", levels[-1]]
    dropped = f" ({facts.n_dropped:,} left out for blanks)" if facts.n_dropped else ""
    test, statistic, df, denominator_df, p = facts.overall
    rival = "no fixed effects" if random else "thresholds only"
    state = "Converged" if fit.status == "converged" else "Not converged"
    lines = [
        facts.formula,
        facts.scale and f"Scale: {' + '.join(facts.scale)}",
        facts.nonproportional and f"Non-proportional: {' + '.join(facts.nonproportional)}",
        f"A measurement of {facts.n_values:,} distinct values"
        if facts.n_values
        else f"Levels: {' < '.join(levels)}",
        facts.subset,
        f"{fit.n_rows:,.10g} rows{dropped}, {fit.n_parameters:,} parameters",
        facts.n_imputations
        and f"Pooled over {facts.n_imputations} imputations"
        + (f", which fill blanks: {describe_blanks(facts.imputed)}" if facts.imputed else ""),
        facts.errors,
        ", ".join(f"{name} {value:.3f}" for name, value in figures.items() if value == value),
        "Pseudo-R2: McFadden {mcfadden:.3f}, Nagelkerke {nagelkerke:.3f}".format(**pseudo_r2(fit)),
        p == p
        and f"Against {rival}: {test} {statistic:.3f} on {df}"
        + (f" and {round(denominator_df, 1):,.10g}" if denominator_df < np.inf else "")
        + f" df, p {format_p_value(p, '= ')}",
        *(random.headline if random else ()),
        state
        if fit.covariance is None
        else f"{state}; condition number {fit.condition_number:.3g}",
    ]
    return [_line(line) for line in lines if line and isinstance(line, str)]


def _lettered(table: pd.DataFrame, fit: FitRecord) -> pd.DataFrame:
    """Name the statistic by its distribution."""
    letter = "t" if fit.df < np.inf or "df" in table else "z"
    return table.rename(columns={"statistic": letter, "missing_information": "missing"})


def _line(text: str) -> str:
    return " ".join(text.split())


def _odds(coefficients: pd.DataFrame) -> pd.DataFrame:
    if "odds_ratio" not in coefficients:
        return pd.DataFrame()
    odds = coefficients[ODDS].dropna(subset="odds_ratio")
    return odds.set_axis(["odds_ratio", "lower", "upper"], axis=1)


def _covariance(fit: FitRecord) -> pd.DataFrame:
    if fit.covariance is None:
        return pd.DataFrame()
    places = np.append(fit.listed, np.arange(fit.layout.size, len(fit.estimates)))
    covariance, gradients = fit.checked_covariance(), picking(fit, places)
    known = fit.free[places] & ~np.isnan(covariance.std_errors(gradients))
    if fit.unsettled or fit.flat:
        known &= ~fit.lacks_error(gradients)
    root = np.where(known[:, None], covariance.root_of(gradients), np.nan)
    names = [fit.names[i] for i in places]
    return pd.DataFrame(root @ root.T, index=pd.Index(names, name="name"), columns=names)
