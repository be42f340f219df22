import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import ordinalkit as ok
from ordinalkit.report.regression import checks
from ordinalkit.workflows.regress.reporting import FILES
from tests.ratings import LEVELS, survey

ROWS = survey(200)
FORMULA = "y ~ region * log(wait) + factor(day) + bs(age, df=4)"


@pytest.fixture(scope="module")
def fit():
    return ok.regress(FORMULA, ROWS, scale="sex", cluster="clinic")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["csv", "xlsx", "sav", "dta", "parquet", "polars", "arrow"])
def test_every_form_of_a_table_gives_the_same_fit(kind, tmp_path):
    rows = ROWS.astype({"y": str, "day": float})
    rows.loc[:4, "wait"], rows.loc[5:7, "day"] = np.nan, np.nan
    source = tmp_path / f"survey.{kind}"
    if kind in ("sav", "dta"):
        getattr(pytest.importorskip("pyreadstat"), f"write_{kind}")(rows, str(source))
    elif kind == "polars":
        source = pytest.importorskip("polars").from_pandas(rows)
    elif kind == "arrow":
        source = pytest.importorskip("pyarrow").table(rows)
    else:
        getattr(rows, f"to_{kind.replace('xlsx', 'excel')}")(source, index=False)
    found, expected = (
        ok.regress(FORMULA, each, order=LEVELS, cluster="clinic") for each in (source, rows)
    )
    pd.testing.assert_frame_equal(found.coefficients, expected.coefficients)
    assert found.n_dropped == 8


def test_value_labels_are_levels_and_variable_labels_are_shown(tmp_path):
    codes = {"South": 1, "North": 2, "east": 3}
    pytest.importorskip("pyreadstat").write_sav(
        ROWS.assign(y=ROWS.y.cat.codes + 1, region=ROWS.region.map(codes)),
        str(tmp_path / "survey.sav"),
        column_labels={"region": "Where do you live?"},
        variable_value_labels={
            "y": dict(enumerate(LEVELS, 1)),
            "region": dict(enumerate(codes, 1)),
        },
    )
    fit = ok.regress("y ~ region", tmp_path / "survey.sav")
    assert fit.coefficients.index.tolist() == ["region=North", "region=east"]
    assert fit.thresholds.index[0] == "low|fair"
    assert "region: Where do you live?" in str(fit)


def test_rows_that_cannot_be_predicted_are_left_empty(fit):
    new = ROWS[10:14].assign(region=["north", "West", "east", "east"], wait=[1, 1, np.nan, 0])
    with pytest.warns(UserWarning, match="3 of the rows are left empty"):
        table = fit.predict_proba(new)
    assert list(table) == LEVELS
    assert table.isna().all(axis=1).to_dict() == {10: False, 11: True, 12: True, 13: True}
    with pytest.raises(ValueError, match="3 of the rows, first at position 1"):
        fit.model.predict(new)


def test_a_saved_model_predicts_and_summarises_with_no_rows(fit, tmp_path):
    ok.save(fit, tmp_path / "model.skops")
    model = ok.load(tmp_path / "model.skops")
    assert_allclose(model.predict_proba(ROWS), fit.predict_proba(ROWS)[model.classes_])
    assert model.predict(ROWS).tolist() == fit.predict(ROWS).tolist()
    assert str(model.summary()) == str(fit.summary())
    refitted = clone(model).fit(ROWS.drop(columns="y"), ROWS.y)
    assert_allclose(refitted.predict_proba(ROWS), model.predict_proba(ROWS))


@pytest.mark.parametrize("text", [FORMULA, '"log(wait)'], ids=["formula", "variable"])
def test_code_in_a_model_file_is_refused_and_nothing_runs(text, fit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ok.save(fit, "model.skops")
    code = ("y ~ " if text == FORMULA else '"') + "open('x', 'w')"
    with zipfile.ZipFile("model.skops") as source, zipfile.ZipFile("bad.skops", "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(text.encode(), code.encode()))
    with pytest.raises(ValueError, match="'open' is not allowed"):
        ok.load("bad.skops")
    assert not (tmp_path / "x").exists()


@pytest.mark.slow
def test_long_and_hostile_names_stay_text_in_every_form(tmp_path):
    name = "=How <b>satisfied</b> were you & yours with the $5 | $10 wait, " + "all in all, " * 6
    fit = ok.regress(f"y ~ `{name}`", ROWS.rename(columns={"sex": name}), link="probit")
    summary = fit.summary()
    assert max(map(len, str(summary).splitlines())) <= 120
    assert "<b>" not in summary._repr_html_()
    assert r"\& yours with the \$5 \textbar{}" in summary.to_latex()
    assert r"\$5 \| \$10" in summary.to_markdown()
    fit.save(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(FILES)
    assert "<b>" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    table = pd.read_csv(tmp_path / "coefficients.csv")
    assert table["name"].item().startswith("'=How")
    assert table.estimate.item() == pytest.approx(fit.coefficients.estimate.item())


def test_saving_never_replaces_the_table(tmp_path):
    ROWS.to_csv(tmp_path / "contrasts.csv", index=False)
    with pytest.raises(ValueError, match="would overwrite the table"):
        ok.regress("y ~ wait", tmp_path / "contrasts.csv", order=LEVELS).save(tmp_path)


@pytest.mark.slow
def test_a_second_process_gives_the_same_checks(fit, monkeypatch):
    monkeypatch.setattr(checks, "_WORTH_A_PROCESS", 0)
    apart, alone = (checks.start_checks(fit._analysis, {}, n_jobs)() for n_jobs in (None, 1))
    assert len(alone.tests) == 2
    for name, table in (alone.tests | alone.by_cut).items():
        pd.testing.assert_frame_equal((apart.tests | apart.by_cut)[name], table)
