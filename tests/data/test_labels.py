"""Orders and non-answers, for targets, predictors and tabulated items."""

import random

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ordinalkit as ok
from ordinalkit.data.missing_codes import missing_value_codes
from ordinalkit.data.non_answers import non_answers
from ordinalkit.data.questions import OpenQuestions
from ordinalkit.data.reading.frames import TypedColumn
from ordinalkit.data.reading.labelled import LabelledColumn
from ordinalkit.data.reading.options import ReadOptions
from ordinalkit.data.reading.table import Table
from ordinalkit.data.scales import usual_order
from ordinalkit.data.target import read_target
from ordinalkit.data.vocabulary.language import languages, plain
from ordinalkit.features.schema_inference import infer_schema

seeded = settings(max_examples=25, deadline=None, derandomize=True, database=None)

SCALES = [
    "Less than 6 months|6-12 months|1-2 years|3-5 years|More than 5 years",
    "Under a week|1-4 weeks|1 month to 1 year|Over a year",
    "<$40,000|$40-$89,999|$90,000+",
    "Under $50k|$50-100k|$100k-$500k|$500k-$1M|$1M+",
    "$1-$9,999|$10,000 to $19,999|$20,000 or more",
    "0|1|2|3+",
    "1|2-10|11-100",
    "None|1-2 times|3-5 times|More than 5 times",
    "1-9 employees|10-49 employees|50+ employees",
    "(-5, 0]|(0, 2.5]|(2.5, inf]",
    "Menos de 6 meses|De 1 a 2 años|Más de 2 años",
    "unter 1.000 €|1.000 bis unter 2.500 €|2.500 € und mehr",
    "Moins d'un an|1 à 5 ans|Plus de 5 ans",
    "5000元以下|5000-1万元|1万元以上",
    "1 - Very hard|2|3|4|5 - Very easy",
    "Not at all (0)|1|2|A lot (3)",
    "Not difficult at all|Somewhat difficult|Very difficult|Extremely difficult",
    "Not at all worried|Not too worried|Somewhat worried|Very worried",
    "Very difficult|Difficult|Neither easy nor difficult|Easy|Very easy",
    "Strongly oppose|Somewhat oppose|Somewhat favor|Strongly favor",
    "Definitely not|Probably not|Might or might not|Probably yes|Definitely yes",
    "Trivial|Minor|Major|Critical|Blocker",
    "Stage I|Stage IIa|Stage IIb|Stage IV",
    "Totalmente en desacuerdo|En desacuerdo|Neutral|De acuerdo|Totalmente de acuerdo",
    "Muy insatisfecho|Insatisfecho|Ni satisfecho ni insatisfecho|Satisfecho|Muy satisfecho",
    "Pas du tout satisfait(e)|Peu satisfait(e)|Assez satisfait(e)|Très satisfait(e)",
    "Pas du tout d’accord|Plutôt pas d’accord|Plutôt d’accord|Tout à fait d’accord",
    "Sehr unzufrieden|Eher unzufrieden|Teils/teils|Eher zufrieden|Sehr zufrieden",
    "Nie|Selten|Manchmal|Häufig|Immer",
    "Péssimo|Ruim|Regular|Bom|Ótimo",
    "非常不满意|不满意|一般|满意|非常满意",
    "从不|很少|有时|经常|总是",
]


def labelled(codes, labels, name="q", **options):
    """Return a table of one column with value labels."""
    cells = pd.Series(np.asarray(codes, dtype=float))
    table = Table(cells.to_frame(name), ReadOptions(**options))
    column = TypedColumn(name, lambda: cells, table.rows)
    table.columns[name] = LabelledColumn(column, cells, {float(c): t for c, t in labels.items()})
    return table


def feature(table, name="q"):
    schema, frame = infer_schema(table, [name], wanted=[name])
    return schema[name], frame[name]


def answers(codes, strays=(), n_rows=200):
    return np.append(np.resize(codes, n_rows), np.repeat(strays, 8)).astype(int)


def slope(formula, data, **options):
    return ok.regress(formula, data, **options).coefficients["estimate"].iloc[0]


@pytest.mark.parametrize("scale", SCALES)
def test_labels_that_all_fit_a_scale_get_its_order(scale):
    labels = scale.split("|")
    assert usual_order(random.Random(0).sample(labels, len(labels))) == labels
    cells = np.resize(labels[::-1], 20 * len(labels))
    schema, _ = feature(Table(pd.DataFrame({"q": cells})))
    assert (schema.kind, schema.levels) == ("ordered category", labels)


@pytest.mark.parametrize(
    "labels",
    [
        "Low|Medium|High|Purple",
        "Very happy|Very tired|Somewhat hungry",
        "Good food|Bad service|Neutral decor",
        "1-5|3-8|9+",
        "1-2 cats|3-4 dogs|5+ fish",
        "1. North|2. South|3. East",
        "Site 1|Site 2|Site 3",
        "2019-20|2020-21|2021-22",
        "M|S",
    ],
)
def test_labels_that_do_not_all_fit_get_no_order(labels):
    assert usual_order(labels.split("|")) is None


def test_every_phrase_of_the_vocabulary_can_match_a_label():
    assert len(languages()) >= 6
    for language in languages():
        phrases = [phrase for scale in language.scales.values() for phrase in scale]
        assert phrases
        phrases += language.words("non_answers", "certain")
        assert [phrase for phrase in phrases if plain(phrase) != phrase] == []


@pytest.mark.parametrize("scale", [SCALES[0], SCALES[2], SCALES[16]])
@pytest.mark.parametrize("step", [1, -1])
def test_a_file_of_labelled_codes_gives_the_slope_of_its_codes(tmp_path, scale, step):
    labels, rng = dict(enumerate(scale.split("|")[::step], start=1)), np.random.default_rng(0)
    x = rng.integers(1, len(labels) + 1, 200).astype(float)
    table = pd.DataFrame({"x": x, "y": np.digitize(x + rng.logistic(size=200), [1.5, 3])})
    pyreadstat.write_sav(table, tmp_path / "t.sav", variable_value_labels={"x": labels})
    assert slope("y ~ as.numeric(x)", tmp_path / "t.sav") == pytest.approx(slope("y ~ x", table))
    assert slope("x ~ y", tmp_path / "t.sav") == pytest.approx(slope("x ~ y", table))


@pytest.mark.parametrize(
    "label",
    [
        *("(DO NOT READ) Don't know", "DK/Ref", "VOL: Refused", "Not applicable - I have no car"),
        *("No sé", "NS/NC", "Keine Antwort", "Weiß nicht", "Je ne sais pas", "Não sei", "不知道"),
        "[Don't know]",
    ],
)
def test_a_non_answer_needs_no_gap(label):
    assert non_answers(["Never", "Sometimes", "Always", label]) == [label]
    table = labelled(answers([1, 2, 3], [4]), {1: "Never", 2: "Sometimes", 3: "Always", 4: label})
    assert read_target(table, "q", None).isna().sum() == 8


@pytest.mark.parametrize(
    "labels",
    [
        ["No response", "Partial response", "Complete response"],
        ["No response", "Good response"],
        ["Paid", "Declined", "Pending"],
        ["Na", "K", "Ca"],
        ["Reported", "Not reported"],
    ],
)
def test_a_label_with_another_meaning_is_a_level(labels):
    assert non_answers(labels) == []
    table = labelled(answers(range(len(labels))), dict(enumerate(labels)))
    assert read_target(table, "q", None).categories.tolist() == labels


@pytest.mark.parametrize("between", [{}, {point: str(point) for point in range(1, 10)}])
def test_a_labelled_code_off_the_scale_is_missing_with_a_note(between):
    labels = {0: "Worst possible", **between, 10: "Best possible", 55: "I have not used it"}
    table = labelled(answers(range(11), [55]), labels)
    target = read_target(table, "q", None)
    assert (len(target.categories), target.isna().sum()) == (11, 8)
    assert "I have not used it" in table.notices[0]
    assert feature(labelled(answers(range(11), [55]), labels))[1].isna().sum() == 8


@pytest.mark.parametrize(
    ("values", "code", "label", "n_missing"),
    [
        (range(1970, 2020), 0, "Has never held a licence", 8),
        (range(18, 89), 89, "89 or older", 0),
        (range(18, 70), 89, "89 or older", 0),
        (range(20, 60), 0, "None", 0),
        (range(18, 89), 97, "Ei tietoa", 8),
    ],
)
def test_a_labelled_code_among_numbers(values, code, label, n_missing):
    schema, cells = feature(labelled(answers(values, [code]), {code: label}))
    assert (schema.kind, cells.isna().sum()) == ("number", n_missing)


@pytest.mark.parametrize(
    "labels",
    [
        {1: "Red", 2: "Green", 3: "Blue", 97: "Other (specify)"},
        {1: "USA", 7: "Russia", 33: "France", 34: "Spain", 44: "UK", 49: "Germany"},
        {11: "Oslo", 12: "Bergen", 21: "Lund", 22: "Umeå", 31: "Turku"},
        {1: "Very bad", 2: "Bad", 4: "Good", 5: "Very good"},
    ],
)
def test_categories_may_skip_codes(labels):
    assert feature(labelled(answers(list(labels)), labels))[0].levels == list(labels.values())


def test_an_unlabelled_code_off_a_labelled_scale_is_asked_about():
    for read in feature, lambda table: read_target(table, "q", None):
        with pytest.raises(OpenQuestions, match="'q' has 9 in 8 of the rows"):
            read(labelled(answers([1, 2, 3], [9]), {1: "Low", 2: "Medium", 3: "High"}))


def test_a_midpoint_coded_last_is_asked_about_where_the_order_is_used():
    labels = {1: "It is quieter", 2: "It is louder", 3: "It is neither quieter nor louder"}
    with pytest.raises(OpenQuestions) as error:
        read_target(labelled(answers([1, 2, 3]), labels), "q", None)
    (question,) = error.value.questions
    assert question.answers[0].settings == {"levels": [labels[1], labels[3], labels[2]]}
    schema, _ = feature(labelled(answers([1, 2, 3]), labels))
    assert (schema.kind, schema.levels) == ("category", list(labels.values()))
    for answer in question.answers:
        table = labelled(answers([1, 2, 3]), labels, schema={"q": answer.settings})
        assert read_target(table, "q", None).categories.tolist() == answer.settings["levels"]
        assert feature(table)[0].levels == answer.settings["levels"]


@pytest.mark.parametrize(
    ("scale", "codes"),
    [
        (range(1, 6), [95, 99]),
        (range(1, 6), [55, 77, 88, 99]),
        (range(1, 6), [-10, -9, -8]),
        (range(-2, 3), [9]),
        (range(1, 8), [9]),
        (range(11), [-7, 42]),
        ([1, 2, 4, 5], [98, 99]),
        ([0, 25, 50, 75, 100], [999]),
        (range(18, 80), [-999, 999]),
    ],
)
def test_all_codes_off_the_scale_are_in_one_question(scale, codes):
    with pytest.raises(OpenQuestions) as error:
        feature(Table(pd.DataFrame({"q": answers(scale, codes)})))
    assert [question.answers[0].settings for question in error.value.questions] == [
        {"missing": codes}
    ]


def test_prices_and_floors_are_no_codes():
    rng = np.random.default_rng(0)
    for values in (
        rng.choice([9, 19, 29, 99], 500),
        rng.choice([4.99, 9.99, 19.99, 24.99, 29.99, 39.99, 49.99, 99.99], 500),
        np.maximum(rng.normal(0, 1, 500), -1),
    ):
        assert missing_value_codes(values.astype(float)) == []


def test_numbered_anchors_order_a_target():
    labels = ["1 - Very hard", "2", "3", "4", "5 - Very easy"]
    table = Table(pd.DataFrame({"q": np.resize([*labels[::-1], "99 - Never tried it"], 60)}))
    assert read_target(table, "q", None).categories.tolist() == labels


def test_an_order_on_offer_says_if_it_is_only_alphabetical():
    for labels, is_known in (["Major", "Minor", "Blocker"], True), (["Oak", "Elm", "Ash"], False):
        with pytest.raises(OpenQuestions) as error:
            read_target(Table(pd.DataFrame({"q": labels * 5})), "q", None)
        assert ("alphabetical" not in str(error.value)) == is_known


def test_a_target_can_leave_its_question_for_later():
    table = Table(pd.DataFrame({"q": answers([1, 2, 3], [999]), "r": np.resize([*"abc"], 208)}))
    assert read_target(table, "q", None, ask=False).categories.tolist() == [1, 2, 3]
    read_target(table, "r", None, ask=False)
    assert [question.column for question in table.questions] == ["q", "r"]


BEYOND_THE_GAP = st.lists(
    st.integers(8, 9999) | st.integers(-9999, -2), min_size=1, max_size=3, unique=True
)


@seeded
@given(BEYOND_THE_GAP, st.sampled_from([SCALES[-1], "Aa|Bb|Cc|Dd|Ee"]))
def test_the_numbers_of_non_answer_codes_do_not_matter(codes, scale):
    cells = answers(range(1, 6), codes)
    assert missing_value_codes(cells.astype(float)) == sorted(codes)
    labels = dict(enumerate(scale.split("|"), start=1))
    labels |= dict(zip(codes, ["Ei osaa sanoa", "Kieltäytyi", "Ei koske"], strict=False))
    expected = np.where(np.isin(cells, codes), -1, cells - 1)
    np.testing.assert_array_equal(read_target(labelled(cells, labels), "q", None).codes, expected)
    np.testing.assert_array_equal(feature(labelled(cells, labels))[1].cat.codes, expected)


@seeded
@given(st.sampled_from(SCALES), st.sampled_from(["age", "score", "Q7", "region"]), st.randoms())
def test_neither_the_order_of_rows_nor_the_name_matters(scale, name, rng):
    cells = [*scale.split("|"), "Don't know"] * 6
    expected = feature(Table(pd.DataFrame({"q": cells})))[0]
    schema = feature(Table(pd.DataFrame({name: rng.sample(cells, len(cells))})), name)[0]
    assert (schema.kind, schema.levels) == (expected.kind, expected.levels)
    assert schema.no_answer == expected.no_answer == ["Don't know"]


@seeded
@given(st.sampled_from(SCALES).flatmap(lambda scale: st.permutations(scale.split("|"))))
def test_a_declared_order_is_never_changed(levels):
    codes = answers(range(len(levels)))
    frame = pd.DataFrame({"q": pd.Categorical.from_codes(codes, levels, ordered=True)})
    for make in (
        lambda: Table(frame),
        lambda: Table(frame.astype(str), ReadOptions(schema={"q": {"levels": levels}})),
        lambda: labelled(codes, dict(enumerate(levels))),
    ):
        assert read_target(make(), "q", None, ask=False).categories.tolist() == levels
        assert infer_schema(make(), ["q"], ask=False)[0]["q"].levels == levels


def test_a_frame_from_a_labelled_file_has_no_code_off_the_scale(tmp_path):
    labels = {1: "Never", 2: "Sometimes", 3: "Always", 55: "I have no car"}
    table = pd.DataFrame({"q": answers([1, 2, 3], [55]).astype(float)})
    pyreadstat.write_sav(table, tmp_path / "t.sav", variable_value_labels={"q": labels})
    with pytest.warns(UserWarning, match="I have no car"):
        assert ok.read_table(tmp_path / "t.sav").q.isna().sum() == 8


def test_sodium_is_a_level_of_plain_text():
    assert feature(Table(pd.DataFrame({"q": ["Na", "K", "Ca"] * 9})))[0].levels == ["Ca", "K", "Na"]


def test_the_evidence_says_why_a_label_is_no_answer():
    labels = {1: "Low", 2: "Medium", 3: "High", 4: "Refused", 55: "I have no car"}
    feature(table := labelled(answers([1, 2, 3], [4, 55]), labels))
    assert "no answer, by the wording: 'Refused'" in table.evidence["q"]
    assert "no answer, for a code off the scale: 'I have no car'" in table.evidence["q"]
