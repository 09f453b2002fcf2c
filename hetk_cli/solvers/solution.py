"""What every solver returns: a kernel expansion for each point of a path of penalties."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hetk_cli.encoding.rows import Rows


class Report(NamedTuple):
    """How one fit went. `objective` is the value of the solver's own problem, if it has one.

    `gap` is an SVM's stopping measure: by how much its worst pair of rows violates optimality.
    """

    solver: str
    converged: bool
    seconds: float
    objective: float = np.nan
    gap: float = np.nan

    @property
    def is_approximate(self) -> bool:
        return "nystrom" in self.solver


@dataclass(frozen=True, eq=False)
class Solution:
    """f(x) = Σᵢ k(x, basis[i])·coefficients[i] + bias."""

    basis: Rows
    coefficients: np.ndarray  # (basis rows, points, outputs)
    bias: np.ndarray  # (points, outputs)
    fitted: np.ndarray  # f at the training rows: (rows, points, outputs)
    reports: list[Report]

    @classmethod
    def of(
        cls, basis: Rows, points: Iterable[tuple[np.ndarray, np.ndarray, np.ndarray, Report]]
    ) -> "Solution":
        """From the coefficients, bias, fitted values and report of each point."""
        coefficients, bias, fitted, reports = zip(*points, strict=True)
        arrays = np.stack(coefficients, 1), np.stack(bias), np.stack(fitted, 1)
        return cls(basis, *arrays, list(reports))
