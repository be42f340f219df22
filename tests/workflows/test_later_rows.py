import numpy as np
import pandas as pd
import pytest

import ordinalkit as ok
from benchmarks import drift
from ordinalkit.experiments.config.files import read_plan
from ordinalkit.prediction.selection.runs.recipes import Recipe
from tests.cli.commands import succeed

QUIET = {"n_jobs": 1, "notify": lambda note: None}


@pytest.fixture
def tables():
    return drift.drifting(np.random.default_rng(0), 600)


def test_every_split_tests_on_later_rows(tables, monkeypatch):
    rows, fitted, fit = tables[0].sample(frac=1, random_state=0), [], Recipe.fit

    def recorded(self, rows, *arguments):
        fitted.append(rows.time)
        return fit(self, rows, *arguments)

    monkeypatch.setattr(Recipe, "fit", recorded)
    found = ok.compare(rows, "y", time="date", models=["pom"], folds=3, **QUIET)
    starts = rows.date[found.predictions.index].groupby(found.predictions.split).min()
    assert sorted({len(time) for time in fitted}) == [(rows.date < day).sum() for day in starts]
    assert found.by_period.rows.sum() == len(found.predictions)
    errors = (found.predictions.true - found.predictions.pom).abs()
    assert found.by_period.pom.tolist() == pytest.approx(
        errors.groupby(found.predictions.split).mean().tolist()
    )
    assert "Means over 3 periods" in repr(found)


@pytest.mark.slow
def test_the_claimed_error_is_that_of_the_next_period():
    runs = pd.DataFrame([drift.one_run(seed, "date", ["pom"]) for seed in range(40)]).mean()
    assert runs["Claimed MAE"] == pytest.approx(runs["In the next period"], rel=0.15)


@pytest.mark.slow
@pytest.mark.parametrize(
    "spelt",
    [
        lambda dates: dates.dt.strftime("%d/%m/%Y"),
        lambda dates: dates.dt.strftime("%d %B %Y"),
        lambda dates: (dates - dates.min()).dt.days,
    ],
)
def test_a_time_may_be_spelt_in_any_way(tables, spelt):
    rows, options = tables[0], {"time": "date", "drop": "date", "models": ["pom"], **QUIET}
    found = ok.compare(rows.assign(date=spelt(rows.date)), "y", **options)
    assert found.predictions.equals(ok.compare(rows, "y", **options).predictions)


@pytest.mark.parametrize(
    ("values", "message"),
    [(["north", "south"], "needs dates, numbers or ordered"), ([7], "the same 'when'")],
)
def test_a_time_that_orders_nothing_is_refused(tables, values, message):
    rows = tables[0].assign(when=np.resize(values, len(tables[0])))
    with pytest.raises(ValueError, match=message):
        ok.compare(rows, "y", time="when", **QUIET)


def test_a_test_table_is_scored_and_never_fitted(tables):
    rows, later = tables
    found = ok.compare(rows, "y", test=later[later.columns[::-1]], models=["pom"], **QUIET)
    predicted = found.best_model.predict(later)
    assert found.predictions.pom.equals(pd.Series(predicted, later.index))
    assert found.leaderboard.set_index("model").mae["pom"] == ok.metrics.mae(later.y, predicted)


def test_a_test_table_may_have_new_levels_and_categories(tables):
    rows, later = (each.assign(site=np.resize(list("ab"), len(each))) for each in tables)
    later.iloc[0, -2:] = [6, "c"]
    found = ok.compare(rows, "y", test=later, models=["pom"], **QUIET)
    assert (found.n_failed, found.predictions.true.iloc[0]) == (0, 6)


def test_a_test_table_of_training_rows_or_with_no_labels_is_named(tables):
    rows, later = tables
    found = ok.compare(rows, "y", test=rows[:100], models=["pom"], **QUIET)
    assert any("100 of the 100 rows" in note for note in found.notes)
    with pytest.raises(ValueError, match="needs the true labels"):
        ok.compare(rows, "y", test=later.drop(columns="y"), **QUIET)
    with pytest.raises(ValueError, match="Leave out"):
        ok.compare(rows, "y", test=later, folds=3, **QUIET)


@pytest.mark.slow
def test_the_commands_and_experiment_files_take_both(tables, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, rows in zip(("train.csv", "test.csv"), tables, strict=True):
        rows.to_csv(name, index=False)
    succeed("compare", "train.csv", "--time=date", "--test=test.csv", "--models=pom", "--out=out")
    assert "mae by period" in (tmp_path / "out/report.html").read_text()
    succeed("fit", "train.csv", "--time=date", "--model=forest", "--out=forest.skops")
    succeed("predict", "forest.skops", "test.csv", "--coverage=0.9")
    dataset = '[[datasets]]\nsource = "train.csv"\ntime = "date"\ntest = "test.csv"\n'
    (tmp_path / "plan.toml").write_text('models = ["pom"]\n' + dataset)
    (split,) = read_plan("plan.toml").experiments[0].datasets[0].splits
    assert (len(split.train), len(split.test)) == tuple(map(len, tables))
