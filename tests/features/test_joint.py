"""Entities' effects and interactions, and residual features, on generated tables."""

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

import ordinalkit as ok

pytestmark = pytest.mark.filterwarnings("ignore:.*unseen in training")

GENRES = np.array(["comedy", "drama", "horror", "war", "crime", "music"])
N_ROWS, N_TRAINING = 5000, 4000


def ratings(n_users=60, n_items=60, **sizes):
    """Return a table, its levels, and the latent parts that have the given deviations."""
    rng = np.random.default_rng(0)
    user, item = rng.integers(n_users, size=N_ROWS), rng.integers(n_items, size=N_ROWS)
    ticks, days = rng.random((N_ROWS, len(GENRES))) < 0.3, rng.integers(1000, size=N_ROWS)
    ticks[~ticks.any(axis=1), 0] = True
    price = rng.normal(size=N_ROWS)

    def of_user(*shape):
        return rng.normal(size=(n_users, *shape))[user]

    parts = {
        "users": of_user(),
        "items": rng.normal(size=n_items)[item],
        "taste": np.vecdot(of_user(len(GENRES)), ticks - ticks.mean(axis=0)),
        "drift": of_user() * (days - 500) / 290,
        "slope": of_user() * price,
        "factors": np.vecdot(of_user(2), rng.normal(size=(n_items, 2))[item]),
    }
    latent = sum(size * parts[name] for name, size in sizes.items()) + rng.normal(size=N_ROWS)
    table = pd.DataFrame(
        {
            "user": [f"user{each}" for each in user],
            "item": [f"item{each}" for each in item],
            "genres": ["|".join(GENRES[own]) for own in ticks],
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
            "price": price,
        }
    )
    return table, np.digitize(latent, [-3, -2, -1, 0, 1, 2, 3]), parts


def joint_names(prepare):
    words = "effect", "taste", "drift", "slope", "interaction", "residual"
    return [name for name in prepare.get_feature_names_out() if any(w in name for w in words)]


@pytest.mark.parametrize(
    ("part", "feature"),
    [
        ("taste", "user (taste for genres)"),
        ("drift", "user (drift with day)"),
        ("slope", "user (slope on price)"),
        ("factors", "user (interaction with item)"),
    ],
)
def test_an_interaction_is_found_and_recovered_on_new_rows(part, feature):
    table, y, parts = ratings(users=0.5, items=0.5, **{part: 1})
    prepare = ok.PrepareColumns(mix_numbers=True)
    held_out = prepare.fit_transform(table[:N_TRAINING], y[:N_TRAINING])
    new = prepare.transform(table[N_TRAINING:])
    assert joint_names(prepare) == [
        "user (effect)",
        "item (effect)",
        feature,
        "user (total of all effects)",
    ]
    assert np.corrcoef(new[feature], parts[part][N_TRAINING:])[0, 1] > 0.8
    # Cross-fitting: the training rows' total predicts their levels no better than new rows' does.
    total = "user (total of all effects)"
    on_training = np.corrcoef(held_out[total], y[:N_TRAINING])[0, 1]
    assert on_training < np.corrcoef(new[total], y[N_TRAINING:])[0, 1]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("with_time", [False, True])
def test_blanks_weights_of_0_and_few_stored_entities_are_taken(with_time):
    table, y, _ = ratings(users=1, factors=0.5, drift=2, n_items=4, n_users=40)
    table, y, rng = table[:2000].assign(nothing=np.nan), y[:2000], np.random.default_rng(0)
    table.loc[:199, "item"] = [f"once{row}" for row in range(200)]
    time = table.day if with_time else None
    table = table.mask(rng.random(table.shape) < 0.1)
    prepare = ok.PrepareColumns(mix_numbers=True)
    features = prepare.fit_transform(table, y, rng.integers(3, size=2000), time=time)
    assert "user (drift with day)" in features
    assert np.isfinite(features).all(axis=None)
    assert np.isfinite(prepare.transform(table)).all(axis=None)


def test_entities_with_no_effect_get_none():
    table, y, _ = ratings()
    assert joint_names(ok.PrepareColumns(mix_numbers=True).fit(table, y)) == []


def test_a_number_enters_no_other_feature_by_default():
    table, y, _ = ratings(users=1, slope=1)
    assert joint_names(ok.PrepareColumns().fit(table, y)) == ["user (effect)"]


def test_with_time_a_row_learns_only_from_earlier_ones():
    table, y, _ = ratings(users=1)
    features = ok.PrepareColumns().fit_transform(table, y, time=table.day)
    is_early = table.day < table.day.quantile(0.09)
    assert features.loc[is_early, "user (effect)"].nunique() == 1
    assert features.loc[~is_early, "user (effect)"].corr(pd.Series(y)) > 0.5


def test_a_model_uses_the_effects_of_groups_that_are_held_out_whole():
    table, y, _ = ratings(users=1.5, items=0.5)
    errors = []
    for groups in None, table.user[:N_TRAINING]:
        model = make_pipeline(ok.PrepareColumns(), ok.POM(alpha=1))
        model.fit(table[:N_TRAINING], y[:N_TRAINING], preparecolumns__groups=groups)
        errors.append(np.abs(model.predict(table[N_TRAINING:]) - y[N_TRAINING:]).mean())
    assert errors[1] < errors[0] + 0.04


@pytest.mark.slow
@pytest.mark.parametrize("keep_rows", [False, True])
def test_a_file_holds_entities_of_three_rows_by_digest(tmp_path, keep_rows):
    table, y, _ = ratings(users=1, items=1, factors=1, taste=1, drift=1)
    table.loc[:1, "user"], y[:2] = "seldom", y.max()
    model = make_pipeline(ok.PrepareColumns(keep_rows=keep_rows), ok.POM(alpha=1)).fit(table, y)
    ok.save(model, tmp_path / "model.skops")
    loaded = ok.load(tmp_path / "model.skops")
    np.testing.assert_array_equal(loaded.predict_proba(table), model.predict_proba(table))
    text = loaded[0].__getstate__()["_packed"]["text"]
    assert "user7" not in text
    rare, new = (loaded[0].transform(table[:1].assign(user=name)) for name in ("seldom", "new"))
    assert rare.equals(new) != keep_rows


def test_contributions_go_to_the_columns_that_a_feature_joins():
    table, y, _ = ratings(users=0.3, taste=1.5)
    table = table[["user", "genres", "price"]]
    model = make_pipeline(ok.PrepareColumns(), ok.POM(alpha=1)).fit(table, y)
    why = ok.explain(model, table[:30])
    expected = model.predict_proba(table[:30]) @ np.arange(8)
    np.testing.assert_allclose(why.contributions.sum(axis=1) + why.base, expected, atol=1e-9)
    sizes = why.contributions.abs().mean()
    assert min(sizes["user"], sizes["genres"]) > 5 * sizes["price"]


def stones(strength):
    """Return a price that a weight nearly determines, and a grade that follows the remainder."""
    rng = np.random.default_rng(0)
    weight, remainder, noise = rng.normal(size=(3, 1000))
    table = pd.DataFrame(
        {"weight": np.exp(weight), "other": rng.normal(size=1000)},
    ).assign(price=np.exp(2 * weight + 0.2 * remainder))
    return table, np.digitize(strength * remainder + noise, [-1, 0, 1]), remainder


def test_a_residual_is_what_least_squares_leaves():
    table, y, _ = stones(2)
    features = ok.PrepareColumns(mix_numbers=True).fit_transform(table, y)
    design = np.column_stack((np.ones(1000), np.log(table.weight), table.other))
    left = np.log(table.price) - design @ np.linalg.lstsq(design, np.log(table.price))[0]
    np.testing.assert_allclose(features["price (residual)"], left / left.std(ddof=0), atol=0.01)


def test_a_residual_that_predicts_nothing_is_left_out():
    table, y, _ = stones(0)
    assert joint_names(ok.PrepareColumns(mix_numbers=True).fit(table, y)) == []


def test_a_blank_makes_only_its_own_residual_blank():
    table, y, remainder = stones(2)
    table.loc[:199, "weight"] = np.nan
    prepare = ok.PrepareColumns(mix_numbers=True, fill=False)
    residuals = prepare.fit_transform(table, y)["price (residual)"]
    assert residuals[:200].isna().all()
    assert np.corrcoef(residuals[200:], remainder[200:])[0, 1] > 0.99


def test_auto_credits_a_residual_to_its_columns():
    table, y, _ = stones(2)
    auto = ok.AutoOrdinal(members=["pom"]).fit(table, y)
    why = ok.explain(auto, table[:20])
    expected = auto.predict_proba(table[:20]) @ np.arange(4)
    np.testing.assert_allclose(why.contributions.sum(axis=1) + why.base, expected, atol=1e-9)
    sizes = why.contributions.abs().mean()
    assert min(sizes["weight"], sizes["price"]) > 5 * sizes["other"]


def test_one_note_covers_the_unseen_categories_of_all_columns():
    prepare = ok.PrepareColumns().fit(pd.DataFrame({"a": ["x", "y"] * 5, "b": ["p", "q"] * 5}))
    with pytest.warns(UserWarning, match="The columns 'a'.*'b' have.* in 2 of the rows") as notes:
        prepare.transform(pd.DataFrame({"a": ["z", "x", "x"], "b": ["r", "r", "p"]}))
    assert len(notes) == 1
