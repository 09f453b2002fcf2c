"""Rows that equal other rows. Split across folds, they let a model score by memory."""

import numpy as np
import pandas as pd


def copies_together(features: pd.DataFrame, groups: np.ndarray | None) -> np.ndarray:
    """A group for each row, shared by rows with equal features and by rows of one of `groups`."""
    copies = pd.factorize(pd.util.hash_pandas_object(features, index=False))[0]
    if groups is None:
        return copies
    from scipy.sparse import coo_array, csgraph

    nodes = len(copies) + groups.max() + 1
    links = coo_array((np.ones(len(copies)), (copies, len(copies) + groups)), (nodes, nodes))
    return pd.factorize(csgraph.connected_components(links, directed=False)[1][copies])[0]


def unexplained_copies(columns: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """A number that equal rows share, and which rows repeat an earlier one not by coincidence.

    Where rows coincide, as in a few yes-or-no answers, others differ from them in one cell only.
    """
    salts = np.random.default_rng(0).integers(2**63, size=len(columns), dtype=np.uint64)

    def hashed(at: int, rows: np.ndarray | slice) -> np.ndarray:
        return pd.util.hash_array(columns[at][rows].astype(np.uint64) + salts[at])

    whole = np.zeros(len(columns[0]), np.uint64)
    for at in range(len(columns)):
        whole += hashed(at, slice(None))
    kinds, repeats = pd.factorize(whole)[0], pd.Index(whole).duplicated()
    if not repeats.any():
        return kinds, repeats
    firsts = np.flatnonzero(~repeats)
    has_neighbour = np.zeros(len(firsts), bool)
    for at in range(len(columns)):
        has_neighbour |= pd.Index(whole[firsts] - hashed(at, firsts)).duplicated(keep=False)
    unexplained = repeats & ~has_neighbour[kinds]
    return kinds, repeats & (unexplained.sum() >= 0.8 * repeats.sum())
