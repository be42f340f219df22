"""Choose the covariance that a sample calls for."""

from ordinalkit.core.types import Floats
from ordinalkit.inference.covariance import Covariance
from ordinalkit.inference.designs.replicated import Replicated
from ordinalkit.inference.record import inverse_root
from ordinalkit.inference.sandwich import Sandwich, Scores
from ordinalkit.regression.sample import Sample
from ordinalkit.solvers.link.extended import ExtendedLikelihood
from ordinalkit.solvers.link.fit import LinkFit


def covariance_of(
    sample: Sample, likelihood: ExtendedLikelihood, solved: LinkFit, to_units: Floats
) -> Covariance:
    """Return the covariance for a design, for clusters, or that of robust errors.

    `to_units` takes the likelihood's parameters to those in the columns' own units.
    """
    bread = inverse_root(solved.information, solved.free)
    has_optimum = solved.status == "converged" and not solved.constrained
    if sample.survey is not None and sample.survey.replicates and has_optimum:
        return Replicated.of(likelihood, solved, bread, to_units, sample.survey)
    scores = Scores(likelihood, solved.position, bread, to_units @ bread)
    return Sandwich.of(scores, sample.counts, sample.weights, sample.survey)
