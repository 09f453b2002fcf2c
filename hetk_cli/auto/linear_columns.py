"""The columns of the linear members, and the model that their weights make."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from hetk_cli.auto.design_matrix import DesignMatrix
from hetk_cli.auto.features.feature_map import FeatureMap, Features
from hetk_cli.auto.features.whitening import warped_by_prior
from hetk_cli.encoding.base import look_up
from hetk_cli.models.predictors import Predictor
from hetk_cli.runtime.einsum import einsum

_LEAST_DEVIATION = 0.3  # by which a number is divided, so that a nearly constant one stays small
_TEXT_SCALE = 3.0  # a text's many weights share one vector of length 1, and need less of a penalty


@dataclass(frozen=True, eq=False)
class LinearModel(Predictor):
    """bias + the warped numbers times their `slopes` + the `effects` of each column's codes.

    If it reads words, it adds each text's vector times the `phrase_weights`.
    """

    rises: np.ndarray
    slopes: np.ndarray
    effects: tuple[np.ndarray, ...]
    bias: np.ndarray
    phrase_weights: tuple[np.ndarray, ...] = ()

    def scores(self, rows: Any) -> np.ndarray:
        of_numbers = einsum("ji,jk->ik", warped_by_prior(self.rises, rows), self.slopes)
        of_levels = sum(look_up(self.effects, rows.codes))
        texts = zip(rows.phrases, self.phrase_weights, strict=False)
        of_texts = sum(text.vectors[text.which] @ weights for text, weights in texts)
        return (self.bias + of_numbers + of_levels + of_texts)[:, None]

    def cost_per_row(self) -> float:
        return 10 * (len(self.slopes) + len(self.effects)) + 2e4 * len(self.phrase_weights)


class LinearColumns:
    """The `design` matrix of standardised warped numbers, one-hot levels and any texts' phrases."""

    def __init__(self, features: Features, feature_map: FeatureMap, reads_words: bool) -> None:
        self._rises = feature_map.rises
        numbers = warped_by_prior(self._rises, features).T.astype(np.float32)
        self._centres = numbers.mean(axis=0)
        self._scales = np.maximum(numbers.std(axis=0), _LEAST_DEVIATION)

        codes = features.codes.T.astype(np.intp)
        level_counts = codes.max(axis=1, initial=1) + 1
        blocks = [_one_hot(codes, level_counts)]
        texts = features.phrases if reads_words else ()
        blocks += [np.float32(_TEXT_SCALE) * text.vectors[text.which] for text in texts]
        self._text_count = len(texts)
        self._widths = [1, len(self._scales), *level_counts, *(b.shape[1] for b in blocks[1:])]
        self.design = DesignMatrix(
            dense=(numbers - self._centres) / self._scales,
            sparse=scipy.sparse.hstack(blocks, format="csr"),
        )

    def to_model(self, weights: np.ndarray) -> LinearModel:
        """The model with these weights, which takes numbers that are not standardised."""
        bias, slopes, *of_sparse = np.split(weights, np.cumsum(self._widths)[:-1])
        slopes = slopes / self._scales[:, None]
        first_text = len(of_sparse) - self._text_count
        return LinearModel(
            rises=self._rises,
            slopes=slopes,
            effects=tuple(of_sparse[:first_text]),
            bias=bias - self._centres @ slopes,
            phrase_weights=tuple(
                _TEXT_SCALE * each.astype(np.float32) for each in of_sparse[first_text:]
            ),
        )


def _one_hot(codes: np.ndarray, level_counts: np.ndarray) -> Any:
    """A CSR array for `codes` of shape (columns, rows), with so many levels for each column."""
    first_levels = level_counts.cumsum() - level_counts
    rows = np.indices(codes.shape)[1].ravel()
    columns = (codes + first_levels[:, None]).ravel()
    shape = codes.shape[1], level_counts.sum()
    return scipy.sparse.csr_array((np.ones(codes.size, np.float32), (rows, columns)), shape=shape)
