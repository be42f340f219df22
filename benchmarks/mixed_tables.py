"""Test errors of `auto` on tables with text, dates and curves, beside its peers.

AutoGluon needs an environment of its own. There, run this file with ``--sides AutoGluon``.
"""

import argparse
import os
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

DATA = Path(os.environ.get("ORDINALKIT_DATA", Path(__file__).parents[2] / "shared" / "data"))
TABLES = "film-sentences", "sentence-levels", "clothing-reviews", "company-ratings", "arm"
MINILM = "Xenova/all-MiniLM-L6-v2"


def auto(X, y, X_test, text_model=None):
    import ordinalkit as ok

    has_text = any(_is_text(column) for _, column in X.items())
    return ok.AutoOrdinal(text_model=text_model if has_text else None).fit(X, y).predict(X_test)


def tfidf_and_ridge(X, y, X_test):
    """Words and pairs of words, with the penalty searched by five folds."""
    from sklearn.compose import make_column_transformer
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import RidgeCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    texts = [name for name, column in X.items() if _is_text(column)]
    numbers = list(X.select_dtypes("number"))
    others = [name for name in X if name not in [*texts, *numbers]]
    columns = make_column_transformer(
        *(
            (TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True), name)
            for name in texts
        ),
        (make_pipeline(SimpleImputer(), StandardScaler()), numbers),
        (OneHotEncoder(handle_unknown="ignore"), others),
    )
    X, X_test = (frame.fillna(dict.fromkeys(texts + others, "")) for frame in (X, X_test))
    return make_pipeline(columns, RidgeCV([0.3, 1, 3, 10], cv=5)).fit(X, y).predict(X_test)


def skrub(X, y, X_test):
    from skrub import tabular_pipeline

    return tabular_pipeline("regressor").fit(X, y).predict(X_test)


def autogluon(X, y, X_test):
    from autogluon.tabular import TabularPredictor

    with TemporaryDirectory() as folder:
        model = TabularPredictor("level", "regression", path=folder, verbosity=0)
        # On text, its forests overrun the limit by many minutes.
        skipped = ["RF", "XT"] if any(_is_text(column) for _, column in X.items()) else []
        model.fit(X.assign(level=y), time_limit=60, num_cpus=1, excluded_model_types=skipped)
        return model.predict(X_test)


SIDES = {
    "auto": auto,
    "with MiniLM": lambda *rows: auto(*rows, MINILM),
    "TF-IDF and ridge": tfidf_and_ridge,
    "skrub": skrub,
    "AutoGluon": autogluon,
}


def _is_text(column):
    return column.dtype.kind == "O" and column.nunique() > len(column) / 2


def run(table, side):
    """Return the test MAE, and the CPU seconds. A peer regresses the level, to be rounded."""
    train, test = (
        pd.read_csv(DATA / "mixed" / f"{table}-{part}.csv") for part in ("train", "test")
    )
    y, started = train.iloc[:, -1], time.process_time()
    with warnings.catch_warnings(action="ignore"):
        found = side(train.iloc[:, :-1], y, test.iloc[:, :-1])
    errors = np.clip(np.round(found), y.min(), y.max()) - test.iloc[:, -1]
    return np.abs(errors).mean(), time.process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sides", nargs="+", choices=SIDES, default=list(SIDES)[:-1])
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    options = parser.parse_args()
    if "auto" in options.sides:
        auto(
            pd.DataFrame({"x": np.arange(99) % 7}), np.arange(99) % 3, pd.DataFrame({"x": [1]})
        )  # which compiles
    print(
        f"| MAE (CPU seconds) | {' | '.join(options.sides)} |\n| :-- |"
        + " --: |" * len(options.sides)
    )
    for table in options.tables:
        cells = ("{:.3f} ({:.1f})".format(*run(table, SIDES[side])) for side in options.sides)
        print(f"| {table} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
