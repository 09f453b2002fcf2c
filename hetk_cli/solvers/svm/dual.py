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
_SAMPLE = 128  # rows of each kind, on which the errors of float32 are measured
_SAFETY = 10  # no other row is taken to err by more than so many times the largest of those


def aim_for(rows: int) -> float:
    """The gap to try for. Where it costs nothing, one so small that row order leaves no trace."""
    return 1e-11 if rows <= TINY else 0.8 * TOLERANCE


@dataclass(eq=False)
class Dual:
    """A feasible `beta`, with its `residual` t − Kβ.

    `noise` is about how far the residuals are out, if they were summed in float32. Otherwise 0.
    """

    gram: Gram
    targets: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    beta: np.ndarray
    residual: np.ndarray
    noise: float = 0.0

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
        if self.noise or len(support) <= len(moved):
            self.residual = self.targets - self.gram.product(support, beta[support])
        else:
            self.residual = self.residual - self.gram.product(moved, step[moved])
        self.beta = beta
        self.noise = 0.0

    def confirm(self) -> None:
        """Work out in float64 each residual whose rounding could hide a gap above the tolerance.

        A sample shows how large the errors are. It has the rows that now decide the gap, and those
        that lie farthest from the origin, where float32 loses most.
        """
        rising = np.where(self.beta < self.upper, self.residual, -np.inf)
        falling = np.where(self.beta > self.lower, self.residual, np.inf)
        ranks = -rising, falling, -self.gram.rows.number_norms
        sample = np.unique([np.argsort(own, kind="stable")[:_SAMPLE] for own in ranks])
        margin = 2 * _SAFETY * self._correct(sample)

        highest, lowest = self.extremes
        is_near = (rising + margin > lowest + TOLERANCE) | (falling - margin < highest - TOLERANCE)
        is_near[sample] = False
        if is_near.sum() > len(is_near) / 2:
            self.move_to(self.beta)
        elif is_near.any():
            self._correct(np.flatnonzero(is_near))

    def _correct(self, rows: np.ndarray) -> float:
        """Give these rows their residuals in float64. Returns the largest error that they had."""
        support = np.flatnonzero(self.beta)
        exact = self.targets[rows] - self.gram.exact_product(support, self.beta[support], at=rows)
        error = np.abs(exact - self.residual[rows]).max()
        self.residual = self.residual.copy()
        self.residual[rows] = exact
        return float(error)


def extremes(
    residual: np.ndarray, beta: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> tuple[float, float]:
    """The highest residual whose β can rise, and the lowest whose β can fall."""
    highest = np.where(beta < upper, residual, -np.inf).max()
    return float(highest), float(np.where(beta > lower, residual, np.inf).min())
