"""The loops of boosted oblivious trees, in which all nodes of a level ask the same question.

A table has a line for each column. A tree is a column and a threshold for each level. A row's leaf
has a bit for each level, the first highest: whether the row's value is above the threshold.

A row's gradient and curvature are rounded to whole numbers and packed into the halves of an int64.
One addition then sums both, and the difference of two histograms is exact (after Shi and others,
Quantized Training of Gradient Boosting Decision Trees, NeurIPS 2022).

scikit-learn's boosting grows each tree from the interpreter, which would hold up the members on
other threads, and a saved model would need it to predict.
"""

from typing import NamedTuple

import numpy as np

from hetk_cli.kernels.cpu.simd import LANES, compiled, inlined, like, load, store, where

_TOTAL = 2.0**30  # of the rounded gradients' sizes, and of the curvatures


class Sample(NamedTuple):
    """The `rows` that a tree is grown on, with their `packed` derivatives, and each one's node."""

    rows: np.ndarray
    packed: np.ndarray
    nodes: np.ndarray

    @classmethod
    def empty(cls, size: int) -> "Sample":
        return cls(
            rows=np.empty(size, np.uint32),
            packed=np.empty(size, np.int64),
            nodes=np.empty(size, np.uint16),
        )


@compiled
def logistic_derivatives(
    odds: np.ndarray,
    base: np.float32,
    most: np.float32,
    y: np.ndarray,
    weights: np.ndarray,
    gradients: np.ndarray,
    curvatures: np.ndarray,
) -> tuple[float, float]:
    """Of the log loss, at `base` times the `odds`. Returns the sums of their sizes."""
    one, pulls, bends = np.float32(1), 0.0, 0.0
    for i in range(len(y)):
        own = min(max(base * odds[i], one / most), most)
        p = own / (one + own)
        gradients[i], curvatures[i] = weights[i] * (p - y[i]), weights[i] * p * (one - p)
    for i in range(len(y)):  # apart, as a running sum would keep the first loop from using vectors
        pulls, bends = pulls + abs(gradients[i]), bends + curvatures[i]
    return pulls, bends


@compiled
def draw(
    gradients: np.ndarray,
    curvatures: np.ndarray,
    size: float,
    curvature: float,
    dice: np.ndarray,
    share: float,
    out: Sample,
) -> tuple[int, float]:
    """About a `share` of the rows, those of large gradients more often and with less weight.

    This is minimal variance sampling (Ibragimov and Gusev, NeurIPS 2019). The gradients' sizes sum
    to `size`, and the curvatures to `curvature`. It gives the sample's size, and what a
    curvature of 1 is rounded to.
    """
    mean, count = np.float32(size / len(gradients)), 0
    factor = np.float32(share / (2 * mean))
    for i in range(len(gradients)):
        out.rows[count] = i
        count += dice[i] < (abs(gradients[i]) + mean) * factor
    # No row weighs more than 2 / share, so neither sum can overflow its half.
    g_unit, h_unit = _TOTAL * share / (2 * size), _TOTAL * share / (2 * curvature)
    for j in range(count):
        row = out.rows[j]
        weight = max(1, 1 / ((abs(gradients[row]) + mean) * factor))
        g, h = gradients[row] * weight * g_unit, curvatures[row] * weight * h_unit
        out.packed[j], out.nodes[j] = (np.int64(g) << 32) + np.int64(h + 0.5), 0
    return count, h_unit


@inlined
def _score(packed: int, penalty: np.float32) -> np.float32:
    """Twice the fall in the loss, from Newton's step for a leaf (Chen and Guestrin, KDD 2016)."""
    gradient = np.float32(np.int32(packed >> 32))
    return gradient * gradient / (np.float32(np.int32(packed)) + penalty)


@inlined
def _add_gains(below: np.ndarray, penalty: np.float32, gains: np.ndarray) -> None:
    """Of each threshold, for a node whose sums up to each bin are `below`."""
    total = below[len(below) - 1]
    whole = _score(total, penalty)
    for b in range(len(below)):
        gains[b] += _score(below[b], penalty) + _score(total - below[b], penalty) - whole


@inlined
def _divide(
    line: np.ndarray,
    threshold: int,
    count: int,
    sample: Sample,
    parents: int,
    counts: np.ndarray,
    moved: Sample,
) -> np.intp:
    """The smaller side of each parent becomes a new node. Its rows are listed in `moved`."""
    counts[: 2 * parents] = 0
    for j in range(count):
        moved.nodes[j] = side = 2 * sample.nodes[j] + (line[sample.rows[j]] > threshold)
        counts[np.uintp(side)] += 1
    for k in range(parents):
        is_above = counts[2 * k + 1] < counts[2 * k]
        counts[2 * k], counts[2 * k + 1] = not is_above, is_above
    found = np.uintp(0)
    for j in range(count):
        moves = counts[moved.nodes[j]]
        moved.rows[found], moved.packed[found] = sample.rows[j], sample.packed[j]
        moved.nodes[found] = sample.nodes[j]
        sample.nodes[j] += moves * parents
        found += np.uintp(moves)
    return np.intp(found)


@compiled
def grow(
    bins: np.ndarray,
    sizes: np.ndarray,
    columns: np.ndarray,
    count: int,
    sample: Sample,
    penalty: float,
    luck: np.ndarray,
    moved: Sample,
    histograms: np.ndarray,
    counts: np.ndarray,
    gains: np.ndarray,
    out: np.ndarray,
) -> None:
    """The best tree on these `columns`, level by level, when each gain is multiplied by its `luck`.

    A column has `sizes` bins. `moved` and the three arrays after it are scratch space. Histograms
    are cumulative, and only the smaller side of a node needs counting.
    """
    ridge, drawn = np.float32(penalty + 1), 0
    for level in range(len(out)):
        parents, listed, some = (1 << level) >> 1, np.intp(count), sample
        if level:
            line, some = bins[out[level - 1, 0]], moved
            listed = _divide(line, out[level - 1, 1], count, sample, parents, counts, moved)
        best, start = np.float32(-np.inf), 0
        for column in columns:
            size, line = sizes[column], bins[column]
            old = histograms[start:]
            new = old[parents * size : size << level]
            start += size << (len(out) - 1)
            new[:] = 0
            for j in range(listed):
                new[np.uintp(some.nodes[j] * size + line[some.rows[j]])] += some.packed[j]
            gains[:size] = 0
            for at in range(0, len(new), size):
                own, total = new[at : at + size], 0
                for b in range(size):
                    total += own[b]
                    own[b] = total
                if total:
                    _add_gains(own, ridge, gains)
                if level:
                    rest = old[at : at + size]
                    for b in range(size):
                        rest[b] -= own[b]
                    _add_gains(rest, ridge, gains)
            drawn = (drawn + size) % (len(luck) - len(gains))
            lucks = luck[drawn:]
            for b in range(size - 1):
                if gains[b] * lucks[b] > best:
                    best, out[level, 0], out[level, 1] = gains[b] * lucks[b], column, b


@compiled
def sum_by_leaf(
    bins: np.ndarray,
    tree: np.ndarray,
    start: int,
    gradients: np.ndarray,
    curvatures: np.ndarray,
    leaves: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Find the `leaves` of the rows from `start`. Sum the derivatives of those that have any."""
    leaves[:] = 0
    for level in range(len(tree)):
        line, threshold = bins[tree[level, 0], start:], np.uint8(tree[level, 1])
        for i in range(len(leaves)):
            leaves[i] = 2 * leaves[i] + (line[i] > threshold)
    for k in range(len(gradients)):
        g, h = gradients[k, start:], curvatures[k, start:]
        for i in range(min(len(leaves), len(g))):
            sums[leaves[i], k, 0] += g[i]
            sums[leaves[i], k, 1] += h[i]


@compiled
def add_values(values: np.ndarray, start: int, leaves: np.ndarray, scores: np.ndarray) -> None:
    for k in range(len(scores)):
        line = scores[k, start:]
        for i in range(len(leaves)):
            line[i] += values[leaves[i], k]


@compiled
def add_leaves(
    table: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    values: np.ndarray,
    leaves: np.ndarray,
    out: np.ndarray,
) -> None:
    """Sum all trees' `values`. The table's lines are whole vectors long; `out`'s need not be."""
    for j in range(0, out.shape[1], LANES):
        for tree in range(len(columns)):
            leaf = like(leaves, 0)
            for level in range(columns.shape[1]):
                own = load(table, columns[tree, level] * table.shape[1] + j)
                leaf = where(own > thresholds[tree, level], leaf + leaf + 1, leaf + leaf)
            store(leaves, 0, leaf)
            for k in range(len(out)):
                some = out[k, j : j + LANES]
                for i in range(len(some)):
                    some[i] += values[tree, leaves[i], k]
