import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.reference import MELANOMA, shared

ROOT = Path(__file__).resolve().parents[1]


def run_tutorial(*arguments):
    command = [sys.executable, ROOT / "examples" / "threshold_models.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.slow
def test_melanoma_gives_the_figures_of_orcas_tutorial(tmp_path):
    folder = shared(f"data/partitions/{MELANOMA}")
    result = run_tutorial(folder, "--partition", "5", "--out", tmp_path)
    assert result.returncode == 0, result.stderr
    rows = re.findall(r"^(.+?) +(\d\.\d{6}) +(\d\.\d{6})$", result.stdout, re.MULTILINE)
    figures = {name: (float(accuracy), float(mae)) for name, accuracy, mae in rows}

    assert figures["POM, logit"] == (0.678571, 0.428571)
    assert figures["SVORIM, C=10, gamma=0.001"] == (0.642857, 0.5)
    assert figures["SVORIM, C=200, gamma=0.001"] == (0.660714, 0.464286)
    assert figures["SVOREX, C=10, gamma=0.001"] == (0.642857, 0.589286)
    assert figures["REDSVM, C=10, gamma=0.001"] == (0.660714, 0.482143)
    assert figures["KDLOR, C=1, gamma=0.001, u=0.01"] == (0.607143, 0.517857)
    stacked = figures["Stacking SVOREX and SVORIM, in-sample"]
    assert stacked == pytest.approx((0.660714, 0.5), abs=1.001 / 56)
    assert figures["NNPOM, 20 hidden, alpha=0.1 (mean of 10 seeds)"][1] <= 0.62
    assert figures["ORBoost, 2000 perceptrons (mean of 3 seeds)"][1] <= 0.65

    shown = {path.name.removeprefix("tutorial-") for path in ROOT.glob("docs/images/tutorial-*")}
    assert shown <= {path.name for path in tmp_path.iterdir()}


@pytest.mark.slow
def test_a_missing_partition_is_explained(tmp_path):
    for part in ("train", "test"):
        (tmp_path / f"{part}_a.0").write_text("1 1\n2 2\n")
    result = run_tutorial(tmp_path, "--partition", "3", "--out", tmp_path / "out")
    assert result.returncode == 2
    assert "has no partition 3. It has [0]." in result.stderr
