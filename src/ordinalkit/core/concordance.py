"""Count concordant pairs of rows in n log n, for one ranking or for many at once."""

import numpy as np

from ordinalkit.core.types import Array, Floats, Ints


def concordance(ranks: Ints, scores: Floats, weights: Floats) -> Floats:
    """Return the concordance index (C-index) of the scores, with tied scores counted as half.

    `scores` has the shape (m, n), and the others broadcast to it. With no such pair it is NaN.
    """
    net, pairs = (np.sum(weights * part, axis=1) for part in pair_sums(ranks, scores, weights))
    return (1 + np.divide(net, pairs, out=np.full(len(pairs), np.nan), where=pairs > 0)) / 2


def pair_sums(ranks: Ints, scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return two weights for each row: concordant rows less discordant ones, and both or tied.

    Two ranks first differ at one bit. For each bit, the rows that agree in the higher ones lie
    together in the order of their scores, and each is set against those on the other side.
    """
    (count, n_rows), n_bits = scores.shape, int(ranks.max()).bit_length()
    keys = ((np.arange(count)[:, None] << n_bits) + ranks).ravel()
    flat_scores, flat_weights = scores.ravel(), np.broadcast_to(weights, scores.shape).ravel()
    order = (np.argsort(scores, axis=1) + n_rows * np.arange(count)[:, None]).ravel()
    columns: list[Array] = [
        order,
        keys[order],
        flat_scores[order],
        flat_weights[order],
        np.zeros(len(order)),
    ]
    for bit in reversed(range(n_bits)):
        _, key, score, weight, net = columns
        is_high = (key >> bit) & 1 == 1
        net += _net_concordance(key >> (bit + 1), is_high, score, weight)
        if bit:
            partitioned = np.concatenate((np.flatnonzero(~is_high), np.flatnonzero(is_high)))
            columns = [column[partitioned] for column in columns]
    net = np.empty(len(order))
    net[columns[0]] = columns[-1]
    totals = np.bincount(keys, flat_weights, count << n_bits).reshape(count, -1)
    others = (totals.sum(axis=1, keepdims=True) - totals).ravel()[keys]
    return net.reshape(scores.shape), others.reshape(scores.shape)


def _net_concordance(groups: Ints, is_high: Array, scores: Floats, weights: Floats) -> Floats:
    """Return the concordant less the discordant weight of the other side, within each group."""
    starts_group = np.append(True, groups[1:] != groups[:-1])
    starts_tie = starts_group | np.append(True, scores[1:] != scores[:-1])
    tie_bounds, group_bounds = _bounds(starts_tie), _bounds(starts_group)

    def below_less_above(side: Floats) -> Floats:
        running = np.append(0, np.cumsum(side))
        ties, whole = (
            np.repeat(running[bounds[:-1]] + running[bounds[1:]], np.diff(bounds))
            for bounds in (tie_bounds, group_bounds)
        )
        return ties - whole

    high = weights * is_high
    return np.where(is_high, below_less_above(weights - high), -below_less_above(high))


def _bounds(starts: Array) -> Ints:
    return np.append(np.flatnonzero(starts), len(starts))
