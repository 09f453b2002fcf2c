"""With its metrics learnt, a member is fitted to all rows, and predicts each from the others.

A table that fits in one cell is solved by one factorisation. In a larger one, rows of the same cell
keep their exact kernel values, and the others meet only through some centres, as in Nyström's
method: K ≈ VVᵀ + blocks(K − VVᵀ). That is the model, or else the preconditioner with which
conjugate gradients reach the exact one.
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
from hetk_cli.learnt.fitting.losses import Squares
from hetk_cli.learnt.metric import Metric
from hetk_cli.learnt.pairs import Points, kernel_block
from hetk_cli.learnt.predictor import Member

_STRIP = 512  # rows of a kernel matrix that are filled at once
_CENTRE_JITTER = 10  # times that of the rows
_NEGLIGIBLE_PULL = 100  # with this many rows to a centre, one row hardly moves the centres' fit
_MOST_ITERATIONS, _TOLERANCE = 20, 1e-3
_PILOT = 1200, 5000
_MOST_DIRECT, _MOST_REFINED = 5000, 40_000  # rows
_MOST_KEPT = 4e7  # rows times the size of a cell
_CELLS = (1024, 512, 256, 128)


@dataclass(frozen=True)
class Plan:
    """The most rows in a cell, and whether the cells' factors are kept and the fit is refined."""

    cell: int
    centres: int = 0
    keeps_factors: bool = True
    refines: bool = False
    is_exact: bool = False

    @classmethod
    def within(cls, rows: int, memory: float, seconds: float) -> "Plan":
        """The most accurate for two members at once. Seconds are those of a slow processor."""
        if rows <= _CELLS[-1] or (
            rows <= _MOST_DIRECT and 12 * rows**2 <= memory and 3e-11 * rows**3 <= seconds
        ):
            return cls(rows, is_exact=True)
        for cell in _CELLS:
            if (
                rows >= 2 * cell
                and 24 * rows * cell <= memory
                and 4e-10 * rows * cell**2 <= seconds
            ):
                refines = rows <= _MOST_REFINED and 4e-8 * rows**2 <= seconds
                if refines or rows * cell <= _MOST_KEPT:
                    return cls(cell, cell, refines=refines, is_exact=refines)
        affordable = (
            cell
            for cell in _CELLS[1:]
            if 6e-10 * rows * cell**2 <= seconds and 200 * cell**2 <= memory
        )
        cell = next(affordable, _CELLS[-1])
        return cls(cell, cell // 2, keeps_factors=False)


class Solved(NamedTuple):
    member: Member
    held_out: np.ndarray  # NaN where time ran out
    is_exact: bool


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
        if not self.loss.has_penalty and not _PILOT[0] < len(self.features) <= _PILOT[1]:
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
        held_out = np.full((len(self.features), outputs), np.nan)
        has_pull = len(self.features) < _NEGLIGIBLE_PULL * len(centres)
        for cell, factor in kept or factors(order, self.clock):
            own = _own_coefficients(factor, factor.values, shared)
            held_out[factor.rows] = self._held_out(
                factor, own, coupling if has_pull else coupling[:0]
            )
            bases[cell] = np.concatenate([centres, factor.rows])
            coefficients[cell] = np.vstack([whitening.T @ (shared - factor.V.T @ own), own])
        refines = plan.refines and len(kept) == len(cells)
        if refines and (exact := self._refined([each for _, each in kept], coupling)) is not None:
            member = Member(self.metrics, 0, (np.arange(len(exact)),), (exact,))
            return Solved(member, held_out, True)
        member = Member(self.metrics, tree, tuple(bases), tuple(map(np.float32, coefficients)))
        return Solved(member, held_out, len(cells) == 1)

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

    def _refined(self, factors: list[_Factor], coupling: np.ndarray) -> np.ndarray | None:
        """The exact fit's coefficients, or `None` if conjugate gradients take too long."""
        spans = np.split(
            np.arange(len(self.features)), np.cumsum([len(each.rows) for each in factors])[:-1]
        )
        tiles = [
            (span, Points.of(self.metrics, self.features[each.rows]))
            for span, each in zip(spans, factors, strict=True)
        ]
        noise = np.concatenate([each.noise for each in factors])[:, None]

        def times(v: np.ndarray) -> np.ndarray:
            out, v = noise * v, v.astype(np.float32)
            for k, (i, a) in enumerate(tiles):
                self.clock.used()
                for j, b in tiles[: k + 1]:
                    block = kernel_block(a, b)
                    out[i] += block @ v[j]
                    if a is not b:
                        out[j] += block.T @ v[i]
            return out

        def preconditioned(v: np.ndarray) -> np.ndarray:
            parts = [
                (each, v[span].astype(np.float32))
                for each, span in zip(factors, spans, strict=True)
            ]
            pulls = sum(each.reach.T @ (each.root @ part) for each, part in parts)
            shared = coupling.T @ (coupling @ pulls)
            return np.vstack([_own_coefficients(*part, shared) for part in parts], dtype=np.float64)

        residual = np.vstack([each.values for each in factors], dtype=np.float64)
        solution, direction = np.zeros_like(residual), preconditioned(residual)
        size = (residual * direction).sum(axis=0)
        goal = _TOLERANCE * size.sum()
        for _ in range(_MOST_ITERATIONS):
            if self.clock.is_up():
                return None
            image = times(direction)
            step = size / np.maximum((direction * image).sum(axis=0), 1e-300)
            solution += step * direction
            residual -= step * image
            previous, size = size, (residual * (steepest := preconditioned(residual))).sum(axis=0)
            if size.sum() <= goal:
                return solution[np.argsort(np.concatenate([each.rows for each in factors]))]
            direction = steepest + size / np.maximum(previous, 1e-300) * direction
        return None


def _own_coefficients(factor: _Factor, values: np.ndarray, shared: np.ndarray) -> np.ndarray:
    return factor.root.T @ (factor.root @ values - factor.reach @ shared.astype(np.float32))
