import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from ordinalkit.preprocessing.columns import PrepareColumns
from tests.tables.surveys import survey

X = survey()[["age", "income", "region", "pain"]]


@parametrize_with_checks([PrepareColumns()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_it_agrees_with_scikit_learns_parts():
    parts = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), ["age", "income"]),
        (
            make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder()),
            ["region", "pain"],
        ),
        sparse_threshold=0,
    )
    train, test = X[:40], X[2:]
    np.testing.assert_allclose(
        PrepareColumns().fit(train).transform(test), parts.fit(train).transform(test), atol=1e-12
    )


@pytest.mark.parametrize("seed", range(5))
def test_weights_are_repeated_rows(seed):
    weights = np.random.default_rng(seed).integers(0, 4, len(X))
    weighted = PrepareColumns().fit(X, sample_weight=weights)
    repeated = PrepareColumns().fit(X.loc[X.index.repeat(weights)])
    np.testing.assert_allclose(weighted.transform(X), repeated.transform(X), atol=1e-12)


def test_a_baseline_has_no_column_and_numbers_keep_their_units():
    table = pd.DataFrame({"x": [1, 20, 300], "k": pd.Categorical(list("bab"), list("cba"))})
    prepare = PrepareColumns(standardize=False, baseline=True).fit(table)
    assert prepare.features_by_column() == {"x": ["x"], "k": ["k=a"]}
    assert prepare.transform(table).to_numpy().tolist() == [[1, 0], [20, 1], [300, 0]]


def test_categories_match_however_they_are_spelt_and_unseen_ones_are_blank():
    prepare = PrepareColumns().fit(pd.DataFrame({"k": ["North", "007", "x", "x"]}))
    new = pd.DataFrame({"k": [" NORTH", 7, "new", None]})
    names = prepare.get_feature_names_out()[prepare.transform(new).to_numpy().argmax(axis=1)]
    assert names.tolist() == ["k=North", "k=007", "k=x", "k=x"]


def test_columns_that_a_fold_leaves_constant_or_empty_give_zeros():
    table = pd.DataFrame({"a": [0.1] * 3, "b": [np.nan] * 3, "c": pd.Categorical([None] * 3)})
    assert PrepareColumns().fit_transform(table).to_numpy().tolist() == [[0, 0]] * 3


def test_reordered_columns_are_refused():
    with pytest.raises(ValueError, match="same order"):
        PrepareColumns().fit(X).transform(X.iloc[:, ::-1])
