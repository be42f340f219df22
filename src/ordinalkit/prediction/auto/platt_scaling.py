"""Platt scaling: a logistic link from a model's out-of-fold scores to P(y ≤ k)."""

import numpy as np
from scipy.special import expit, logit

from ordinalkit.core.types import Floats

#: P(y ≤ k) = σ(intercepts[k] + slopes · scores[k]), as plain arrays.
Link = dict[str, Floats]

_INTERCEPT_PENALTY = 1e-3
_PENALTY_OF_ONE, _PENALTY_OF_SEVERAL = 0.05, 0.5  # on slopes; several scores are nearly collinear


def fit_link(scores: Floats, indicators: Floats, weights: Floats) -> Link:
    """Fit a logistic link, with no slope below 0, to out-of-fold scores that rise with P(y ≤ k).

    `scores` has the shape (rows, cuts, kinds), or 1 for the cuts if a score serves them all.
    """
    scores = np.broadcast_to(scores, (*indicators.shape, scores.shape[2]))
    centre = scores.mean(axis=0)
    spread = np.sqrt(np.mean((scores - centre) ** 2, axis=(0, 1))) + 1e-12
    scaled = (scores - centre) / spread
    used = np.flatnonzero(spread > 1e-9)
    penalty = _PENALTY_OF_ONE if len(used) == 1 else _PENALTY_OF_SEVERAL
    while True:
        intercepts, found = _logistic(scaled[:, :, used], indicators, weights, penalty)
        if np.all(found >= 0):
            break
        used = np.delete(used, np.argmin(found))
    slopes = np.zeros(len(spread))
    slopes[used] = found / spread[used]
    return {"intercepts": intercepts - centre @ slopes, "slopes": slopes}


def link_scores(outputs: Floats) -> Floats:
    """Return what a link sees: the sum of a row's outputs and, of several, each cut's own too."""
    if outputs.shape[1] == 1:
        return outputs[:, :, None]
    return np.stack(np.broadcast_arrays(outputs, outputs.sum(axis=1, keepdims=True)), axis=2)


def apply_link(link: Link, outputs: Floats) -> Floats:
    """Return P(y ≤ k) for a model's outputs, of which the `link_scores` are linear functions."""
    slopes = link_scores(np.eye(outputs.shape[1])) @ link["slopes"]
    return np.sort(expit(link["intercepts"] + outputs @ slopes), axis=1)


def _logistic(
    scores: Floats, indicators: Floats, weights: Floats, slope_penalty: float
) -> tuple[Floats, Floats]:
    """Return the intercepts and the slopes, by Newton's method with step halving."""
    n_cuts, n_kinds = scores.shape[1:]
    penalty = np.repeat([_INTERCEPT_PENALTY, slope_penalty], [n_cuts, n_kinds])
    flat = scores.reshape(indicators.size, n_kinds)

    def evaluate(position: Floats) -> tuple[float, Floats]:
        logits = position[:n_cuts] + (flat @ position[n_cuts:]).reshape(indicators.shape)
        loss = np.sum(weights @ (np.logaddexp(0, logits) - indicators * logits))
        return loss + penalty @ position**2 / 2, expit(logits)

    shares = (weights @ indicators + 0.5) / (weights.sum() + 1)
    position = np.concatenate((logit(shares), np.zeros(n_kinds)))
    value, fitted = evaluate(position)
    for _ in range(50):
        residuals = weights[:, None] * (indicators - fitted)
        variances = weights[:, None] * fitted * (1 - fitted)
        descent = np.append(residuals.sum(axis=0), residuals.ravel() @ flat) - penalty * position
        weighted = scores * variances[:, :, None]
        cross = weighted.sum(axis=0)
        own = flat.T @ weighted.reshape(flat.shape)
        hessian = np.block([[np.diag(variances.sum(axis=0)), cross], [cross.T, own]])
        step = np.linalg.solve(hessian + np.diag(penalty), descent)
        if descent @ step < 1e-6 * (1 + value):
            break
        while (trial := evaluate(position + step))[0] > value:
            step /= 2
        position, (value, fitted) = position + step, trial
    return position[:n_cuts], position[n_cuts:]
