"""A network's steps of gradient descent, under constraints that keep chosen effects monotone.

Each unit has a direction: it may only rise with the monotone inputs, only fall, or not see them.
A weight's sign is that of its two ends' directions. ReLU is monotone, so the output is too.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hetk_cli.auto.features.feature_map import FeatureMap, Features
from hetk_cli.encoding.schema import FIRST_LEVEL, MISSING
from hetk_cli.network.predictor import Embedding, Network

_BETAS = 0.9, 0.99
_MASKS, _AVERAGE_EVERY = 2048, 4


class Shape(NamedTuple):
    width: int
    hidden_layers: int
    outputs: int


def embedding_for(
    feature_map: FeatureMap, features: Features, least: int, most_ngrams: int = 2000
) -> Embedding:
    """Levels and n-grams get a line if `least` rows have them. Each column's others share one."""
    ends = np.cumsum([0, *(len(each.knots) for each in feature_map.knots)])
    slots, line = [], ends[-1]
    for codes in features.codes.T:
        counts = np.append(np.bincount(codes, minlength=FIRST_LEVEL), 0)
        is_common = counts >= least
        is_common[MISSING] = counts[MISSING] > 0
        slots.append((line + is_common * is_common.cumsum()).astype(np.int32))
        line += 1 + is_common.sum()
    vocabularies = []
    for text in features.ngrams:
        counts = np.bincount(text.which, minlength=text.vectors.shape[0]) @ (text.vectors > 0)
        commonest = np.argsort(-counts, kind="stable")[:most_ngrams]
        vocabularies.append(np.sort(commonest[counts[commonest] >= least]).astype(np.int32))
    return Embedding(ends[:-1], tuple(slots), tuple(vocabularies))


class Trainer:
    """`directions` has 1 or −1 for each number whose effect must rise or fall, and else 0.

    Each line of `axes` is a combination of the numbers. It has parameters of its own, which tilt
    those numbers' vectors together. The network is no richer for them, but learns sooner.
    """

    def __init__(
        self,
        feature_map: FeatureMap,
        embedding: Embedding,
        features: Features,
        shape: Shape,
        rng: np.random.Generator,
        directions: np.ndarray | None = None,
        dropout: float = 0.0,
        level_std: float = 0.1,
        axes: np.ndarray | None = None,
    ) -> None:
        self.embedding, self._steps, (width, layers, outputs) = embedding, 0, shape
        self._places, self._slots = features.numbers, embedding.slots_of(features.codes)
        self._ngrams = embedding.ngrams_of(features) if features.ngrams else None
        knots, counts = feature_map.knots, [len(each.knots) for each in feature_map.knots]
        self._ends = np.cumsum([0, *counts])
        self._middles = self._ends[:-1] + [int(k.places(np.array(k.median))) for k in knots]
        self._middles = self._middles.astype(np.intp)
        self._widths = np.float32(np.hstack([[], *(k.rises[: len(k.knots)] for k in knots)]))
        # One line more, which the last number's last knot reads and gives no weight.
        lines = 1 + max([self._ends[-1], *(each.max() + 1 for each in embedding.slots)])
        lines += sum(map(len, embedding.vocabularies))
        axes = np.empty((0, len(knots))) if axes is None else axes
        self._axes = (axes if directions is None else axes * (directions == 0)).astype(np.float32)
        self._tilts = np.zeros((len(knots), width), np.float32)
        self._shapes = (
            (lines, width),
            (layers, width, width),
            (layers + 1, width),
            (outputs, width),
            (outputs,),
            (len(axes), width),
        )
        size = sum(np.prod(each) for each in self._shapes)
        self._flat = np.zeros((4, size), np.float32)  # values, gradient and Adam's averages
        self.parameters, self._gradients = map(self._parts, self._flat[:2])
        first, hidden, _, last, *_ = self.parameters
        columns = np.sqrt(len(knots) + len(embedding.slots))
        first[:] = rng.normal(0, level_std / columns, first.shape)
        first[: self._ends[-1]] = rng.normal(0, 1 / columns, (len(knots), width)).repeat(counts, 0)
        hidden[:], last[:] = (rng.normal(0, width**-0.5, each.shape) for each in (hidden, last))
        last *= 0.1
        self._table, self._rng, self._gain = first.copy(), rng, 1 / (1 - dropout)
        self._mean: np.ndarray | None = None
        # Each step takes a run of these lines, as drawing new ones would be slow.
        self._masks = np.ones((1, width), np.float32)
        if dropout:
            self._masks = (rng.random((_MASKS, width)) > dropout) * np.float32(self._gain)
        self._bounds: tuple[np.ndarray, np.ndarray] | None = None
        if directions is not None and directions.any():
            self._constrain(directions.repeat(counts))

    def step(
        self,
        rows: np.ndarray,
        by_output: Callable[[np.ndarray, np.ndarray], np.ndarray],
        rate: float,
        decay: float = 0.0,
    ) -> None:
        """`by_output` turns these rows and their outputs into the loss's derivatives by those."""
        from hetk_cli.network import loops  # a prediction may need no compiler

        first, hidden, biases, last, offset, along = self.parameters
        by_first, by_hidden, by_biases, by_last, by_offset, by_along = self._gradients
        given = self.embedding.starts, self._places[rows], self._slots[rows]
        sums = np.empty((len(rows), hidden.shape[1]), np.float32)
        loops.embed(table := self._table_of(first, along), *given, sums)
        if self._ngrams is not None:
            ngrams, of_text = self._ngrams[rows], slice(len(table) - self._ngrams.shape[1], None)
            sums += ngrams @ table[of_text]
        units = []
        for weights, bias in zip([*hidden, last.T], biases, strict=True):
            loops.activate(sums, bias, self._masks, self._rng.integers(len(self._masks)))
            units.append(sums)
            sums = sums @ weights

        upstream = (by_output(rows, sums + offset) / len(rows)).astype(np.float32)
        by_offset[:], by_last[:] = upstream.sum(axis=0), upstream.T @ units[-1]
        upstream = upstream * last if len(last) == 1 else upstream @ last
        for layer in range(len(hidden), -1, -1):
            loops.through_activation(upstream, units[layer], self._gain, by_biases[layer])
            if layer:
                np.matmul(units[layer - 1].T, upstream, out=by_hidden[layer - 1])
                upstream = upstream @ hidden[layer - 1].T
        loops.add_table_gradient(by_first, *given, upstream)
        loops.to_slope_gradient(by_first, self._tilts, self._widths, self._ends, self._middles)
        np.matmul(self._axes, self._tilts, out=by_along)
        if self._ngrams is not None:
            by_first[of_text] = ngrams.T @ upstream

        self._steps += 1
        averages = ((1 - beta) / (1 - beta**self._steps) for beta in _BETAS)
        loops.adam_step(*self._flat, np.array([rate, *averages, 1 - rate * decay], "f4"))
        if self._bounds is not None:
            np.clip(self._flat[0], *self._bounds, out=self._flat[0])

    def average(self, steps: float) -> None:
        """Keep a running mean of the weights over about so many steps, for `network` to use."""
        if self._mean is None:
            self._mean = self._flat[0].copy()
        elif self._steps % _AVERAGE_EVERY == 0:
            self._mean += (self._flat[0] - self._mean) * min(1, _AVERAGE_EVERY / steps)

    def network(self, centre: np.ndarray, scale: float) -> Network:
        """One whose scores are centre + scale·outputs."""
        parts = self.parameters if self._mean is None else self._parts(self._mean)
        first, *layers, offset, along = parts
        table = self._table_of(first, along)
        table, hidden, biases, last = (each.astype(np.float16) for each in (table, *layers))
        return Network(self.embedding, table, hidden, biases, last, centre + scale * offset, scale)

    def _parts(self, flat: np.ndarray) -> list[np.ndarray]:
        ends = np.cumsum([np.prod(each) for each in self._shapes])
        return [*map(np.reshape, np.split(flat, ends[:-1]), self._shapes)]

    def _table_of(self, first: np.ndarray, along: np.ndarray) -> np.ndarray:
        """A number's parameters are its slopes, so that a straight line is the easiest to learn."""
        from hetk_cli.network import loops

        numbers, tilts = self._ends[-1], np.matmul(self._axes.T, along, out=self._tilts)
        loops.heights_of(first, tilts, self._widths, self._ends, self._middles, self._table)
        self._table[numbers:] = first[numbers:]
        return self._table

    def _constrain(self, of_lines: np.ndarray) -> None:
        signs = [np.full(each.shape, np.nan, np.float32) for each in self.parameters]  # NaN is free
        units = np.resize([1, -1, 0], self._table.shape[1])
        signs[0][np.flatnonzero(of_lines)] = np.outer(of_lines[of_lines != 0], units)
        signs[1][:, units != 0] = np.outer(units[units != 0], units)
        signs[3][:, units != 0] = units[units != 0]
        flat, values = np.concatenate([each.ravel() for each in signs]), self._flat[0]
        values[:] = np.where(np.isnan(flat), values, flat * np.abs(values) / 4)
        lower, upper = np.where(flat >= 0, 0, -np.inf), np.where(flat <= 0, 0, np.inf)
        self._bounds = lower.astype(np.float32), upper.astype(np.float32)
