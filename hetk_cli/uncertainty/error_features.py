"""The features from which the size of a row's error is learnt."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from hetk_cli.encoding.base import Encoder, Hetero
from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.base import Kernel
from hetk_cli.kernels.elementary import Laplace
from hetk_cli.targets.targets import Targets
from hetk_cli.uncertainty.neighbourhood import HeldOutNeighbours, Neighbourhood

_MOST_LANDMARKS = 150
_PREDICTION_QUANTILES = (0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1)
_MOST_COLUMNS = 60  # of numbers, and as many levels
_FEWEST_ROWS_OF_A_LEVEL = 15


@dataclass(frozen=True, eq=False)
class Surroundings:
    """Describes a row by its similarity to some training rows, and by its prediction.

    The similarities to the `landmarks` become Nyström features through the `whitening`.
    """

    encoder: Encoder
    kernel: Kernel
    landmarks: Rows
    whitening: np.ndarray
    steps: np.ndarray  # quantiles of the prediction
    caps: np.ndarray  # on numbers. New rows always have later dates, which makes them no stranger

    @classmethod
    def fit(
        cls,
        raw: Rows,
        targets: Targets,
        predicted: np.ndarray,
        *,
        dates: Collection[str],
        ignored: Collection[str],
    ) -> "Surroundings":
        """From rows in random order. The `ignored` columns make no row strange."""
        encoder, rows = Hetero().fit(raw, targets)
        kernel = Laplace(weights=dict.fromkeys(ignored, 0.0)).scaled_to(rows)
        landmarks = rows[: min(_MOST_LANDMARKS, len(rows) // 2)]
        values, vectors = np.linalg.eigh(kernel.block(landmarks, landmarks))
        is_kept = values > 1e-6
        is_date = [name in dates for name in raw.layout.numbers]
        return cls(
            encoder=encoder,
            kernel=kernel,
            landmarks=landmarks,
            whitening=vectors[:, is_kept] / np.sqrt(values[is_kept]),
            steps=np.unique(np.quantile(predicted, _PREDICTION_QUANTILES)),
            caps=np.where(is_date, np.fmax.reduce(raw.numbers), np.inf),
        )

    def describe(
        self, raw: Rows, predicted: np.ndarray, may_meet: np.ndarray | bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """Features of each row, and its distance to the nearest landmark that it `may_meet`."""
        capped = replace(raw, numbers=np.minimum(raw.numbers, self.caps))
        similarity = self.kernel.block(self.encoder.transform(capped), self.landmarks)
        ramps = np.clip((predicted[:, None] - self.steps[:-1]) / np.diff(self.steps), 0, 1)
        distance = -np.log(np.clip((similarity * may_meet).max(axis=1), 1e-300, 1))
        return np.hstack([similarity @ self.whitening, ramps]), distance


@dataclass(frozen=True, eq=False)
class Clues:
    """Further features: single columns, which landmarks blur, and what a `neighbourhood` says.

    Each is kept to the held-out rows' range, and standardised.
    """

    numbers: np.ndarray  # the positions of the numeric columns that count
    levels: np.ndarray  # a column and a code in each line
    neighbourhood: Neighbourhood | None
    limits: np.ndarray  # four lines: each feature's lowest value, highest, centre and scale

    @classmethod
    def fit(
        cls,
        raw: Rows,
        predicted: np.ndarray,
        *,
        neighbours: HeldOutNeighbours | None,
        endless: Collection[str],
    ) -> tuple["Clues", np.ndarray]:
        """The clues, and their values for these rows. The `endless` columns give none."""
        is_bounded = [name not in endless for name in raw.layout.numbers]
        clues = cls(
            numbers=np.flatnonzero(is_bounded)[:_MOST_COLUMNS],
            levels=_commonest_levels(raw),
            neighbourhood=neighbours.neighbourhood if neighbours else None,
            limits=np.empty(0),
        )
        values = clues._values(raw, predicted, neighbours.may_meet if neighbours else None)
        values = np.where(np.isnan(values).all(axis=0), 0, values)
        columns = len(clues.numbers) + len(clues.levels)
        clues = replace(clues, limits=_limits(values, single_columns=columns))
        return clues, clues._standardised(values)

    def describe(self, raw: Rows, predicted: np.ndarray) -> np.ndarray:
        """The features of new rows, of shape (rows, clues)."""
        return self._standardised(self._values(raw, predicted, may_meet=None))

    def _values(self, raw: Rows, predicted: np.ndarray, may_meet: np.ndarray | None) -> np.ndarray:
        halves = raw.numbers[:, self.numbers] / 2  # so that no difference overflows
        indicators = raw.codes[:, self.levels[:, 0]] == self.levels[:, 1]
        parts = [halves, indicators]
        if self.neighbourhood:
            parts.append(self.neighbourhood.describe(raw, predicted, may_meet))
        return np.hstack(parts)

    def _standardised(self, values: np.ndarray) -> np.ndarray:
        low, high, centre, scale = self.limits
        return np.nan_to_num((np.clip(values, low, high) - centre) / scale)


def _commonest_levels(raw: Rows) -> np.ndarray:
    """A column and a code in each line."""
    counted = [
        (count, column, code)
        for column, codes in enumerate(raw.codes.T)
        for code, count in enumerate(np.bincount(codes))
        if _FEWEST_ROWS_OF_A_LEVEL <= count < len(raw)
    ]
    commonest = sorted(counted, reverse=True)[:_MOST_COLUMNS]
    return np.reshape(commonest, (-1, 3))[:, 1:].astype(np.intp)


def _limits(values: np.ndarray, *, single_columns: int) -> np.ndarray:
    """`Clues.limits` for features of which the first are so many `single_columns`."""
    low, centre, high = np.nanquantile(values, [0.01, 0.5, 0.99], axis=0).reshape(3, -1)
    widths = np.where(high > low, high - low, 1)
    shares = np.nan_to_num((np.clip(values, low, high) - centre) / widths)
    scale = shares.std(axis=0) * (high - low)
    scale[:single_columns] *= np.sqrt(single_columns)  # together they weigh as the landmarks do
    return np.array([low, high, centre, np.where(scale, scale, 1)])
