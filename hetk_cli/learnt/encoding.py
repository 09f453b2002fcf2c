"""The `learnt` encoding: rows on which a plain kernel measures by a learnt metric."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import numpy as np
import scipy

from hetk_cli.encoding.base import Encoder, Encoding, look_up
from hetk_cli.encoding.one_hot import axis_of_each_code
from hetk_cli.encoding.rows import Layout, Rows
from hetk_cli.encoding.targets import Targets
from hetk_cli.learnt.features import FeatureMaker, Features
from hetk_cli.learnt.metric import Metric, bins_of
from hetk_cli.parameters import Use
from hetk_cli.storable import storable

_TEXT_WIDTH = 2**14  # sparse columns for each text


@dataclass(frozen=True)
class Learnt(Encoding):
    """The metric is learnt for the Laplace kernel or, if `squares`, for the RBF one."""

    reads_targets, shares_gamma, sets_gamma = True, False, True
    squares: Annotated[bool, Use.UNSEARCHED] = False
    keeps_levels: Annotated[bool, Use.UNSEARCHED] = False

    def for_squares(self) -> Encoding:
        return replace(self, squares=True)

    def for_matching(self) -> Encoding:
        return replace(self, keeps_levels=True)

    def fit(self, raw: Rows, targets: Targets, seed: int = 0) -> tuple[Encoder, Rows]:
        return self.fit_within(raw, targets, seed, np.inf)

    def fit_within(
        self, raw: Rows, targets: Targets, seed: int, seconds: float
    ) -> tuple[Encoder, Rows]:
        from hetk_cli.learnt.fitting.descent import learn_metric

        maker, features = FeatureMaker.fit(raw)
        metric = learn_metric(maker, features, targets, self.squares, seed, seconds)
        encoder = LearntEncoder.of(maker, metric, features, self.keeps_levels)
        return encoder, encoder.encoded(features, raw)


@storable
@dataclass(frozen=True, eq=False)
class LearntEncoder:
    """Numbers are warped. Levels and spellings become sparse columns, scaled by their weights.

    `axes` gives each code its sparse column, as in the `ohe` encoding.
    """

    maker: FeatureMaker
    metric: Metric
    axes: tuple[np.ndarray, ...]
    keeps_levels: bool = False

    @classmethod
    def of(
        cls, maker: FeatureMaker, metric: Metric, training: Features, keeps_levels: bool = False
    ) -> "LearntEncoder":
        return cls(maker, metric, tuple(map(axis_of_each_code, training.codes.T)), keeps_levels)

    def transform(self, raw: Rows) -> Rows:
        return self.encoded(self.maker.transform(raw), raw)

    def warps(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """For each of the table's numbers that varies: its knots, and their warped values."""
        own = zip(self.maker.layout.numbers, self.maker.rulers, self.metric.heights, strict=False)
        return {
            name: (ruler.knots, heights[: len(ruler.knots)])
            for name, ruler, heights in own
            if len(ruler.knots) > 1
        }

    def encoded(self, features: Features, raw: Rows) -> Rows:
        warped = self.metric.warped(*bins_of(features.positions.T)).T
        numbers, plain = np.ascontiguousarray(warped - self._middles, np.float64), None
        if self.keeps_levels:
            plain = Rows(np.nan_to_num(raw.numbers, nan=-1e30), raw.codes, raw.layout)
        parts = [
            scipy.sparse.csr_array(
                (np.ones(len(raw)), axes, np.arange(len(raw) + 1)), (len(raw), own.max() + 1)
            )
            for axes, own in zip(look_up(self.axes, features.codes), self.axes, strict=True)
        ]
        parts += [spellings.folded(_TEXT_WIDTH) for spellings in features.texts]
        weights = np.append(self.metric.code_weights, self.metric.text_weights).astype(np.float64)
        parts = [part * root for part, root in zip(parts, np.sqrt(weights / 2), strict=True)]
        onehot = scipy.sparse.hstack(parts, "csr", np.float64) if parts else None
        return Rows(numbers, raw.codes[:, :0].copy(), self._layout, onehot, plain)

    @cached_property
    def _middles(self) -> np.ndarray:
        """Subtracted, for the kernels of dot products."""
        medians = [[ruler.positions(np.array(ruler.median))] for ruler in self.maker.rulers]
        return self.metric.warped(*bins_of(np.reshape(medians, (-1, 1))))[:, 0]

    @cached_property
    def _layout(self) -> Layout:
        maker = self.maker
        widths = [int(own.max()) + 1 for own in self.axes]
        widths += [_TEXT_WIDTH] * len(maker.spellers)
        columns = zip(maker.code_columns + maker.layout.text, widths, strict=True)
        owners = tuple(name for name, width in columns for _ in range(width))
        numbers = tuple(ruler.column for ruler in maker.rulers)
        return Layout(numbers, (), owners, maker.layout.categorical)
