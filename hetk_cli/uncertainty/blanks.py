"""What held-out errors cannot show: the error of a row that lacks a cell which training rows had.

Such a row's error is the usual one, plus what the column would have told. The latter is found by
emptying the column in training rows, and seeing how far their predictions move.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.schema import FIRST_LEVEL, MISSING, UNSEEN
from hetk_cli.runtime.limits import Deadline
from hetk_cli.runtime.threads import slices
from hetk_cli.targets.families import Family
from hetk_cli.uncertainty.probing import Prober, Swaps

_RARE = 0.05  # of the training rows. Where more lack a cell, held-out errors show what that costs
_MOST_COLUMNS = 30
_FEWEST_PROBES = 100
_MOST_PROBES = 500
_LEAST_MOVE = 0.15  # in typical errors. It would widen an interval by 1%
_LEAST_MEAN = 0.01  # of the mean prediction, under which a ratio of predictions says nothing
_ROWS_AT_ONCE = 1000

# A Fibonacci lattice pairs each rank of the move with a level of the usual error. It covers all
# pairs far more evenly than so many random draws would.
_DRAWS = 610
_LEVELS = (np.arange(_DRAWS) * 377 % _DRAWS + 0.5) / _DRAWS


@dataclass(frozen=True, eq=False)
class Blanks:
    """Its arrays have a place for each column: the numbers, and then the codes.

    A cell is blank if it is empty in a column that was `always_filled`, or nearly; or if it has a
    new level in a column that was `always_known`. `moves` holds made-up draws of what blanks in
    the `columns` hide, with a line for each draw. No sum of them has a root mean square above
    `most`. For a family that `is_multiplicative`, they are logarithms of ratios.
    """

    always_filled: np.ndarray
    always_known: np.ndarray
    columns: np.ndarray
    moves: np.ndarray
    most: float

    @classmethod
    def fit(
        cls,
        prober: Prober,
        swaps: Swaps,
        *,
        error: float,
        is_multiplicative: bool,
        exempt: Collection[str],
        deadline: Deadline,
    ) -> "Blanks":
        """`error` is a typical one. The `exempt` columns are never empty."""
        raw = prober.raw
        names = raw.layout.numbers + raw.layout.codes
        always_filled = _is_empty(raw).mean(axis=0) < _RARE
        always_filled &= [name not in exempt for name in names]
        always_known = _has_few_lone_levels(raw)

        # The columns whose swaps moved the predictions most are worth a closer look.
        is_watched = dict(zip(names, always_filled | always_known, strict=True))
        candidates = [name for name in swaps.moves if is_watched[name]]
        candidates.sort(key=lambda name: -_root_mean_square(swaps.moves[name]))
        candidates = candidates[:_MOST_COLUMNS]
        bare = cls(always_filled, always_known, np.empty(0, np.intp), np.empty((_DRAWS, 0)), 0.0)
        if not candidates:
            return bare

        rng = np.random.default_rng(0)
        count = int(np.clip(prober.budget // len(candidates), _FEWEST_PROBES, _MOST_PROBES))
        own = raw[rng.permutation(len(raw))[:count]]
        intact = prober.predict(own)
        blank = _blank_rows(own, always_known)
        blanked = prober.with_each_column(own, blank, candidates, deadline)
        telling = [
            name
            for name, predicted in blanked.items()
            if _root_mean_square(intact - predicted) > _LEAST_MOVE * error
        ]
        if not telling:
            return bare

        # The last line has all columns blank. Where effects multiply, single moves add up to more.
        lines = np.array([*(blanked[name] for name in telling), prober.predict(blank)])
        if is_multiplicative:
            least = _LEAST_MEAN * np.abs(intact).mean()
            moves = np.log(np.maximum(intact, least) / np.maximum(lines, least))
        else:
            moves = intact - lines
        return replace(
            bare,
            columns=np.array([names.index(name) for name in telling]),
            moves=_made_up_draws(moves[:-1].T, rng),
            most=float(max(map(_root_mean_square, moves))),
        )

    def quantiles(
        self, family: Family, raw: Rows, predicted: np.ndarray, levels: np.ndarray
    ) -> np.ndarray:
        """Those of the `family`, with the moves added to the rows that have blanks."""
        found = family.quantiles(raw, predicted, levels)
        for rows, moves in self._by_pattern(raw):
            draws = family.moved_quantiles(raw[rows], predicted[rows], _LEVELS, moves)
            found[rows] = np.quantile(draws, levels, axis=1, method="inverted_cdf").T
        return found

    def std(self, family: Family, raw: Rows, predicted: np.ndarray) -> np.ndarray:
        """As `quantiles`."""
        found = family.std(raw, predicted)
        for rows, moves in self._by_pattern(raw):
            draws = family.moved_quantiles(raw[rows], predicted[rows], _LEVELS, moves)
            found[rows] = _root_mean_square(draws - draws.mean(axis=1, keepdims=True))
        return found

    def _by_pattern(self, raw: Rows) -> list[tuple[np.ndarray, np.ndarray]]:
        """Batches of rows that have the same blanks, each with the sorted sum of their moves."""
        is_new = np.hstack([np.zeros(raw.numbers.shape, bool), raw.codes == UNSEEN])
        is_blank = (_is_empty(raw) & self.always_filled) | (is_new & self.always_known)
        is_blank = is_blank[:, self.columns]
        with_blanks = np.flatnonzero(is_blank.any(axis=1))
        if not len(with_blanks):
            return []
        patterns, which = np.unique(is_blank[with_blanks], axis=0, return_inverse=True)
        batches = []
        for number, pattern in enumerate(patterns):
            moves = np.sort(self.moves[:, pattern].sum(axis=1))
            if (size := _root_mean_square(moves)) > self.most:
                moves *= self.most / size
            rows = with_blanks[which.ravel() == number]
            batches += [(rows[part], moves) for part in slices(len(rows), _ROWS_AT_ONCE)]
        return batches


def _is_empty(raw: Rows) -> np.ndarray:
    return np.hstack([np.isnan(raw.numbers), raw.codes == MISSING])


def _has_few_lone_levels(raw: Rows) -> np.ndarray:
    """Marks the columns in which held-out rows seldom had a new level. A new text is still read."""
    marks = [False] * len(raw.layout.numbers)
    for name, codes in zip(raw.layout.codes, raw.codes.T, strict=True):
        lone = (np.bincount(codes)[FIRST_LEVEL:] == 1).sum()
        marks.append(name not in raw.layout.text and lone < _RARE * len(raw))
    return np.array(marks)


def _blank_rows(rows: Rows, always_known: np.ndarray) -> Rows:
    """As many rows with nothing in them. A new level tells a model as little as an empty cell."""
    codes = np.where(always_known[rows.numbers.shape[1] :], UNSEEN, MISSING)
    return replace(
        rows,
        numbers=np.full_like(rows.numbers, np.nan),
        codes=np.tile(codes, (len(rows), 1)).astype(rows.codes.dtype),
        text=None if rows.text is None else np.full_like(rows.text, ""),
    )


def _made_up_draws(moves: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draws with each column's quantiles, and with the correlations between the columns.

    This is a Gaussian copula. The moves themselves would give away the cells of training rows.
    """
    centred = moves - moves.mean(axis=0)
    normals = rng.normal(size=(_DRAWS, len(moves))) @ centred
    ranks = normals.argsort(axis=0).argsort(axis=0)
    quantiles = np.quantile(moves, (np.arange(_DRAWS) + 0.5) / _DRAWS, axis=0)
    return np.take_along_axis(quantiles, ranks, axis=0)


def _root_mean_square(values: np.ndarray) -> np.ndarray:
    """Along the last axis. No square overflows or vanishes."""
    return np.hypot.reduce(values, axis=-1, initial=0) / np.sqrt(values.shape[-1])
