"""A large table is cut into cells of similar rows, by a tree that also places new rows.

Each cut is along the first coordinate of classical scaling, on the distances among a few *pivots*,
which are random rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from hetk_cli.auto.features.feature_map import Features
from hetk_cli.auto.gp.kernel import LearntKernel
from hetk_cli.runtime.threads import on_threads, slices

_PIVOTS = 64
_ROWS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class Cut:
    """A row goes `above` if its distances to the pivots, times `direction`, pass the `threshold`.

    `pivots` are positions of training rows. Each side is a further cut, or the number of a cell.
    """

    pivots: np.ndarray
    direction: np.ndarray
    threshold: float
    below: "Cut | int"
    above: "Cut | int"


class Partition(NamedTuple):
    tree: Cut | int
    cells: list[np.ndarray]  # the rows of each


def cut_up(
    kernel: LearntKernel, features: Features, *, largest: int, rng: np.random.Generator
) -> Partition:
    """Cut the rows into cells of nearly equal size, of at most `largest` rows."""
    cells: list[np.ndarray] = []

    def cut(rows: np.ndarray, cell_count: int) -> Cut | int:
        if cell_count == 1:
            cells.append(np.sort(rows))
            return len(cells) - 1
        pivots = rng.choice(rows, _PIVOTS)
        direction = _widest_direction(kernel, features[pivots])
        positions = _positions(kernel, features, rows, features[pivots], direction)

        cells_below = cell_count // 2
        middle = len(rows) * cells_below // cell_count
        order = np.argpartition(positions, [middle - 1, middle])
        threshold = float(positions[order[middle - 1 : middle + 1]].mean())
        rows[:] = rows[order]
        del positions, order  # or each level of the tree would hold its own

        below = cut(rows[:middle], cells_below)
        above = cut(rows[middle:], cell_count - cells_below)
        return Cut(pivots, direction, threshold=threshold, below=below, above=above)

    tree = cut(np.arange(len(features)), cell_count=-(-len(features) // largest))
    return Partition(tree, cells)


def finer_cells(
    partition: Partition,
    kernel: LearntKernel,
    features: Features,
    *,
    largest: int,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    """The partition's cells, cut further where they have more than `largest` rows."""
    return [
        cell[part]
        for cell in partition.cells
        for part in cut_up(kernel, features[cell], largest=largest, rng=rng).cells
    ]


def sorted_into_cells(
    tree: Cut | int, kernel: LearntKernel, training: Features, new: Features, rows: np.ndarray
) -> Iterator[tuple[int, np.ndarray]]:
    """Each cell that some of these `rows` of `new` fall in, with those rows."""
    if not len(rows):
        return
    if isinstance(tree, int):
        yield tree, rows
        return
    positions = _positions(kernel, new, rows, training[tree.pivots], tree.direction)
    is_above = positions > tree.threshold
    yield from sorted_into_cells(tree.below, kernel, training, new, rows[~is_above])
    yield from sorted_into_cells(tree.above, kernel, training, new, rows[is_above])


def as_distances(values: np.ndarray) -> np.ndarray:
    """The distances behind one component's values, up to a constant."""
    return -np.log(values + np.float32(1e-30))


def _widest_direction(kernel: LearntKernel, pivots: Features) -> np.ndarray:
    """The weights on distances to the pivots along which the pivots themselves spread most."""
    distances = _distances(kernel, pivots, pivots).astype(np.float64)
    distances -= distances.mean(axis=0)
    distances -= distances.mean(axis=1, keepdims=True)
    _, vectors = scipy.linalg.eigh(distances, subset_by_index=[0, 0], check_finite=False)
    return vectors[:, 0]


def _positions(
    kernel: LearntKernel,
    features: Features,
    rows: np.ndarray,
    pivots: Features,
    direction: np.ndarray,
) -> np.ndarray:
    """How far along the `direction` each of these `rows` lies."""

    def of_part(part: slice) -> np.ndarray:
        return np.einsum("ij,j->i", _distances(kernel, features[rows[part]], pivots), direction)

    work = len(rows) * _PIVOTS * 3 * kernel.first.cost(features)
    return np.concatenate(on_threads(of_part, slices(len(rows), _ROWS_AT_ONCE), work))


def _distances(kernel: LearntKernel, rows: Features, pivots: Features) -> np.ndarray:
    return as_distances(kernel.first.block(rows, pivots, np.float32))
