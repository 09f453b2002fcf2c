"""Rows that equal other rows. Split across folds, they let a model score by memory."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd

_FEWEST_DISTINCT_ROWS = 20  # so few kinds of row are categories, and too few to make folds of
_LARGEST_SET = 0.1  # of the rows. A row that is commoner will come again, and would fill a fold
_SOME = 0.01  # of the rows, or of a class. Fewer copies cannot move a score
_MANY = 0.05
_MULTIPLIER = 0x9E3779B97F4A7C15  # odd, so that its powers lose no bit of a hash


def find_copies(
    columns: Iterable[np.ndarray], target: np.ndarray, *, has_classes: bool
) -> np.ndarray | None:
    """A number for each row, from 0, which copies share; or None if the table has no copies.

    `columns` hold the numbers or codes of the features. Rows may also be equal by chance, as in a
    few yes-or-no answers. Chance shows in two ways: it also makes rows that differ in one cell
    only, and it gives equal features different targets.
    """
    cells = _Cells(columns)
    if cells.has_a_distinct_column:
        return None
    sets = pd.factorize(cells.row_hashes)[0]
    sizes = np.bincount(sets)
    if len(sizes) == len(sets) or len(sizes) < _FEWEST_DISTINCT_ROWS:
        return None
    is_common = sizes[sets] > max(_LARGEST_SET * len(sets), 5)

    hashes = cells.row_hashes + cells.hash_of(target, place=len(cells.columns))
    is_repeat = pd.Index(hashes).duplicated() & ~is_common
    classes = target if has_classes else np.zeros(len(target), np.intp)
    if not _make_up(is_repeat, _SOME, classes):
        return None
    is_isolated = is_repeat & ~_has_near_miss(hashes, cells, target)
    if is_isolated.sum() >= 0.8 * is_repeat.sum():
        are_copies = _make_up(is_isolated, _SOME, classes)
    else:  # chance is at work too, so it takes more evidence
        are_many = _make_up(is_isolated, _MANY, classes)
        are_copies = are_many and _share_targets(sets[~is_common], target[~is_common])
    if not are_copies:
        return None
    sets[is_common] = len(sizes) + np.arange(is_common.sum())
    return pd.factorize(sets)[0]


def find_copies_in(
    features: pd.DataFrame, target: np.ndarray, *, has_classes: bool
) -> np.ndarray | None:
    """As `find_copies`, for typed columns."""
    columns = (
        values.array.codes if values.dtype == "category" else values.to_numpy()
        for _, values in features.items()
    )
    return find_copies(columns, target, has_classes=has_classes)


def equal_rows(features: pd.DataFrame) -> np.ndarray:
    """A number for each row, which all rows with equal features share, copies or not."""
    return pd.factorize(pd.util.hash_pandas_object(features, index=False))[0]


def joined_groups(copies: np.ndarray | None, groups: np.ndarray | None) -> np.ndarray | None:
    """The smallest groups that part neither a set of `copies` nor one of `groups`."""
    if copies is None or groups is None:
        return groups if copies is None else copies
    from scipy.sparse import coo_array, csgraph

    nodes = len(copies) + groups.max() + 1
    links = coo_array((np.ones(len(copies)), (copies, len(copies) + groups)), (nodes, nodes))
    return pd.factorize(csgraph.connected_components(links, directed=False)[1][copies])[0]


def groups_with_copies(
    copies: np.ndarray | None, groups: np.ndarray | None, times: np.ndarray | None
) -> np.ndarray | None:
    """The groups by which to make folds, given what `find_copies` found.

    The user's `groups` stand where joining them would leave too few: rows that recur from group to
    group will recur in a new group too. Folds by `times` never part a moment, and what an earlier
    row tells of a later one is fair to use, so they need no further groups.
    """
    if copies is None or times is not None:
        return groups
    joined = joined_groups(copies, groups)
    if groups is None or joined is None:
        return joined
    sizes = np.bincount(joined)
    if len(sizes) == len(np.unique(groups)):
        return groups
    has_collapsed = sizes.max() > max(len(groups) / 3, 2 * np.bincount(groups).max())
    return groups if has_collapsed or len(sizes) < 5 else joined


def copies_notice(copies: np.ndarray, way_to_part: str) -> str:
    """`way_to_part` is the flag or the keyword that lets folds part them."""
    repeats = len(copies) - (copies.max() + 1)
    return (
        f"{repeats:,} of {len(copies):,} rows are copies of other rows, and stay in one fold with "
        f"them; if new rows will repeat these too, pass {way_to_part}."
    )


class _Cells:
    """Hashes of cells that add up to a row's hash, so that one cell can be taken out again."""

    def __init__(self, columns: Iterable[np.ndarray]) -> None:
        self.columns = list(columns)

    @property
    def has_a_distinct_column(self) -> bool:
        """A quick proof that no row repeats, which the first few columns often give."""
        return not self.columns or any(len(pd.unique(own)) == len(own) for own in self.columns[:3])

    @cached_property
    def row_hashes(self) -> np.ndarray:
        total = np.zeros(len(self.columns[0]), np.uint64)
        for place, column in enumerate(self.columns):
            total += self.hash_of(column, place)
        return total

    @staticmethod
    def hash_of(column: np.ndarray, place: int) -> np.ndarray:
        if column.dtype.kind == "f":  # one pattern of bits for NaN, and one for zero
            column = np.where(np.isnan(column), np.nan, column + 0.0)
        return pd.util.hash_array(column) * np.uint64(pow(_MULTIPLIER, place, 2**64))


def _has_near_miss(hashes: np.ndarray, cells: _Cells, target: np.ndarray) -> np.ndarray:
    """For each row, whether another differs from it in exactly one cell."""
    kinds, distinct = pd.factorize(hashes)
    firsts = np.unique(kinds, return_index=True)[1]
    found = np.zeros(len(distinct), bool)
    for place, column in enumerate([*cells.columns, target]):
        without_cell = distinct - cells.hash_of(column[firsts], place)
        found |= pd.Index(without_cell).duplicated(keep=False)
    return found[kinds]


def _make_up(is_marked: np.ndarray, share: float, classes: np.ndarray) -> bool:
    """Whether the marked rows are this share of one class, as after oversampling, or of all."""
    counts = np.bincount(classes, weights=is_marked)
    if counts.sum() >= max(share * len(classes), 3):
        return True
    return bool((counts >= np.maximum(share * np.bincount(classes), 5)).any())


def _share_targets(sets: np.ndarray, target: np.ndarray) -> bool:
    """Whether two rows of a set differ in their targets far less often than any two rows do."""
    codes = pd.factorize(target)[0]
    shares = np.bincount(codes) / len(codes)
    differ_by_chance = 1 - shares @ shares
    # For each row, the share of the other rows of its set that have another target.
    pairs = pd.factorize(sets * len(shares) + codes)[0]
    in_set = np.bincount(sets)[sets]
    alike = np.bincount(pairs)[pairs]
    has_company = in_set > 1
    differ = np.mean((in_set - alike)[has_company] / (in_set - 1)[has_company])
    return bool(differ <= 0.2 * differ_by_chance)
