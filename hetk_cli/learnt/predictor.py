"""What `auto` keeps: the training rows' features, and a few kernel fits on them to be averaged."""

from dataclasses import dataclass

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.cpu.threads import spread_with_blas
from hetk_cli.learnt.cells import Cut, pieces, sorted_into_cells
from hetk_cli.learnt.features import FeatureMaker, Features
from hetk_cli.learnt.metric import Metric
from hetk_cli.learnt.pairs import Points, kernel_block
from hetk_cli.models.predictors import log_softmax
from hetk_cli.storable import storable

_ROWS_AT_ONCE, _BASIS_AT_ONCE = 512, 1024


@storable
@dataclass(frozen=True, eq=False)
class Member:
    """One fit. In each cell of `tree`, it sums the kernel with that cell's `bases`, training rows,
    times their `coefficients`. An exact fit has one cell.
    """

    metrics: tuple[Metric, ...]
    tree: Cut | int
    bases: tuple[np.ndarray, ...]
    coefficients: tuple[np.ndarray, ...]

    def values(self, training: Features, new: Features) -> np.ndarray:
        values = np.zeros((len(new), self.coefficients[0].shape[1]))
        found = sorted_into_cells(self.tree, self.metrics[0], training, new, np.arange(len(new)))
        for cell, rows in found:
            basis = training[self.bases[cell]]
            values[rows] = self._product(new[rows], basis, self.coefficients[cell])
        return values

    def _product(self, new: Features, basis: Features, coefficients: np.ndarray) -> np.ndarray:
        values = np.zeros((len(new), coefficients.shape[1]))
        bands = [
            (Points.of(self.metrics, basis[band]), coefficients[band].astype(np.float64))
            for band in pieces(np.arange(len(basis)), _BASIS_AT_ONCE)
        ]

        def add(part: slice) -> None:
            for rows in pieces(np.arange(part.start, part.stop), _ROWS_AT_ONCE):
                points = Points.of(self.metrics, new[rows])
                values[rows] = sum(kernel_block(points, band) @ own for band, own in bands)

        spread_with_blas(add, len(new), len(basis) * len(self.metrics) * bands[0][0].cost)
        return values


@storable
@dataclass(frozen=True, eq=False)
class Link:
    """From what a member was fitted to, back to the target.

    With an `origin`, the member saw log(target − origin), which is kept under `ceiling`.
    """

    centre: np.ndarray
    scale: np.ndarray
    origin: float | None = None
    ceiling: float = np.inf

    def __call__(self, values: np.ndarray) -> np.ndarray:
        values = self.centre + self.scale * values
        return (
            values
            if self.origin is None
            else self.origin + np.exp(np.minimum(values, self.ceiling))
        )


@storable
@dataclass(frozen=True, eq=False)
class Blend:
    """bias + Σ weight·link(member): the prediction, the log-odds, or the scores of a softmax."""

    maker: FeatureMaker
    training: Features
    members: tuple[Member, ...]
    links: tuple[Link, ...]
    weights: np.ndarray
    bias: np.ndarray

    def scores(self, rows: Rows) -> np.ndarray:
        new, scores = self.maker.transform(rows), np.tile(self.bias, (len(rows), 1))
        for member, link, weight in zip(self.members, self.links, self.weights, strict=True):
            if weight:
                scores += weight * link(member.values(self.training, new))
        return normalised(scores)[:, None]


def normalised(scores: np.ndarray) -> np.ndarray:
    return scores if scores.shape[1] == 1 else log_softmax(scores)
