"""What the optimiser moves: one vector of logarithms, each with a normal prior around zero."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise, starmap
from typing import NamedTuple

import numpy as np

from hetk_cli.auto.features.feature_map import KNOTS, FeatureMap, Features
from hetk_cli.auto.gp.axes import Axes
from hetk_cli.auto.gp.kernel import Component, LearntKernel
from hetk_cli.auto.tuning import TUNING

_BINS = np.arange(KNOTS) / TUNING.smooth_bins
_SMOOTHER = np.exp(-np.square(_BINS[:, None] - _BINS) / 2)
_SMOOTHER /= np.linalg.norm(_SMOOTHER, axis=0)


class ComponentPrior(NamedTuple):
    """Its centre. The `inverse_length` is about the distance between two random rows.

    An oblique component has some `axes`.
    """

    squared: bool = False
    amplitude: float = 1.0
    inverse_length: float = 1.0
    axes: int = 0
    tip: float = 0.0


class Hyperparameters:
    """`named` holds views of `vector`, whose entries have the prior deviations `prior_std`.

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
        self._priors, self._rises = priors, feature_map.rises
        self._kinds = np.cumsum([len(self._rises), len(feature_map.code_columns)])
        components, columns = len(priors), self._kinds[-1] + len(feature_map.tfidfs)
        self._varying = max(1, columns - (~self._rises.any(axis=1)).sum())
        counts = [prior.axes for prior in priors]
        self._axes = Axes.of(feature_map, features, self._varying) if any(counts) else Axes.none()
        shapes_and_stds = {
            "likelihood": ((likelihood_size,), TUNING.likelihood_std),
            "amplitude": ((components,), TUNING.amplitude_std),
            "scale": ((components,), TUNING.scale_std),
            "shared": ((columns,), TUNING.shared_std),
            "own": ((components, columns), TUNING.own_std),
            "smooth": ((components, *self._rises.shape), TUNING.smooth_std),
            "rough": ((components, *self._rises.shape), TUNING.rough_std),
            "projection": ((sum(counts), len(self._axes.directions)), TUNING.projection_std),
        }
        shapes, stds = zip(*shapes_and_stds.values(), strict=True)
        sizes = [math.prod(shape) for shape in shapes]
        self.prior_std, self.vector = np.repeat(stds, sizes), np.zeros(sum(sizes))
        spans = starmap(slice, pairwise([0, *accumulate(sizes)]))
        self._parts = list(zip(shapes_and_stds, spans, shapes, strict=True))
        # Zero is a saddle point. All folds start alike, so that their axes can be averaged.
        start = self.named["projection"]
        start[:] = np.random.default_rng(0).normal(0, TUNING.projection_start, start.shape)
        self._axes_of = [*starmap(slice, pairwise([0, *accumulate(counts)]))]

    @property
    def named(self) -> dict[str, np.ndarray]:
        return {name: self.vector[span].reshape(shape) for name, span, shape in self._parts}

    def kernel(self) -> LearntKernel:
        named, components = self.named, []
        for k, (squared, amplitude, inverse_length, axes, tip) in enumerate(self._priors):
            logs = named["scale"][k] + named["shared"] + named["own"][k]
            weights = np.exp(logs) * inverse_length / self._varying
            numbers, codes, texts = np.split(weights, self._kinds)
            shapes = self._rises * np.exp(named["smooth"][k] @ _SMOOTHER + named["rough"][k])
            rises = shapes * (np.sqrt(numbers / 2) if squared else numbers)[:, None]
            arrays = rises, codes * TUNING.code_weight, texts * TUNING.code_weight
            amplitude *= math.exp(named["amplitude"][k])
            mix = named["projection"][self._axes_of[k]]
            projection = self._axes.projection(mix) if axes else None
            rises, codes, texts = (each.astype(np.float32) for each in arrays)
            components.append(Component(squared, amplitude, rises, codes, texts, projection, tip))
        return LearntKernel(tuple(components))

    def gradient(self, by_component: list[Component], by_likelihood: np.ndarray) -> np.ndarray:
        """By `vector`, from that of `LearntKernel.gradient`."""
        by_rise = np.array([each.rises for each in by_component])
        by_column = np.array(
            [
                np.hstack([c.rises.sum(1) / (1 + c.squared), c.code_weights, c.text_weights])
                for c in by_component
            ]
        )
        by_projection = [each.projection for each in by_component if each.projection]
        named = {
            "likelihood": by_likelihood,
            "amplitude": [each.amplitude for each in by_component],
            "scale": by_column.sum(axis=1),
            "shared": by_column.sum(axis=0),
            "own": by_column,
            "smooth": by_rise @ _SMOOTHER.T,
            "rough": by_rise,
            "projection": np.hstack([[], *map(self._axes.gradient, by_projection)]),
        }
        return np.concatenate([np.ravel(named[name]) for name in self.named])
