import pytest
from pandas.testing import assert_frame_equal

from ordinalkit.experiments import Dataset, Experiment, Model, report, run
from tests.problems import graded


def results(datasets="ab", models=("baseline", "pom"), alpha=1.0, out=None, **splits):
    data = [Dataset(*graded(30, seed=ord(d)), name=d, **{"folds": 2} | splits) for d in datasets]
    settings = {"pom": {"alpha": alpha}, "baseline": {}}
    models = [Model(name, settings=settings[name], grid={}) for name in models]
    return run(Experiment(data, models), out=out, warn=False)


def pairs(made):
    return {(row.dataset, row.model): row.runs for row in made.results.summary().itertuples()}


@pytest.mark.slow
@pytest.mark.parametrize(
    "parts",
    [
        [{"datasets": "a"}, {"datasets": "b"}],
        [{"models": ["baseline"]}, {"models": ["pom"]}],
        [{"datasets": "a"}, {}, {"models": ["pom"]}],
    ],
)
def test_folders_give_the_report_of_one_experiment_with_all_their_runs(tmp_path, parts):
    folders = [tmp_path / str(place) for place in range(len(parts))]
    for part, folder in zip(parts, folders, strict=True):
        results(**part, out=folder)
    combined, whole = report(folders), report(results())
    assert_frame_equal(
        *(each.results.summary().set_index(["dataset", "model"]) for each in (combined, whole)),
        check_like=True,
    )
    assert_frame_equal(combined.ranks, whole.ranks)
    assert not combined.results.notices


def test_a_model_with_other_settings_is_told_apart_by_its_folder(tmp_path):
    folders = [tmp_path / "weak/out", tmp_path / "strong/out"]
    for alpha, folder in zip([1.0, 100.0], folders, strict=True):
        results("a", alpha=alpha, out=folder)
    made = report(folders)
    assert pairs(made) == {("a", m): 2 for m in ("baseline", "pom (weak/out)", "pom (strong/out)")}
    assert "other settings" in made.results.notices[0]


@pytest.mark.parametrize("splits", [{"seed": 1}, {"folds": 3}, {"repeats": 2}])
def test_means_over_other_splits_are_never_ranked_together(splits):
    made = report([results("a", ["baseline"]), results("a", ["pom"], **splits)])
    assert set(pairs(made)) == {("a (experiment 1)", "baseline"), ("a (experiment 2)", "pom")}
    assert made.ranks.empty
    assert "other splits" in made.results.notices[0]


def test_a_run_that_one_folder_lacks_comes_from_the_other(tmp_path):
    for name in "xy":
        results("a", out=tmp_path / name)
    next(tmp_path.glob("x/runs/*")).unlink()
    assert set(pairs(report([tmp_path / "x", tmp_path / "y"])).values()) == {2}
