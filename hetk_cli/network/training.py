"""A network's steps of gradient descent, under constraints that keep chosen effects monotone.

Each unit has a direction: it may only rise with the monotone inputs, only fall, or not see them.
A weight's sign is that of its two ends' directions. ReLU is monotone, so the output is too.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hetk_cli.network.embedding import Embedding
from hetk_cli.network.inputs import Knots, NetworkRows
from hetk_cli.network.predictor import Network
from hetk_cli.runtime.threads import consecutive

_BETAS = 0.9, 0.99  # Adam's
_DROPOUT_MASKS = 2048
_STEPS_BETWEEN_AVERAGES = 4


class Shape(NamedTuple):
    width: int
    hidden_layers: int
    outputs: int


class Parameters(NamedTuple):
    """Views of one flat vector: of the weights, of their gradient, or of their running mean."""

    # (lines, width). A number's lines are its slopes, so that a straight line is easiest to learn.
    first: np.ndarray
    hidden: np.ndarray  # (layers, width, width)
    biases: np.ndarray  # (layers + 1, width)
    last: np.ndarray  # (outputs, width)
    offset: np.ndarray  # (outputs,)
    along_axes: np.ndarray  # (axes, width)


class Trainer:
    """Trains a network on the `rows` by AdamW, one `step` at a time.

    `directions` has 1 or −1 for each number whose effect must rise or fall, and else 0. Each line
    of `axes` is a combination of the numbers. It has parameters of its own, which tilt those
    numbers' vectors together. The network is no richer for them, but learns sooner.
    """

    def __init__(
        self,
        rows: NetworkRows,
        *,
        knots: Sequence[Knots],
        embedding: Embedding,
        shape: Shape,
        rng: np.random.Generator,
        directions: np.ndarray | None = None,
        dropout: float = 0.0,
        level_std: float = 0.1,
        axes: np.ndarray | None = None,
    ) -> None:
        from hetk_cli.network import loops  # here, as a prediction may need no compiler

        self._loops = loops
        self._rng = rng
        self._steps = 0
        self.embedding = embedding
        self._places = rows.numbers
        self._slots = embedding.slots_of(rows.codes)
        self._ngrams = embedding.ngrams_of(rows) if rows.ngrams else None
        self._lay_out_numbers(knots)

        axes = np.empty((0, len(knots))) if axes is None else axes
        if directions is not None:
            axes = axes * (directions == 0)
        self._axes = axes.astype(np.float32)
        self._tilts = np.zeros((len(knots), shape.width), np.float32)

        self._shapes = self._shapes_of_parameters(shape)
        size = sum(map(math.prod, self._shapes))
        self._flat = np.zeros((4, size), np.float32)  # weights, gradient and Adam's two averages
        self.parameters = self._views(self._flat[0])
        self._gradients = self._views(self._flat[1])
        self._mean: np.ndarray | None = None
        self._draw_weights(level_std)
        self._table = self.parameters.first.copy()

        self._gain = 1 / (1 - dropout)
        self._masks = np.ones((1, shape.width), np.float32)
        if dropout:  # each step takes a run of these lines, as drawing new ones would be slow
            is_kept = rng.random((_DROPOUT_MASKS, shape.width)) > dropout
            self._masks = is_kept * np.float32(self._gain)
        self._bounds: tuple[np.ndarray, np.ndarray] | None = None
        if directions is not None and directions.any():
            self._constrain(directions.repeat(np.diff(self._ends)))

    def step(
        self,
        rows: np.ndarray,
        by_output: Callable[[np.ndarray, np.ndarray], np.ndarray],
        *,
        rate: float,
        decay: float = 0.0,
    ) -> None:
        """Take one step on the rows at these positions.

        `by_output(rows, outputs)` gives the loss's derivatives by the outputs: (rows, outputs).
        """
        places = self._places[rows]
        slots = self._slots[rows]
        ngrams = None if self._ngrams is None else self._ngrams[rows]
        units, outputs = self._forward(places, slots, ngrams)
        by_outputs = (by_output(rows, outputs) / len(rows)).astype(np.float32)
        by_sums = self._backward(units, by_outputs)
        self._backward_to_table(places, slots, ngrams, by_sums)

        self._steps += 1
        averaging = [(1 - beta) / (1 - beta**self._steps) for beta in _BETAS]
        settings = np.array([rate, *averaging, 1 - rate * decay], np.float32)
        self._loops.adam_step(*self._flat, settings)
        if self._bounds is not None:
            np.clip(self._flat[0], *self._bounds, out=self._flat[0])

    def average(self, steps: float) -> None:
        """Keep a running mean of the weights over about so many steps, for `network` to use."""
        if self._mean is None:
            self._mean = self._flat[0].copy()
        elif self._steps % _STEPS_BETWEEN_AVERAGES == 0:
            self._mean += (self._flat[0] - self._mean) * min(1, _STEPS_BETWEEN_AVERAGES / steps)

    def network(self, centre: np.ndarray, scale: float) -> Network:
        """The network as it stands, with the scores centre + scale·outputs."""
        weights = self.parameters if self._mean is None else self._views(self._mean)
        return Network(
            embedding=self.embedding,
            table=self._table_of(weights).astype(np.float16),
            hidden=weights.hidden.astype(np.float16),
            biases=weights.biases.astype(np.float16),
            last=weights.last.astype(np.float16),
            centre=centre + scale * weights.offset,
            scale=scale,
        )

    def _lay_out_numbers(self, knots: Sequence[Knots]) -> None:
        """Note where each number's lines end, the line of its median, and the width of each bin."""
        self._ends = np.cumsum([0, *(len(number.knots) for number in knots)])
        medians = [int(number.places(np.array(number.median))) for number in knots]
        self._middles = (self._ends[:-1] + medians).astype(np.intp)
        widths = [number.rises[: len(number.knots)] for number in knots]
        self._widths = np.hstack([[], *widths]).astype(np.float32)

    def _shapes_of_parameters(self, shape: Shape) -> list[tuple[int, ...]]:
        width, layers, outputs = shape
        lines = max([self._ends[-1], *(slots.max() + 1 for slots in self.embedding.slots)])
        lines += 1  # which the last number's last knot reads, and gives no weight
        lines += sum(map(len, self.embedding.vocabularies))
        return [
            (lines, width),
            (layers, width, width),
            (layers + 1, width),
            (outputs, width),
            (outputs,),
            (len(self._axes), width),
        ]

    def _views(self, flat: np.ndarray) -> Parameters:
        spans = consecutive([math.prod(shape) for shape in self._shapes])
        parts = zip(spans, self._shapes, strict=True)
        return Parameters(*(flat[span].reshape(shape) for span, shape in parts))

    def _draw_weights(self, level_std: float) -> None:
        """Each number starts as a straight line: all its slopes are equal."""
        first, hidden, _, last, *_ = self.parameters
        numbers, width = self._tilts.shape
        root_of_columns = np.sqrt(numbers + len(self.embedding.slots))
        first[:] = self._rng.normal(0, level_std / root_of_columns, first.shape)
        slopes = self._rng.normal(0, 1 / root_of_columns, (numbers, width))
        first[: self._ends[-1]] = slopes.repeat(np.diff(self._ends), axis=0)
        hidden[:] = self._rng.normal(0, width**-0.5, hidden.shape)
        last[:] = self._rng.normal(0, width**-0.5, last.shape)
        last *= 0.1

    def _table_of(self, weights: Parameters) -> np.ndarray:
        """The first layer's table, in which the numbers' slopes are summed into heights."""
        np.matmul(self._axes.T, weights.along_axes, out=self._tilts)
        self._loops.heights_of(
            weights.first, self._tilts, self._widths, self._ends, self._middles, self._table
        )
        self._table[self._ends[-1] :] = weights.first[self._ends[-1] :]
        return self._table

    def _forward(
        self, places: np.ndarray, slots: np.ndarray, ngrams: np.ndarray | None
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """Each layer's units, and the outputs."""
        weights = self.parameters
        table = self._table_of(weights)
        sums = np.empty((len(places), table.shape[1]), np.float32)
        self._loops.embed(table, self.embedding.starts, places, slots, sums)
        if ngrams is not None:
            sums += ngrams @ table[len(table) - ngrams.shape[1] :]
        units = []
        for matrix, bias in zip([*weights.hidden, weights.last.T], weights.biases, strict=True):
            self._loops.activate(sums, bias, self._masks, self._rng.integers(len(self._masks)))
            units.append(sums)
            sums = sums @ matrix
        return units, sums + weights.offset

    def _backward(self, units: list[np.ndarray], by_outputs: np.ndarray) -> np.ndarray:
        """Write the gradients of all later layers. Returns that of the first layer's sums."""
        weights = self.parameters
        gradients = self._gradients
        gradients.offset[:] = by_outputs.sum(axis=0)
        gradients.last[:] = by_outputs.T @ units[-1]
        has_one_output = len(weights.last) == 1  # for which a product is quicker than BLAS
        upstream = by_outputs * weights.last if has_one_output else by_outputs @ weights.last
        for layer in range(len(weights.hidden), -1, -1):
            by_bias = gradients.biases[layer]
            self._loops.through_activation(upstream, units[layer], self._gain, by_bias)
            if layer:
                np.matmul(units[layer - 1].T, upstream, out=gradients.hidden[layer - 1])
                upstream = upstream @ weights.hidden[layer - 1].T
        return upstream

    def _backward_to_table(
        self, places: np.ndarray, slots: np.ndarray, ngrams: np.ndarray | None, by_sums: np.ndarray
    ) -> None:
        by_first = self._gradients.first
        by_tilts = self._tilts  # whose values have served their turn
        self._loops.add_table_gradient(by_first, self.embedding.starts, places, slots, by_sums)
        self._loops.to_slope_gradient(by_first, by_tilts, self._widths, self._ends, self._middles)
        np.matmul(self._axes, by_tilts, out=self._gradients.along_axes)
        if ngrams is not None:
            by_first[len(by_first) - ngrams.shape[1] :] = ngrams.T @ by_sums

    def _constrain(self, of_lines: np.ndarray) -> None:
        """Give each weight the sign that these directions of the table's lines call for."""
        flat_signs = np.full_like(self._flat[0], np.nan)  # NaN leaves a weight free
        signs = self._views(flat_signs)
        of_units = np.resize([1, -1, 0], self._table.shape[1])
        is_monotone = of_units != 0
        signs.first[np.flatnonzero(of_lines)] = np.outer(of_lines[of_lines != 0], of_units)
        signs.hidden[:, is_monotone] = np.outer(of_units[is_monotone], of_units)
        signs.last[:, is_monotone] = of_units[is_monotone]

        weights = self._flat[0]
        weights[:] = np.where(np.isnan(flat_signs), weights, flat_signs * np.abs(weights) / 4)
        lower = np.where(flat_signs >= 0, 0, -np.inf)
        upper = np.where(flat_signs <= 0, 0, np.inf)
        self._bounds = lower.astype(np.float32), upper.astype(np.float32)
