"""Sequential minimal optimisation with second-order pair selection, on one dense block."""

import numpy as np

from hetk_cli.kernels.cpu.simd import compiled, first, inlined, largest, load, store, where
from hetk_cli.runtime.lanes import LANES, aligned

_OVER_RELAXATION = 1.3  # a step past the pair's optimum shortens the zigzag at a large C


def smo(
    block: np.ndarray,
    residual: np.ndarray,
    beta: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    tolerance: float,
    most_steps: int,
) -> int:
    """Improve `beta` in place until its gap is under `tolerance`. Returns the steps taken."""
    count = len(beta)
    work = aligned((4, block.shape[1]), block.dtype)
    work[:, count:] = [[0], [1], [-np.inf], [np.inf]]
    work[0, :count] = residual - residual.mean()  # only differences count; this keeps more digits
    work[1, :count] = block.diagonal()
    work[2, :count] = np.where(beta < upper, 0, -np.inf)
    work[3, :count] = np.where(beta > lower, 0, np.inf)
    return take_steps(block, *work, beta, lower, upper, tolerance, most_steps)


@inlined
def _partner(
    block: np.ndarray, residual: np.ndarray, diagonal: np.ndarray, can_fall: np.ndarray, i: int
) -> int:
    """The j whose exchange with i would lower the objective most, or −1 if none would."""
    row, best, j = i * block.shape[1], 0.0, -1
    for at in range(0, len(residual), LANES):
        slope = residual[i] - (load(residual, at) + load(can_fall, at))
        curvature = load(diagonal, at) + diagonal[i] - load(block, row + at) * 2
        gain = slope * abs(slope) / where(curvature > 1e-12, curvature, 1e-12)
        top = largest(gain)
        if top > best:
            best, j = top, at + first(gain == top)
    return j


@inlined
def _gap(residual: np.ndarray, can_fall: np.ndarray, i: int) -> float:
    gap = 0.0
    for at in range(0, len(residual), LANES):
        gap = max(gap, largest(residual[i] - (load(residual, at) + load(can_fall, at))))
    return gap


@compiled
def take_steps(
    block: np.ndarray,
    residual: np.ndarray,
    diagonal: np.ndarray,
    can_rise: np.ndarray,
    can_fall: np.ndarray,
    beta: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    tolerance: float,
    most_steps: int,
) -> int:
    """`can_rise` and `can_fall` are 0 where true, and else an infinity that rules the row out."""
    width = block.shape[1]
    i = j = 0
    step = 0.0
    for steps in range(most_steps + 1):
        # Apply the last step, and find the highest residual in the same pass.
        row_i, row_j, highest, i = i * width, j * width, -np.inf, -1
        for at in range(0, len(residual), LANES):
            updated = (
                load(residual, at) - (load(block, row_i + at) - load(block, row_j + at)) * step
            )
            store(residual, at, updated)
            candidates = updated + load(can_rise, at)
            top = largest(candidates)
            if top > highest:
                highest, i = top, at + first(candidates == top)
        if steps == most_steps or not 0 <= i < len(beta):
            return steps
        j = _partner(block, residual, diagonal, can_fall, i)
        if not 0 <= j < len(beta):
            return steps
        slope = residual[i] - residual[j]
        if slope < tolerance and _gap(residual, can_fall, i) < tolerance:
            return steps

        room_i, room_j = upper[i] - beta[i], beta[j] - lower[j]
        curvature = max(diagonal[i] + diagonal[j] - 2.0 * block[i, j], 1e-12)
        step = min(_OVER_RELAXATION * slope / curvature, min(room_i, room_j))
        beta[i] = upper[i] if step == room_i else beta[i] + step
        beta[j] = lower[j] if step == room_j else beta[j] - step
        for k in (i, j):
            can_rise[k] = 0 if beta[k] < upper[k] else -np.inf
            can_fall[k] = 0 if beta[k] > lower[k] else np.inf
    return most_steps
