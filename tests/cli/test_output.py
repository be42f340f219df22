"""Which warnings a command shows."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning

from ordinalkit.cli.output import guarded


@pytest.mark.filterwarnings("always")
def test_other_libraries_warnings_are_not_notes(capsys):
    def command():
        pd.to_datetime(pd.Series(["31/01/2024"]))  # a UserWarning that points at this line
        np.log(np.zeros(1))
        warnings.warn("will change", FutureWarning, stacklevel=1)
        warnings.warn("did not converge", ConvergenceWarning, stacklevel=1)

    guarded(command)()
    assert capsys.readouterr().err == "Note: did not converge\n"
