"""The ways in which `auto` fits a table. Their errors differ, so their mean beats each."""

from dataclasses import dataclass, replace

import numpy as np

from hetk_cli.encoding.targets import Targets
from hetk_cli.learnt.fitting.losses import Indicators, Probit, Squares
from hetk_cli.learnt.fitting.unknowns import Start
from hetk_cli.learnt.predictor import Link

# A metric of short reach finds interactions. One of long reach is nearly a sum over the columns.
_BROAD = Start(amplitude=4.0, reach=0.15)
_ROUGH = (Start(), _BROAD)
_SMOOTH = (Start(squared=True), _BROAD)
_SKEWED = 0.75
_MARGINS = (0.03, 0.1, 0.3, 1.0)  # from a logarithm's origin to the least target, in mean distances
_HEADROOM = 0.5  # of a predicted logarithm over the largest in training


@dataclass(frozen=True)
class Design:
    """With an `origin`, the target is replaced by log(target − origin)."""

    starts: tuple[Start, ...]
    kind: type[Squares]
    origin: float | None = None

    def loss(self, targets: Targets, weights: np.ndarray) -> Squares:
        if self.origin is not None:
            targets = replace(targets, values=np.log(targets.values - self.origin))
        return self.kind(targets, weights)

    def link(self, loss: Squares) -> Link:
        if self.kind is not Squares:
            return Link(np.zeros(1), np.ones(1))
        ceiling = float((loss.centre + loss.scale * loss.values.max())[0]) + _HEADROOM
        return Link(loss.centre, loss.scale, self.origin, ceiling)


def designs_for(targets: Targets) -> tuple[Design, ...]:
    if targets.classes == 2:
        return Design(_ROUGH, Probit), Design(_ROUGH, Indicators)
    if targets.classes:
        return Design(_ROUGH, Indicators), Design(_ROUGH, Indicators)
    return Design(_ROUGH, Squares, _origin(targets.values)), Design(_SMOOTH, Squares)


def _origin(values: np.ndarray) -> float | None:
    """For a target with a long upper tail, where the logarithm that best evens it out starts."""
    least = values.min()
    if _skew(values) < _SKEWED:
        return None
    origins = [least - margin * (values - least).mean() for margin in _MARGINS]
    origins = [origin for origin in (0.0, *origins) if origin < least]
    return min(origins, key=lambda origin: abs(_skew(np.log(values - origin))), default=None)


def _skew(values: np.ndarray) -> float:
    if not (span := np.ptp(values)):
        return 0.0
    shares = (values - values.mean()) / span
    return float(np.mean(shares**3) / np.mean(shares**2) ** 1.5)
