import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from ordinalkit.core.output.document import Paragraph, TableBlock
from ordinalkit.experiments import Results, Run, report
from ordinalkit.experiments.reporting.files import report_files
from ordinalkit.experiments.reporting.tables import compare
from ordinalkit.experiments.results import Outline
from ordinalkit.prediction.selection.runs.records import Predictions
from tests.core.test_files import contents, files_of_at_most, posix


def invented(n_datasets, models=("a", "b", "c"), missing=()):
    """Return results in which model m has the errors m + 0.1, m + 0.2 and m + 0.3 everywhere."""
    entries, runs, nothing = [], [], np.empty(0)
    for dataset, (place, model), number in (
        (f"d{d}", m, n) for d in range(n_datasets) for m in enumerate(models) for n in range(3)
    ):
        entries.append((dataset, number, model, ""))
        if (dataset, model, number) in missing:
            continue
        error = place + (number + 1) / 10
        arrays = dict.fromkeys(
            ["rows", "true", "predicted", "projections", "probabilities"], nothing
        )
        test = Predictions(**arrays, metrics={"mae": error, "accuracy": error})
        times = {"search": 200.0, "fit": place + [0.5, 60, 0.25][number], "predict": 0.0}
        runs.append(
            Run(
                dataset=dataset,
                partition=number,
                model=model,
                key="",
                order=[],
                seed=0,
                test=test,
                times=times,
                parameters={"C": 1} if place else {},
            )
        )
    return Results(Outline(runs=entries, metrics=["mae"]), runs)


def tables(comparison):
    return [block for block in comparison.blocks if isinstance(block, TableBlock)]


def prose(comparison):
    return " ".join(block.text for block in comparison.blocks if isinstance(block, Paragraph))


def test_means_ranks_and_tests():
    comparison = compare(invented(8), "mae")
    means, ranks, pairs = tables(comparison)
    first = [(cell.text, cell.best) for cell in means.rows[0][:3]]
    assert first == [("d0", False), ("0.200 ± 0.100", True), ("1.200 ± 0.100", False)]
    assert "over 3 runs" in means.caption
    assert [row[1].text for row in ranks.rows] == ["1.00", "2.00", "3.00"]
    assert [cell.text for cell in pairs.rows[0]] == ["a", "b", "8", "0", "0", "0.00781", "0.0234"]
    assert "χ² = 16.00 with 2 degrees of freedom, p = 0.000335. The models differ" in prose(
        comparison
    )
    assert "too few" not in prose(comparison)


def test_higher_is_better_for_an_agreement():
    means, ranks, pairs = tables(compare(invented(8), "accuracy"))
    assert [cell.best for cell in means.rows[0]] == [False, False, False, True]
    assert ranks.rows[0][0].text == pairs.rows[0][0].text == "c"


@pytest.mark.parametrize(
    ("n_datasets", "models", "sentences"),
    [
        (3, "abc", ["too few datasets for Friedman's", "too few datasets for Wilcoxon's"]),
        (6, "abc", ["Friedman's test: χ²", "too few datasets for Holm's"]),
        (6, "ab", ["needs three models"]),
        (6, "a", ["need two models"]),
    ],
)
def test_it_says_when_there_is_too_little_for_a_test(n_datasets, models, sentences):
    said = prose(compare(invented(n_datasets, models), "mae"))
    assert all(sentence in said for sentence in sentences)


def test_means_over_different_numbers_of_runs_are_marked_and_left_out_of_the_tests():
    missing = [("d1", "b", 0), *((f"d{d}", "c", n) for d in range(8) for n in range(3))]
    comparison = compare(invented(8, missing=missing), "mae")
    means, ranks, _ = tables(comparison)
    assert [cell.text for cell in means.rows[1][-2:]] == ["1.250 ± 0.071 (2 of 3)", "– (0 of 3)"]
    assert "different numbers of runs" in prose(comparison)
    assert "leave out 'c'" in prose(comparison)
    assert "leave out 'd1'" in prose(comparison)
    assert "over 7 datasets" in ranks.caption


def test_a_metric_that_no_model_has_is_said_so():
    assert "no probabilities" in prose(compare(invented(2), "rps"))


def test_the_files_are_written_with_users_text_as_text(tmp_path):
    results = invented(6, ["<script>", "$x_1$", r"$\broken{"])
    made = report(results, control="<script>", out=tmp_path)
    assert (
        {path.name for path in tmp_path.iterdir()} == set(made.written_files) <= set(report_files())
    )
    assert "<script>" not in made._repr_html_()
    assert (tmp_path / "critical-difference-mae.pdf").read_bytes().startswith(b"%PDF")
    page = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert "data:image/png;base64," in page


@pytest.mark.slow
def test_each_model_is_tested_against_the_control_with_holms_correction():
    results, rng = invented(12, "abcd"), np.random.default_rng(0)
    for run in results.runs:
        run.metrics["mae"] += rng.normal(scale=3)
    means = results.summary().pivot(index="dataset", columns="model", values="mean")
    ranks, tests = means.rank(axis=1).mean(), report(results, control="c").tests
    assert set(tests["against"]) == {"c"}
    expected = {
        "wilcoxon": [stats.wilcoxon(means[model], means["c"]).pvalue for model in "abd"],
        "mean ranks": 2 * stats.norm.sf(abs(ranks[[*"abd"]] - ranks["c"]) / np.sqrt(20 / 72)),
    }
    for name, p in expected.items():
        found = tests[tests["test"] == name].sort_values("model")
        assert found["p"].tolist() == pytest.approx(p)
        assert found["p_holm"].tolist() == pytest.approx(multipletests(p, method="holm")[1])


def test_the_control_tables_say_which_way_a_model_differs():
    *_, ranks, pairs = tables(compare(invented(8), "mae", control="b"))
    assert [[cell.text for cell in row[:2]] for row in ranks.rows] == [
        ["a", "2.00"],
        ["c", "-2.00"],
    ]
    assert [cell.text for cell in pairs.rows[1]] == ["c", "b", "0", "0", "8", "0.00781", "0.0156"]


def test_a_control_that_cannot_serve_is_said_so():
    with pytest.raises(ValueError, match="Did you mean 'svorim'"):
        report(invented(2, ["pom", "svorim"]), control="svorm")
    assert "too few datasets to test mean" in prose(compare(invented(2), "mae", control="a"))
    results = invented(6, missing=[(f"d{d}", "c", 0) for d in range(6)])
    assert "no tests against 'c'" in prose(compare(results, "mae", control="c"))


def test_times_are_medians_and_a_model_with_no_search_has_no_search_time():
    text = str(report(invented(1)))
    assert (
        "| dataset | a | b | c |\n| :-- | --: | --: | --: |\n| d0 | 0.500 | 1.500 | 2.500 |" in text
    )
    assert "| dataset | b | c |\n| :-- | --: | --: |\n| d0 | 200 | 200 |" in text


@posix
def test_a_failed_write_keeps_the_earlier_report_whole(tmp_path):
    report(invented(1), out=tmp_path)
    before, later = contents(tmp_path), report(invented(1, "xy"))
    with pytest.raises(OSError, match=r"report\.html"), files_of_at_most(2000):
        later.save(tmp_path)
    assert contents(tmp_path) == before
