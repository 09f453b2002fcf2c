"""The rows that shrinking has left in play, and the choice of a working set among them."""

import numpy as np

from hetk_cli.solvers.svm.dual import extremes


class ActiveSet:
    """Rows `index` of a problem, with their own copy of its state. Positions count within them."""

    def __init__(
        self,
        index: np.ndarray,
        residual: np.ndarray,
        beta: np.ndarray,
        lower: np.ndarray,
        upper: np.ndarray,
    ) -> None:
        self.index, self.lower, self.upper = index, lower, upper
        self.residual, self.beta = residual.copy(), beta.copy()
        self._measure()

    def __len__(self) -> int:
        return len(self.index)

    def at(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        state = self.residual, self.beta, self.lower, self.upper
        residual, beta, lower, upper = (values[positions] for values in state)
        return residual, beta, lower, upper

    def only(self, positions: np.ndarray) -> "ActiveSet":
        return ActiveSet(self.index[positions], *self.at(positions))

    def update(self, positions: np.ndarray, beta: np.ndarray, product: np.ndarray) -> None:
        self.beta[positions] = beta
        self.residual -= product
        self._measure()

    def near_margin(self) -> np.ndarray:
        """A mask of the rows that are, or may soon be, part of a violating pair."""
        slack = 0.3 * self.gap + 0.02
        may_rise = self.can_rise & (self.residual > self.lowest - slack)
        return may_rise | (self.can_fall & (self.residual < self.highest + slack))

    def worst_violators(self, size: int, last: np.ndarray) -> np.ndarray:
        """Up to half are free rows of the `last` set: without them, two sets undo each other."""
        kept = last[self.free[last]][-(size // 2) :]
        each_side = (size - len(kept)) // 2
        new = np.zeros(len(self), bool)
        for able, rank in ((self.can_rise, -self.residual), (self.can_fall, self.residual)):
            rank = np.where(able, rank, np.inf)
            rank[kept] = np.inf
            new[np.argpartition(rank, each_side)[:each_side]] = True
        new[kept] = False
        return np.concatenate([kept, np.flatnonzero(new)])

    def least_settled(self, size: int) -> np.ndarray:
        """The free rows, then the bound ones that are nearest to leaving their bound."""
        middle = self.residual[self.free] if self.free.any() else [self.lowest, self.highest]
        depth = np.where(self.can_rise, -1, 1) * (self.residual - np.median(middle))
        return np.sort(np.argsort(np.where(self.free, -np.inf, depth), kind="stable")[:size])

    def _measure(self) -> None:
        self.can_rise, self.can_fall = self.beta < self.upper, self.beta > self.lower
        self.free = self.can_rise & self.can_fall
        self.highest, self.lowest = extremes(self.residual, self.beta, self.lower, self.upper)
        self.gap = self.highest - self.lowest
