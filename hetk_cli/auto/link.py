"""From a member's raw outputs f, which are near zero, to scores in the target's own terms."""

from dataclasses import dataclass, replace

import numpy as np

_HIGHEST_LOGARITHM = 700.0  # of a float


@dataclass(frozen=True, eq=False)
class Link:
    """score = centre + scale·f. With an `origin`, that is log(score − origin) instead."""

    centre: np.ndarray
    scale: np.ndarray
    origin: float | None = None
    ceiling: float = np.inf  # on the logarithm

    def __call__(self, f: np.ndarray) -> np.ndarray:
        scaled = self.centre + self.scale * f
        if self.origin is None:
            return scaled
        return self.origin + np.exp(np.minimum(scaled, self.ceiling))

    def without_ceiling(self) -> "Link":
        """The link for a trend, which may well pass all training targets."""
        return replace(self, ceiling=_HIGHEST_LOGARITHM)

    def slopes(self, f: np.ndarray) -> np.ndarray:
        """The scores' derivatives by f."""
        return self.scale * (np.ones_like(f) if self.origin is None else self(f) - self.origin)
