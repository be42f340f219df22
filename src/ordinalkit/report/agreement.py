"""Inter-rater agreement as findings, tables and a page. Only `uncertain_cases` names a case."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from ordinalkit.analysis.psychometrics.agreement.study import RatingStudy
from ordinalkit.core.output.document import Block, Bullets, Callout, Heading, TableBlock, cells
from ordinalkit.inference.multiple_testing import holm
from ordinalkit.report.phrases import decimals, in_words, with_interval

_NAMES = {
    "percent": "Percent agreement, as a share",
    "krippendorff": "Krippendorff's alpha",
    "icc_1_1": "ICC(1,1): one-way, one rating",
    "icc_2_1": "ICC(2,1): absolute agreement, one rater",
    "icc_3_1": "ICC(3,1): consistency, one rater",
    "icc_1_k": "ICC(1,k): one-way, a case's mean",
    "icc_2_k": "ICC(2,k): absolute agreement, the raters' mean",
    "icc_3_k": "ICC(3,k): consistency, the raters' mean",
}
#: Krippendorff's (2004) least values for firm conclusions and for tentative ones.
_FIRM, _TENTATIVE = 0.8, 0.667
_DOMINANT_SHARE, _SURE = 0.75, 0.8
_MOST_RATERS_LISTED = 40


def title(table: str, study: RatingStudy) -> str:
    """Say what was analysed."""
    ratings = study.ratings
    return (
        f"{table}: {len(ratings.ranks):,} ratings of {ratings.n_cases:,} cases by "
        f"{ratings.n_raters:,} raters"
    )


def summary(study: RatingStudy) -> list[Block]:
    """Return the findings and the tables."""
    sentences = [*_overall(study), *_comparison(study), *_unusual_raters(study), _consensus(study)]
    return [Callout(sentences), _coefficients(study), *_comparison_table(study), _raters(study)]


def uncertain_cases(cases: pd.DataFrame) -> TableBlock:
    """Return some rows of the consensus."""
    names = cases.index.to_frame().itertuples(index=False)
    rows = [
        [*name, row.consensus, decimals(row.probability), decimals(row.expected_error), row.n]
        for name, row in zip(names, cases.itertuples(), strict=True)
    ]
    labels = [*(str(name or "case") for name in cases.index.names), "consensus"]
    header = [*labels, "probability", "expected error", "n"]
    return TableBlock(
        "The cases most worth another rating", header, cells(rows), n_labels=len(labels)
    )


def page(title: str, study: RatingStudy, notices: list[str]) -> str:
    """Return one self-contained page."""
    from ordinalkit.plots import raters
    from ordinalkit.report.document import html
    from ordinalkit.report.pictures import picture

    *overall, table = summary(study)
    of_raters = picture(
        f"Each rater's severity and discrimination, with {100 * study.confidence:g}% intervals",
        raters.size(study),
        partial(raters.draw_raters, study),
        panels=2,
    )
    of_cases = picture(
        "The number of cases at each consensus level, and how sure the consensus is",
        (6.4, 3.4),
        partial(raters.draw_consensus, study),
    )
    blocks = [*overall, Heading("The raters"), of_raters, table, Heading("The consensus"), of_cases]
    if notices:
        blocks += [Heading("Notes"), Bullets(list(dict.fromkeys(notices)))]
    return html(title, blocks)


def _name(study: RatingStudy, coefficient: str) -> str:
    if coefficient == "kappa":
        return "Cohen's kappa" if study.ratings.n_raters == 2 else "Fleiss's kappa"
    if coefficient == "gwet":
        return "Gwet's AC1" if study.weighting == "unweighted" else "Gwet's AC2"
    return _NAMES[coefficient]


def _weighting(study: RatingStudy) -> str:
    return "no weights" if study.weighting == "unweighted" else f"{study.weighting} weights"


def _overall(study: RatingStudy) -> Iterator[str]:
    ratings, row = study.ratings, study.coefficients.loc[study.recommended]
    name = _name(study, study.recommended)
    if row["estimate"] >= _FIRM:
        verdict = f"That reaches the {_FIRM} that is usually asked of a single rating"
    elif row["estimate"] >= _TENTATIVE:
        verdict = f"That is enough for tentative conclusions, but under the usual {_FIRM}"
    else:
        verdict = f"That is under {_TENTATIVE}, so a single rating is not reliable"
    if np.isnan(row["estimate"]):
        verdict = "It is undefined, since the cases with two or more ratings all have one level"
    yield f"{name} is {with_interval(row)}, with {_weighting(study)}. {verdict}."
    if ratings.n_raters == 2:
        yield f"{name} suits this design, of two raters."
    elif ratings.is_complete:
        yield (
            f"{name} suits this design, in which every rater rated every case. If the levels are "
            "used as numbers, report ICC(2,1)."
        )
    else:
        yield f"{name} suits this design, in which the cases have different sets of raters."
    shares = np.bincount(ratings.ranks) / len(ratings.ranks)
    if shares.max() >= _DOMINANT_SHARE:
        yield (
            f"{shares.max():.0%} of the ratings are {ratings.levels[shares.argmax()]}. That lowers "
            f"kappa and alpha. Report {_name(study, 'gwet')} beside them: it is "
            f"{with_interval(study.coefficients.loc['gwet'])}."
        )


def _comparison(study: RatingStudy) -> Iterator[str]:
    if (found := study.comparison) is None:
        return
    name, gap = study.ratings.rater_names[study.against], found.loc["difference"]
    if gap["upper"] < 0:
        verdict = "is further from the other raters than they are from each other"
    elif gap["lower"] > 0:
        verdict = "is closer to the other raters than they are to each other"
    else:
        verdict = (
            "is not clearly closer to the other raters, or further, than they are to each other"
        )
    with_others, among_others = map(decimals, found["estimate"].iloc[:2])
    yield (
        f"{name} {verdict}: a kappa of {with_others} against {among_others}, and a difference of "
        f"{with_interval(gap)}."
    )


def _unusual_raters(study: RatingStudy) -> Iterator[str]:
    raters = study.raters.sort_values("severity")
    is_clear = _is_clear(raters["severity"] / raters["severity_std_error"])
    severe = raters.index[is_clear & (raters["severity"] > 0)][::-1]
    lenient = raters.index[is_clear & (raters["severity"] < 0)]
    if len(severe):
        yield f"More severe than the rest, giving lower levels: {in_words(severe, 6)}."
    if len(lenient):
        yield f"More lenient than the rest, giving higher levels: {in_words(lenient, 6)}."
    if not is_clear.any():
        yield "No rater is clearly more severe or more lenient than the rest."
    raters = raters.sort_values("discrimination")
    slopes, errors = raters["discrimination"], raters["discrimination_std_error"]
    ratios = np.log(slopes / slopes.median()) * slopes / errors
    if len(erratic := raters.index[_is_clear(ratios) & (slopes < 0.75 * slopes.median())]):
        yield f"Telling the cases apart clearly less well than the rest: {in_words(erratic, 6)}."
    against = raters.query("agreement < -0.2 and n >= 30").index
    if len(against) and len(raters) > 2:
        yield f"Running against the rest, perhaps with the scale reversed: {in_words(against, 6)}."


def _is_clear(ratios: pd.Series) -> np.ndarray:
    return holm(2 * special.ndtr(-np.abs(ratios.to_numpy()))) < 0.05


def _consensus(study: RatingStudy) -> str:
    probabilities = study.consensus["probability"]
    return (
        f"The consensus level has a probability of {_SURE} or more for "
        f"{np.mean(probabilities >= _SURE):.0%} of the cases, and {probabilities.mean():.2f} on "
        "average."
    )


def _estimates(caption: str, table: pd.DataFrame, names: list[str]) -> TableBlock:
    columns = ["estimate", "std_error", "lower", "upper"]
    rows = [
        [name, *(decimals(value, 3) for value in values)]
        for name, values in zip(names, table[columns].to_numpy(), strict=True)
    ]
    return TableBlock(caption, ["", "estimate", "SE", "lower", "upper"], cells(rows))


def _coefficients(study: RatingStudy) -> TableBlock:
    table = study.coefficients
    caption = f"Agreement with {_weighting(study)}, and {100 * study.confidence:g}% intervals"
    if "icc_2_1" not in table.index:
        caption += ". The two-way intraclass correlations need the same raters for every case"
    block = _estimates(caption, table, [_name(study, name) for name in table.index])
    return block._replace(best_row=table.index.get_loc(study.recommended))


def _comparison_table(study: RatingStudy) -> Iterator[TableBlock]:
    if (found := study.comparison) is not None:
        name = study.ratings.rater_names[study.against]
        caption = f"Kappa on the {found['n'].iloc[0]:,} cases that {name} and two others rated"
        names = [f"{name} with the others", "The others with each other", "Difference"]
        yield _estimates(caption, found, names)


def _raters(study: RatingStudy) -> TableBlock:
    raters = study.raters
    caption = (
        "The raters. Severity is in standard deviations of the cases, and kappa is with the other "
        "ratings of the same cases"
    )
    if len(raters) > _MOST_RATERS_LISTED:
        raters = raters.nsmallest(_MOST_RATERS_LISTED // 2, "discrimination")
        caption += f". These are the {len(raters)} that discriminate least"
    rows = [
        [
            row.Index,
            f"{row.n:,}",
            decimals(row.mean),
            f"{decimals(row.severity)} ({decimals(row.severity_std_error)})",
            f"{decimals(row.discrimination)} ({decimals(row.discrimination_std_error)})",
            decimals(row.agreement),
        ]
        for row in raters.itertuples()
    ]
    header = ["rater", "n", "mean", "severity (SE)", "discrimination (SE)", "kappa"]
    return TableBlock(caption, header, cells(rows))
