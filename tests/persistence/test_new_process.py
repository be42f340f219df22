"""Stored files open in a process that has imported nothing else."""

import subprocess
import sys

import pytest

from tests.persistence.stored_models import STORED


@pytest.mark.slow
@pytest.mark.parametrize("version", [1, 2])
def test_a_file_with_encoders_opens(version):
    file = STORED / f"version-{version}" / "pom.skops"
    subprocess.run(
        [sys.executable, "-c", f"import ordinalkit as ok; ok.load({str(file)!r})"], check=True
    )
