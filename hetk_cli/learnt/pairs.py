"""Metrics meet pairs of rows: this drives the compiled loops."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hetk_cli.encoding.rows import Layout, Rows
from hetk_cli.kernels.cpu.lanes import aligned, padded
from hetk_cli.kernels.cpu.threads import spread
from hetk_cli.kernels.elementary import Linear
from hetk_cli.kernels.forms import is_little_work
from hetk_cli.learnt.features import Features
from hetk_cli.learnt.metric import CONSTANT, Metric, bins_of

_FEW_BLOCKS = 16  # about how many go into one prediction


@dataclass(frozen=True, eq=False)
class Points:
    """Rows as the loops read them: by columns, padded, and warped once for each of `metrics`."""

    metrics: Sequence[Metric]
    count: int
    bins: tuple[np.ndarray, np.ndarray]
    numbers: list[np.ndarray]
    codes: np.ndarray
    texts: list[tuple[Rows, np.ndarray]]  # the distinct spellings, and which each row has

    @classmethod
    def of(cls, metrics: Sequence[Metric], features: Features) -> "Points":
        filled = features[np.arange(padded(len(features))) % len(features)]
        bins = bins_of(np.ascontiguousarray(filled.positions.T))
        numbers = [_aligned(metric.warped(*bins), np.float32) for metric in metrics]
        texts = []
        for spellings in filled.texts:
            distinct, which = np.unique(spellings.which, return_inverse=True)
            nothing = np.empty((len(distinct), 0)), np.empty((len(distinct), 0), np.uint16)
            texts.append((Rows(*nothing, Layout(), spellings.vectors[distinct]), which))
        codes = _aligned(filled.codes.T, np.uint32)
        return cls(metrics, len(features), bins, numbers, codes, texts)

    @property
    def width(self) -> int:
        return self.codes.shape[1]

    @property
    def cost(self) -> float:
        """Rough nanoseconds for a pair of rows under one metric."""
        return 0.5 + 0.07 * (len(self.numbers[0]) + len(self.codes))


def kernel_block(a: Points, b: Points, out: np.ndarray | None = None) -> np.ndarray:
    """The sum of all metrics' similarities, and a constant. `out` has `b.width` columns."""
    out = aligned((a.count, b.width), np.float32) if out is None else out
    out[:] = CONSTANT
    texts = text_distances(a, b)
    for k in range(len(a.metrics)):
        similarities(k, a, b, texts, out)
    return out[:, : b.count]


def similarities(
    k: int, a: Points, b: Points, texts: np.ndarray, out: np.ndarray | None = None
) -> np.ndarray:
    """Those of metric `k`, added to `out` if it is given. The result has `b.width` columns."""
    if out is None:
        out = aligned((a.count, b.width), np.float32)
        out[:] = 0
    if is_little_work(a.count, _FEW_BLOCKS * out.size * (len(a.numbers[k]) + len(a.codes))):
        out += _in_numpy(k, a, b, texts)
        return out
    from hetk_cli.kernels.cpu.slopes import add_similarities

    metric, sides = a.metrics[k], (a.numbers[k], a.codes, b.numbers[k], b.codes, texts)
    form = metric.squared, metric.amplitude, metric.code_weights, metric.text_weights
    spread(
        lambda i: add_similarities(*form, *sides, i.start, i.stop, out), a.count, b.width * a.cost
    )
    return out


def text_distances(a: Points, b: Points) -> np.ndarray:
    """Of shape (texts, a.count, b.width)."""
    distances = aligned((len(a.texts), a.count, b.width), np.float32)
    for out, (left, i), (right, j) in zip(distances, a.texts, b.texts, strict=True):
        distinct = 1 - Linear().block(left, right, np.float32)
        distinct.take(j, axis=1).take(i[: a.count], axis=0, out=out, mode="clip")
    return distances


def slopes(k: int, points: Points, texts: np.ndarray, pulls: np.ndarray) -> Metric:
    """A loss's derivatives by the logarithm of each field of metric `k`.

    `pulls` is symmetric, and padded with zeros: the loss's derivative by each similarity, times
    that similarity.
    """
    from hetk_cli.kernels.cpu.slopes import add_slopes

    metric, numbers, (bins, shares) = points.metrics[k], points.numbers[k], points.bins
    by_number, by_code = np.zeros_like(numbers), np.zeros(points.codes.shape, np.float32)
    given = metric.squared, numbers, points.codes, pulls
    spread(
        lambda j: add_slopes(*given, j.start, j.stop, by_number, by_code),
        points.width,
        points.count * points.cost,
    )
    whole, partly = (
        np.bincount(bins.ravel(), each.ravel(), metric.rises.size).reshape(metric.rises.shape)
        for each in (by_number, by_number * shares)
    )
    beyond = whole.sum(axis=1, keepdims=True) - whole.cumsum(axis=1)  # a rise lifts all of these
    return Metric(
        metric.squared,
        float(pulls.sum()),
        -2 * (beyond + partly) * metric.rises,
        -by_code.sum(axis=1) * metric.code_weights,
        -(texts.reshape(len(texts), pulls.size) @ pulls.ravel()) * metric.text_weights,
    )


def _in_numpy(k: int, a: Points, b: Points, texts: np.ndarray) -> np.ndarray:
    metric = a.metrics[k]
    distances = np.tensordot(metric.text_weights, texts, 1)
    for i, row in enumerate(distances):
        gaps = np.abs(b.numbers[k] - a.numbers[k][:, i, None])
        row += (np.square(gaps) if metric.squared else gaps).sum(axis=0)
        row += metric.code_weights @ (b.codes != a.codes[:, i, None])
    return metric.amplitude * np.exp(-distances)


def _aligned(values: np.ndarray, dtype: Any) -> np.ndarray:
    out = aligned(values.shape, dtype)
    out[:] = values
    return out
