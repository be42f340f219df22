import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ordinalkit as ok
from ordinalkit.analysis.regression.formulas.design import DesignSpec
from ordinalkit.analysis.regression.formulas.syntax import parse
from ordinalkit.analysis.regression.formulas.terms import expand, term_name
from tests.ratings import survey

ROWS = survey()


def matrix(right, new=None):
    data = ROWS[["wait", "age"]].astype(float)
    design = DesignSpec.learn(expand(parse(right)), data, np.ones(len(data)), {})
    return design.matrix(data if new is None else pd.DataFrame(new, dtype=float))[0]


@pytest.mark.parametrize(
    ("right", "terms"),
    [
        ("a * b * c - a:b:c", "a b c a:b a:c b:c"),
        ("(a + b + c)^2", "a b c a:b a:c b:c"),
        ("a / b / c", "a a:b a:b:c"),
        ("a + b %in% a", "a a:b"),
        ("b:a + a + a:b", "a b:a"),
        (". - q + .:a", "p p:a q:a"),
        ("1 + a + offset(b) - 1", "a"),
    ],
)
def test_operators_expand_as_in_r(right, terms):
    assert [term_name(term) for term in expand(parse(right), ["p", "q"]).fixed] == terms.split()


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I(wait^2)", lambda d: d.wait**2),
        ("I(-wait ** 2 / 3 - 2^-1)", lambda d: -(d.wait**2) / 3 - 0.5),
        ("np.log(wait + 1)", lambda d: np.log1p(d.wait)),
        ("log(wait, base = 2)", lambda d: np.log2(d.wait)),
        ("scale(age)", lambda d: (d.age - d.age.mean()) / d.age.std()),
        ("scale(age, scale = F)", lambda d: d.age - d.age.mean()),
        ("I(age > 40 & !(wait < 2))", lambda d: (d.age > 40) & (d.wait >= 2)),
        ("I(age %in% 20:30)", lambda d: d.age.between(20, 30)),
        ("ifelse(age >= 65, pmin(wait, 3), 0)", lambda d: (d.age >= 65) * d.wait.clip(upper=3)),
        ("cut(age, c(0, 40, Inf))", lambda d: d.age > 40),
        ("poly(wait, 1, raw = TRUE):age", lambda d: d.wait * d.age),
    ],
)
def test_functions_give_their_values(term, expected):
    assert_allclose(matrix(term)[:, 0], expected(ROWS).astype(float))


def test_polynomials_are_orthonormal_and_remember_the_training_rows():
    X = matrix("poly(age, 3)")
    assert_allclose(X.T @ X, np.eye(3), atol=1e-12)
    powers = np.linalg.qr(np.vander(ROWS.age - 50.0, 4, increasing=True))[0][:, 1:]
    assert_allclose(abs(X), abs(powers), atol=1e-10)
    assert_allclose(matrix("poly(age, 3)", {"age": ROWS.age[:2]}), X[:2])


@pytest.mark.parametrize(
    ("ours", "theirs"), [("bs(age, df=6)",) * 2, ("ns(age, 4)", "cr(age, knots=k)")]
)
def test_splines_span_those_of_patsy(ours, theirs):
    names = {"age": ROWS.age, "k": np.quantile(ROWS.age, [0.25, 0.5, 0.75])}
    other = np.asarray(pytest.importorskip("patsy").dmatrix(theirs, names))
    X = np.column_stack((np.ones(len(ROWS)), matrix(ours)))
    assert np.linalg.matrix_rank(other, 1e-8) == X.shape[1]
    assert_allclose(X @ np.linalg.lstsq(X, other, rcond=None)[0], other, atol=1e-9)


def test_a_natural_spline_is_straight_beyond_its_ends_and_a_b_spline_warns_there():
    assert_allclose(np.diff(matrix("ns(age, 3)", {"age": [79, 89, 99]}), 2, axis=0), 0, atol=1e-12)
    with pytest.warns(UserWarning, match="outside 18 to 79"):
        matrix("bs(age)", {"age": [99]})


@pytest.mark.parametrize(
    "right", ["region * sex", "region:sex", "region / sex", "sex + sex:wait", "sex * region * wait"]
)
def test_no_coding_of_categories_has_a_redundant_column(right):
    dmatrix = pytest.importorskip("patsy").dmatrix
    fit = ok.regress(f"y ~ {right}", ROWS)
    other = ok.POM().fit(
        np.asarray(dmatrix(right, ROWS.astype({"region": object, "sex": object})))[:, 1:], ROWS.y
    )
    assert not fit.summary().aliased
    assert fit.log_likelihood == pytest.approx(other.log_likelihood_)


def test_truth_values_count_as_0_and_1():
    rows = ROWS.assign(male=ROWS.sex == "male")
    found = ok.regress("y ~ I(male * wait) + I(!male)", rows)
    expected = ok.regress("y ~ a + b", rows.assign(a=rows.male * rows.wait, b=1.0 - rows.male))
    assert_allclose(found.coefficients, expected.coefficients)


def test_any_name_works():
    names = {"wait": "Q1. How long (in `hours`)?", "age": "avg.age", "sex": "größe", "y": "class"}
    formula = r"class ~ log(`Q1. How long (in \`hours\`)?`) + AVG.AGE + größe"
    fit = ok.regress(formula, ROWS.rename(columns=names), nonproportional="größe")
    plain = ok.regress("y ~ log(wait) + age + sex", ROWS, nonproportional="sex")
    assert_allclose(fit.coefficients, plain.coefficients)
    assert fit.coefficients.index[1:3].tolist() == ["avg.age", "größe=male [low|fair]"]


def test_a_dot_leaves_out_the_response_the_design_and_what_is_subtracted():
    rows = ROWS.assign(day=np.nan)
    fit = ok.regress("y ~ . - day", rows, cluster="clinic", sampling_weights="w", weights="n")
    assert list(fit.model.feature_names_in_) == ["region", "sex", "wait", "age"]
    assert fit.n_dropped == 0


@pytest.mark.parametrize(
    "right",
    [
        'open("x", "w")',
        'log(open("x", "w"))',
        'I(__import__("os").mkdir("x"))',
        'np.save("x", wait)',
        'I(wait.to_csv("x"))',
        '{open("x", "w")}',
        'I([open("x", "w") for a in wait])',
        '`open`("x", "w")',
        'bs(wait, df=open("x", "w"))',
    ],
)
def test_code_is_refused_and_nothing_runs(right, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for formula, settings in [
        (f"y ~ {right}", {}),
        (f"{right} ~ wait", {}),
        ("y ~ wait", {"scale": right}),
        ("y ~ wait", {"nonproportional": right}),
    ]:
        with pytest.raises(ValueError, match=r"not allowed|can't be read"):
            ok.regress(formula, ROWS, **settings)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ regoin", "Did you mean 'region'"),
        ("y ~ sqr(wait)", "Did you mean 'sqrt'"),
        ("y ~ hours waited", "backticks"),
        ("y ~ 'wait'", "backticks: wait"),
        ("y ~ wait +", "ends too soon"),
        ("y wait", "can't be read"),
        ("~ wait", "can't be read|needs the response"),
        ("wait + sex ~ age", "have no numbers"),
        ("y ~ y + wait", "is the response"),
        ("y ~ wait + wait^2", r"I\(wait\^2\)"),
        ("y ~ wait / 10", r"inside I\(\)"),
        ("y ~ log(region)", "needs numbers"),
        ("y ~ log(age - 18)", r"in \d+ of the rows, such as where age = 18"),
        ("y ~ I(region == 'Nort')", "Did you mean 'North'"),
        ("y ~ bs(age, dof=4)", "arguments of bs are x, df"),
        ("y ~ bs(age, df=1e9)", "from 3 to 100"),
        ("y ~ poly(day, 3)", "different values"),
        ("y ~ as.numeric(region)", "no declared order"),
        ("y ~ wait:offset(age)", "only be added"),
        ("y ~ factor(w) * factor(age)", "limits are 2,000 parameters"),
        ("y ~ " + " * ".join(f"I(age + {i})" for i in range(40)), "past the limit"),
        ("y ~ " + "(" * 500 + "age" + ")" * 500, "nests more than"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_names_its_cause(formula, message):
    with pytest.raises(ValueError, match=message):
        ok.regress(formula, ROWS)


def test_random_text_is_parsed_or_refused_and_prints_as_it_parses():
    pieces = [*"ab.12+-*/:^()(),=~|!", " ", "`a b`", "log(", "I(", "'t'", "%in%", ">=", "TRUE"]
    random, parsed = np.random.default_rng(0), 0
    for _ in range(4000):
        try:
            tree = parse("".join(random.choice(pieces, random.integers(1, 7))))
        except ValueError:
            continue
        parsed += 1
        assert parse(str(tree)) == tree
    assert parsed > 300
