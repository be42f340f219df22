"""What the imputations of one table share, and their random effects taken together."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.fitters.mixed.components import Components
from ordinalkit.analysis.regression.sample import Sample


def aligned(samples: list[Sample]) -> list[Sample]:
    """Check that given imputations are of the same rows, and mark the cells that differ."""
    first = samples[0]
    if len(samples) == 1:
        return samples
    if len({len(sample.origin) for sample in samples}) > 1:
        raise ValueError(
            "The imputations have different rows to analyse, so they can't be pooled. Choose the "
            "rows by columns that were not imputed, and fill the same blanks in each."
        )
    filled = {}
    for name, column in first.X.items():
        differs = [np.asarray(column != sample.X[name]) for sample in samples[1:]]
        if (cells := np.any(differs, axis=0)).any():
            filled[str(name)] = cells
    own = np.array(first.levels, dtype=object)[first.ranks]
    differs = [np.array(each.levels, dtype=object)[each.ranks] != own for each in samples[1:]]
    responses = cells if (cells := np.any(differs, axis=0)).any() else None
    return [replace(each, filled=filled, filled_responses=responses) for each in samples]


def check_same_levels(samples: list[Sample]) -> None:
    """Refuse imputations whose thresholds would not be the same parameters."""
    if any(sample.levels != samples[0].levels for sample in samples):
        raise ValueError(
            f"The response {samples[0].response!r} has other values in some imputations than in "
            "others. Merge its rare levels, or round it, so that each imputation has them all."
        )


def all_rows(samples: list[Sample]) -> Sample:
    """Return the rows of all imputations, from which categories and knots are learnt once."""
    if len(samples) == 1:
        return samples[0]
    data = pd.concat([sample.X for sample in samples], ignore_index=True)
    counts = np.concatenate([sample.counts for sample in samples])
    return replace(samples[0], X=data, counts=counts)


def pooled_components(parts: list[Components]) -> Components:
    """Pool the groups' modes by Rubin's rules. A likelihood ratio can't be pooled so."""
    if len(parts) == 1:
        return parts[0]
    blocks = []
    for same in zip(*(part.blocks for part in parts), strict=True):
        modes, errors = (np.array([block[key] for block in same]) for key in ("modes", "errors"))
        variance = np.mean(errors**2, axis=0) + (1 + 1 / len(same)) * modes.var(axis=0, ddof=1)
        pooled = {"modes": modes.mean(axis=0), "errors": np.sqrt(variance)}
        blocks.append(same[0] | pooled | {"rank": max(block["rank"] for block in same)})
    return replace(parts[0], blocks=blocks, against_fixed=[np.nan, np.nan, False])
