"""The default members, and the loop that fits them or those that the caller lists."""

import warnings
from collections.abc import Sequence
from time import monotonic

from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import suggestion
from ordinalkit.prediction.auto.cross_validation import CrossValidation
from ordinalkit.prediction.auto.fitted import MemberFit
from ordinalkit.prediction.auto.members import (
    boosting,
    extra_trees,
    forest,
    gaussian_process,
    network,
    pom,
    svorim,
)
from ordinalkit.prediction.auto.members.base import MemberSpec
from ordinalkit.prediction.auto.members.custom import catalogue_members, given_member

#: In the order in which a short time is best spent.
DEFAULT_MEMBERS = (
    pom.MEMBER,
    boosting.MEMBER,
    gaussian_process.MEMBER,
    extra_trees.MEMBER,
    network.MEMBER,
    forest.MEMBER,
    svorim.MEMBER,
)

#: The default members that are the catalogue's models of the same names.
SAME_AS_ALONE = tuple(spec.name for spec in DEFAULT_MEMBERS if spec.same_as_alone)


def member_specs(members: Sequence[object] | None) -> Sequence[MemberSpec]:
    """Return the members that some names, models and (name, model) pairs stand for."""
    if members is None:
        return DEFAULT_MEMBERS
    specs: dict[str, MemberSpec] = {}
    for member in members:
        spec = _named_member(member) if isinstance(member, str) else given_member(member)
        if spec.name in specs:
            raise ValueError(
                argument("members") + f" has {spec.name!r} twice. Give (name, model) pairs."
            )
        specs[spec.name] = spec
    return list(specs.values())


def _named_member(name: str) -> MemberSpec:
    known = catalogue_members() | {spec.name: spec for spec in DEFAULT_MEMBERS}
    if (key := name.strip().lower()) not in known:
        raise ValueError(
            argument("members") + f" names {name!r}, which is no member. {suggestion(name, known)}"
        )
    return known[key]


def fit_members(
    specs: Sequence[MemberSpec], validation: CrossValidation, deadline: float
) -> dict[str, MemberFit]:
    """Fit the members in turn. Each may use half of the time that is left, and the last all.

    A default member may be skipped where it would add little. One that the caller lists is not.
    """
    fits: dict[str, MemberFit] = {}
    may_skip = specs is DEFAULT_MEMBERS
    for spec in specs:
        now = monotonic()
        if fits and now >= deadline:
            break
        if may_skip:
            if not spec.is_worth_trying(validation, fits):
                continue
            predictions = (fit.out_of_fold for fit in fits.values())
            validation.leaders = sorted(predictions, key=validation.rps)[:2]
        validation.seconds = (deadline - now) / (1 if spec is specs[-1] else 2)
        validation.deadline = now + validation.seconds
        try:
            if (fit := spec.fit(validation)) is not None:
                fits[spec.name] = fit
        except ImportError as error:
            if not spec.is_optional or len(specs) == 1:
                raise
            warnings.warn(f"AutoOrdinal goes on without {spec.name}. {error}", stacklevel=4)
    return fits
