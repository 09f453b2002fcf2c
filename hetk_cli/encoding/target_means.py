"""The `target` encoding: each level becomes the mean target of its training rows.

Unlike scikit-learn's, its inner folds respect groups, and it is stored as plain arrays.
"""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from hetk_cli.encoding.base import Encoder, Encoding, Hetero, look_up
from hetk_cli.encoding.rows import Layout, Rows
from hetk_cli.encoding.scaling import Scaler
from hetk_cli.encoding.schema import FIRST_LEVEL
from hetk_cli.parameters import NotNegative, Use
from hetk_cli.targets.targets import Targets

_CROSS_FIT_FOLDS = 5


@dataclass(frozen=True)
class TargetMeans(Hetero):
    """With `cross_fit`, training rows are encoded from other folds, so no row sees its own target.

    They then differ from `encoder.transform(raw)`.
    """

    reads_targets = True
    smoothing: NotNegative = 10.0
    cross_fit: Annotated[bool, Use.UNSEARCHED] = True
    keeps_levels: Annotated[bool, Use.UNSEARCHED] = False

    def for_matching(self) -> Encoding:
        """Means cannot tell: one level has a mean in each fold, and two levels may share one."""
        return replace(self, keeps_levels=True)

    def fit(self, raw: Rows, targets: Targets, seed: int = 0) -> tuple[Encoder, Rows]:
        if not raw.codes.size:
            return super().fit(raw, targets)
        lookups = self.level_means(raw.codes, targets)
        encoded = self.training_means(raw.codes, targets, seed)
        numbers = np.hstack([raw.numbers, encoded])
        scaler = Scaler.fit(numbers, self.scaling, targets.weights)
        encoder = MeansEncoder(scaler, lookups, self.keeps_levels)
        return encoder, encoder.scaled(numbers, raw)

    def training_means(self, codes: np.ndarray, targets: Targets, seed: int) -> np.ndarray:
        count = min(_CROSS_FIT_FOLDS, targets.units.most_folds)
        if not self.cross_fit or count < 2:
            return np.hstack(look_up(self.level_means(codes, targets), codes))
        folds = targets.units.folds(count, seed)
        means = np.empty((len(codes), codes.shape[1] * targets.outputs))
        for fold in range(count):
            others = self.level_means(codes[folds != fold], targets[folds != fold])
            means[folds == fold] = np.hstack(look_up(others, codes[folds == fold]))
        return means

    def level_means(self, codes: np.ndarray, targets: Targets) -> tuple[np.ndarray, ...]:
        """(n·level mean + s·overall mean) / (n + s), by code and column of the target."""
        overall = targets.average(columns := targets.columns)
        deviations, lookups = (columns - overall).T * targets.row_weights, []
        for column in codes.T:
            counts = np.bincount(column, targets.weights, FIRST_LEVEL)
            excess = [np.bincount(column, y, FIRST_LEVEL) for y in deviations]
            lookups.append(overall + (excess / (np.where(counts, counts, 1) + self.smoothing)).T)
        return tuple(lookups)


@dataclass(frozen=True, eq=False)
class MeansEncoder(Encoder):
    scaler: Scaler
    lookups: tuple[np.ndarray, ...]
    keeps_levels: bool = False

    def transform(self, raw: Rows) -> Rows:
        return self.scaled(np.hstack([raw.numbers, *look_up(self.lookups, raw.codes)]), raw)

    def scaled(self, numbers: np.ndarray, raw: Rows) -> Rows:
        each = self.lookups[0].shape[1]
        names = raw.layout.numbers + tuple(name for name in raw.layout.codes for _ in range(each))
        layout = Layout(names, categorical=raw.layout.categorical)
        scaled = self.scaler.transform(numbers)
        plain = Rows(scaled[:, : raw.numbers.shape[1]].copy(), raw.codes, raw.layout)
        no_codes = raw.codes[:, :0].copy()
        return Rows(scaled, no_codes, layout, for_matching=plain if self.keeps_levels else None)
