import random
import shlex

import numpy as np
import pandas as pd
import pytest

import ordinalkit as ok
from ordinalkit.core.arguments import Argument, arguments_in, as_flag, spell
from ordinalkit.data.missing_codes import missing_value_codes
from ordinalkit.data.non_answers import non_answers
from ordinalkit.data.problem import open_table
from ordinalkit.data.scales import natural_order
from ordinalkit.features.schema_inference import infer_schema
from ordinalkit.prediction.column_roles import load_problem
from tests.reference import shared


def posed(y, x=None, name="x", **options):
    x = np.sqrt(np.arange(len(y))) if x is None else x
    return load_problem(pd.DataFrame({name: x, "z": np.sin(range(len(y))), "y": y}), **options)


@pytest.mark.parametrize(
    "scale",
    [
        "Strongly Disagree,Disagree,Slightly disagree,Neither agree or disagree,Strongly agree",
        "Extremely dissatisfied,Somewhat dissatisfied,Neither satisfied nor dissatisfied,"
        "Somewhat satisfied,Extremely satisfied",
        "Very unlikely,Unlikely,Undecided,Likely,Very likely",
        "Not at all important,Not very important,Somewhat important,Important,Very important",
        "Not at all useful,Slightly useful,Moderately useful,Very useful,Extremely useful",
        "Much worse,Somewhat worse,About the same,Somewhat better,Much better",
        "Never,Sometimes,About half the time,Most of the time,Always",
        "Never,Monthly,Weekly,Daily",
        "Not at all,A little,A moderate amount,A lot,A great deal",
        "Very low,Low,Medium,High,Very high",
        "Terrible,Poor,Average,Good,Excellent",
        "1 = very much,2,3 = not at all",
    ],
)
def test_a_well_known_scale_is_offered_in_its_order(scale):
    labels = scale.split(",")
    assert natural_order(random.Random(0).sample(labels, len(labels))) == labels


def test_a_non_answer_in_the_target_is_missing_unless_the_order_lists_it():
    y, order = (
        ["Often", "Don’t know", "Never", "Sometimes", "Skipped"] * 2,
        ["Never", "Sometimes", "Often"],
    )
    with pytest.raises(ValueError, match="order is unknown") as error:
        posed(y)
    assert dict(arguments_in(error.value)) == {"order": order}
    assert posed(y, order=order).y.tolist() == ["Often", "Never", "Sometimes"] * 2
    assert len(posed(y, order=[*order, "Skipped"]).y) == 8


@pytest.mark.parametrize(
    "label",
    [
        *("dont_know", "NA", "IAP", "DK/NA", "Skipped", "I don't want to answer", "Refused"),
        *(".d: Do not Know", "(98) Don't know", "Don't know/Not sure", "Can't choose (vol.)"),
    ],
)
def test_the_spellings_of_no_answer(label):
    assert non_answers(["Yes", "No", label]) == [label]


@pytest.mark.parametrize(
    "labels",
    [
        ["Unknown primary", "Lung", "Breast"],
        ["Refused treatment", "Treated", "Missing teeth"],
        ["Declined", "Stable", "Improved"],
        ["NA", "EU", "APAC"],
        ["DK", "SE", "FI"],
        ["Disagree", "Not sure", "Agree"],
    ],
)
def test_answers_that_only_sound_like_none(labels):
    assert non_answers(labels, in_order=True) == []


def test_a_non_answer_among_numbers_is_missing_and_among_categories_can_be_kept():
    x = ["3", "10", "7.5", *["Refused"] * 5]
    assert posed([1, 2] * 4, x).X.x.sum() == 20.5
    x = ["Town", "Farm", "Refused", "Town"] * 2
    assert posed([1, 2] * 4, x).X.x.isna().sum() == 2
    assert "Refused" in posed([1, 2] * 4, x, categorical=["x"]).X.x.cat.categories


RNG = np.random.default_rng(0)
RATINGS, AGES = RNG.integers(1, 6, 300), RNG.integers(18, 91, 300)


def with_codes(values, codes):
    return np.append(values[:-15], np.resize(codes, 15))


CODED = [
    *(
        (RATINGS, codes)
        for codes in ([9], [8, 9], [98, 99], [77, 88, 99], [-9, -8], [-1], [-9, 99])
    ),
    (RATINGS > 2, [9]),
    (AGES, [-99]),
    (AGES, [999]),
    (np.round(RNG.normal(26, 4, 300), 1), [99.9]),
    (RNG.normal(size=300), [-999]),
]


@pytest.mark.parametrize(("values", "codes"), CODED)
def test_stray_codes_are_refused_with_both_lines_to_paste(values, codes):
    x, y = with_codes(values, codes), np.resize([1, 2, 3], 300)
    with pytest.raises(ValueError, match="apart from its other values") as error:
        posed(y, x)
    omit, keep = arguments_in(error.value)
    assert (omit, keep) == tuple(Argument("schema", {"x": {"missing": own}}) for own in (codes, []))
    assert posed(y, x, schema=omit.value).X.x.isna().sum() == 15
    flag, line = shlex.split(spell(error.value, as_flag).rpartition(": ")[2])
    assert flag == "--schema"
    np.testing.assert_array_equal(posed(y, x, schema=line).X.x, x)


def test_every_call_refuses_the_same_codes():
    table = pd.DataFrame({"x": with_codes(RATINGS, [9]), "z": RNG.normal(size=300), "y": RATINGS})
    for call in (
        lambda: ok.regress("y ~ x", table),
        lambda: ok.regress("x ~ z", table),
        lambda: ok.fit_table(table, "x"),
        lambda: ok.compare(table, "x", bins=2),
        lambda: ok.project_table(table, "y"),
        lambda: ok.AutoOrdinal().fit(table[["x", "z"]], table.y),
        lambda: ok.PrepareColumns().fit(table),
    ):
        with pytest.raises(ValueError, match="'x' has 9 in 15 of the rows"):
            call()


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: rng.integers(1, 10, n),
        lambda rng, n: rng.integers(0, 100, n),
        lambda rng, n: np.minimum(rng.normal(60, 15, n).round(), 99),
        lambda rng, n: rng.poisson(2, n),
        lambda rng, n: rng.geometric(0.4, n),
        lambda rng, n: rng.lognormal(2, 1, n).round(),
        lambda rng, n: rng.normal(0, 4, n).round(),
        lambda rng, n: rng.integers(-1, 2, n),
        lambda rng, n: rng.choice([1, 3, 5, 7, 9], n),
        lambda rng, n: rng.choice([-2, -1, 1, 2], n),
        lambda rng, n: rng.choice([9, 19, 49, 99], n),
        lambda rng, n: rng.choice([3, 4, 5, 6, 8], n),
    ],
)
def test_real_nines_are_hardly_ever_taken_for_codes(draw):
    rng = np.random.default_rng(1)
    alarms = [bool(missing_value_codes(draw(rng, n).astype(float))) for n in (30, 100, 1000) * 100]
    assert np.mean(alarms) <= 0.01


@pytest.mark.slow
def test_no_public_table_is_refused():
    folder = shared("data")
    for path in [*folder.glob("tables/*"), *folder.glob("mixed/*")]:
        table = open_table(path)
        assert infer_schema(table, list(table.columns))[0].used, path
    found = {
        (path.parts[-3], code)
        for path in folder.glob("partitions/*/matlab/*.0")
        for values in np.loadtxt(path).T
        for code in missing_value_codes(values)
    }
    # The first is a missing 32-bit integer, and the second a slip among replicates 1 to 3.
    assert found == {("eucalyptus", -(2**31)), ("eucalyptus", 22)}
