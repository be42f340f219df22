"""Choose a sample's vcov: replicates, the CR3 cluster jackknife or the sandwich."""

from ordinalkit.analysis.regression.sample import Sample
from ordinalkit.core.types import Floats
from ordinalkit.inference.designs.crossed import CrossedDesign
from ordinalkit.inference.designs.design import SurveyDesign
from ordinalkit.inference.designs.replicated import Replicated
from ordinalkit.inference.record import covariance_root
from ordinalkit.inference.vcov.covariance import Covariance
from ordinalkit.inference.vcov.jackknife import ClusterJackknife
from ordinalkit.inference.vcov.leverages import RowInformation
from ordinalkit.inference.vcov.multiway import Multiway
from ordinalkit.inference.vcov.sandwich import Sandwich, ScoreContributions
from ordinalkit.solvers.link.extended import ExtendedLikelihood
from ordinalkit.solvers.link.fit import LinkFit


def choose_vcov(
    sample: Sample,
    likelihood: ExtendedLikelihood,
    solved: LinkFit,
    to_units: Floats,
    *,
    information: RowInformation | None = None,
    may_refit: bool = True,
) -> Covariance:
    """Return the covariance for a design, for clusters, or that of robust errors.

    `to_units` takes the likelihood's parameters to those in the columns' own units. With the rows'
    `information`, the clusters are jackknifed. Unless it `may_refit`, replicates are linearised.
    """
    bread, survey = covariance_root(solved.information, solved.free), sample.survey
    has_optimum = solved.status == "converged" and not solved.constrained
    if survey is not None and survey.replicates and has_optimum and may_refit:
        return Replicated.of(likelihood, solved, bread, to_units, survey)
    scores = ScoreContributions(likelihood, solved.position, bread, to_units @ bread)

    def one_way(design: SurveyDesign | None) -> Covariance:
        if information is not None and design is not None and design.clusters is not None:
            return ClusterJackknife.of(scores, information, design.clusters)
        return Sandwich.of(scores, sample.counts, sample.weights, design)

    if isinstance(survey, CrossedDesign):
        return Multiway.of([one_way(term) for term in survey.terms], survey.signs, scores.root)
    return one_way(survey)
