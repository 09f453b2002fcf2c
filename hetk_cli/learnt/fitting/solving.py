"""With its metrics learnt, a member is fitted to all rows, and predicts each from the others.

A table that fits in one cell is solved by one factorisation. In a larger one, rows of the same cell
keep their exact kernel values, and the others meet only through some centres, as in Nyström's
method: K ≈ VVᵀ + blocks(K − VVᵀ). That approximation keeps both the
broad shape and the detail.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from hetk_cli.kernels.cpu.lanes import aligned
from hetk_cli.learnt.cells import cut_up
from hetk_cli.learnt.features import Features
from hetk_cli.learnt.fitting.clock import Clock
from hetk_cli.learnt.fitting.inverse import invert_root, times_lower
from hetk_cli.learnt.fitting.leave_out import jitter
from hetk_cli.learnt.fitting.losses import Probit, Squares
from hetk_cli.learnt.fitting.plan import Plan
from hetk_cli.learnt.metric import Metric
from hetk_cli.learnt.pairs import Points, kernel_block
from hetk_cli.learnt.predictor import Member

_STRIP = 512  # rows of a kernel matrix that are filled at once
_CENTRE_JITTER = 10  # times that of the rows
_NEGLIGIBLE_PULL = 100  # with this many rows to a centre, one row hardly moves the centres' fit


class Solved(NamedTuple):
    """The rows' `fitted` and `held_out` values are NaN where time ran out."""

    member: Member
    fitted: np.ndarray
    held_out: np.ndarray


class _Factor(NamedTuple):
    """A cell's own block is (rootᵀ·root)⁻¹, and `reach` is root·V."""

    rows: np.ndarray
    root: np.ndarray
    V: np.ndarray
    reach: np.ndarray
    values: np.ndarray
    noise: np.ndarray


@dataclass(frozen=True, eq=False)
class Solver:
    metrics: tuple[Metric, ...]
    penalty: float
    features: Features
    loss: Squares
    groups: np.ndarray | None
    clock: Clock

    def solve(self, plan: Plan, rng: np.random.Generator) -> Solved:
        tree, cells = cut_up(self.metrics[0], self.features, plan.cell, rng)
        centres = np.sort(rng.choice(len(self.features), plan.centres, replace=False))
        if isinstance(self.loss, Probit) and plan.revises:
            self._revise_loss(cells)
        points, whitening = self._whitening(centres)

        def factors(order: np.ndarray, clock: Clock) -> Iterator[tuple[int, _Factor]]:
            for turn, cell in enumerate(order):
                if turn and clock.is_up():
                    return
                yield cell, self._factor(cells[cell], points, whitening)

        outputs, kept = self.loss.values.shape[1], []
        moments, pulls = np.eye(len(centres)), np.zeros((len(centres), outputs))
        order = rng.permutation(len(cells))
        for cell, factor in factors(order, self.clock.share(1 if plan.keeps_factors else 0.5)):
            moments += factor.reach.T @ factor.reach
            pulls += factor.reach.T @ (factor.root @ factor.values)
            if plan.keeps_factors:
                kept.append((cell, factor))
        coupling = solve_triangular(np.linalg.cholesky(moments), np.eye(len(centres)), lower=True)
        shared = coupling.T @ (coupling @ pulls)

        # A cell that time does not reach keeps the centres' fit alone.
        bases, coefficients = [centres] * len(cells), [whitening.T @ shared] * len(cells)
        fitted, held_out = np.full((2, len(self.features), outputs), np.nan, np.float32)
        has_pull = len(self.features) < _NEGLIGIBLE_PULL * len(centres)
        for cell, factor in kept or factors(order, self.clock):
            own = factor.root.T @ (factor.root @ factor.values - factor.reach @ np.float32(shared))
            fitted[factor.rows] = factor.values - factor.noise[:, None] * own
            held_out[factor.rows] = self._held_out(
                factor, own, coupling if has_pull else coupling[:0]
            )
            bases[cell] = np.concatenate([centres, factor.rows])
            coefficients[cell] = np.vstack([whitening.T @ (shared - factor.V.T @ own), own])
        member = Member(
            self.metrics,
            tree,
            tuple(bases),
            tuple(each.astype(np.float32) for each in coefficients),
        )
        return Solved(member, fitted, held_out)

    def _revise_loss(self, cells: list[np.ndarray]) -> None:
        """Let the loss see what each cell alone predicts for its rows."""
        clock = self.clock.share(0.25)
        for rows in cells:
            if clock.is_up():
                return
            factor = self._factor(rows, None, np.empty((0, 0), np.float32))
            diagonal = np.einsum("ij,ij->j", factor.root, factor.root).astype(np.float64)
            residuals = factor.root.T @ (factor.root @ factor.values) / diagonal[:, None]
            variances = np.maximum(1 / diagonal - factor.noise, 0)
            self.loss.revise(rows, factor.values - residuals, variances)

    def _whitening(self, centres: np.ndarray) -> tuple[Points | None, np.ndarray]:
        """The centres, and the lower triangle T for which V = K(rows, centres)·Tᵀ."""
        if not len(centres):
            return None, np.empty((0, 0), np.float32)
        points = Points.of(self.metrics, self.features[centres])
        square = kernel_block(points, points)
        square[np.diag_indices(len(centres))] += _CENTRE_JITTER * jitter(points)
        return points, invert_root(square)

    def _factor(self, rows: np.ndarray, centres: Points | None, whitening: np.ndarray) -> _Factor:
        points = Points.of(self.metrics, self.features[rows])
        values, penalties = self.loss.problem(rows, self.penalty)
        V = np.empty((len(rows), 0), np.float32)
        if centres:
            V = times_lower(whitening, kernel_block(centres, points)).T
        noise, square = penalties + jitter(points), aligned((len(rows), points.width), np.float32)
        while True:
            for top in range(0, len(rows), _STRIP):
                strip = Points.of(self.metrics, self.features[rows[top : top + _STRIP]])
                kernel_block(strip, points, square[top : top + _STRIP])
            block = square[:, : len(rows)]
            if centres:
                block -= V @ V.T
            block[np.diag_indices(len(rows))] += noise
            try:
                root = invert_root(block)
                break
            except np.linalg.LinAlgError:  # rounding outweighed a tiny penalty
                if not noise.min() < 1e6:
                    raise
                noise = np.maximum(noise, 4 * noise.min())
        reach = times_lower(root, V.copy()) if centres else V
        return _Factor(rows, root, V, reach, values.astype(np.float32), noise)

    def _held_out(self, factor: _Factor, own: np.ndarray, coupling: np.ndarray) -> np.ndarray:
        """The cell's block of the inverse is rootᵀ·root − U·Uᵀ."""
        root, U = factor.root, factor.reach @ coupling.T.astype(np.float32)
        if U.size:
            times_lower(root, U, transposed=True)
        diagonal = np.einsum("ij,ij->j", root, root) - np.einsum("ij,ij->i", U, U)
        residuals = own / diagonal[:, None]
        if self.groups is not None:
            groups = self.groups[factor.rows]
            order = np.argsort(groups, kind="stable")
            for group in np.split(order, 1 + np.flatnonzero(np.diff(groups[order]))):
                if len(group) > 1:
                    columns, rest = root[group[0] :, group], U[group]
                    residuals[group] = np.linalg.solve(
                        columns.T @ columns - rest @ rest.T, own[group]
                    )
        return factor.values - residuals
