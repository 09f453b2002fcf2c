"""Decomposition: optimise a working set of rows, then update all others with one product.

SMO rounds run on the rows near the margin, in float32 where that is quicker. Where SMO crawls, a
second-order round takes all free rows at once. Only float64 decides that the problem is solved, on
every row whose residual rounding could have put on the wrong side.

A residual sums many kernel values, each with a small error of its own. Those add up as the root of
the sum of the squared steps, with Gaussian tails (Higham and Mary, A New Approach to Probabilistic
Rounding Error Analysis, SIAM Journal on Scientific Computing, 2019).
"""

import math
from typing import NamedTuple

import numpy as np

from hetk_cli.runtime.limits import Deadline
from hetk_cli.solvers.svm.active_set import ActiveSet
from hetk_cli.solvers.svm.dual import TOLERANCE, Dual
from hetk_cli.solvers.svm.interior_point import STEP_OVERHEAD, TYPICAL_STEPS, interior_point
from hetk_cli.solvers.svm.smo import smo
from hetk_cli.solvers.systems import LARGEST_ORDER, DenseSystem, cholesky_cost

_WORKING_SET = (768, 1280)  # it grows between these with the free rows; its block fits the cache
_OVER_RELAXATION = 1.3  # overshooting a block's optimum speeds up the zigzag between blocks
_AIM = 0.8 * TOLERANCE  # leaves room for the rounding that the float64 check takes out
_NOISE = 2e-6  # a few times the error of a kernel value in float32
_MOST_NOISE = TOLERANCE  # in residuals that are kept, and not all worked out again in float64
_ROUND_OVERHEAD = 3e5  # nanoseconds of NumPy calls
_MOST_SETBACKS = 6  # passes that rounding may spoil before the fit is given up


class _SetAside(NamedTuple):
    """Rows that left play, with their `residual` then; and the rows that stayed, with their β."""

    left: np.ndarray
    residual: np.ndarray
    stayed: np.ndarray
    beta: np.ndarray


class Decomposition:
    """Works on `dual` in place. Costs are estimated, never timed, so every choice is repeatable."""

    def __init__(self, dual: Dual, memory: float, deadline: Deadline) -> None:
        self.dual, self.gram, self.deadline = dual, dual.gram, deadline
        self.largest_block = int(np.clip(np.sqrt(memory / 16), 64, LARGEST_ORDER))
        self.rough = self.gram.can_be_rough and self.gram.diagonal.max() < 1e15
        self._typical_value, self.spent = float(np.median(self.gram.diagonal)), 0.0
        self.second_order_rounds = 0
        self._crawl = _Crawl()

    def run(self, budget: float = np.inf) -> None:
        """Stop at the tolerance, the deadline, `budget` estimated nanoseconds or float64's end."""
        dual, setbacks = self.dual, 0
        while not self._is_within_tolerance():
            if setbacks == _MOST_SETBACKS or not self._may_go_on(budget):
                return
            beta, residual = dual.beta, dual.residual
            rows = ActiveSet(np.arange(len(beta)), residual, beta, dual.lower, dual.upper)
            if size := self._second_order_size(rows):
                self._second_order(rows, size)
            else:
                self._descend(rows, budget)
            objective_fell = (dual.beta - beta) @ (dual.residual + residual) > 0
            if not objective_fell or dual.rounding > TOLERANCE / 10:
                setbacks += 1
                self.rough = False

    def _is_within_tolerance(self) -> bool:
        if self.dual.noise and self.dual.gap < TOLERANCE:
            self.dual.confirm()
        return not self.dual.gap >= TOLERANCE

    def _may_go_on(self, budget: float) -> bool:
        return self.spent < budget and not self.deadline.passed

    def _descend(self, rows: ActiveSet, budget: float) -> None:
        beta, working = rows.beta.copy(), rows.index[:0]
        set_aside = []
        is_far = rows.gap > 100 * TOLERANCE
        while rows.gap >= _AIM and self._may_go_on(budget):
            # Before the last digit is polished, see to the rows that were set aside from afar.
            if is_far and rows.gap < 10 * TOLERANCE and len(beta) > max(2 * len(rows), 1024):
                break
            keep = rows.near_margin() if self.gram.gains_by_shrinking else None
            if keep is not None and keep.sum() < 0.9 * len(rows):
                working = (np.cumsum(keep) - 1)[working[keep[working]]]
                left, residual = rows.index[~keep], rows.residual[~keep]
                rows = rows.only(keep)
                set_aside.append(
                    _SetAside(left, residual, stayed=rows.index, beta=rows.beta.copy())
                )
            least, most = _WORKING_SET
            free, most = int(rows.free.sum()), min(most, self.largest_block)
            if len(rows) <= min(1.5 * max(least, free), most):
                working = np.arange(len(rows))
            else:
                working = rows.worst_violators(min(max(least, free // 2), most), working)
            moved = self._first_order(rows, working)
            beta[rows.index[working]] = rows.beta[working]
            if not moved or self._second_order_size(rows) or rows.gap < self._noise(beta):
                break
        self._move_to(beta, rows, set_aside)

    def _move_to(self, beta: np.ndarray, rows: ActiveSet, set_aside: list[_SetAside]) -> None:
        """Keep the float32 residuals if they have little noise, and bring all up to date."""
        dual = self.dual
        noise = dual.noise + self._noise(beta)
        if not (self.rough and noise < _MOST_NOISE):
            dual.move_to(beta)
            return
        residual = np.empty(len(beta))
        residual[rows.index] = rows.residual
        for group in set_aside:
            step = beta[group.stayed] - group.beta
            moved = np.flatnonzero(step)
            product = self.gram.product(group.stayed[moved], step[moved], group.left, rough=True)
            residual[group.left] = group.residual - product
        dual.beta, dual.residual, dual.noise = beta, residual, noise

    def _noise(self, beta: np.ndarray) -> float:
        """What float32 has added to the gap on the way to `beta`. Work below that is wasted."""
        way = beta - self.dual.beta
        return self.rough * _NOISE * self._typical_value * math.sqrt(np.einsum("i,i", way, way))

    def _first_order(self, rows: ActiveSet, working: np.ndarray) -> bool:
        residual, beta, lower, upper = rows.at(working)
        most_steps, aim = 3 * len(working) + 1000, _AIM
        if len(working) < len(rows):
            residual, aim = _OVER_RELAXATION * residual, max(aim, 0.1 * rows.gap)
        block = self.gram.square(rows.index[working], self.rough)
        steps = smo(block, residual, beta, lower, upper, 0.9 * aim, most_steps)

        step = beta - rows.beta[working]
        moved = np.flatnonzero(step)
        columns = rows.index[working[moved]]
        product = self.gram.product(columns, step[moved], rows.index, self.rough)
        rows.update(working, beta, product)

        values = block.size + len(moved) * len(rows)
        cost = steps * (2 * len(working) + 100) + values * self.gram.cost + _ROUND_OVERHEAD
        self.spent += cost
        if steps > 2 * len(working) + 200:  # well-conditioned blocks take under a step a row
            self._crawl.add(cost, rows.gap)
        return len(moved) > 0

    def _second_order_size(self, rows: ActiveSet) -> int:
        """The rows for a second-order round, or 0 while SMO promises to finish sooner."""
        if not self._crawl.cost:
            return 0
        free = int(rows.free.sum())
        size = min(len(self.gram), free + 128 + int(free * min(0.5, 0.2 + rows.gap)))
        if size > self.largest_block:
            size = self.largest_block if self.largest_block > 1.1 * free else 0
        cost = _second_order_cost(size)
        # From afar, one round on some of the rows is seldom the last.
        rounds = 3 if rows.gap > 1 and size < len(self.gram) else 1.5
        return size if self._crawl.cost > cost / 4 and self._crawl.to_go > rounds * cost else 0

    def _second_order(self, rows: ActiveSet, size: int) -> None:
        working, beta = rows.least_settled(size), rows.beta.copy()
        system = DenseSystem(self.gram.square(working)[:, :size])
        beta[working] = interior_point(system, *rows.at(working), _AIM, self.deadline)
        self.dual.move_to(beta)
        self.spent += _second_order_cost(size)
        self.second_order_rounds += 1
        self._crawl = _Crawl()


class _Crawl:
    """The rounds in which SMO needed many steps, since the last second-order round."""

    def __init__(self) -> None:
        self.cost, self._first_gap, self._least_gap = 0.0, 0.0, math.inf

    def add(self, cost: float, gap: float) -> None:
        self.cost += cost
        self._first_gap = self._first_gap or max(gap, TOLERANCE)
        self._least_gap = min(self._least_gap, max(gap, TOLERANCE))

    @property
    def to_go(self) -> float:
        """What reaching the tolerance would cost at the pace so far; never under a tenth of it."""
        gained = max(math.log10(self._first_gap / self._least_gap), 0.1)
        return self.cost * max(math.log10(self._least_gap / TOLERANCE) / gained, 0.1)


def _second_order_cost(size: int) -> float:
    return TYPICAL_STEPS * (cholesky_cost(size) + STEP_OVERHEAD)
