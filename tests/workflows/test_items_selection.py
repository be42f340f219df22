"""Which columns `item_analysis` takes for items, in tables as people keep them."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import ordinalkit as ok
from tests.questionnaires import questionnaire

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
AGREE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
WORDS = ["calm", "happy", "rested", "glad", "keen", "sure"]


@pytest.mark.parametrize("items", [None, "q*"])
@pytest.mark.parametrize(
    ("name", "computed"),
    [
        ("q3r", lambda rows: 6 - rows.q3),
        ("q_band", lambda rows: 1 + np.digitize(rows.sum(axis=1), [12, 16, 20, 24])),
        ("q_mean", lambda rows: rows.mean(axis=1).round()),
    ],
)
def test_a_column_that_was_computed_from_the_items_is_left_out(name, computed, items):
    table = questionnaire()
    with pytest.warns(UserWarning, match=f"Left out '{name}', which is a"):
        found = ok.item_analysis(table.assign(**{name: computed}), items)
    assert_frame_equal(found.reliability, ok.item_analysis(table).reliability)


def test_a_computed_column_stays_if_it_is_listed_by_name():
    table = questionnaire().assign(q3r=lambda rows: 6 - rows.q3)
    with pytest.warns(UserWarning, match="'q3r' is a recoding of 'q3'"):
        assert len(ok.item_analysis(table, list(table), factors=1).items) == 7
    assert "q3" not in ok.item_analysis(table, ["q3r", "q*"]).items.index


def test_a_pattern_skips_a_total_with_too_many_levels():
    table = questionnaire(blanks=0.05).assign(q_total=lambda rows: rows.sum(axis=1))
    assert len(ok.item_analysis(table, "q*").items) == 6
    with pytest.raises(ValueError, match="'q_total' holds no ordered levels"):
        ok.item_analysis(table, list(table))


def test_items_that_discriminate_sharply_are_not_taken_for_totals():
    for seed in range(10):
        table = questionnaire(100, seed, slopes=np.full(6, 4.0)).set_axis(WORDS, axis=1)
        assert len(ok.item_analysis(table, factors=1).items) == 6


@pytest.mark.parametrize("cell", [6, 0, 2.5, 44])
def test_one_number_off_the_scale_is_asked_about(cell):
    table = questionnaire().set_axis(WORDS, axis=1)
    typed, blank = table.copy(), table.copy()
    typed.loc[7, "glad"], blank.loc[7, "glad"] = cell, np.nan
    with pytest.raises(ValueError, match=f"'glad' has {cell} in 1 of the rows"):
        ok.item_analysis(typed)
    found = ok.item_analysis(typed, schema={"glad": {"missing": [cell]}})
    assert_frame_equal(found.scores(), ok.item_analysis(blank).scores())


def test_a_misspelt_label_is_asked_about_with_its_correction():
    table = questionnaire().set_axis(WORDS, axis=1).map(lambda x: AGREE[int(x) - 1])
    typed = table.copy()
    typed.loc[table.index[table.glad == "Agree"][0], "glad"] = "Agre"
    with pytest.raises(ValueError, match=r"'recode': {'Agre': 'Agree'}"):
        ok.item_analysis(typed)
    found = ok.item_analysis(typed, schema={"glad": {"recode": {"Agre": "Agree"}}})
    assert_frame_equal(found.scores(), ok.item_analysis(table).scores())


def test_a_seldom_chosen_top_level_is_not_asked_about():
    table = questionnaire().sub(3).clip(0, 1)
    table.loc[::40] = 2
    table.loc[0, "q1"] = 3
    assert len(ok.item_analysis(table, factors=1).items) == 6


def test_one_code_in_every_item_has_one_answer():
    table = questionnaire(blanks=0.05).fillna(-99)
    with pytest.raises(ValueError, match=r"in every column of the table: missing=\[-99"):
        ok.item_analysis(table)


def test_the_commonest_answers_of_a_symptom_scale_are_no_duplicates_but_copies_are():
    table = questionnaire(600, slopes=np.full(9, 2.0)).sub(2).clip(0, 3)
    table = table.assign(total=table.sum(axis=1), sex=np.arange(600) % 2)
    assert "duplicates" not in repr(ok.item_analysis(table))
    copied = pd.concat([table, table.sample(150, random_state=0)])
    assert "duplicates" in repr(ok.item_analysis(copied))


def test_the_pictures_leave_out_the_question_that_a_grid_shares():
    table = questionnaire().set_axis([f"How do you feel? [{word}]" for word in WORDS], axis=1)
    (axes,) = np.ravel(ok.item_analysis(table).plot("loadings"))
    assert [label.get_text() for label in axes.get_yticklabels()] == WORDS


def test_the_findings_say_which_label_a_high_score_goes_with():
    table = questionnaire().map(lambda x: AGREE[int(x) - 1])
    for order in AGREE, AGREE[::-1]:
        assert f"on q goes with “{order[-1]}” in q3" in repr(ok.item_analysis(table, order=order))


def test_copies_that_differ_in_their_source_are_still_duplicates():
    table = questionnaire(400, slopes=np.full(16, 1.0)).assign(source="first")
    copied = pd.concat([table, table.head(120).assign(source="second")])
    assert "120 rows are duplicates" in repr(ok.item_analysis(copied))


def test_the_items_may_be_a_frames_index_of_columns():
    table = questionnaire()
    assert len(ok.item_analysis(table, table.columns[:4]).items) == 4
    assert len(ok.agreement(table, table.columns[:4]).raters) == 4
