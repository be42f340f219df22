import numpy as np
import pytest

from ordinalkit.experiments import Results, Run
from ordinalkit.experiments.records import Predictions
from ordinalkit.experiments.reporting.files import REPORT_FILES, write_report
from ordinalkit.experiments.reporting.tables import compare
from ordinalkit.experiments.results import Outline
from ordinalkit.report.document import Paragraph, Table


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
        runs.append(
            Run(dataset=dataset, partition=number, model=model, key="", order=[], seed=0, test=test)
        )
    return Results(Outline(runs=entries, metrics=["mae"]), runs)


def tables(comparison):
    return [block for block in comparison.blocks if isinstance(block, Table)]


def prose(comparison):
    return " ".join(block.text for block in comparison.blocks if isinstance(block, Paragraph))


def test_means_ranks_and_tests():
    comparison = compare(invented(8), "mae")
    means, ranks, pairs = tables(comparison)
    assert means.rows[0][:3] == [("d0", False), ("0.200 ± 0.100", True), ("1.200 ± 0.100", False)]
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
    names = write_report(results, [compare(results, "mae")], tmp_path, "<b>", 0.05)
    assert {path.name for path in tmp_path.iterdir()} == set(names) <= set(REPORT_FILES)
    assert (tmp_path / "critical-difference-mae.pdf").read_bytes().startswith(b"%PDF")
    page = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert "<b>" not in page
    assert "data:image/png;base64," in page
