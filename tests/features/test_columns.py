from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from ordinalkit.features.columns import PrepareColumns
from tests.data.surveys import survey

X = survey()[["age", "income", "region", "pain"]].replace({"None": "Back", "Mild": "Head"})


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


def test_new_rows_are_matched_by_name():
    prepare = PrepareColumns().fit(X)
    for rows in (
        X.iloc[:, ::-1].assign(extra="x"),
        X.to_dict("records"),
        X.rename(columns=str.upper),
    ):
        pd.testing.assert_frame_equal(prepare.transform(rows), prepare.transform(X))
    with pytest.raises(ValueError, match="lacks columns that the model needs: 'age'"):
        prepare.transform(X.drop(columns="age"))


DAYS = np.append(np.arange(19_000.0, 19_019), np.nan)
DATES = pd.Series(pd.to_datetime(DAYS, unit="D"))
ZONES = ["Asia/Tokyo", "UTC"]


@pytest.mark.parametrize(
    "column",
    [
        DATES,
        DATES.dt.date,
        DATES.dt.date.astype("date32[pyarrow]"),
        DATES.dt.to_period("D"),
        DATES - pd.Timestamp(0),
        [t.tz_localize("UTC").tz_convert(ZONES[i % 2]) for i, t in enumerate(DATES)],
        pd.Series([*DAYS[:-1], pd.NA], dtype=object),
        [*map(Decimal, DAYS[:-1]), None],
    ],
)
def test_dates_and_boxed_numbers_are_one_column_of_numbers(column):
    frame = pd.DataFrame({"x": column})
    prepare = PrepareColumns(standardize=False, fill=False).fit(frame)
    np.testing.assert_array_equal(prepare.transform(frame), DAYS[:, None])
    assert prepare.transform(frame[-1:]).isna().all(axis=None)
    with pytest.raises(ValueError, match="0 sample"):
        prepare.transform(frame[:0])


def test_a_column_keeps_its_kind_after_the_fit():
    with pytest.raises(ValueError, match="'x' must hold numbers, as in the fit"):
        PrepareColumns().fit(pd.DataFrame({"x": DAYS})).transform(pd.DataFrame({"x": DATES}))
    dated = PrepareColumns().fit(pd.DataFrame({"x": DATES}))
    for cells in ["May"], [1_700_000_000_000], [2024]:
        with pytest.raises(ValueError, match="which is not a date"):
            dated.transform(pd.DataFrame({"x": cells}))
    as_text = pd.DataFrame({"x": DATES.dt.strftime("%Y-%m-%dT%H:%M:%SZ")})
    pd.testing.assert_frame_equal(dated.transform(as_text), dated.transform(DATES.to_frame("x")))


@pytest.mark.parametrize("cells", [DAYS.astype(str), [*DAYS[:-1], "?"], DATES.astype(str)])
def test_text_that_spells_measurements_is_read_as_in_a_file(cells):
    prepare = PrepareColumns(standardize=False, fill=False)
    np.testing.assert_array_equal(prepare.fit_transform(pd.DataFrame({"x": cells})), DAYS[:, None])
