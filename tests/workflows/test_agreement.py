"""`agreement` and ``ordinalkit agreement``, on simulated ratings."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.metrics import cohen_kappa_score

import ordinalkit as ok
from tests.cli.commands import refusal, succeed
from tests.questionnaires import crowd, wide_ratings

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
GRADES = ["poor", "fair", "good", "very good", "excellent"]
ROLES = {"case": "case", "rater": "rater", "rating": "rating"}


def wide(n_cases=200, **settings):
    return wide_ratings(np.random.default_rng(0), n_cases, **settings)


def long(table):
    cells = table.rename_axis("case").reset_index()
    return cells.melt("case", var_name="rater", value_name="rating").dropna()


def test_a_wide_and_a_long_table_are_recognised_and_give_the_same():
    table = wide(blanks=0.3)
    first = ok.agreement(table.assign(length=np.arange(200) * 7))
    second = ok.agreement(long(table).sample(frac=1, random_state=0).set_axis(list("abc"), axis=1))
    assert_frame_equal(first.coefficients, second.coefficients)
    assert_allclose(first.raters, second.raters)
    assert_allclose(first.consensus, second.consensus)
    assert first.recommended == "krippendorff"
    assert "icc_2_1" not in first.coefficients.index


def test_a_rater_who_avoids_the_ends_of_the_scale_is_found_and_a_feature_is_not():
    table = wide().set_axis(["ann", "bo", "cy", "gpt"], axis=1)
    table = table.assign(gpt=table.gpt.clip(2, 4), grade=np.arange(200) % 3 + 1)
    assert list(ok.agreement(table).raters.index) == ["ann", "bo", "cy", "gpt"]
    assert list(ok.agreement(table[["ann", "gpt"]]).raters.index) == ["ann", "gpt"]


def test_shrout_and_fleisss_small_wide_table_gives_their_six_correlations():
    rows = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    found = ok.agreement(pd.DataFrame(rows).add_prefix("judge")).coefficients.estimate
    assert_allclose(found.filter(like="icc"), [0.17, 0.29, 0.71, 0.44, 0.62, 0.91], atol=5e-3)


def test_several_criteria_of_a_long_table_are_not_taken_for_raters():
    table = long(wide()).assign(style=lambda rows: 6 - rows.rating)
    with pytest.raises(ValueError, match="one of 'rating', 'style'"):
        ok.agreement(table)


@pytest.mark.parametrize("weights", ["quadratic", "linear", None])
def test_two_raters_get_cohens_kappa(weights):
    table = wide(blanks=0.1)[["r1", "r2"]]
    expected = cohen_kappa_score(*table.dropna().to_numpy().T, weights=weights)
    assert ok.agreement(table, weights=weights).coefficients.estimate["kappa"] == pytest.approx(
        expected
    )


def test_the_errors_are_the_jackknifes():
    table = wide(60, blanks=0.2).dropna(thresh=2)
    found = [ok.agreement(table.drop(row), "r*").coefficients.estimate for row in table.index]
    jackknife = pd.DataFrame(found).std(ddof=0) * np.sqrt(len(table) - 1)
    assert_allclose(ok.agreement(table).coefficients.std_error[:5], jackknife[:5], rtol=0.07)


def test_labels_that_a_rater_never_used_keep_their_place():
    numbers = wide(blanks=0.1)
    numbers["r2"] = numbers.r2.clip(2, 3)
    labels = numbers.map(lambda x: "Don't know" if np.isnan(x) else GRADES[int(x) - 1])
    found = ok.agreement(labels, order=GRADES)
    assert_frame_equal(found.coefficients, ok.agreement(numbers).coefficients)
    assert list(found.consensus.consensus.cat.categories) == GRADES


def test_severity_and_skill_are_recovered_and_the_consensus_beats_the_median():
    table, truth, severity, noise = crowd(np.random.default_rng(0), 2000, 30)
    found = ok.agreement(table, **ROLES)
    assert np.corrcoef(found.raters.severity, severity)[0, 1] > 0.97
    assert np.corrcoef(np.log(found.raters.discrimination), -np.log(noise))[0, 1] > 0.85
    errors = np.abs(found.consensus.consensus - truth)
    assert errors.mean() < 0.85 * np.abs(table.groupby("case").rating.median() - truth).mean()
    assert found.consensus.probability.mean() == pytest.approx(np.mean(errors == 0), abs=0.06)
    assert errors[found.uncertain(200).index].mean() > 1.5 * errors.mean()


def test_raters_with_few_ratings_are_shrunk_towards_the_common_ones():
    table, _, severity, _ = crowd(np.random.default_rng(0), 200, 150)
    raters = ok.agreement(table, **ROLES).raters
    assert np.std(raters.severity - severity[raters.index]) < 0.85 * np.std(severity)
    assert raters.discrimination.between(1, 9).all()


def test_a_guessing_rater_is_named_and_does_not_move_the_consensus():
    table = wide(400)
    found = ok.agreement(table.assign(r5=np.random.default_rng(1).integers(1, 6, 400)), "r*")
    assert "less well than the rest: r5" in " ".join(repr(found).split())
    assert np.mean(found.consensus.consensus == ok.agreement(table).consensus.consensus) > 0.9


@pytest.mark.parametrize(
    ("noise", "verdict"), [(0.1, "is closer"), (0.6, "is not clearly"), (1.5, "is further")]
)
def test_one_rater_is_set_against_the_rest(noise, verdict):
    table = wide(300, severities=np.zeros(4), noise=np.array([0.6, 0.6, 0.6, noise]), blanks=0.1)
    assert f"r4 {verdict}" in repr(ok.agreement(table, against="r4"))


def test_a_rater_who_always_gives_the_middle_gets_no_credit():
    found = ok.agreement(wide().assign(r5=3), against="r5")
    assert found.comparison.estimate["with_others"] == pytest.approx(0, abs=1e-12)


def test_perfect_agreement_is_its_own_consensus():
    table = wide(severities=np.zeros(3), noise=0)
    found = ok.agreement(table)
    assert_allclose(found.coefficients.estimate, 1)
    assert_allclose(found.consensus.consensus, table.r1)
    assert found.consensus.probability.min() > 0.9


@pytest.mark.parametrize(
    ("table", "arguments", "message"),
    [
        (wide()[["r1"]], {}, "two or more raters"),
        (wide(2), {"raters": "r*"}, "too few cases"),
        (wide() * 0, {"raters": "r*"}, "Every rating is 0"),
        (wide(), {"weights": "cubic"}, "'quadratic', 'linear'"),
        (wide(), {"against": "r9"}, "gave no rating"),
        (wide()[["r1", "r2"]], {"against": "r1"}, "at least two others"),
        (wide(), {"raters": "r*", "rater": "r1"}, "one or the other"),
        (pd.concat([long(wide()), long(6 - wide())]), ROLES, "two different ratings"),
    ],
)
def test_mistakes_get_a_clear_message(table, arguments, message):
    with pytest.raises(ValueError, match=message):
        ok.agreement(table, **arguments)


@pytest.mark.slow
def test_many_cases_and_raters_form_no_dense_table():
    table = crowd(np.random.default_rng(0), 30_000, 1_000)[0]
    tracemalloc.start()
    consensus = ok.agreement(table, **ROLES).consensus
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(consensus) == 30_000
    assert peak < 30_000 * 1_000 * 2


@pytest.mark.slow
def test_the_command_writes_a_folder_with_no_case_and_labels_for_compare(tmp_path):
    table = long(wide(blanks=0.2)).assign(words=lambda rows: rows["case"] % 17)
    table = table.assign(case="essay" + table["case"].astype(str), rater="<i>" + table.rater)
    table.to_csv(data := tmp_path / "marks.csv", index=False)
    labels, out = tmp_path / "labels.csv", tmp_path / "out"
    result = succeed("agreement", data, "--out", out, "--labels", labels, "--against", "<i>r1")
    assert "Krippendorff's alpha suits this design" in result.stdout
    assert not any(b"essay1" in path.read_bytes() for path in out.iterdir())
    assert "<i>r1" not in (out / "report.html").read_text()
    assert list(pd.read_csv(labels)) == ["case", "words", "consensus"]
    assert len(pd.read_csv(labels)) == table["case"].nunique()
    assert "Change --labels" in refusal(
        "agreement", data, "--consensus", labels, "--labels", labels
    )


@pytest.mark.slow
def test_the_intervals_cover():
    from benchmarks.items_accuracy import agreement_coverage

    assert agreement_coverage(100).min() >= 0.88


def named(table):
    return table.set_axis(["ann", "bo", "cy", "dee"][: table.shape[1]], axis=1)


@pytest.mark.parametrize(
    "computed",
    [
        lambda rows: rows.median(axis=1),
        lambda rows: rows.mean(axis=1).round(),
        lambda rows: rows.max(axis=1),
        lambda rows: np.random.default_rng(1).integers(1, 6, len(rows)),
    ],
    ids=["median", "mean", "highest", "unrelated"],
)
def test_a_column_that_may_be_no_rater_is_asked_about_unless_it_is_named(computed):
    table = named(wide(severities=np.zeros(3))).assign(final=computed)
    with pytest.raises(ValueError, match=r"'final' .* raters=\['ann', 'bo', 'cy'\]"):
        ok.agreement(table)
    assert len(ok.agreement(table, list(table)).raters) == 4
    assert len(ok.agreement(table, against="final").raters) == 4


def test_an_adjudicated_grade_beside_two_raters_is_asked_about():
    table = named(wide(severities=np.zeros(3)))
    table["cy"] = table.ann.where(table.ann == table.bo, table.cy)
    with pytest.raises(ValueError, match="'cy' follows from the other ratings"):
        ok.agreement(table)


def test_independent_raters_are_not_asked_about():
    for seed in range(20):
        table = named(wide_ratings(np.random.default_rng(seed), 150, blanks=0.1 * (seed % 2)))
        assert len(ok.agreement(table).raters) == 4


def test_a_table_with_a_row_for_each_rater_is_refused():
    table = wide(40).T.add_prefix("case").rename_axis("rater").reset_index()
    with pytest.raises(ValueError, match="Transpose"):
        ok.agreement(table)


def test_several_criteria_are_taken_one_at_a_time_or_as_part_of_the_case():
    style, facts = long(wide()), long(6 - wide(150))
    table = pd.concat([style.assign(criterion="style"), facts.assign(criterion="facts")])
    with pytest.raises(ValueError, match="'criterion' tells them apart"):
        ok.agreement(table, **ROLES)
    one = ok.agreement(table, subset='criterion == "facts"')
    assert_frame_equal(one.coefficients, ok.agreement(facts).coefficients)
    assert len(one.labelled_table()) == 150
    both = ok.agreement(table, **ROLES | {"case": ["case", "criterion"]})
    stacked = ok.agreement(pd.concat([wide(), 6 - wide(150)], ignore_index=True))
    assert_allclose(both.coefficients, stacked.coefficients)
    assert both.consensus.index.names == ["case", "criterion"]
    assert "criterion" in repr(both)


def test_a_wide_tables_identifier_names_the_cases_of_a_subset():
    table = wide(blanks=0.1).assign(half=np.arange(200) % 2)
    table.insert(0, "patient", [f"P{number // 2}" for number in range(200)])
    found = ok.agreement(table, subset="half == 1")
    expected = ok.agreement(table[table.half == 1].set_index("patient"), "r*")
    assert_frame_equal(found.consensus, expected.consensus, check_index_type=False)


def test_a_label_off_the_other_raters_scale_is_asked_about():
    table = named(wide()).map(lambda x: GRADES[int(x) - 1])
    table.loc[3, "bo"] = "unreadable"
    with pytest.raises(ValueError, match="'bo' has 'unreadable' in 1 of the rows"):
        ok.agreement(table)
    assert ok.agreement(table, missing=["unreadable"]).raters.n["bo"] == 199
