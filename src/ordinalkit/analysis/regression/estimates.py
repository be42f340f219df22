"""A fitted regression's estimates, and the tests of them."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.plain_model import PlainModel
from ordinalkit.analysis.regression.post_estimation import comparison, contrasts, cuts, tests
from ordinalkit.analysis.regression.summary import ODDS, RegressionSummary, profiled, summarise
from ordinalkit.core.arguments import argument
from ordinalkit.core.types import Floats
from ordinalkit.inference.estimates import check_intervals, critical_value

if TYPE_CHECKING:
    from ordinalkit.analysis.regression.model import FormulaModel


def _from_summary(name: str, doc: str) -> Any:
    def get(self: "RegressionEstimates") -> Any:
        value = getattr(self._summary, name)
        if not isinstance(value, pd.DataFrame):
            return value
        return value.drop(columns=ODDS if name == "coefficients" else [], errors="ignore")

    return property(get, doc=doc)


class RegressionEstimates:
    """The estimates and the tests of a regression, which keeps its rows."""

    coefficients = _from_summary(
        "coefficients", "A DataFrame: estimate, std_error, statistic, p_value, lower, upper."
    )
    scale_coefficients = _from_summary("scale_coefficients", "The same, for the log of the scale.")
    thresholds = _from_summary("thresholds", "The same, for the cut points.")
    variance_components = _from_summary(
        "variance_components",
        "A DataFrame by group and term: std_dev, std_error, n_groups, icc, and the correlations.",
    )
    quartile_effects = _from_summary(
        "quartile_effects", "A DataFrame: the effect of each curved column between its quartiles."
    )
    pseudo_r2 = _from_summary("pseudo_r2", "A dict of mcfadden and nagelkerke.")
    covariance = _from_summary("covariance", "A DataFrame, with a row for each parameter.")
    log_likelihood = _from_summary("log_likelihood", "NaN with sampling weights.")
    aic = _from_summary("aic", "NaN under a design, and with robust standard errors.")
    bic = _from_summary("bic", "NaN under a design, and with robust standard errors.")
    n_rows = _from_summary("n_rows", "The rows of the fit, each as often as its count.")
    n_dropped = _from_summary("n_dropped", "The table's rows that were left out for blanks.")
    df = _from_summary("df", "The design's degrees of freedom; infinite if there is no design.")
    converged = _from_summary(
        "converged", "False after separation, or a stop short of the optimum."
    )

    def __init__(self, plain: PlainModel, analysis: Analysis) -> None:
        self._plain, self._analysis = plain, analysis
        self._profiles: dict[float, Floats] = {}

    @cached_property
    def model(self) -> "FormulaModel":
        """The scikit-learn estimator that a model file holds. It has no rows."""
        from ordinalkit.analysis.regression.model import FormulaModel

        model = FormulaModel()
        model.__dict__.update(vars(self._plain))
        return model

    def __repr__(self) -> str:
        return repr(self._summary)

    def _repr_html_(self) -> str:
        return self._summary.to_html()

    @property
    def random_effects(self) -> dict[str, pd.DataFrame]:
        """For each grouping, a row for each group: its effects' modes, then their standard errors.

        The errors are given the data, with the model's parameters taken as known.
        """
        random = self._plain.components
        return {} if random is None else random.effects()

    def summary(self, intervals: str = "wald", confidence: float = 0.95) -> RegressionSummary:
        """Return the tables and notes, to print, show, or export as Markdown or LaTeX.

        Parameters
        ----------
        intervals : {"wald", "profile"}, default "wald"
            The kind for the coefficients. Thresholds always get Wald intervals, and the standard
            deviations of random effects get only profile intervals.
        confidence : float, default 0.95
        """
        check_intervals(intervals)
        analysis, fit, limits = self._analysis, self._analysis.fit, None
        if intervals == "profile":
            if not analysis.has_likelihood:
                raise ValueError(
                    "Profile intervals rest on the likelihood, which does not hold with a design, "
                    "imputations or robust standard errors. Use "
                    + argument("intervals", "wald")
                    + "."
                )
            places = profiled(fit, self._plain.components)
            critical = critical_value(confidence)
            if critical not in self._profiles:
                self._profiles[critical] = analysis.fitter.profile(
                    analysis.predictors, places, critical
                )
            limits = self._profiles[critical]
        return summarise(fit, self._plain.facts, self._plain.components, confidence, limits)

    def term_tests(self) -> pd.DataFrame:
        """Test each term that no interaction contains, by leaving it out.

        The columns are ``statistic``, ``df``, ``p_value``, ``test`` and ``note``. The test is by
        the likelihood ratio or, under a design or with robust standard errors, Wald's.
        """
        return self._term_tests.copy()

    def main_effect_tests(self) -> pd.DataFrame:
        """Test each term that an interaction contains, in the model without those interactions.

        These are the tests of type II. See `term_tests` for the columns.
        """
        return tests.main_effect_tests(self._analysis)

    def variance_tests(self) -> pd.DataFrame:
        """Test each random term, and each of its slopes, by leaving it out.

        A variance of 0 is on the boundary, so the likelihood ratio is referred to an equal mixture
        of chi-squared on ``df`` − 1 and ``df``. See `term_tests` for the columns.
        """
        return self._variance_tests.copy()

    def proportional_odds_test(self) -> pd.DataFrame:
        """Test each term for slopes that differ by threshold. See `term_tests` for the columns."""
        return tests.proportional_odds_test(self._analysis)

    def slopes_by_cut(self, column: str, *, confidence: float = 0.95) -> pd.DataFrame:
        """Return a column's slope at each cut, were it non-proportional, after its common one.

        Under the logit link they are logarithms of odds ratios. A measurement is cut into fifths.
        """
        return cuts.slopes_by_cut(self._analysis, column, confidence)

    def scale_test(self) -> pd.DataFrame:
        """Test each term for an effect on the scale. See `term_tests` for the columns."""
        return tests.scale_test(self._analysis)

    def compare(self, other: "RegressionEstimates") -> pd.DataFrame:
        """Compare this model with another on the same rows.

        There is a row for each, with the larger last. If it contains the other, it has the test.
        """
        if not isinstance(other, RegressionEstimates):
            raise ValueError(
                f"compare takes another result of regress; got {type(other).__name__}."
            )
        pair = sorted((self, other), key=lambda each: each._analysis.fit.n_parameters)
        given = {each._plain.quadrature_points for each in pair if each._plain.components}
        if len(given - {None}) > 1:
            raise ValueError(
                "The models approximate their likelihoods differently. Fit both with the same "
                + argument("quadrature_points")
                + "."
            )
        outcome = comparison.compare(*comparison.alike(pair[0]._analysis, pair[1]._analysis))
        index = pd.Index([each._description(pair) for each in pair], name="model")
        none = tests.untested("")
        table = tests.outcome_table([none, outcome], index)
        table["df"] = table["df"].where(table["df"] > 0)
        for place, name in enumerate(("n_parameters", "log_likelihood", "aic", "bic")):
            table.insert(place, name, [getattr(each._summary, name) for each in pair])
        return table

    def contrasts(self, term: str, at: Any = None, *, confidence: float = 0.95) -> pd.DataFrame:
        """Compare each two categories of a term, on the latent scale.

        Each is the later category less the earlier, as in the summary.
        The columns that interact with the term are averaged over the rows. ``p_value`` has Holm's
        adjustment, and the intervals have Bonferroni's, so that they hold together.

        Parameters
        ----------
        term : str
            A column, or several joined by ":" to compare their combinations. ``"a | b"`` compares
            the categories of a within each of b.
        at : dict from columns to values, optional
            For another column, the values to compare within. For the term's own, those to compare.
        confidence : float, default 0.95
        """
        return contrasts.contrasts(self._analysis, term, at, confidence)

    def hypothesis(self, text: str | list[str], *, confidence: float = 0.95) -> pd.DataFrame:
        """Test linear equations in the coefficients, such as ``"a - b = 0"``, by Wald's test.

        Names are as in the summary. ``estimate`` is the left side less the right. Several
        equations, in a list or with commas between them, also get a row that tests them jointly.
        """
        return contrasts.hypothesis(self._analysis.fit, text, confidence)

    @cached_property
    def _term_tests(self) -> pd.DataFrame:
        return tests.term_tests(self._analysis)

    @cached_property
    def _variance_tests(self) -> pd.DataFrame:
        return tests.variance_tests(self._analysis)

    @cached_property
    def _summary(self) -> RegressionSummary:
        return self.summary()

    def _description(self, pair: list["RegressionEstimates"]) -> str:
        """Return the formula, and the settings in which the two models differ."""
        names = ("scale", "nonproportional", "thresholds", "family", "link")
        settings = [
            f"{name}={getattr(self._plain, name)}"
            for name in names
            if getattr(self._plain, name) is not None
            and getattr(pair[0]._plain, name) != getattr(pair[1]._plain, name)
        ]
        return ", ".join([self._plain.facts.formula, *settings])
