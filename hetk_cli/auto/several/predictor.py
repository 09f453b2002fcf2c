"""The predictor of several targets. It reads raw rows."""

from dataclasses import dataclass

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.models.predictors import Predictor, Wrapper


@dataclass(frozen=True, eq=False)
class SideBySide(Predictor):
    """The scores s of all `parts`, plus (s − `centres`)·`borrowed`; and no less than `floors`."""

    parts: tuple[Predictor, ...]
    centres: np.ndarray
    borrowed: np.ndarray
    floors: np.ndarray

    def scores(self, rows: Rows) -> np.ndarray:
        return self.mixed(np.hstack([part.scores(rows)[:, 0] for part in self.parts]))[:, None]

    def mixed(self, own: np.ndarray) -> np.ndarray:
        """From the parts' own scores. One that is NaN stays so, and lends nothing."""
        return np.maximum(own + np.nan_to_num(own - self.centres) @ self.borrowed, self.floors)

    def cost_per_row(self) -> float:
        return sum(part.cost_per_row() for part in self.parts)


@dataclass(frozen=True, eq=False)
class OneOf(Wrapper):
    """The scores of one target: the `span` of the outputs of a `SideBySide` that its `part` has."""

    predictor: SideBySide
    part: int
    span: slice

    @property
    def is_calibrated(self) -> bool:  # type: ignore[override]
        return self.predictor.parts[self.part].is_calibrated

    def scores(self, rows: Rows) -> np.ndarray:
        return self.predictor.scores(rows)[..., self.span]

    def covariances(self, rows: Rows) -> np.ndarray | None:
        return self.predictor.parts[self.part].covariances(rows)

    def shares(self) -> dict[str, float]:
        return self.predictor.parts[self.part].shares()
