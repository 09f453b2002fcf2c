"""The `learnt` encoding: rows on which a plain kernel equals one learnt component."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any

import numpy as np
import scipy

from hetk_cli.auto.features.feature_map import FeatureMap, Features
from hetk_cli.auto.features.whitening import bins_of
from hetk_cli.auto.gp.batches import Batches
from hetk_cli.auto.gp.hyperparameters import ComponentPrior, Hyperparameters
from hetk_cli.auto.gp.kernel import Component, LearntKernel
from hetk_cli.auto.gp.likelihoods import Gaussian, OneHotGaussian
from hetk_cli.auto.gp.optimiser import optimise
from hetk_cli.encoding.base import Encoder, Encoding, look_up
from hetk_cli.encoding.one_hot import axis_of_each_code
from hetk_cli.encoding.rows import Layout, Rows
from hetk_cli.parameters import Use
from hetk_cli.runtime.blas import limit_blas
from hetk_cli.runtime.limits import Deadline
from hetk_cli.storable import storable
from hetk_cli.targets.targets import Targets

_TEXT_WIDTH = 2**14  # sparse columns for each text


@dataclass(frozen=True)
class Learnt(Encoding):
    """The component is learnt for the Laplace kernel or, if `squares`, for the RBF one."""

    reads_targets, shares_gamma, sets_gamma = True, False, True
    revision = 3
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
        import scipy.linalg  # noqa: F401  (its BLAS must be loaded before threads are limited)

        feature_map, targets = FeatureMap.fit(raw, targets), targets.with_unit_weights()
        features = feature_map.transform(raw)
        likelihood = (OneHotGaussian if targets.classes else Gaussian)(targets)
        parameters = Hyperparameters(
            feature_map, features, [ComponentPrior(self.squares)], likelihood.size
        )
        batches = Batches(features, targets, np.arange(len(raw)), np.random.default_rng(seed))
        with limit_blas(1):
            optimise(parameters, likelihood, batches, None, Deadline(seconds))
        (component,) = parameters.kernel().components
        axes = tuple(map(axis_of_each_code, features.codes.T))
        encoder = LearntEncoder(feature_map, component, axes, self.keeps_levels)
        return encoder, encoder.encoded(features, raw)


@storable
@dataclass(frozen=True, eq=False)
class LearntEncoder(Encoder):
    """Numbers are warped. Levels and n-grams become sparse columns, scaled by their weights.

    `axes` gives each code its sparse column, as in the `ohe` encoding.
    """

    feature_map: FeatureMap
    component: Component
    axes: tuple[np.ndarray, ...]
    keeps_levels: bool = False

    def transform(self, raw: Rows) -> Rows:
        return self.encoded(self.feature_map.transform(raw), raw)

    def warps(self, kernel: Any) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        return self.feature_map.warps(LearntKernel((self.component,)))

    def encoded(self, features: Features, raw: Rows) -> Rows:
        warped = self.component.warped(*bins_of(features.numbers.T)).T
        numbers, plain = np.ascontiguousarray(warped - self._middles, np.float64), None
        if self.keeps_levels:
            plain = Rows(np.nan_to_num(raw.numbers, nan=-1e30), raw.codes, raw.layout)
        parts = [
            scipy.sparse.csr_array(
                (np.ones(len(raw)), axes, np.arange(len(raw) + 1)), (len(raw), own.max() + 1)
            )
            for axes, own in zip(look_up(self.axes, features.codes), self.axes, strict=True)
        ]
        parts += [ngrams.folded(_TEXT_WIDTH) for ngrams in features.ngrams]
        weights = np.hstack([self.component.code_weights, self.component.text_weights], dtype=float)
        parts = [part * root for part, root in zip(parts, np.sqrt(weights / 2), strict=True)]
        onehot = scipy.sparse.hstack(parts, "csr", np.float64) if parts else None
        return Rows(numbers, raw.codes[:, :0].copy(), self._layout, onehot, plain)

    @cached_property
    def _middles(self) -> np.ndarray:
        """Subtracted, for the kernels of dot products."""
        medians = [[each.places(np.array(each.median))] for each in self.feature_map.knots]
        return self.component.warped(*bins_of(np.reshape(medians, (-1, 1))))[:, 0]

    @cached_property
    def _layout(self) -> Layout:
        feature_map = self.feature_map
        widths = [int(own.max()) + 1 for own in self.axes]
        widths += [_TEXT_WIDTH] * len(feature_map.tfidfs)
        columns = zip(feature_map.code_columns + feature_map.layout.text, widths, strict=True)
        owners = tuple(name for name, width in columns for _ in range(width))
        numbers = tuple(each.column for each in feature_map.knots)
        return Layout(numbers, (), owners, feature_map.layout.categorical)
