"""All that is worked out from a set of ratings. Each part waits until it is needed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ordinalkit.analysis.psychometrics.agreement import raters
from ordinalkit.analysis.psychometrics.agreement.coefficients import coefficients, weight_matrix
from ordinalkit.analysis.psychometrics.agreement.intraclass import intraclass_correlations
from ordinalkit.analysis.psychometrics.agreement.ratings import Ratings
from ordinalkit.core.types import Floats
from ordinalkit.solvers.item_response.raters import RaterFit, fit_raters


@dataclass(frozen=True, eq=False)
class RatingStudy:
    """`against` is the place of the rater to set against the rest, if there is one."""

    ratings: Ratings
    weighting: str
    against: int | None
    confidence: float

    @cached_property
    def weights(self) -> Floats:
        return weight_matrix(self.ratings, self.weighting)

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        parts = [
            coefficients(self.ratings, self.weights, self.confidence),
            intraclass_correlations(self.ratings, self.confidence),
        ]
        return pd.concat(parts).rename_axis("coefficient")

    @property
    def recommended(self) -> str:
        """The coefficient that suits the design."""
        is_crossed = self.ratings.n_raters == 2 or self.ratings.is_complete
        return "kappa" if is_crossed else "krippendorff"

    @cached_property
    def fit(self) -> RaterFit:
        ranks = np.unique(self.ratings.ranks, return_inverse=True)[1]
        return fit_raters(self.ratings.cases, self.ratings.raters, ranks)

    @cached_property
    def raters(self) -> pd.DataFrame:
        return raters.rater_table(self.ratings, self.weights, self.fit)

    @cached_property
    def consensus(self) -> pd.DataFrame:
        return raters.consensus_table(self.ratings, self.fit)

    @cached_property
    def comparison(self) -> pd.DataFrame | None:
        if self.against is None:
            return None
        found = raters.against_the_rest(self.ratings, self.weights, self.against, self.confidence)
        return found.rename_axis("kappa")
