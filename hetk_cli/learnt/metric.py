"""A learnt metric, and the kernel that sums a few of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hetk_cli.learnt.features import KNOTS
from hetk_cli.storable import storable

CONSTANT = 1.0  # added to the sum of similarities, in place of an intercept


@storable
@dataclass(frozen=True, eq=False)
class Metric:
    """amplitude·exp(−distance), where the distance sums these terms over the columns:

    - of numbers, the absolute or `squared` difference after a rising, piecewise linear warp;
    - of codes, the column's weight if they differ;
    - of texts, the column's weight times one less the cosine of their spellings.
    """

    squared: bool
    amplitude: float
    rises: np.ndarray  # of each warp from each knot to the next: (numbers, KNOTS)
    code_weights: np.ndarray
    text_weights: np.ndarray

    @cached_property
    def heights(self) -> np.ndarray:
        """Of each warp at each knot."""
        return self.rises.cumsum(axis=1) - self.rises

    def warped(self, bins: np.ndarray, shares: np.ndarray) -> np.ndarray:
        return self.heights.take(bins) + self.rises.take(bins) * shares


def averaged(metrics: Sequence[Metric]) -> Metric:
    """One metric for a sum of several: near a row, that sum falls as this one does.

    Squared and absolute differences do not add up, so only those like the first count.
    """
    alike = [each for each in metrics if each.squared == metrics[0].squared]
    amplitudes = [each.amplitude for each in alike]
    parts = zip(
        *((each.rises, each.code_weights, each.text_weights) for each in alike), strict=True
    )
    means = (np.average(part, axis=0, weights=amplitudes).astype(part[0].dtype) for part in parts)
    return Metric(metrics[0].squared, sum(amplitudes), *means)


def bins_of(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For positions of shape (numbers, rows): the flat index of each one's bin, and how far in."""
    floors = np.floor(positions)
    return floors.astype(np.intp) + KNOTS * np.arange(len(positions))[:, None], positions - floors
