"""What the optimiser moves: one vector of logarithms, each with a normal prior around zero."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hetk_cli.auto.features.feature_map import FeatureMap, Features
from hetk_cli.auto.features.knots import KNOTS
from hetk_cli.auto.gp.axes import Axes
from hetk_cli.auto.gp.components import Component
from hetk_cli.auto.gp.kernel import LearntKernel
from hetk_cli.auto.tuning import TUNING
from hetk_cli.runtime.threads import consecutive

# Independent normals times this matrix vary slowly from bin to bin, and keep their variance.
_BINS = np.arange(KNOTS) / TUNING.smooth_bins
_SMOOTHER = np.exp(-np.square(_BINS[:, None] - _BINS) / 2)
_SMOOTHER /= np.linalg.norm(_SMOOTHER, axis=0)


@dataclass(frozen=True, kw_only=True)
class ComponentPrior:
    """The form of a `Component`, and the centre of the prior on its size."""

    squared: bool = False
    amplitude: float = 1.0
    inverse_length: float = 1.0  # about the distance between two random rows
    axes: int = 0  # of an oblique component
    tip: float = 0.0


class _Block(NamedTuple):
    """A part of the vector: its shape, and the deviation of its entries under the prior."""

    shape: tuple[int, ...]
    std: float


class Hyperparameters:
    """A kernel's and a likelihood's parameters, as one `vector` with the deviations `prior_std`.

    A column's weight in a component is exp(scale + shared + own). The rises of its warp are
    further multiplied by exp(smooth + rough), of which the first varies slowly from bin to bin.
    A projection is no logarithm: it is a mix of the directions in `Axes`.
    """

    def __init__(
        self,
        feature_map: FeatureMap,
        features: Features,
        priors: Sequence[ComponentPrior],
        likelihood_size: int = 0,
    ) -> None:
        self._priors = priors
        self._rises = feature_map.rises
        # The columns are the numbers, then the codes, then the texts.
        self._ends_of_kinds = np.cumsum([len(self._rises), len(feature_map.code_columns)])
        columns = self._ends_of_kinds[-1] + len(feature_map.tfidfs)
        constant_numbers = (~self._rises.any(axis=1)).sum()
        self._varying_columns = max(1, columns - constant_numbers)

        axis_counts = [prior.axes for prior in priors]
        self._axes_of = consecutive(axis_counts)
        self._axes = Axes.none()
        if any(axis_counts):
            self._axes = Axes.of(feature_map, features, self._varying_columns)

        components = len(priors)
        mixes = sum(axis_counts), len(self._axes.directions)
        self._blocks = {
            "likelihood": _Block((likelihood_size,), TUNING.likelihood_std),
            "amplitude": _Block((components,), TUNING.amplitude_std),
            "scale": _Block((components,), TUNING.scale_std),
            "shared": _Block((columns,), TUNING.shared_std),
            "own": _Block((components, columns), TUNING.own_std),
            "smooth": _Block((components, *self._rises.shape), TUNING.smooth_std),
            "rough": _Block((components, *self._rises.shape), TUNING.rough_std),
            "projection": _Block(mixes, TUNING.projection_std),
        }
        self._lay_out()
        self.vector = np.zeros(len(self.prior_std))

        # Zero is a saddle point. All folds start alike, so that their axes can be averaged.
        start = np.random.default_rng(0).normal(0, TUNING.projection_start, mixes)
        self.named["projection"][:] = start

    def with_likelihood(self, theta: np.ndarray) -> "Hyperparameters":
        """A copy with the same kernel, for another likelihood that has these parameters."""
        other = copy(self)
        other._blocks = self._blocks | {"likelihood": _Block(theta.shape, TUNING.likelihood_std)}
        other._lay_out()
        other.vector = np.concatenate([theta, self.vector[self._spans[0].stop :]])
        return other

    def _lay_out(self) -> None:
        sizes = [math.prod(block.shape) for block in self._blocks.values()]
        self._spans = consecutive(sizes)
        self.prior_std = np.repeat([block.std for block in self._blocks.values()], sizes)

    @property
    def named(self) -> dict[str, np.ndarray]:
        """A view of each block of `vector`, in its own shape."""
        blocks = zip(self._blocks.items(), self._spans, strict=True)
        return {name: self.vector[span].reshape(block.shape) for (name, block), span in blocks}

    def kernel(self) -> LearntKernel:
        """The kernel that `vector` now stands for."""
        named = self.named
        return LearntKernel(tuple(self._component(k, named) for k in range(len(self._priors))))

    def gradient(self, by_component: list[Component], by_likelihood: np.ndarray) -> np.ndarray:
        """The gradient by `vector`, from that of `LearntKernel.gradient`."""
        by_rise = np.array([each.rises for each in by_component])
        by_column = np.array([_by_log_weights(each) for each in by_component])
        by_mix = [self._axes.gradient(each.projection) for each in by_component if each.projection]
        by_block = {
            "likelihood": by_likelihood,
            "amplitude": [each.amplitude for each in by_component],
            "scale": by_column.sum(axis=1),
            "shared": by_column.sum(axis=0),
            "own": by_column,
            "smooth": by_rise @ _SMOOTHER.T,
            "rough": by_rise,
            "projection": np.hstack([[], *by_mix]),
        }
        return np.concatenate([np.ravel(by_block[name]) for name in self._blocks])

    def _component(self, number: int, named: dict[str, np.ndarray]) -> Component:
        prior = self._priors[number]
        log_weights = named["scale"][number] + named["shared"] + named["own"][number]
        weights = np.exp(log_weights) * prior.inverse_length / self._varying_columns
        of_numbers, of_codes, of_texts = np.split(weights, self._ends_of_kinds)

        bends = named["smooth"][number] @ _SMOOTHER + named["rough"][number]
        factors = np.sqrt(of_numbers / 2) if prior.squared else of_numbers
        rises = self._rises * np.exp(bends) * factors[:, None]

        mix = named["projection"][self._axes_of[number]]
        return Component(
            squared=prior.squared,
            amplitude=prior.amplitude * math.exp(named["amplitude"][number]),
            rises=rises.astype(np.float32),
            code_weights=(of_codes * TUNING.code_weight).astype(np.float32),
            text_weights=(of_texts * TUNING.code_weight).astype(np.float32),
            projection=self._axes.projection(mix) if prior.axes else None,
            tip=prior.tip,
        )


def _by_log_weights(gradient: Component) -> np.ndarray:
    """By the logarithm of each column's weight. A squared component's rises go as its root."""
    by_numbers = gradient.rises.sum(axis=1) / (1 + gradient.squared)
    return np.hstack([by_numbers, gradient.code_weights, gradient.text_weights])
