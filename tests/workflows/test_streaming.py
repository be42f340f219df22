"""A streamed file gives what the same file gives in memory."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

import ordinalkit as ok
from ordinalkit.data.reading import chunks, formats
from ordinalkit.data.reading.chunks import delimited, parquet, vocabulary
from ordinalkit.data.reading.formats import text
from ordinalkit.data.write import write_csv
from ordinalkit.workflows.predict import iteration, predictor


def visits(n_rows, seed):
    rng = np.random.default_rng(seed)
    dose, site = rng.uniform(1, 4, n_rows).round(3), rng.choice(["north", "south", "east"], n_rows)
    days = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 700, n_rows), "D")
    latent = dose + (site == "north") + rng.logistic(size=n_rows)
    return pd.DataFrame(
        {
            "site": site,
            "dose": dose,
            "age": rng.integers(20, 80, n_rows),
            "seen": days.strftime("%Y-%m-%d"),
            "grade": np.digitize(latent, [2, 3, 4]) + 1,
        }
    )


@pytest.fixture(scope="module")
def model():
    return ok.fit_table(visits(400, 0), target="grade", model="pom", notify=str).model


@pytest.fixture
def rows():
    return visits(129, 1).astype(str)


@pytest.fixture(autouse=True)
def tiny_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "LARGE_BYTES", 0)
    monkeypatch.setattr(predictor, "BATCH_ROWS", 32)
    monkeypatch.setattr(predictor, "EXPLAINED_BATCH_ROWS", 32)
    monkeypatch.setattr(text, "_FIRST_BYTES", 60)
    monkeypatch.setattr(text, "_BLOCK_BYTES", 700)
    monkeypatch.setattr(delimited, "_READ_BYTES", 101)
    monkeypatch.setattr(parquet, "_READ_ROWS", 23)


def saved(tmp_path, content, **how):
    path = tmp_path / "new.csv"
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(index=False, **how)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def both_ways(model, path, same_notes=True, **arguments):
    """Check that streaming changes nothing, and return the result in memory."""
    whole = ok.predict_table(model, path, notify=str, n_jobs=1, **arguments)
    write_csv(whole.table, expected := io.StringIO())
    out = path.with_name("out.csv")
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(iteration, "open_table")
        streamed = ok.predict_table(model, path, out=out, notify=str, n_jobs=2, **arguments)
    assert out.read_bytes() == expected.getvalue().encode()
    assert streamed.table is None
    assert (streamed.n_rows, streamed.n_scored) == (len(whole.table), whole.n_scored)
    assert streamed.scores == pytest.approx(whole.scores, rel=1e-12, nan_ok=True)
    assert not same_notes or sorted(streamed.notes) == sorted(whole.notes)
    return whole


def refusal(model, path, **arguments):
    """Return the message with which both ways refuse a file."""
    messages = set()
    for out in None, path.with_name("out.csv"):
        with pytest.raises(ValueError, match=r"\w") as error:
            ok.predict_table(model, path, out=out, notify=str, **arguments)
        messages.add(str(error.value))
    (message,) = messages
    return message


@pytest.mark.parametrize(
    "arguments",
    [
        {"coverage": 0.9, "flag": 3, "budget": 0.3},
        {"costs": np.abs(np.subtract.outer(range(4), range(4))) ** 2, "coverage": 0.8},
        {"explain": 2},
    ],
)
def test_options_give_the_same_bytes_on_any_number_of_cores(model, rows, tmp_path, arguments):
    both_ways(model, path := saved(tmp_path, rows), **arguments)
    ok.predict_table(model, path, out=(one := io.StringIO()), n_jobs=1, notify=str, **arguments)
    assert one.getvalue() == (tmp_path / "out.csv").read_text()


def test_scores_agree_with_those_of_all_the_rows(model, rows, tmp_path):
    rows.loc[100, "grade"], rows.loc[5, "grade"] = "7", ""
    found = both_ways(model, saved(tmp_path, rows))
    table = found.table.drop(index=5)
    truth, probabilities = table.grade.astype(int), table.filter(like="probability_")
    rps = ok.metrics.ranked_probability_score(truth, probabilities, labels=[1, 2, 3, 4])
    kappa = cohen_kappa_score(truth, table.prediction, labels=range(1, 8), weights="quadratic")
    assert (found.scores["rps"], found.scores["qwk"]) == pytest.approx((rps, kappa))


def test_notes_count_the_whole_file(model, rows, tmp_path):
    rows.loc[[3, 70], "site"], rows.loc[120, "site"] = "west", "it's far"
    rows.loc[:40, "age"], rows.loc[[50, 110], "dose"] = "", "900"
    rows.loc[[1, 90, 128], "grade"] = "Don't know"
    notes = " ".join(both_ways(model, saved(tmp_path, rows)).notes)
    for part in "others, in 3 of the rows", "41 in 'age'", "Row 52 has 900", "answer, in 3 of":
        assert part in notes
    assert "Every row" not in notes
    assert (
        "Every row is blank in 'age'."
        in both_ways(model, saved(tmp_path, rows.assign(age=""))).notes
    )


@pytest.mark.parametrize("most_spellings", [4000, 10])
def test_the_last_rows_settle_how_the_first_are_read(
    model, rows, tmp_path, monkeypatch, most_spellings
):
    monkeypatch.setattr(vocabulary, "MOST_SPELLINGS", most_spellings)
    rows["dose"] = [f"{1 + i % 3}.{100 + i}" for i in range(128)] + ["2.5"]
    rows["seen"] = [f"2023-{1 + i % 12:02}-{1 + i % 11:02}" for i in range(128)] + ["2023-01-25"]
    expected = ok.predict_table(model, rows, notify=str).table.probability_1
    rows["dose"] = rows.dose.str.replace(".", ",")
    rows["seen"] = pd.to_datetime(rows.seen).dt.strftime("%m/%d/%Y")
    found = both_ways(model, saved(tmp_path, rows, sep="\t"))
    assert found.table.probability_1.tolist() == expected.tolist()


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_titles_footers_encodings_and_line_breaks(model, rows, tmp_path, ending, encoding):
    rows["remark"] = ['one\n"two", three\n' * (i % 4) for i in range(128)] + ["=café"]
    top, bottom = (part.to_csv(index=False, sep=";") for part in (rows[:70], rows[70:]))
    content = f"Visits of 2024\n\n{top}{bottom}\nSource: the clinic's own records\n"
    found = both_ways(model, saved(tmp_path, content.replace("\n", ending).encode(encoding)))
    assert found.table.remark.tolist() == rows.remark.tolist()


def test_totals_are_found_across_chunks(model, rows, tmp_path):
    parts = []
    for part in rows[:50], rows[50:100], rows[100:]:
        sums = part[["dose", "age"]].astype(float).sum().round(3)
        parts += [part, pd.DataFrame([{"site": "Subtotal", **sums}])]
    found = both_ways(model, saved(tmp_path, pd.concat([*parts, rows[:1]])))
    assert len(found.table) == 130
    assert "Skipped rows 52, 103, 133 ('Subtotal') as the sums of other rows." in found.notes


def test_recodes_and_missing_codes(model, rows, tmp_path):
    rows.loc[100, "age"], rows.loc[[4, 60], "age"] = "80 or older", "-99"
    recode = {"age": {"80 or older": 80}}
    found = both_ways(model, saved(tmp_path, rows), recode=recode, missing=[-99])
    assert found.table.age[100] == "80 or older"


def test_parquet(model, tmp_path):
    rows = visits(129, 1).astype({"site": "category", "age": "Int32"})
    rows["seen"], rows["remark"] = pd.to_datetime(rows.seen), ["a,b", None, "-x"] * 43
    rows.loc[100, "age"], rows.loc[128, "dose"] = None, 2.0001220703125
    rows.to_parquet(path := tmp_path / "new.parquet", row_group_size=50)
    both_ways(model, path, coverage=0.9)


def test_a_regression_skips_chunks_of_incomplete_rows(rows, tmp_path):
    with warnings.catch_warnings(action="ignore"):
        fitted = ok.regress("dose ~ age + site", visits(300, 0))
    rows.loc[:70, "age"] = ""
    found = both_ways(fitted.model, saved(tmp_path, rows), coverage=0.9)
    assert found.n_scored == 58
    assert "Every row of new.csv" in refusal(fitted.model, saved(tmp_path, rows.assign(age="")))


def test_the_limit_of_size_does_not_apply(model, rows, tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "MAX_BYTES", 100)
    steps = []
    ok.predict_table(
        model, saved(tmp_path, rows), out=io.StringIO(), progress=lambda *step: steps.append(step)
    )
    assert steps == [(0, None), (32, 129), (64, 129), (96, 129), (128, 129), (129, 129)]


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failure_leaves_the_earlier_file(model, rows, tmp_path, error):
    def fail_late(done, total):
        if done > 64:
            raise error

    (out := tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(type(error)):
        ok.predict_table(model, saved(tmp_path, rows), out=out, progress=fail_late)
    assert out.read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new.csv", "out.csv"]


def test_the_input_is_never_the_output(model, rows, tmp_path):
    with pytest.raises(ValueError, match="would overwrite an input"):
        ok.predict_table(model, path := saved(tmp_path, rows), out=path)


BAD_ROWS = {
    "north,high,40,2023-05-01,2": "'high' in the column 'dose' is not a number.",
    "north,2.5,40,2023-02-30,2": "'2023-02-30' in the column 'seen' is not a date or a duration.",
    "north,2,5,40,2023-05-01,2": "The row has 6 cells, but the table has 5 columns.",
    "north,40,2023-05-01,2": "The row has 4 cells, but the table has 5 columns.",
}


@pytest.mark.parametrize("line", BAD_ROWS)
def test_a_bad_row_is_refused_with_the_option(model, rows, tmp_path, line):
    (tmp_path / "out.csv").write_text("earlier")
    message = refusal(model, saved(tmp_path, rows.to_csv(index=False) + line + "\n"))
    assert message.startswith("Row 131 ")
    assert "skip_bad_rows=True" in message
    assert (tmp_path / "out.csv").read_text() == "earlier"


def test_bad_rows_are_skipped_and_described(model, rows, tmp_path):
    header, *lines = rows.to_csv(index=False).splitlines()
    bad = [next(iter(BAD_ROWS))] * 40  # a whole chunk
    content = "\n".join([header, *bad, *lines[:60], *BAD_ROWS, *lines[60:]])
    found = both_ways(model, saved(tmp_path, content), skip_bad_rows=True, flag=3, budget=0.3)
    table, clean = found.table, ok.predict_table(model, rows, notify=str)
    assert table.problem[100:104].tolist() == list(BAD_ROWS.values())
    assert table.dose[100:104].tolist() == ["high", "2.5", "2", "40"]
    assert table.prediction.isna().tolist() == table.problem.notna().tolist()
    assert table.probability_1.dropna().tolist() == pytest.approx(clean.table.probability_1)
    assert found.scores["mae"] == pytest.approx(clean.scores["mae"])
    assert any(note.startswith("Skipped 44 of the 173 rows") for note in found.notes)
    assert not any("Missing values" in note for note in found.notes)


def test_bad_cells_of_a_frame(model):
    rows = visits(3, 2).astype({"age": object})
    rows.loc[0, ["dose", "age"]] = np.inf, "old"
    table = ok.predict_table(model, rows, skip_bad_rows=True, notify=str).table
    assert table.problem[0].count("is not a number") == 2
    assert table.prediction.notna().tolist() == [False, True, True]


def test_a_table_of_only_bad_rows_is_refused(model, rows, tmp_path):
    message = refusal(model, saved(tmp_path, rows.assign(age="old")), skip_bad_rows=True)
    assert message.startswith("No row of new.csv can be read. The first is row 2: 'old'")


def test_a_warning_counts_each_row_once(rows, tmp_path):
    training = visits(300, 0).assign(old=lambda rows: np.where(rows.age > 50, "yes", "no"))
    training = training[(training.site != "east") | (training.old == "no")]
    with warnings.catch_warnings(action="ignore"):
        fitted = ok.regress("grade ~ site * old", training)
    path = saved(tmp_path, rows.assign(old="yes"))
    for out in None, io.StringIO():
        with pytest.warns(UserWarning, match="combination of values") as caught:
            ok.predict_table(fitted.model, path, out=out, notify=str)
        (warning,) = caught
        assert str(warning.message).startswith(f"{sum(rows.site == 'east')} of the rows")


@pytest.mark.slow
def test_auto_gives_its_own_labels_and_intervals(rows, tmp_path):
    training = visits(300, 0)
    auto = ok.AutoOrdinal(members=["pom"]).fit(training.drop(columns="grade"), training.grade)
    table = both_ways(auto, saved(tmp_path, rows), coverage=0.9).table
    X = rows.drop(columns="grade")
    assert table.prediction.tolist() == auto.predict(X).tolist()
    np.testing.assert_array_equal(table.filter(like="interval"), auto.predict_interval(X))
