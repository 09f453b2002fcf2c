"""Decomposition: optimise a working set of rows, then update all others with one product.

SMO rounds run on the rows near the margin, in float32 where that is quicker. Where SMO crawls, a
second-order round takes all free rows at once. Only float64 residuals of all rows decide that the
problem is solved.
"""

import numpy as np

from hetk_cli.solvers.active_set import ActiveSet
from hetk_cli.solvers.dual import TOLERANCE, Dual
from hetk_cli.solvers.interior_point import STEP_OVERHEAD, TYPICAL_STEPS, interior_point
from hetk_cli.solvers.limits import Deadline
from hetk_cli.solvers.smo import smo
from hetk_cli.solvers.systems import LARGEST_ORDER, DenseSystem, cholesky_cost

_WORKING_SET = (512, 2048)  # it grows between these with the number of free rows
_OVER_RELAXATION = 1.3  # overshooting a block's optimum speeds up the zigzag between blocks
_AIM = 0.8 * TOLERANCE  # leaves room for the rounding that the float64 check takes out
_ROUND_OVERHEAD = 3e5  # nanoseconds of NumPy calls
import os

LOG = []
_PATIENCE = float(os.environ.get("RENT", 0.3))
GROW = float(os.environ.get("GROW", 1.5))


class Decomposition:
    """Works on `dual` in place. Costs are estimated, never timed, so every choice is repeatable."""

    def __init__(self, dual: Dual, memory: float, deadline: Deadline) -> None:
        self.dual, self.gram, self.deadline = dual, dual.gram, deadline
        self.largest_block = int(np.clip(np.sqrt(memory / 16), 64, LARGEST_ORDER))
        self.rough = self.gram.can_be_rough and self.gram.diagonal.max() < 1e15
        self.spent = 0.0
        self.second_order_rounds = 0
        self._crawled = 0.0  # spent, since the last second-order round, where SMO ran out of steps

    def run(self, budget: float = np.inf) -> None:
        """Stop at the tolerance, at the deadline, or after `budget` estimated nanoseconds."""
        dual = self.dual
        while dual.gap >= TOLERANCE and self._may_go_on(budget):
            rows = ActiveSet(
                np.arange(len(dual.beta)), dual.residual, dual.beta, dual.lower, dual.upper
            )
            if size := self._second_order_size(rows):
                self._second_order(rows, size)
                LOG.append(
                    ("IPM", int(rows.free.sum()), size, round(rows.gap, 4), round(dual.gap, 4))
                )
                continue
            beta, residual = dual.beta, dual.residual
            dual.move_to(self._descend(rows, budget))
            LOG.append(("check", self.dual.gap))
            if not (dual.beta - beta) @ (dual.residual + residual) > 0:  # the objective's fall
                if not self.rough:
                    return  # float64 itself has run out of digits
                self.rough = False

    def _may_go_on(self, budget: float) -> bool:
        return self.spent < budget and not self.deadline.passed

    def _descend(self, rows: ActiveSet, budget: float) -> np.ndarray:
        beta, working = rows.beta.copy(), rows.index[:0]
        # From afar, come back to all rows once before the last digit is polished.
        aim = 10 * TOLERANCE if rows.gap > 100 * TOLERANCE and len(rows) > 1024 else _AIM
        while rows.gap >= aim and self._may_go_on(budget):
            if (keep := rows.near_margin()).sum() < 0.9 * len(rows):
                working = (np.cumsum(keep) - 1)[working[keep[working]]]
                rows = rows.only(keep)
            size = min(int(np.clip(rows.free.sum() // 2, *_WORKING_SET)), self.largest_block)
            working = rows.worst_violators(size, working)
            moved = self._first_order(rows, working, aim)
            beta[rows.index[working]] = rows.beta[working]
            LOG.append((len(rows), len(working)))
            if not moved or self._second_order_size(rows):
                break
        return beta

    def _first_order(self, rows: ActiveSet, working: np.ndarray, aim: float) -> bool:
        residual, beta, lower, upper = rows.at(working)
        most_steps = 3 * len(working) + 1000
        if len(working) < len(rows):
            residual, aim = _OVER_RELAXATION * residual, max(aim, 0.1 * rows.gap)
        block = self.gram.square(rows.index[working], self.rough)
        steps = smo(block, residual, beta, lower, upper, 0.9 * aim, most_steps)

        step = beta - rows.beta[working]
        moved = np.flatnonzero(step)
        product = self.gram.product(rows.index[working[moved]], step[moved], rows.index, self.rough)
        rows.update(working, beta, product)

        values = block.size + len(moved) * len(rows)
        cost = steps * (2 * len(working) + 100) + values * self.gram.cost + _ROUND_OVERHEAD
        self.spent += cost
        self._crawled += cost if steps == most_steps else 0
        return len(moved) > 0

    def _second_order_size(self, rows: ActiveSet) -> int:
        """The rows for a second-order round, or 0 while SMO has wasted too little to call for one."""
        free = int(rows.free.sum())
        size = min(len(self.gram), int(GROW * free) + 128, self.largest_block)
        is_due = self._crawled > _PATIENCE * _second_order_cost(size)
        return size if is_due and (size >= 1.1 * free or size == len(self.gram)) else 0

    def _second_order(self, rows: ActiveSet, size: int) -> None:
        working, beta = rows.least_settled(size), rows.beta.copy()
        system = DenseSystem(self.gram.square(working)[:, :size])
        beta[working] = interior_point(system, *rows.at(working), _AIM, self.deadline)
        self.dual.move_to(beta)
        self.spent += _second_order_cost(size)
        self.second_order_rounds += 1
        self._crawled = 0.0


def _second_order_cost(size: int) -> float:
    return TYPICAL_STEPS * (cholesky_cost(size) + STEP_OVERHEAD)
