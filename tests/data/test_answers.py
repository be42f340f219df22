import random
import shlex

import numpy as np
import pandas as pd
import pytest

from ordinalkit.core.arguments import Argument, arguments_in, as_flag, spell
from ordinalkit.data.answers import likely_order
from ordinalkit.data.problem import load_problem


def posed(y, x=None, name="x", **options):
    x = np.sqrt(np.arange(len(y))) if x is None else x
    return load_problem(pd.DataFrame({name: x, "z": np.sin(range(len(y))), "y": y}), **options)


def offered(problem, name):
    return [a.value for notice in problem.notices for a in arguments_in(notice) if a.name == name]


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
    assert likely_order(random.Random(0).sample(labels, len(labels))) == labels


def test_a_non_answer_is_offered_as_missing_and_not_as_a_level():
    y = ["Often", "Don’t know", "Never", "Sometimes", "Prefer not to say"] * 2
    with pytest.raises(ValueError, match="order is unknown") as error:
        posed(y)
    options = dict(arguments_in(error.value))
    assert options["missing"] == {"y": ["Don’t know", "Prefer not to say"]}
    assert posed(y, **options).order == ["Never", "Sometimes", "Often"]
    line = spell(error.value, as_flag).splitlines()[-1]
    assert shlex.split(line)[::2] == ["--missing", "--order"]
    with pytest.raises(ValueError, match="not in the order") as error:
        posed(y, order=options["order"])
    assert Argument("missing") in arguments_in(error.value)


@pytest.mark.parametrize(
    ("levels", "strays"),
    [
        ([1, 2, 3, 4, 5, 99], [99]),
        ([-99, 1, 2, 3], [-99]),
        ([1, 2, 3, 4, 8, 9], [8, 9]),
        ([*range(11), 77, 999], [77, 999]),
        ([3, 4, 5, 6, 7, 8, 9], []),
        ([-2, -1, 0, 1, 2], []),
        ([1, 2, 5, 10], []),
        ([1, 3, 5, 7, 9], []),
    ],
)
def test_a_stray_code_in_the_target_is_pointed_out(levels, strays):
    assert [v for v in offered(posed(levels * 2), "missing") if v] == [{"y": strays}] * bool(strays)
    if strays:
        assert posed(levels * 2, missing=strays).order == [v for v in levels if v not in strays]


@pytest.mark.parametrize(
    ("x", "codes"),
    [
        ([30, 41, -99, 52], [-99]),
        ([1, 2, 3, 99], [99]),
        ([30, 41, 99, 52], []),
        ([-9, -4, 0, 3], []),
    ],
)
def test_a_stray_code_in_a_feature_is_pointed_out(x, codes):
    assert offered(posed([1, 2, 1, 2], x), "missing") == [{"x": codes}] * bool(codes)


def test_numbers_outnumbered_by_a_word_are_pointed_out():
    x = ["3", "10", "7.5", *["Skipped"] * 5]
    assert "Read 'x' as categories, for the words 'Skipped'" in " ".join(
        posed([1, 2] * 4, x).notices
    )
    assert posed([1, 2] * 4, x, missing="skipped").X.x.sum() == 20.5


@pytest.mark.parametrize(
    ("name", "x", "is_code"),
    [
        ("RESP", np.resize([17, 4, 250, 33, 8, 91], 90), True),
        ("patient_id", np.resize(np.arange(30), 90), True),
        ("unit", np.repeat(np.arange(1, 31), 3), True),
        ("age", np.repeat(np.arange(18, 48), 3), False),
        ("patient_age", np.resize(np.arange(18, 48), 90), False),
    ],
)
def test_a_number_that_repeats_like_a_respondents_suggests_a_group(name, x, is_code):
    assert offered(posed([1, 2, 3] * 30, x, name), "group") == [name] * is_code
    assert offered(posed([1, 2, 3] * 30, x, name, group=name), "group") == []
