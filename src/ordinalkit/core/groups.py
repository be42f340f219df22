"""Questions about rows that are numbered by their groups."""

import numpy as np

from ordinalkit.core.types import Ints


def constant_within(codes: Ints, groups: Ints) -> bool:
    """Tell whether each group's rows have one code. Those of the group −1 don't count."""
    codes, groups = codes[groups >= 0], groups[groups >= 0]
    of_groups = np.zeros(groups.max(initial=0) + 1, dtype=codes.dtype)
    of_groups[groups] = codes
    return np.array_equal(of_groups[groups], codes)
