"""An encoding learns, from training rows, the encoder that turns raw rows into a kernel's."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.scaling import Scaler, Scaling
from hetk_cli.encoding.schema import UNSEEN
from hetk_cli.parameters import Checked, Use
from hetk_cli.targets.targets import Targets

ScalingParameter = Annotated[Scaling, Use.UNSEARCHED]


class Encoder(ABC):
    @abstractmethod
    def transform(self, raw: Rows) -> Rows: ...

    def warps(self, kernel: Any) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """For each number whose scale is learnt: its knots, and their warped values."""
        return {}


@dataclass(frozen=True)
class Encoding(Checked, ABC):
    """Its fields are its parameters."""

    reads_targets: ClassVar[bool] = False
    # Whether a search may settle an open gamma once, for all folds, so that they share a kernel.
    shares_gamma: ClassVar[bool] = True
    sets_gamma: ClassVar[bool] = False  # whether its rows are already scaled for a gamma of 1
    revision: ClassVar[int] = 0  # as a learner's

    @abstractmethod
    def fit(self, raw: Rows, targets: Targets, seed: int = 0) -> tuple[Encoder, Rows]:
        """The encoder for new rows, and the training rows encoded."""

    def fit_within(
        self, raw: Rows, targets: Targets, seed: int, seconds: float
    ) -> tuple[Encoder, Rows]:
        """`fit`, which an encoding that learns in steps cuts short after `seconds`."""
        return self.fit(raw, targets, seed)

    def cautions(self, raw: Rows) -> Iterable[str]:
        """Warnings about whatever it will overlook in these rows."""
        return ()

    def for_squares(self) -> "Encoding":
        """This encoding, for a kernel of squared distances or of dot products."""
        return self

    def for_matching(self) -> "Encoding":
        """This encoding, for a kernel that asks whether two levels are the same."""
        return self


@dataclass(frozen=True)
class Native(Encoding, Encoder):
    """Raw rows as they are, for a learner that encodes them in its own way."""

    def fit(self, raw: Rows, targets: Targets, seed: int = 0) -> tuple[Encoder, Rows]:
        return self, raw

    def transform(self, raw: Rows) -> Rows:
        return raw


@dataclass(frozen=True)
class Hetero(Encoding):
    """Numbers are scaled, and categories stay as codes."""

    scaling: ScalingParameter = "standard"

    def fit(self, raw: Rows, targets: Targets, seed: int = 0) -> tuple[Encoder, Rows]:
        encoder = HeteroEncoder(Scaler.fit(raw.numbers, self.scaling, targets.weights))
        return encoder, encoder.transform(raw)


@dataclass(frozen=True, eq=False)
class HeteroEncoder(Encoder):
    scaler: Scaler

    def transform(self, raw: Rows) -> Rows:
        return replace(raw, numbers=self.scaler.transform(raw.numbers), text=None)


def look_up(lookups: tuple[np.ndarray, ...], codes: np.ndarray) -> list[np.ndarray]:
    """Each column's codes in its lookup. Codes beyond the lookup were not seen in training."""
    return [
        lookup[np.where(column < len(lookup), column, UNSEEN)]
        for lookup, column in zip(lookups, codes.T, strict=True)
    ]
