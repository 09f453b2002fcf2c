"""A large table is cut into cells of similar rows, by a tree that also places new rows.

Each cut is along the first coordinate of classical scaling, on the distances among a few pivots.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hetk_cli.auto.features.feature_map import Features
from hetk_cli.auto.gp.kernel import LearntKernel
from hetk_cli.runtime.threads import on_threads, slices
from hetk_cli.storable import storable

_PIVOTS = 64
_ROWS_AT_ONCE = 4096


@storable
@dataclass(frozen=True, eq=False)
class Cut:
    """A row goes `above` if its weighted distances to the pivots sum to more than `threshold`.

    `pivots` are training rows. Each side is a further cut, or the number of a cell.
    """

    pivots: np.ndarray
    direction: np.ndarray
    threshold: float
    below: "Cut | int"
    above: "Cut | int"


def cut_up(
    kernel: LearntKernel, features: Features, largest: int, rng: np.random.Generator
) -> tuple[Cut | int, list[np.ndarray]]:
    """The tree, and the rows of each cell: nearly equal in number, and at most `largest`."""
    cells: list[np.ndarray] = []

    def cut(rows: np.ndarray, count: int) -> Cut | int:
        if count == 1:
            cells.append(np.sort(rows))
            return len(cells) - 1
        pivots = rng.choice(rows, _PIVOTS)
        distances = _distances(kernel, features[pivots], features[pivots]).astype(np.float64)
        distances -= distances.mean(axis=0)
        distances -= distances.mean(axis=1, keepdims=True)
        # The pivots spread most along it. A view would keep all eigenvectors alive in each cut.
        direction = np.linalg.eigh(distances)[1][:, 0].copy()
        places = _places(kernel, features, rows, features[pivots], direction)
        order, middle = np.argsort(places, kind="stable"), len(rows) * (count // 2) // count
        threshold = float(places[order[middle - 1 : middle + 1]].mean())
        rows[:] = rows[order]
        del places, order  # or each level of the tree would hold its own
        below, above = cut(rows[:middle], count // 2), cut(rows[middle:], count - count // 2)
        return Cut(pivots, direction, threshold, below, above)

    return cut(np.arange(len(features)), -(-len(features) // largest)), cells


def sorted_into_cells(
    tree: Cut | int, kernel: LearntKernel, training: Features, new: Features, rows: np.ndarray
) -> Iterator[tuple[int, np.ndarray]]:
    """Each cell that some of these `rows` of `new` fall in, with those rows."""
    if not len(rows):
        return
    if isinstance(tree, int):
        yield tree, rows
        return
    is_above = _places(kernel, new, rows, training[tree.pivots], tree.direction) > tree.threshold
    yield from sorted_into_cells(tree.below, kernel, training, new, rows[~is_above])
    yield from sorted_into_cells(tree.above, kernel, training, new, rows[is_above])


def _places(
    kernel: LearntKernel,
    features: Features,
    rows: np.ndarray,
    pivots: Features,
    direction: np.ndarray,
) -> np.ndarray:
    def places(at: slice) -> np.ndarray:
        return np.einsum("ij,j->i", _distances(kernel, features[rows[at]], pivots), direction)

    work = len(rows) * _PIVOTS * 3 * kernel.first.cost(features)
    return np.concatenate(on_threads(places, slices(len(rows), _ROWS_AT_ONCE), work))


def as_distances(values: np.ndarray) -> np.ndarray:
    """From one component's values, up to a constant."""
    return -np.log(values + np.float32(1e-30))


def _distances(kernel: LearntKernel, rows: Features, pivots: Features) -> np.ndarray:
    return as_distances(kernel.first.block(rows, pivots, np.float32))
