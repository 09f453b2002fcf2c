"""The problem that every SVM solver works on, and the state that they hand to each other.

    minimise ½ βᵀKβ − tᵀβ   subject to   Σβ = 0,  lower ≤ β ≤ upper

β is LIBSVM's yα. For classification t = y, and β lies in [0, C] or [−C, 0] by class. For
regression each row appears twice, with t = y − ε in [0, C] and with t = y + ε in [−C, 0].
"""

from dataclasses import dataclass

import numpy as np

from hetk_cli.solvers.gram import Gram

TOLERANCE = 1e-3
TINY = 128  # rows
_SAFETY = 10  # the doubt must be so many times any error that is found


def aim_for(rows: int) -> float:
    """The gap to try for. Where it costs nothing, one so small that row order leaves no trace."""
    return 1e-11 if rows <= TINY else 0.8 * TOLERANCE


@dataclass(eq=False)
class Dual:
    """A feasible `beta`, with its `residual` t − Kβ.

    Residuals that were summed in float32 may be wrong by up to the `doubt`.
    """

    gram: Gram
    targets: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    beta: np.ndarray
    residual: np.ndarray
    doubt: float = 0.0

    @property
    def free(self) -> np.ndarray:
        return (self.lower < self.beta) & (self.beta < self.upper)

    @property
    def extremes(self) -> tuple[float, float]:
        return extremes(self.residual, self.beta, self.lower, self.upper)

    @property
    def gap(self) -> float:
        """LIBSVM's stopping measure: by how much the worst pair violates optimality."""
        highest, lowest = self.extremes
        return highest - lowest

    @property
    def rounding(self) -> float:
        """The error that float64 leaves in a residual. A gap below it proves nothing."""
        largest_term = np.abs(self.beta).max() * self.gram.diagonal.max()
        return float(np.finfo(np.float64).eps * largest_term)

    @property
    def is_solved(self) -> bool:
        return self.gap < TOLERANCE and self.rounding < TOLERANCE

    @property
    def bias(self) -> float:
        free = self.free
        return float(self.residual[free].mean() if free.any() else np.mean(self.extremes))

    @property
    def objective(self) -> float:
        return float(-0.5 * self.beta @ (self.targets + self.residual))

    def move_to(self, beta: np.ndarray) -> None:
        """Go to `beta`, with every residual in float64."""
        step = beta - self.beta
        moved, support = np.flatnonzero(step), np.flatnonzero(beta)
        if self.doubt or len(support) <= len(moved):
            self.residual = self.targets - self.gram.product(support, beta[support])
        else:
            self.residual = self.residual - self.gram.product(moved, step[moved])
        self.beta = beta
        self.doubt = 0.0

    def confirm(self) -> None:
        """Make the `gap` certain: work out in float64 each residual that could be an extreme."""
        highest, lowest = self.extremes
        may_be_highest = (self.beta < self.upper) & (self.residual > highest - 2 * self.doubt)
        may_be_lowest = (self.beta > self.lower) & (self.residual < lowest + 2 * self.doubt)
        near = np.flatnonzero(may_be_highest | may_be_lowest)
        support = np.flatnonzero(self.beta)
        if len(near) > len(self.beta) - len(support) / 2:  # by symmetry, all rows cost less
            self.move_to(self.beta)
            return
        exact = self.targets[near] - self.gram.exact_product(support, self.beta[support], near)
        if _SAFETY * np.abs(exact - self.residual[near]).max(initial=0) > self.doubt:
            self.move_to(self.beta)
            return
        self.residual = self.residual.copy()
        self.residual[near] = exact


def extremes(
    residual: np.ndarray, beta: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> tuple[float, float]:
    """The highest residual whose β can rise, and the lowest whose β can fall."""
    highest = np.where(beta < upper, residual, -np.inf).max()
    return float(highest), float(np.where(beta > lower, residual, np.inf).min())
