"""The link models' likelihood with another family, structured thresholds, a scale or an offset."""

from collections.abc import Iterator

import numpy as np

from ordinalkit.core.links import LINKS, Link
from ordinalkit.core.types import Floats, Ints
from ordinalkit.solvers.link.families import FAMILIES
from ordinalkit.solvers.link.layout import Covariates, ParameterLayout
from ordinalkit.solvers.link.likelihood import LinkLikelihood
from ordinalkit.solvers.link.newton import Operator, Point


class ExtendedLikelihood(LinkLikelihood):
    """The objective −log-likelihood / Σ weights of any `ParameterLayout`, for dense rows.

    The plain cumulative model, where a row touches two cuts, takes the base class's fast path.

    Attributes
    ----------
    spread : float array
        What each column of x, and then of s, is divided by.
    """

    def __init__(
        self, layout: ParameterLayout, rows: Covariates, ranks: Ints, weights: Floats
    ) -> None:
        super().__init__(
            rows.X,
            ranks,
            weights,
            layout.n_classes,
            link=LINKS[layout.link],
            alpha=0.0,
            nonproportional=layout.nonproportional,
        )
        self.layout, self.family = layout, FAMILIES[layout.family]
        self.basis, self.size, self.n_scale = layout.basis, layout.size, layout.n_scale
        self.n_cut_parameters, self.ridge = layout.shared.start, np.zeros(layout.size)
        self.needs_order = layout.family == "cumulative"
        self.spread, self._scale, self._offset = self.design.scale, rows.scale, rows.offset
        if rows.scale is not None:
            sizes = np.sqrt(self.shares @ rows.scale**2)
            sizes[sizes == 0] = 1
            self.spread, self._scale = np.append(self.spread, sizes), rows.scale / sizes
        self.is_plain = (
            self.needs_order
            and layout.thresholds == "flexible"
            and rows.scale is None
            and rows.offset is None
        )

    def start(self, link: Link) -> Floats:
        mean_offset = 0.0 if self._offset is None else float(self.shares @ self._offset)
        return self._start(link, mean_offset)

    def metric(self, start: Point) -> Floats | Operator:
        if self.is_plain:
            return super().metric(start)
        logit = LINKS["logit"]
        metric = self._evaluate(self._start(logit, 0.0), logit, None).hessian
        assert not isinstance(metric, Operator)
        if self._scale is not None:
            own = self.layout.scale
            metric[own], metric[:, own] = 0, 0
            metric[own, own] = (self._scale.T * self.shares) @ self._scale
        return metric

    def __call__(self, position: Floats, link: Link | None = None) -> Point:
        if self.is_plain:
            return super().__call__(position, link)
        return self._evaluate(position, link or self.link, self._offset)

    def scores(self, position: Floats) -> Iterator[tuple[slice, Floats]]:
        """Yield each block with the gradient of each of its rows' log-likelihood, unweighted."""
        if self.is_plain and self.cut_features is None:
            yield from self._plain_scores(position)
            return
        for span, rows in self._blocks(self._offset):
            cuts, inverse_scale = self.layout.cuts(position, rows)
            with np.errstate(all="ignore"):
                by_cut = self.family.derivatives(self.link, cuts, self.ranks[span])[1]
            factors = self.layout.chain(-by_cut[:, None], rows, cuts, inverse_scale)
            yield (
                span,
                np.hstack([_row_outer_products(left[:, 0], right) for left, right in factors]),
            )

    def _plain_scores(self, position: Floats) -> Iterator[tuple[slice, Floats]]:
        for span, block, lower, upper in self._ends(position, np.inf):
            with np.errstate(all="ignore"):
                row = self.link.derivatives(lower, upper)
            each, ranks = np.arange(len(block)), self.ranks[span]
            by_cut = np.zeros((len(block), self.n_classes + 1))
            by_cut[each, ranks], by_cut[each, ranks + 1] = -row.lower, -row.upper
            scores = np.empty((len(block), self.size))
            scores[:, : self.n_cuts] = by_cut[:, 1:-1]
            np.multiply(block, (row.lower + row.upper)[:, None], out=scores[:, self.n_cuts :])
            yield span, scores

    def _start(self, link: Link, shift: float) -> Floats:
        cuts = self.family.start(link, np.bincount(self.ranks, self.shares)) + shift
        position = np.zeros(self.size)
        position[: self.layout.width] = np.linalg.lstsq(self.basis, cuts, rcond=None)[0]
        return position

    def _blocks(self, offset: Floats | None) -> Iterator[tuple[slice, Covariates]]:
        for span, block in self.design.blocks():
            scale = None if self._scale is None else self._scale[span]
            yield span, Covariates(block, scale, None if offset is None else offset[span])

    def _evaluate(self, position: Floats, link: Link, offset: Floats | None) -> Point:
        layout = self.layout
        value, gradient, hessian = 0.0, np.zeros(self.size), np.zeros((self.size, self.size))
        with np.errstate(all="ignore"):  # a trial step may cross two thresholds
            for span, rows in self._blocks(offset):
                cuts, inverse_scale = layout.cuts(position, rows)
                loss, first, second = self.family.derivatives(link, cuts, self.ranks[span])
                value += float(self.shares[span] @ loss)
                if not value < np.inf:
                    break
                first = first * self.shares[span, None]
                second = second * self.shares[span, None, None]
                factors = layout.chain(first[:, None], rows, cuts, inverse_scale)
                gradient += np.concatenate([(b.T @ a[:, 0]).ravel() for a, b in factors])
                self._add_second_derivatives(hessian, rows, cuts, inverse_scale, first, second)
        finite = value < np.inf and np.isfinite(hessian).all()
        hessian = np.triu(hessian) + np.triu(hessian, 1).T
        return Point(position, value if finite else np.inf, gradient, hessian)

    def _add_second_derivatives(
        self,
        hessian: Floats,
        rows: Covariates,
        cuts: Floats,
        inverse_scale: Floats,
        first: Floats,
        second: Floats,
    ) -> None:
        """Add a block's part of the Hessian's upper triangle."""
        layout, basis = self.layout, self.basis
        split, width, features = layout.shared.start, layout.width, layout.cut_features(rows)
        unscaled = second * inverse_scale[:, :, None] ** 2
        for a, feature in enumerate(features.T):
            sums = np.tensordot(features.T * feature, unscaled, 1)
            hessian[a * width : (a + 1) * width, :split] += np.hstack(list(basis.T @ sums @ basis))
        # The derivatives by the cuts, differentiated again by x·β and by s·ζ.
        others = [(layout.shared, -np.einsum("ijk->ij", second) * inverse_scale, rows.X)]
        if rows.scale is not None:
            by_scale = -np.einsum("ijk,ik->ij", second, cuts) - first
            others.append((layout.scale, by_scale, rows.scale))
        for own, by_cut, columns in others:
            factors = layout.chain(by_cut[:, None], rows, cuts, inverse_scale)
            parts = (slice(0, split), layout.shared, layout.scale)
            for part, (left, right) in zip(parts, factors, strict=False):
                if part.start <= own.start:
                    hessian[part, own] += _row_outer_products(left[:, 0], right).T @ columns


def _row_outer_products(left: Floats, right: Floats) -> Floats:
    """Return each row's outer product of (n, a) and (n, b), laid out as (b, a)."""
    size = left.shape[1] * right.shape[1]
    return (right[:, :, None] * left[:, None]).reshape(len(left), size)
