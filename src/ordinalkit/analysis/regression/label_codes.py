"""Ask about a numeric predictor whose numbers behave as labels, such as raters' codes."""

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.formulas.model_terms import ModelTerms
from ordinalkit.analysis.regression.sample import Sample
from ordinalkit.audit.clusters import candidates_in
from ordinalkit.core.types import Floats, Ints
from ordinalkit.data.reading.table import Table
from ordinalkit.features.kinds.naming import is_named_as_a_measure
from ordinalkit.features.kinds.numbering import ask_if_labels, behaves_as_labels, whole_numbers

_MOST_ROWS = 10_000
_FEWEST_VALUES = 8


def ask_about_label_codes(table: Table, terms: ModelTerms, sample: Sample) -> None:
    """Add a question for each such column that is a term of its own."""
    plain = [t[0].value for t in terms.location.fixed if len(t) == 1 and t[0].kind == "column"]
    rows = slice(None, None, len(sample.ranks) // _MOST_ROWS + 1)
    ranks = sample.ranks[rows]
    for name in plain:
        if name not in table.columns:  # it is worked out from the visits
            continue
        if sample.X[name].dtype == "category" or table.declared_kind(name):
            continue
        values = sample.X[name].to_numpy()[rows]
        if whole_numbers(values) is None or len(pd.unique(values)) < _FEWEST_VALUES:
            continue
        # Hours or doses may have a rough effect too, so the name breaks the tie.
        if not is_named_as_a_measure(name) and behaves_as_labels(values, ranks):
            others = [other for other in table.columns if other not in (name, sample.response)]
            groups = _units_described_by(values, table, others, sample.origin[rows])
            ask_if_labels(table, name, values, ranks, groups)


def _units_described_by(values: Floats, table: Table, names: list[str], rows: Ints) -> Ints | None:
    """Return the finest groups that have one value each, as patients have one age."""
    n_values, found = len(pd.unique(values)), []
    for candidate in candidates_in(table, names, rows):
        of_group = np.empty(len(candidate.sizes))
        of_group[candidate.groups] = values
        if len(of_group) > n_values and np.array_equal(of_group[candidate.groups], values):
            found.append(candidate.groups)
    return max(found, key=np.max, default=None)
