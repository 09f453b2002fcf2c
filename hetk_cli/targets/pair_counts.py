"""The loop behind the concordance, which a bootstrap runs hundreds of times."""

import numba
import numpy as np

from hetk_cli.runtime.compile_cache import cached


@cached
@numba.njit(nogil=True)
def count_pairs(
    times: np.ndarray, seen: np.ndarray, ranks: np.ndarray, weights: np.ndarray
) -> tuple[float, float]:
    """The weight of the pairs that the `ranks` order rightly, and that of all comparable pairs.

    The rows come latest first, and among equal times the censored ones first. A Fenwick tree
    (1994) holds the weight, by rank, of the rows that are known to have lasted longer.
    """
    tree = np.zeros(len(times) + 1)
    by_rank = np.zeros(len(times))
    agreeing = 0.0
    pairs = 0.0
    longer = 0.0
    waiting = 0  # the first row that is not in the tree
    for row in range(len(times)):
        if not seen[row]:
            continue
        while times[waiting] > times[row] or not seen[waiting]:
            by_rank[ranks[waiting]] += weights[waiting]
            longer += weights[waiting]
            node = ranks[waiting] + 1
            while node < len(tree):
                tree[node] += weights[waiting]
                node += node & -node
            waiting += 1

        lower = 0.0
        node = ranks[row]
        while node > 0:
            lower += tree[node]
            node -= node & -node
        agreeing += weights[row] * (lower + by_rank[ranks[row]] / 2)
        pairs += weights[row] * longer
    return agreeing, pairs
