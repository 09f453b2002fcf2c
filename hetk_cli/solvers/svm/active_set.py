"""The rows that shrinking has left in play, and the choice of a working set among them."""

import numpy as np

_FAR = 1.0  # the gap above which most rows have yet to find their side of the margin
_BAD = 0.35  # there, the share of the gap within which a violator is as good as the worst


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
        self.free = np.empty(len(index), bool)
        self._bars = np.empty((2, len(index)))  # to rising and to falling: 0, or −∞
        self._measure(slice(None))

    def __len__(self) -> int:
        return len(self.index)

    def at(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        residual, beta = self.residual[positions], self.beta[positions]
        return residual, beta, self.lower[positions], self.upper[positions]

    def only(self, positions: np.ndarray) -> "ActiveSet":
        return ActiveSet(self.index[positions], *self.at(positions))

    def update(self, positions: np.ndarray, beta: np.ndarray, product: np.ndarray) -> None:
        self.beta[positions] = beta
        self.residual -= product
        self._measure(positions)

    def near_margin(self) -> np.ndarray:
        """A mask of the rows that are, or may soon be, part of a violating pair."""
        slack = 0.3 * self.gap + 0.02
        rising, falling = self._pulls
        return (rising > self.lowest - slack) | (falling > -self.highest - slack)

    def worst_violators(self, size: int, last: np.ndarray) -> np.ndarray:
        """Up to half are free rows of the `last` set: without them, two sets undo each other.

        From afar the very worst resemble each other, and few would move. So the choice is wider.
        """
        kept = last[self.free[last]][-(size // 2) :]
        each_side = (size - len(kept)) // 2
        new = np.zeros(len(self), bool)
        for pulls in self._pulls:
            pulls = pulls.copy()
            pulls[kept] = -np.inf
            worst = pulls.argmax()
            bad = np.flatnonzero(pulls > pulls[worst] - _BAD * self.gap)
            if len(bad) <= each_side or self.gap < _FAR:
                bad = np.flatnonzero(pulls >= np.partition(pulls, -each_side)[-each_side])
            new[bad[np.arange(each_side) * len(bad) // each_side]] = new[worst] = True
        new[kept] = False
        return np.concatenate([kept, np.flatnonzero(new)])

    def least_settled(self, size: int) -> np.ndarray:
        """The free rows, then the bound ones that are nearest to leaving their bound."""
        depth = np.where(self.beta < self.upper, -1, 1) * (self.residual - self._middle())
        return np.sort(np.argsort(np.where(self.free, -np.inf, depth), kind="stable")[:size])

    def _middle(self) -> float:
        """What the bias would be."""
        middle = self.residual[self.free] if self.free.any() else [self.lowest, self.highest]
        return float(np.median(middle))

    def _measure(self, moved: np.ndarray | slice) -> None:
        """A row's pulls are its residual if it can rise, and the negative if it can fall."""
        beta = self.beta[moved]
        can_rise, can_fall = beta < self.upper[moved], beta > self.lower[moved]
        self.free[moved] = can_rise & can_fall
        self._bars[:, moved] = np.where([can_rise, can_fall], 0, -np.inf)
        self._pulls = self._bars[0] + self.residual, self._bars[1] - self.residual
        self.highest, self.lowest = float(self._pulls[0].max()), -float(self._pulls[1].max())
        self.gap = self.highest - self.lowest
