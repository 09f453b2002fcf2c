"""The loops of a network whose first layer is a table of vectors. Widths are whole vectors.

A number adds the two vectors on either side of its place, in proportion. A level adds its own.
"""

import numpy as np

from hetk_cli.kernels.cpu.simd import LANES, compiled, inlined, like, load, store, summed, where


@inlined
def _embedded(
    table: np.ndarray, starts: np.ndarray, places: np.ndarray, slots: np.ndarray, j: int
) -> np.ndarray:
    width, total = table.shape[1], like(table, 0)
    for k in range(len(starts)):
        whole = np.intp(places[k])
        at = (starts[k] + whole) * width + j
        below = load(table, at)
        total = total + (below + (load(table, at + width) - below) * (places[k] - whole))
    for slot in slots:
        total = total + load(table, slot * width + j)
    return total


@compiled
def embed(
    table: np.ndarray, starts: np.ndarray, places: np.ndarray, slots: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(out)):
        for j in range(0, out.shape[1], LANES):
            store(out, i * out.shape[1] + j, _embedded(table, starts, places[i], slots[i], j))


@compiled
def add_table_gradient(
    out: np.ndarray, starts: np.ndarray, places: np.ndarray, slots: np.ndarray, by_sum: np.ndarray
) -> None:
    """The transpose of `embed`."""
    width = out.shape[1]
    for i in range(len(by_sum)):
        for j in range(0, width, LANES):
            own = load(by_sum, i * width + j)
            for k in range(len(starts)):
                whole = np.intp(places[i, k])
                at, share = (starts[k] + whole) * width + j, places[i, k] - whole
                store(out, at, load(out, at) + own * (1 - share))
                if share:
                    store(out, at + width, load(out, at + width) + own * share)
            for slot in slots[i]:
                store(out, slot * width + j, load(out, slot * width + j) + own)


@compiled
def activate(sums: np.ndarray, bias: np.ndarray, masks: np.ndarray, first: int) -> None:
    """ReLU in place, times the lines of `masks` from the `first`, whose count is a power of two."""
    width = sums.shape[1]
    for i in range(len(sums)):
        for j in range(0, width, LANES):
            total = load(sums, i * width + j) + load(bias, j)
            mask = load(masks, ((first + i) & (len(masks) - 1)) * width + j)
            store(sums, i * width + j, where(total > 0, total * mask, 0))


@compiled
def through_activation(
    upstream: np.ndarray, units: np.ndarray, gain: float, by_bias: np.ndarray
) -> None:
    """From derivatives by the `units` to those by their sums, in place. `gain` is the masks'."""
    width = units.shape[1]
    for j in range(0, width, LANES):
        total = like(units, 0)
        for at in range(j, units.size, width):
            own = where(load(units, at) > 0, load(upstream, at) * gain, 0)
            store(upstream, at, own)
            total = total + own
        store(by_bias, j, total)


@compiled
def forward(
    table: np.ndarray,
    starts: np.ndarray,
    places: np.ndarray,
    slots: np.ndarray,
    of_text: np.ndarray,
    hidden: np.ndarray,
    biases: np.ndarray,
    last: np.ndarray,
    units: np.ndarray,
    active: np.ndarray,
    out: np.ndarray,
) -> None:
    """Every row is summed in the same order, so that rounding cannot undo a monotone effect.

    `units`, of two lines, and `active` are scratch space. `of_text` may have no rows.
    """
    width = table.shape[1]
    for i in range(len(out)):
        for j in range(0, width, LANES):
            total = _embedded(table, starts, places[i], slots[i], j) + load(biases, j)
            if len(of_text):
                total = total + load(of_text, i * width + j)
            store(units, j, where(total > 0, total, 0))
        for layer in range(len(hidden)):
            now, count = layer % 2, 0
            for k in range(width):
                active[count] = k
                count += units[now, k] > 0
            for j in range(0, width, LANES):
                total = load(biases, (layer + 1) * width + j)
                for k in active[:count]:
                    total = total + load(hidden, (layer * width + k) * width + j) * units[now, k]
                store(units, (1 - now) * width + j, where(total > 0, total, 0))
        for output in range(len(last)):
            total = like(last, 0)
            for j in range(0, width, LANES):
                own = load(units, len(hidden) % 2 * width + j)
                total = total + own * load(last, output * width + j)
            out[i, output] = summed(total)


@compiled
def heights_of(
    slopes: np.ndarray,
    tilts: np.ndarray,
    widths: np.ndarray,
    ends: np.ndarray,
    middles: np.ndarray,
    out: np.ndarray,
) -> None:
    """Each number's vectors at its knots, from the slopes between. They are 0 in the middle.

    A number's tilt adds to all its slopes.
    """
    width = out.shape[1]
    for k in range(len(middles)):
        for j in range(0, width, LANES):
            above = below = like(out, 0)
            tilt = load(tilts, k * width + j)
            for at in range(middles[k], ends[k + 1]):
                store(out, at * width + j, above)
                above = above + (load(slopes, at * width + j) + tilt) * widths[at]
            for at in range(middles[k] - 1, ends[k] - 1, -1):
                below = below - (load(slopes, at * width + j) + tilt) * widths[at]
                store(out, at * width + j, below)


@compiled
def to_slope_gradient(
    gradient: np.ndarray,
    by_tilt: np.ndarray,
    widths: np.ndarray,
    ends: np.ndarray,
    middles: np.ndarray,
) -> None:
    """The transpose of `heights_of`, in place. The slopes' lacks the widths, which Adam cancels."""
    width = gradient.shape[1]
    for k in range(len(middles)):
        for j in range(0, width, LANES):
            above = below = total = like(gradient, 0)
            for at in range(ends[k + 1] - 1, middles[k] - 1, -1):
                own = load(gradient, at * width + j)
                store(gradient, at * width + j, above)
                above, total = above + own, total + above * widths[at]
            for at in range(ends[k], middles[k]):
                below = below - load(gradient, at * width + j)
                store(gradient, at * width + j, below)
                total = total + below * widths[at]
            store(by_tilt, k * width + j, total)


@compiled
def adam_step(
    parameters: np.ndarray,
    gradient: np.ndarray,
    mean: np.ndarray,
    square: np.ndarray,
    settings: np.ndarray,
) -> None:
    """AdamW (Loshchilov and Hutter, ICLR 2019), on flat float32 arrays. It clears the gradient."""
    rate, first, second, kept = settings[0], settings[1], settings[2], settings[3]
    tiny = np.float32(1e-15)  # keeps the averages of idle parameters from turning subnormal
    for i in range(len(parameters)):
        own = gradient[i] + tiny
        mean[i] += first * (own - mean[i])
        square[i] += second * (own * own - square[i])
        step = mean[i] / (np.sqrt(square[i]) + np.float32(1e-6))
        parameters[i] = kept * parameters[i] - rate * step
        gradient[i] = 0
