"""Mehrotra's predictor-corrector method. It takes some 10 to 50 steps, whatever C is."""

from collections.abc import Iterator

import numpy as np

from hetk_cli.runtime.limits import Deadline
from hetk_cli.solvers.svm.dual import extremes
from hetk_cli.solvers.systems import System

TYPICAL_STEPS = 14
STEP_OVERHEAD = 2e5  # nanoseconds of NumPy calls
_MOST_STEPS = 150
_SIDES = np.array([[1.0], [-1.0]])  # how the slacks to the lower and upper bound move with β


def interior_point(
    system: System,
    residual: np.ndarray,
    beta: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    tolerance: float,
    deadline: Deadline,
) -> np.ndarray:
    """The best feasible β found, with the same sum: `beta` itself if rounding allowed no better."""
    targets = residual + system.times(beta)
    best, least = beta, -0.5 * beta @ (targets + residual)
    for slacks, multipliers in _central_path(system, targets, beta.sum(), lower, upper):
        # A bound holds where its pull is stronger than the curvature between it and the point.
        holds = slacks * (system.diagonal + 1e-12) < multipliers
        holds &= slacks <= slacks[::-1]
        if np.where(holds, 0, multipliers).max() < 10 * tolerance:
            trial = np.where(holds[0], lower, np.where(holds[1], upper, lower + slacks[0]))
            trial = _with_sum(beta.sum(), trial, lower, upper)
            trial_residual = targets - system.times(trial)
            if np.subtract(*extremes(trial_residual, trial, lower, upper)) < tolerance:
                return trial
            if (objective := -0.5 * trial @ (targets + trial_residual)) < least:
                best, least = trial, objective
        if deadline.passed:
            break
    return best


def _central_path(
    system: System, targets: np.ndarray, total: float, lower: np.ndarray, upper: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the slacks to both bounds, and their multipliers, each of shape (2, rows)."""
    span = upper - lower
    share = np.clip((total - lower.sum()) / span.sum(), 0.01, 0.99)
    slacks = np.array([share * span, (1 - share) * span])
    multipliers, bias = np.full_like(slacks, 2.0), 0.0  # the scale of a margin
    damping = 1e-12 * system.diagonal.mean() + 1e-300

    for _ in range(_MOST_STEPS):
        beta = lower + slacks[0]
        pull = system.times(beta) - targets + bias
        ratios = multipliers / slacks
        try:
            solve = system.factor(ratios[0] + ratios[1] + damping)
        except np.linalg.LinAlgError:
            damping *= 100
            continue
        along_bias = solve(np.ones(len(beta)))
        mean = np.vdot(slacks, multipliers) / slacks.size

        aim = np.zeros_like(slacks)  # the wanted complementarity, over the slacks
        for is_predictor in (True, False):
            step = solve(aim[0] - aim[1] - pull)
            bias_step = (step.sum() + beta.sum() - total) / along_bias.sum()
            slack_step = _SIDES * (step - bias_step * along_bias)
            multiplier_step = aim - multipliers - ratios * slack_step
            steepest = -min((slack_step / slacks).min(), (multiplier_step / multipliers).min())
            length = 1 / max(1, steepest / 0.995)
            moved = slacks + length * slack_step, multipliers + length * multiplier_step
            if is_predictor:
                centring = (np.vdot(*moved) / slacks.size / mean) ** 3
                aim = (centring * mean - length * slack_step * multiplier_step) / slacks
        if not np.isfinite(bias_step) or mean < 1e-22 * span.max():
            return
        (slacks, multipliers), bias = moved, bias + length * bias_step
        yield slacks, multipliers


def _with_sum(total: float, beta: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """Spread what `beta` lacks of `total` over its free entries, or failing that over all."""
    beta = np.clip(beta, lower, upper)
    lack = total - beta.sum()
    if abs(lack) <= 1e-14 * np.abs(beta).sum():
        return beta
    room = upper - beta if lack > 0 else beta - lower
    free_room = room * ((lower < beta) & (beta < upper))
    room = free_room if free_room.sum() > abs(lack) else room
    return np.clip(beta + lack * room / room.sum(), lower, upper)
