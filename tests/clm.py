"""The two tables that R's clm was run on, coded as R codes them."""

import pandas as pd

from tests.reference import shared

HOUSING_TERMS = {
    "Infl": ["InflMedium", "InflHigh"],
    "Type": ["TypeApartment", "TypeAtrium", "TypeTerrace"],
    "Cont": ["ContHigh"],
}


def wine():
    """Return X, y and no weights."""
    table = pd.read_csv(shared("data/tables/wine-bitterness.csv"))
    X = pd.DataFrame({"tempwarm": table.temp == "warm", "contactyes": table.contact == "yes"})
    return X.astype(float), table.rating, None


def housing():
    """Return X, y and the weights."""
    table = pd.read_csv(shared("data/tables/housing-satisfaction.csv"))
    X = pd.get_dummies(table[list(HOUSING_TERMS)], prefix_sep="", dtype=float)
    y = table.Sat.astype(pd.CategoricalDtype(["Low", "Medium", "High"], ordered=True))
    return X[[name for names in HOUSING_TERMS.values() for name in names]], y, table.Freq
