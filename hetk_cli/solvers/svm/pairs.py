"""A machine for each pair of classes. Pairs of small classes are solved in one compiled loop."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.base import Kernel
from hetk_cli.kernels.cpu.simd import compiled, inlined
from hetk_cli.runtime.lanes import LANES, aligned, padded
from hetk_cli.runtime.limits import Deadline, Limits
from hetk_cli.runtime.threads import on_threads
from hetk_cli.solvers.gram import checked_diagonal
from hetk_cli.solvers.solution import Report
from hetk_cli.solvers.svm.dual import TOLERANCE, aim_for
from hetk_cli.solvers.svm.paths import svc_path
from hetk_cli.solvers.svm.smo import take_steps

_SMALL_CLASS = 200  # rows
_STEPS_PER_ROW = 100  # a pair that takes more is left to the solvers that cope with a large C
_LARGEST_TERM = 1e10  # of K·β, for rounding to stay far below the tolerance


class Machines(NamedTuple):
    """A row has a coefficient against each other class, in order.

    The rest is indexed by point, earlier class and later class. An unsolved pair's gap is infinite.
    """

    coefficients: np.ndarray
    bias: np.ndarray
    objective: np.ndarray
    gap: np.ndarray


class _Classes(NamedTuple):
    """The small classes' rows, sorted by class. `own` is each row's kernel within its class."""

    labels: np.ndarray
    starts: np.ndarray
    positions: np.ndarray
    row_weights: np.ndarray
    own: np.ndarray


def one_against_one(
    kernel: Kernel,
    rows: Rows,
    labels: np.ndarray,
    row_weights: np.ndarray,
    path: Sequence[float],
    limits: Limits,
) -> tuple[np.ndarray, np.ndarray, list[Report]]:
    """The coefficients, the biases as (points, pairs), and a report for each point."""
    classes, points = labels.max() + 1, len(path)
    bias, objective, gap = np.zeros((3, points, classes, classes))
    pairs = np.triu_indices(classes, 1)
    gap[:, *pairs] = np.inf
    machines = Machines(np.zeros((len(rows), points, classes - 1)), bias, objective, gap)

    deadline = Deadline(limits.seconds * points)
    if path[-1] * row_weights.max() * checked_diagonal(kernel, rows).max() < _LARGEST_TERM:
        _solve_small(kernel, rows, labels, row_weights, np.array(path, float), machines, deadline)
    seconds = np.full(points, deadline.elapsed / points)
    solvers = [{"decomposition"} if np.isfinite(each[pairs]).any() else set() for each in gap]

    for early, late in np.argwhere(gap.max(axis=0) >= TOLERANCE):
        if deadline.passed:
            break
        pair = np.flatnonzero((labels == early) | (labels == late))
        is_late = labels[pair] == late
        left = replace(limits, seconds=limits.seconds - seconds.max())
        solution = svc_path(kernel, rows[pair], 2.0 * is_late - 1, row_weights[pair], path, left)
        against = np.where(is_late, early, late - 1)
        machines.coefficients[pair, :, against] = solution.coefficients[..., 0]
        bias[:, early, late] = solution.bias[:, 0]
        for point, report in enumerate(solution.reports):
            objective[point, early, late] = report.objective
            gap[point, early, late] = report.gap if report.converged else max(report.gap, TOLERANCE)
            seconds[point] += report.seconds
            solvers[point].update(report.solver.split("+"))

    names = ["+".join(sorted(each)) or "decomposition" for each in solvers]
    totals, worst = objective.sum(axis=(1, 2)).tolist(), gap.max(axis=(1, 2))
    reports = map(Report, names, (worst < TOLERANCE).tolist(), seconds, totals, worst.tolist())
    return machines.coefficients, bias[:, *pairs], list(reports)


def _solve_small(
    kernel: Kernel,
    rows: Rows,
    labels: np.ndarray,
    row_weights: np.ndarray,
    path: np.ndarray,
    machines: Machines,
    deadline: Deadline,
) -> None:
    sizes, aim = np.bincount(labels), aim_for(len(rows))
    if len(small := np.flatnonzero(sizes <= _SMALL_CLASS)) < 2:
        return
    index = np.argsort(labels, kind="stable")
    index = index[np.isin(labels[index], small)]
    rows, starts = rows[index], np.append(0, np.cumsum(sizes[small]))
    own, width = np.empty((len(rows), sizes[small].max())), padded(2 * sizes[small].max())
    members = list(map(slice, starts[:-1], starts[1:]))
    for part in members:
        own[part, : part.stop - part.start] = kernel.block(rows[part], rows[part])
    classes = _Classes(small, starts, index, row_weights[index], own)

    def run(early: int) -> None:
        if not deadline.passed:
            across = kernel.block(rows[members[early]], rows[starts[early + 1] :])
            room = aligned((width + 7, width), np.float64)
            room[:] = 0
            _against_later(classes, early, across, path, aim, room[:width], room[width:], machines)

    on_threads(run, range(len(small) - 1), 20.0 * len(rows) ** 2)


@inlined
def _gather(classes: _Classes, early: int, late: int, across: np.ndarray, out: np.ndarray) -> None:
    """The kernel matrix of two classes' rows."""
    starts = classes.starts
    first, second = starts[early + 1] - starts[early], starts[late + 1] - starts[late]
    for i in range(first):
        for j in range(first):
            out[i, j] = classes.own[starts[early] + i, j]
        for j in range(second):
            out[i, first + j] = out[first + j, i] = across[i, starts[late] - starts[early + 1] + j]
    for i in range(second):
        for j in range(second):
            out[first + i, first + j] = classes.own[starts[late] + i, j]


@inlined
def _bias_and_gap(
    residual: np.ndarray, beta: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> tuple[float, float]:
    """As in `Dual`."""
    highest, lowest, total, free = -np.inf, np.inf, 0.0, 0
    for i in range(len(beta)):
        if beta[i] < upper[i]:
            highest = max(highest, residual[i])
        if beta[i] > lower[i]:
            lowest = min(lowest, residual[i])
        if lower[i] < beta[i] < upper[i]:
            total, free = total + residual[i], free + 1
    return total / free if free else (highest + lowest) / 2, max(highest - lowest, 0.0)


@compiled
def _against_later(
    classes: _Classes,
    early: int,
    across: np.ndarray,
    path: np.ndarray,
    aim: float,
    block: np.ndarray,
    work: np.ndarray,
    out: Machines,
) -> None:
    """Solve one class against each later one. `across` is the kernel between their rows."""
    starts, diagonal, can_rise, can_fall = classes.starts, work[0], work[1], work[2]
    lower, upper, first = work[3], work[4], starts[early + 1] - starts[early]
    for late in range(early + 1, len(classes.labels)):
        _gather(classes, early, late, across, block)
        count = first + starts[late + 1] - starts[late]
        beta, residual = work[5, :count], work[6, : -(-count // LANES) * LANES]
        for i in range(len(residual)):
            residual[i], can_rise[i], can_fall[i] = -1 if i < first else 1, -np.inf, np.inf
        for i in range(count):
            beta[i], diagonal[i] = 0, block[i, i]

        a, b = classes.labels[early], classes.labels[late]
        for point in range(len(path)):
            for i in range(count):
                row = starts[early] + i if i < first else starts[late] + i - first
                reach = path[point] * classes.row_weights[row]
                lower[i], upper[i] = (-reach, 0.0) if i < first else (0.0, reach)
                can_rise[i] = 0 if beta[i] < upper[i] else -np.inf
                can_fall[i] = 0 if beta[i] > lower[i] else np.inf
            steps = _STEPS_PER_ROW * (count + 50)
            take_steps(
                block, residual, diagonal, can_rise, can_fall, beta, lower, upper, aim, steps
            )
            out.bias[point, a, b], out.gap[point, a, b] = _bias_and_gap(
                residual, beta, lower, upper
            )
            for i in range(count):
                row = starts[early] + i if i < first else starts[late] + i - first
                out.coefficients[classes.positions[row], point, b - 1 if i < first else a] = beta[i]
                out.objective[point, a, b] -= (abs(beta[i]) + beta[i] * residual[i]) / 2
