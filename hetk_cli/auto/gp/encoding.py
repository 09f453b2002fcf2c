"""The `learnt` encoding: rows on which a plain kernel equals one learnt component."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any

import numpy as np
import scipy

from hetk_cli.auto.features.cut_texts import about_cut_texts
from hetk_cli.auto.features.feature_map import FeatureMap, Features
from hetk_cli.auto.features.knots import Bins
from hetk_cli.auto.gp.batches import Batches
from hetk_cli.auto.gp.components import Component
from hetk_cli.auto.gp.hyperparameters import ComponentPrior, Hyperparameters
from hetk_cli.auto.gp.kernel import LearntKernel
from hetk_cli.auto.gp.likelihoods import Gaussian, OneHotGaussian
from hetk_cli.auto.gp.optimiser import optimise
from hetk_cli.encoding.base import Encoder, Encoding, look_up
from hetk_cli.encoding.one_hot import axis_of_each_code, indicators
from hetk_cli.encoding.rows import Layout, Rows
from hetk_cli.parameters import Use
from hetk_cli.runtime.blas import limit_blas, load_blas
from hetk_cli.runtime.limits import Deadline
from hetk_cli.targets.targets import Targets

_TEXT_WIDTH = 2**14  # sparse columns for each text


@dataclass(frozen=True)
class Learnt(Encoding):
    """Learns one component: for the Laplace kernel or, if `squares`, for the RBF one."""

    reads_targets = True
    shares_gamma = False
    sets_gamma = True
    revision = 3

    squares: Annotated[bool, Use.UNSEARCHED] = False
    keeps_levels: Annotated[bool, Use.UNSEARCHED] = False

    def cautions(self, raw: Rows) -> Iterable[str]:
        return about_cut_texts(raw, reads_words=False)

    def for_squares(self) -> Encoding:
        return replace(self, squares=True)

    def for_matching(self) -> Encoding:
        return replace(self, keeps_levels=True)

    def fit(self, raw: Rows, targets: Targets, seed: int = 0) -> tuple[Encoder, Rows]:
        return self.fit_within(raw, targets, seed, seconds=np.inf)

    def fit_within(
        self, raw: Rows, targets: Targets, seed: int, seconds: float
    ) -> tuple[Encoder, Rows]:
        load_blas()
        feature_map = FeatureMap.fit(raw, targets)
        features = feature_map.transform(raw)
        targets = targets.with_unit_weights()
        likelihood = OneHotGaussian(targets) if targets.kind.has_classes else Gaussian(targets)
        priors = [ComponentPrior(squared=self.squares)]
        parameters = Hyperparameters(feature_map, features, priors, likelihood.size)
        batches = Batches(features, targets, np.arange(len(raw)), np.random.default_rng(seed))
        with limit_blas(1):
            optimise(parameters, likelihood, batches, steps=None, deadline=Deadline(seconds))

        (component,) = parameters.kernel().components
        encoder = LearntEncoder(
            feature_map=feature_map,
            component=component,
            axes=tuple(axis_of_each_code(codes) for codes in features.codes.T),
            keeps_levels=self.keeps_levels,
        )
        return encoder, encoder.encoded(features, raw)


@dataclass(frozen=True, eq=False)
class LearntEncoder(Encoder):
    """Warps the numbers. Levels and n-grams become sparse columns, scaled by their weights."""

    feature_map: FeatureMap
    component: Component
    axes: tuple[np.ndarray, ...]  # the sparse column of each code, as in the `ohe` encoding
    keeps_levels: bool = False  # for a kernel that matches cells

    def transform(self, raw: Rows) -> Rows:
        return self.encoded(self.feature_map.transform(raw), raw)

    def warps(self, kernel: Any) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        return self.feature_map.warps(LearntKernel((self.component,)))

    def encoded(self, features: Features, raw: Rows) -> Rows:
        """As `transform`, for rows whose `features` are at hand."""
        warped = self.component.warped(Bins.of(features.numbers.T)).T
        for_matching = None
        if self.keeps_levels:
            for_matching = Rows(np.nan_to_num(raw.numbers, nan=-1e30), raw.codes, raw.layout)
        return Rows(
            numbers=np.ascontiguousarray(warped - self._middles, np.float64),
            codes=raw.codes[:, :0].copy(),
            layout=self._layout,
            onehot=self._sparse_columns(features),
            for_matching=for_matching,
        )

    def _sparse_columns(self, features: Features) -> Any:
        """A CSR array in which two different levels lie their column's weight apart; or `None`."""
        columns = zip(look_up(self.axes, features.codes), self.axes, strict=True)
        parts = [indicators(axes, width=lookup.max() + 1) for axes, lookup in columns]
        parts += [ngrams.folded(_TEXT_WIDTH) for ngrams in features.ngrams]
        if not parts:
            return None
        weights = np.hstack([self.component.code_weights, self.component.text_weights], dtype=float)
        scaled = [part * root for part, root in zip(parts, np.sqrt(weights / 2), strict=True)]
        return scipy.sparse.hstack(scaled, "csr", np.float64)

    @cached_property
    def _middles(self) -> np.ndarray:
        """The warped medians. They are subtracted, for the kernels of dot products."""
        places = [column.places(np.array(column.median)) for column in self.feature_map.knots]
        return self.component.warped(Bins.of(np.reshape(places, (-1, 1))))[:, 0]

    @cached_property
    def _layout(self) -> Layout:
        feature_map = self.feature_map
        widths = [int(lookup.max()) + 1 for lookup in self.axes]
        widths += [_TEXT_WIDTH] * len(feature_map.tfidfs)
        sparse = zip(feature_map.code_columns + feature_map.layout.text, widths, strict=True)
        return Layout(
            numbers=tuple(column.column for column in feature_map.knots),
            onehot=tuple(name for name, width in sparse for _ in range(width)),
            categorical=feature_map.layout.categorical,
        )
