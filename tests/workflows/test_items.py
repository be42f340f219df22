"""`item_analysis` and ``ordinalkit items``, on simulated questionnaires."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import ordinalkit as ok
from tests.cli.commands import refusal, succeed
from tests.questionnaires import SLOPES, answers, questionnaire

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
AGREE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def two_traits(n_rows=600):
    rng = np.random.default_rng(1)
    parts = [answers(rng, rng.normal(size=n_rows), SLOPES[:4], stem=s) for s in ("calm", "bold")]
    return pd.concat(parts, axis=1).assign(noise=rng.integers(1, 6, n_rows))


def test_each_factor_gives_a_scale_and_an_item_that_fits_none_is_named():
    found = ok.item_analysis(two_traits())
    assert list(found.scales) == ["calm", "bold"]
    assert found.unplaced == ["noise"]
    assert "noise fits no scale" in repr(found)
    assert list(found.scores())[::3] == ["calm_score", "bold_score"]
    alone = ok.item_analysis(two_traits(), "bold*")
    assert_frame_equal(found.scales["bold"].reliability, alone.reliability)
    assert_frame_equal(found.scales["bold"].scores(), alone.scores())


def test_a_reversed_item_is_turned_unless_the_user_settles_it():
    table = questionnaire(blanks=0.1)
    flipped = table.assign(q2=6 - table.q2)
    found = ok.item_analysis(flipped)
    assert list(found.items.query("reversed").index) == ["q2"]
    assert_allclose(found.scores(), ok.item_analysis(table).scores(), atol=1e-4)
    assert_allclose(found.scores()["mean"], table.mean(axis=1))
    with pytest.warns(UserWarning, match="other items of their scale run 'q2'"):
        kept = ok.item_analysis(flipped, reverse=[])
    assert kept.items.discrimination["q2"] < 0
    others = ok.item_analysis(flipped, reverse="q1,q3,q4,q5,q6")
    assert_allclose(others.scores().score, -found.scores().score, atol=1e-4)


def test_only_the_columns_that_share_a_scale_are_taken():
    rng = np.random.default_rng(0)
    table = questionnaire().set_axis(["sad", "tired", "tense", "low", "slow", "numb"], axis=1)
    others = {"sex": rng.integers(1, 3, 400), "school": rng.integers(1, 5, 400), "id": range(400)}
    found = ok.item_analysis(table.assign(**others, region=rng.integers(1, 6, 400)))
    assert list(found.items.index) == list(table)


def test_labels_and_non_answers_give_what_their_numbers_give():
    numbers = questionnaire(blanks=0.05)
    numbers["q1"] = numbers.q1.clip(lower=2)
    labels = numbers.map(lambda x: "Don't know" if np.isnan(x) else AGREE[int(x) - 1])
    with pytest.warns(UserWarning, match="Nobody chose the level 'Strongly disagree' in 'q1'"):
        found = ok.item_analysis(labels)
    assert_allclose(found.scores(), ok.item_analysis(numbers).scores())
    assert np.isfinite(found.scores(labels[:1].assign(q1="Strongly disagree")).score[0])


def test_labels_of_unknown_order_are_asked_about():
    words = ["mist", "drizzle", "rain", "storm", "flood"]
    table = questionnaire().map(lambda x: words[int(x) - 1])
    with pytest.raises(ValueError, match="order"):
        ok.item_analysis(table)
    expected = ok.item_analysis(questionnaire()).log_likelihood
    assert ok.item_analysis(table, order=words).log_likelihood == pytest.approx(expected)
    schema = {name: {"levels": words} for name in table}
    assert ok.item_analysis(table, schema=schema).log_likelihood == pytest.approx(expected)


def test_a_code_off_the_scale_is_asked_about():
    table = questionnaire(blanks=0.05)
    with pytest.raises(ValueError, match="99"):
        ok.item_analysis(table.fillna(99))
    found = ok.item_analysis(table.fillna(99), missing=[99])
    assert_allclose(found.scores(table.fillna(99)), ok.item_analysis(table).scores())


def test_binary_items_and_unequal_scales_recover_their_discriminations():
    table = questionnaire(6000)
    table = table.assign(
        q1=np.where(table.q1 > 3, "yes", "no"), q2=table.q2.clip(2, 4), q3=table.q3 > 2
    )
    items = ok.item_analysis(table).items
    assert np.all(abs(items.discrimination - SLOPES) < 3 * items.discrimination_std_error)


def test_counts_are_repeated_rows_and_sampling_weights_have_no_unit():
    table = questionnaire(200, blanks=0.1).assign(count=np.arange(200) % 3 + 1)
    repeated = ok.item_analysis(table.loc[table.index.repeat(table["count"])], "q*", cluster="none")
    counted = ok.item_analysis(table, weights="count")
    assert_allclose(counted.reliability, repeated.reliability, atol=1e-6)
    assert_allclose(counted.parameters, repeated.parameters, atol=1e-3)
    sampled = ok.item_analysis(table.assign(count=table["count"] * 50), sampling_weights="count")
    assert_allclose(sampled.parameters.estimate, repeated.parameters.estimate, atol=2e-3)
    assert np.all(sampled.reliability.std_error > 1.3 * repeated.reliability.std_error)
    assert np.median(sampled.parameters.std_error / repeated.parameters.std_error) > 1.3


def test_repeated_visits_are_found_and_widen_the_errors():
    rng = np.random.default_rng(0)
    table = answers(rng, rng.normal(size=80).repeat(6) + 0.3 * rng.normal(size=480))
    table["patient"] = [f"P{number}" for number in np.arange(80).repeat(6)]
    found, declared = ok.item_analysis(table), ok.item_analysis(table, cluster="patient")
    assert_frame_equal(found.reliability, declared.reliability)
    independent = ok.item_analysis(table, cluster="none").reliability
    assert np.all(found.reliability.std_error > 1.3 * independent.std_error)


def test_stacked_imputations_count_each_person_once():
    table = questionnaire(200, blanks=0.1).assign(**{".id": np.arange(200)})
    copies = [(table.fillna(3) if m else table).assign(**{".imp": m}) for m in range(4)]
    assert_frame_equal(
        ok.item_analysis(pd.concat(copies)).reliability, ok.item_analysis(table).reliability
    )


def test_an_item_that_is_no_curve_of_the_trait_misfits():
    rng = np.random.default_rng(0)
    trait = rng.normal(size=3000)
    table = answers(rng, trait, blanks=0.1)
    assert ok.item_analysis(table).item_fit.p_value.min() > 0.05
    table["q7"] = answers(rng, -1.5 * abs(trait - 0.7) + 1).q1
    fit = ok.item_analysis(table, factors=1).item_fit
    assert list(fit.query("p_value < 0.05").index) == ["q7"]


@pytest.mark.parametrize("design", [{}, {"sampling_weights": "w"}])
def test_only_the_item_with_dif_is_flagged_though_the_groups_means_differ(design):
    rng = np.random.default_rng(0)
    group = (np.arange(1500) % 3 == 0).astype(int)
    shifts = np.outer(group, [0, 0, 0.8, 0, 0, 0])
    table = answers(rng, rng.normal(size=1500) - 0.8 * group, shifts=shifts, blanks=0.05)
    table = table.assign(arm=np.array(["a", "b"])[group], w=rng.uniform(1, 3, 1500))
    dif = ok.item_analysis(table, by="arm", **design).dif
    assert list(dif.query("flagged").index) == ["q3"]
    assert dif.difference["q3"] == pytest.approx(0.7, abs=0.15)


def test_dif_allows_a_group_that_lacks_levels_or_an_item():
    table = questionnaire(300).assign(arm=np.arange(300) % 2)
    table.loc[table.arm == 1, "q1"] = np.nan
    table.loc[table.arm == 1, "q2"] = table.q2.clip(3, 4)
    dif = ok.item_analysis(table, by="arm").dif
    assert np.isnan(dif.p_value["q1"])
    assert list(dif.query("flagged").index) == ["q2"]


def test_a_constant_item_and_a_repeated_one_are_named():
    with pytest.warns(UserWarning, match="'q7': a constant item"):
        assert len(ok.item_analysis(questionnaire().assign(q7=[3, np.nan] * 200), "q*").items) == 6
    with pytest.warns(UserWarning, match="'q1', 'q7' has no finite estimate"):
        found = ok.item_analysis(questionnaire().eval("q7 = q1"), "q1,q7,q*")
    assert np.isnan(found.items.discrimination_std_error["q7"])


@pytest.mark.parametrize(
    ("rows", "arguments", "message"),
    [
        (10, {}, "too few rows"),
        (99, {"items": "q1,q2"}, "at least 3 items"),
        (99, {"items": "z*"}, "No column of the table matches 'z\\*'"),
        (99, {"items": "q*,x"}, "'x' holds no ordered levels"),
        (99, {"factors": 3}, "at most 2"),
        (99, {"reverse": "x"}, "not an item"),
        (99, {"family": "rasch"}, "'cumulative', 'adjacent'"),
        (99, {"by": "x"}, "groups"),
    ],
)
def test_mistakes_get_a_clear_message(rows, arguments, message):
    with pytest.raises(ValueError, match=message):
        ok.item_analysis(questionnaire(rows).assign(x=np.sqrt(np.arange(rows))), **arguments)


def test_a_saved_scale_scores_new_people_and_does_not_grow_with_the_rows(tmp_path):
    sizes, new = [], questionnaire(5, seed=3).set_axis(list("abcde"))
    for n_rows in 200, 5000:
        found = ok.item_analysis(questionnaire(n_rows))
        ok.save(found.model, tmp_path / "scale.skops")
        sizes.append((tmp_path / "scale.skops").stat().st_size)
    assert sizes[1] < 1.05 * sizes[0]
    loaded = ok.load(tmp_path / "scale.skops")
    assert_frame_equal(loaded.transform(new), found.scores(new))
    assert_allclose(ok.ScaleScorer().fit(questionnaire(5000)).predict(new), loaded.predict(new))
    assert loaded.transform(new * np.nan).isna().all(axis=None)
    with pytest.raises(ValueError, match="not among the item's levels"):
        loaded.transform(new.assign(q1=9))


@pytest.mark.slow
def test_the_command_writes_a_folder_with_no_person_and_scores_for_regress(tmp_path):
    table = two_traits().rename(columns={"calm1": "<b>$calm$1"})
    table = table.assign(who=[f"person{i}" for i in range(600)], age=np.arange(600) % 50)
    table.to_csv(data := tmp_path / "survey.csv", index=False)
    result = succeed("items", data, "--out", tmp_path / "out", "--scores", tmp_path / "scored.csv")
    assert "8 items form 2 scales" in result.stdout
    assert not any(b"person1" in path.read_bytes() for path in (tmp_path / "out").iterdir())
    assert "<b>$calm" not in (tmp_path / "out" / "report.html").read_text()
    assert len(ok.regress("noise ~ bold_score", tmp_path / "scored.csv").coefficients) == 1
    succeed("predict", tmp_path / "out" / "model.skops", data, "--out", tmp_path / "new.csv")
    assert (tmp_path / "new.csv").read_text() == (tmp_path / "scored.csv").read_text()
    assert "is a scale" in refusal(
        "predict", tmp_path / "out" / "model.skops", data, "--explain", 2
    )
    assert "Change --scores" in refusal("items", data, "--scores", data)


@pytest.mark.slow
def test_the_intervals_cover_and_dif_is_seldom_flagged_by_chance():
    from benchmarks.items_accuracy import dif_false_alarms, scale_coverage

    assert scale_coverage(40).min() >= 0.85
    assert dif_false_alarms(10) <= 0.2
