"""How `regress` and `tabulate` take each kind of column."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ordinalkit as ok
from benchmarks.honesty_audit import graded, measurements

OPTIONS = np.array(["Bike", "Bus", "Car", "Train"])


def travellers():
    rng = np.random.default_rng(0)
    ticks = rng.random((400, 4)) < 0.4
    ticks = ticks[ticks.any(axis=1) & ~ticks.all(axis=1)]
    rows = pd.DataFrame(ticks.astype(int), columns=OPTIONS)
    return rows.assign(
        travel=[";".join(OPTIONS[own]) for own in ticks],
        arm=rng.choice(["a", "b"], len(rows)),
        y=graded(ticks @ [1, 0, -1, 0] + rng.normal(size=len(rows))),
    )


def test_a_multiple_response_has_a_coefficient_for_each_option(tmp_path):
    rows = travellers()
    fit, by_hand = ok.regress("y ~ travel", rows), ok.regress("y ~ Bike + Bus + Car + Train", rows)
    assert fit.coefficients.index.tolist() == [f"travel={option}" for option in OPTIONS]
    assert_allclose(fit.coefficients, by_hand.coefficients)
    assert fit.term_tests().df.tolist() == [4]
    new = pd.DataFrame({"travel": ["Train;Car;Bus;Bike"]}).assign(**dict.fromkeys(OPTIONS, 1))
    ok.save(fit.model, tmp_path / "model.skops")
    assert_allclose(
        ok.load(tmp_path / "model.skops").predict_proba(new), by_hand.predict_proba(new)
    )


def test_a_multiple_response_has_a_share_and_a_test_for_each_option():
    rows = travellers()
    found = ok.tabulate(rows, "travel", by="arm")
    assert_allclose(found.shares.estimate, rows.groupby("arm")[OPTIONS].mean().to_numpy().ravel())
    assert_allclose(found.tests.p_value, ok.tabulate(rows, list(OPTIONS), by="arm").tests.p_value)


def test_arithmetic_on_labelled_items_uses_their_codes(tmp_path):
    pyreadstat = pytest.importorskip("pyreadstat")
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(4, size=(200, 2)).astype(float), columns=["q1", "q2"])
    rows["y"] = graded(rows.q1 + rows.q2 - 3 + rng.normal(size=200))
    labels = dict(enumerate(["Never", "Sometimes", "Often", "Always"]))
    path = tmp_path / "items.sav"
    pyreadstat.write_sav(rows, path, variable_value_labels={"q1": labels, "q2": labels})
    fit, plain = (ok.regress("y ~ I(q1 * q2)", table) for table in (path, rows))
    assert_allclose(fit.coefficients, plain.coefficients)
    assert_allclose(fit.predict_proba(path), plain.predict_proba(rows))


def test_numbers_that_behave_as_labels_are_asked_about():
    rng = np.random.default_rng(0)
    rater = rng.integers(40, size=1200)
    y = graded(0.7 * rng.normal(size=40)[rater] + rng.normal(size=1200))
    rows = pd.DataFrame({"who": 801 + rater, "y": y})
    with pytest.raises(ValueError, match="behave as labels"):
        ok.regress("y ~ who", rows)
    for kind, n_coefficients in ("category", 39), ("entity", 39), ("number", 1):
        fit = ok.regress("y ~ who", rows, schema={"who": {"kind": kind}})
        assert len(fit.coefficients) == n_coefficients


def test_the_age_of_a_patient_with_many_visits_is_no_label():
    rng = np.random.default_rng(0)
    patient = np.arange(480) // 8
    y = graded(rng.normal(size=60)[patient] + 0.5 * rng.normal(size=480))
    rows = pd.DataFrame({"c7": patient, "age": rng.integers(20, 70, 60)[patient], "y": y})
    assert "clusters of 'c7'" in str(ok.regress("y ~ age", rows))


def test_a_declared_order_stands():
    levels = ["Less than 6 months", "6 to 12 months", "1 to 5 years", "More than 5 years"]
    rng = np.random.default_rng(0)
    codes = rng.integers(4, size=200)
    rows = pd.DataFrame({"n": codes, "y": graded(codes - 1.5 + rng.normal(size=200))})
    rows["x"] = pd.Categorical.from_codes(codes, levels, ordered=True)
    found, expected = (ok.regress(f"y ~ {term}", rows) for term in ("as.numeric(x)", "n"))
    assert_allclose(found.coefficients, expected.coefficients)


@pytest.mark.parametrize("start", [20240101, 1_700_000_000])
def test_a_date_that_is_spelt_as_a_number_is_usable(start):
    rows = measurements(np.random.default_rng(0), 200).assign(date=start + np.arange(200) % 28)
    found = ok.regress("y ~ date", rows).coefficients.estimate
    assert_allclose(
        found, ok.regress("y ~ n", rows.assign(n=rows.date - start)).coefficients.estimate
    )


def test_a_column_that_a_schema_leaves_out_is_named_once():
    rows, schema = measurements(np.random.default_rng(0), 100), {"b": {"used": False}}
    with pytest.warns(UserWarning, match="Left out 'b'") as caught:
        assert ok.regress("y ~ .", rows, schema=schema).coefficients.index.tolist() == ["a", "c"]
    with pytest.warns(UserWarning, match="Left out 'b'") as again:
        assert ok.tabulate(rows, schema=schema).numbers.column.tolist() == ["a", "c"]
    assert len(caught) == len(again) == 1


def test_typed_numbers_stop_no_other_column_and_are_listed_together():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"rating": rng.integers(1, 6, 300), "age": rng.integers(18, 80, 300)})
    rows = rows.astype({"age": str})
    rows.loc[[5, 9], "age"] = ["thirty", "about 40"]
    with pytest.warns(UserWarning, match=r"(?s)Left out 'age'(?=.*thirty)(?=.*about 40)"):
        assert set(ok.tabulate(rows).shares.column) == {"rating"}
    with pytest.raises(ValueError, match=r"(?s)(?=.*thirty)(?=.*about 40)"):
        ok.tabulate(rows, "age")


def test_all_questions_come_in_one_message():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.choice([1, 2, 3, 4, 5, 99], (300, 2)), columns=["p", "q"])
    rows["y"] = rng.choice(["ku", "mo", "zi"], 300)
    with pytest.raises(ValueError, match="3 questions"):
        ok.regress("y ~ p + q", rows)
    with pytest.raises(ValueError, match="2 questions"):
        ok.tabulate(rows)


def test_an_unknown_scale_gets_no_shift_and_bars_that_start_at_zero():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.choice(["ku", "mo", "zi"], 90), "arm": ["a", "b"] * 45})
    assert ok.tabulate(rows, by="arm").tests["of"].tolist() == ["association"]
    assert ok.tabulate(rows, "x").plot().get_xlim() == (0, 100)
