"""What the descent moves: one vector of logarithms, each with a normal prior around zero."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hetk_cli.learnt.features import KNOTS, FeatureMaker
from hetk_cli.learnt.fitting.leave_out import Gradient
from hetk_cli.learnt.metric import Metric

_SHARED, _OWN, _BENT, _KINKED = 1.2, 1.0, 0.6, 0.5  # deviations of priors
_PENALTY = 0.3
_CODE_WEIGHT = 1.5  # beside a number's 1
_BEND_WIDTH = 2.5  # in bins
_BENDS = np.exp(-np.square(np.subtract.outer(*[np.arange(KNOTS)] * 2) / _BEND_WIDTH) / 2)
_BENDS /= np.linalg.norm(_BENDS, axis=0)


class Start(NamedTuple):
    """A metric before any step. `reach` is about the distance between two random rows."""

    squared: bool = False
    amplitude: float = 1.0
    reach: float = 1.0


class Unknowns:
    """A column's weight in a metric is exp(width + shared + own).

    Its warp's rises are further multiplied by a smooth factor, the `bends`, and by `kinks` that
    are free in each bin.
    """

    def __init__(self, maker: FeatureMaker, starts: Sequence[Start], loss_unknowns: int) -> None:
        self.starts, self.rises = starts, maker.rises
        self.splits = np.cumsum([len(self.rises), len(maker.code_columns)])
        metrics, columns = len(starts), self.splits[-1] + len(maker.spellers)
        self.varying = max(1, columns - (~self.rises.any(axis=1)).sum())
        shapes_and_deviations = {
            "penalty": ((1,), 2.0),
            "loss": ((loss_unknowns,), 2.0),
            "amplitude": ((metrics,), 1.5),
            "width": ((metrics,), 2.0),
            "shared": ((columns,), _SHARED),
            "own": ((metrics, columns), _OWN),
            "bends": ((metrics, *self.rises.shape), _BENT),
            "kinks": ((metrics, *self.rises.shape), _KINKED),
        }
        shapes, deviations = zip(*shapes_and_deviations.values(), strict=True)
        sizes = [math.prod(shape) for shape in shapes]
        self.deviations, self.vector = np.repeat(deviations, sizes), np.zeros(sum(sizes))
        pieces = np.split(self.vector, np.cumsum(sizes)[:-1])
        self.named = dict(zip(shapes_and_deviations, map(np.reshape, pieces, shapes), strict=True))

    @property
    def penalty(self) -> float:
        return _PENALTY * math.exp(self.named["penalty"][0])

    def metrics(self) -> tuple[Metric, ...]:
        named, metrics = self.named, []
        for k, (squared, amplitude, reach) in enumerate(self.starts):
            logs = named["width"][k] + named["shared"] + named["own"][k]
            numbers, codes, texts = np.split(np.exp(logs) * reach / self.varying, self.splits)
            shapes = self.rises * np.exp(named["bends"][k] @ _BENDS + named["kinks"][k])
            rises = shapes * (np.sqrt(numbers / 2) if squared else numbers)[:, None]
            parts = (
                each.astype(np.float32)
                for each in (rises, codes * _CODE_WEIGHT, texts * _CODE_WEIGHT)
            )
            metrics.append(Metric(squared, amplitude * math.exp(named["amplitude"][k]), *parts))
        return tuple(metrics)

    def slopes(self, gradient: Gradient) -> np.ndarray:
        """The loss's derivative by `vector`."""
        by_rise = np.array([each.rises for each in gradient.by_metric])
        by_column = np.array(
            [
                np.concatenate(
                    [
                        each.rises.sum(1) / (2 if each.squared else 1),
                        each.code_weights,
                        each.text_weights,
                    ]
                )
                for each in gradient.by_metric
            ]
        )
        named = {
            "penalty": gradient.by_penalty,
            "loss": np.broadcast_to(gradient.by_own, self.named["loss"].shape),
            "amplitude": [each.amplitude for each in gradient.by_metric],
            "width": by_column.sum(axis=1),
            "shared": by_column.sum(axis=0),
            "own": by_column,
            "bends": by_rise @ _BENDS.T,
            "kinks": by_rise,
        }
        return np.concatenate([np.ravel(named[name]) for name in self.named])
