"""A regression's findings, in plain sentences."""

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.core.messages import listing
from ordinalkit.core.output.document import format_p_value
from ordinalkit.inference.notes import Facts
from ordinalkit.inference.summary import RegressionSummary

_MOST_SENTENCES = 8
_EVENTS = {
    "cumulative": "a higher {}",
    "adjacent": "the next level of {}",
    "sequential": "going on past a level of {}",
}


def findings(
    analysis: Analysis,
    facts: Facts,
    summary: RegressionSummary,
    tables: dict[str, pd.DataFrame],
) -> list[str]:
    """Say what each term does, the clearest first, and whether the model's assumption holds."""
    design = analysis.designs.location
    tests, level = tables["term_tests"]["p_value"], 1 - summary.confidence
    tests = tests[tests.index.isin(design.terms)]
    clear = tests[tests < level].sort_values(kind="stable")
    left_out = (
        f", after {summary.n_dropped:,} were left out for blanks" if summary.n_dropped else ""
    )
    sentences = [
        f"The model explains {facts.response} in {summary.n_rows:,.0f} rows{left_out}."
        + (" Each effect holds the other terms fixed." if len(design.terms) > 1 else "")
    ]
    if not summary.converged:
        sentences.append("The fit did not converge, so read the notes below before any figure.")
    wording = _Wording(analysis, summary)
    sentences += [wording.of(term, p) for term, p in clear.head(_MOST_SENTENCES).items()]
    if len(clear) > _MOST_SENTENCES:
        sentences.append(
            f"There are clear effects of {listing(clear.index[_MOST_SENTENCES:])} too."
        )
    unclear = tests[tests >= level]
    if 0 < len(unclear) <= 2:
        sentences += [wording.of(term, p, is_clear=False) for term, p in unclear.items()]
    elif len(unclear):
        sentences.append(f"The rows show no clear effect of {listing(unclear.index)}.")
    checks = tables["proportional_odds_test"]["p_value"].dropna()
    if len(doubtful := checks[checks < level / max(len(checks), 1)]):
        sentences.append(
            f"The effect of {listing(doubtful.index)} differs between the cuts of "
            f"{facts.response}, so one figure for all cuts is an average."
        )
    return sentences


class _Wording:
    def __init__(self, analysis: Analysis, summary: RegressionSummary) -> None:
        self.analysis, self.summary = analysis, summary
        self.design = analysis.designs.location
        self.percent = f"{100 * summary.confidence:g}%"
        self.event = _EVENTS[analysis.fit.layout.family].format(analysis.sample.response)

    def of(self, term: str, p: float, *, is_clear: bool = True) -> str:
        """Describe a term, by its strongest coefficient if it has several."""
        variables, test = self.design.terms[term], f"p {format_p_value(p, '= ')}"
        if len(variables) > 1:
            first, *others = (" and ".join(sorted(self.design.columns_of([v]))) for v in variables)
            verb = "depends" if is_clear else "does not clearly depend"
            return f"The effect of {first} {verb} on {' and '.join(others)} ({test})."
        lead = "" if is_clear else f"The rows show no clear effect of {term}. "
        if variables[0] in self.design.curves:
            columns = tuple(f"{name}: " for name in self.design.columns_of(variables))
            table = self.summary.quartile_effects
            rows = table[table.index.str.startswith(columns)] if len(table) else table
        else:
            places = self.analysis.fit.places(self.design.term_columns[term])
            rows = self.summary.coefficients.loc[[self.analysis.fit.names[i] for i in places]]
        if not len(rows := rows.dropna(subset="statistic")):
            return lead or f"{term} has a clear effect ({test})."
        name = rows["statistic"].abs().idxmax()
        subject = self._subject(str(name), variables[0])
        several = f"over all of {term}, " if len(self.design.term_columns[term]) > 1 else ""
        return f"{lead}{subject} {self._effect(rows.loc[name])}; {several}{test})."

    def _subject(self, name: str, variable: str) -> str:
        if variable in self.design.curves:
            column, _, span = name.rpartition(": ")
            return f"A rise in {column} from {span}"
        if variable in self.design.levels:
            return f"Against {self.design.levels[variable][0]}, {name}"
        return f"One unit more of {name}"

    def _effect(self, row: pd.Series) -> str:
        if "odds_ratio" in row:
            value, low, high = row[["odds_ratio", "odds_lower", "odds_upper"]]
            verb = f"multiplies the odds of {self.event} by"
        else:
            value, low, high = row[["estimate", "lower", "upper"]]
            verb = f"moves the latent scale towards {self.event} by"
        decimals = int(np.clip(1 - np.floor(np.log10(max(high - low, 1e-300))), 2, 8))
        value, low, high = (f"{each:,.{decimals}f}" for each in (value, low, high))
        return f"{verb} {value} ({self.percent} interval {low} to {high}"
