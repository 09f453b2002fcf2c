"""Support vector machines along a rising path of C, each by the solver that costs least."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.base import Kernel
from hetk_cli.runtime.blas import limit_blas
from hetk_cli.runtime.limits import Deadline, Limits
from hetk_cli.solvers.gram import gram_for
from hetk_cli.solvers.solution import Report, Solution
from hetk_cli.solvers.svm.decomposition import Decomposition
from hetk_cli.solvers.svm.dual import TINY, TOLERANCE, Dual, aim_for
from hetk_cli.solvers.svm.interior_point import STEP_OVERHEAD, TYPICAL_STEPS, interior_point
from hetk_cli.solvers.svm.smo import smo
from hetk_cli.solvers.systems import LARGEST_ORDER, FeatureSystem

_SHORT_STEP = 2e7  # nanoseconds


def svc_path(
    kernel: Kernel,
    rows: Rows,
    signs: np.ndarray,
    row_weights: np.ndarray,
    path: Sequence[float],
    limits: Limits,
) -> Solution:
    """The C-SVM with a bias, for `signs` of ±1. A row's C is multiplied by its weight."""
    return _solve_path(kernel, rows, signs, signs * row_weights, path, limits)


def svr_path(
    kernel: Kernel,
    rows: Rows,
    y: np.ndarray,
    row_weights: np.ndarray,
    epsilon: float,
    path: Sequence[float],
    limits: Limits,
) -> Solution:
    """Epsilon-SVR, as the same problem on every row twice."""
    count = len(rows)
    twice, sides = np.tile(np.arange(count), 2), np.repeat([1.0, -1.0], count)
    targets, reach = y[twice] - epsilon * sides, row_weights[twice] * sides
    both = _solve_path(kernel, rows[twice], targets, reach, path, limits)
    coefficients = both.coefficients[:count] + both.coefficients[count:]
    return replace(both, basis=rows, coefficients=coefficients, fitted=both.fitted[:count])


def _solve_path(
    kernel: Kernel,
    rows: Rows,
    targets: np.ndarray,
    reach: np.ndarray,
    path: Sequence[float],
    limits: Limits,
) -> Solution:
    """Each β lies between 0 and C·`reach`."""
    deadline = Deadline(limits.seconds)
    gram = gram_for(kernel, rows, 0.6 * limits.memory)
    system = _feature_system(kernel, rows, 0.4 * limits.memory)
    # Decomposition may spend a part of what the interior-point method would, before it gives way.
    budget = np.inf
    if system is not None:
        cost = 2 * TYPICAL_STEPS * (system.cost + STEP_OVERHEAD + 200 * len(rows))
        budget = 0 if cost < len(rows) ** 2 * gram.cost * 3 else cost / 3
    zeros = np.zeros(len(rows))
    dual, points = Dual(gram, targets, zeros, zeros, zeros, targets), []
    for previous, penalty in zip([0, *path], path, strict=False):
        dual = _warm_start(dual, penalty * reach, penalty / (previous or penalty))
        if len(rows) <= TINY and not deadline.passed:
            _solve_at_once(dual)
        decomposition = Decomposition(dual, 0.4 * limits.memory, deadline)
        decomposition.run(budget)
        solver = "decomposition"
        if decomposition.second_order_rounds:
            solver += "+interior-point"
        if system is not None and dual.gap >= TOLERANCE and not deadline.passed:
            solver, budget = "interior-point", 0
            state = dual.residual, dual.beta, dual.lower, dual.upper
            # In short steps, NumPy's and SciPy's BLAS threads would only spin against each other.
            with limit_blas(1) if system.cost < _SHORT_STEP else nullcontext():
                dual.beta = interior_point(system, *state, TOLERANCE / 2, deadline)
                dual.residual = targets - system.times(dual.beta)
            dual.noise = 0.0
            decomposition.run()  # only rounding can have left anything to do
        report = Report(solver, dual.is_solved, deadline.elapsed, dual.objective, max(dual.gap, 0))
        fitted = targets - dual.residual + dual.bias
        points.append((dual.beta[:, None], np.array([dual.bias]), fitted[:, None], report))
        deadline = Deadline(limits.seconds)
    return Solution.of(rows, points)


def _solve_at_once(dual: Dual) -> None:
    """SMO on all rows, for about a millisecond at most."""
    beta, count = dual.beta.copy(), len(dual.beta)
    block = dual.gram.square(np.arange(count))
    smo(block, dual.residual, beta, dual.lower, dual.upper, aim_for(count), 5000)
    dual.move_to(beta)


def _feature_system(kernel: Kernel, rows: Rows, memory: float) -> FeatureSystem | None:
    if (features := kernel.features(rows)) is None:
        return None
    system = FeatureSystem(features)
    is_small = 0 < system.width < min(len(rows), LARGEST_ORDER) and system.nbytes < memory
    return system if is_small else None


def _warm_start(last: Dual, reach: np.ndarray, ratio: float) -> Dual:
    """The last solution in the new box: grown with it, unless that would overshoot by far."""
    lower, upper = np.minimum(reach, 0), np.maximum(reach, 0)
    at_limit = (last.beta != 0) & ~last.free
    product = last.targets - last.residual
    best_growth = last.beta @ last.targets / max(last.beta @ product, 1e-300)
    if ratio >= 1 and (not at_limit.any() or best_growth < ratio / 5):
        return replace(last, lower=lower, upper=upper)
    beta = np.where(at_limit, reach, np.clip(ratio * last.beta, lower, upper))
    residual = last.targets - ratio * product
    return Dual(last.gram, last.targets, lower, upper, beta, residual, noise=ratio * last.noise)
