"""How much work a table gets, from its size and the limits. The clock plays no part in it."""

from dataclasses import dataclass

import numpy as np

SMALL_TABLE, _USUAL_TABLE, _MOST_EXACT = 1200, 4000, 5000  # rows
_SMALL_STEPS, _STEPS = 40, 68
_SMALL_BATCH, _BATCH = 256, 384
_GROWTH = 0.7, 1.4  # of a batch, from early steps to late ones
_CELLS = 1024, 512, 256, 128
_MOST_KEPT = 4e7  # rows times the size of a cell


@dataclass(frozen=True)
class Effort:
    """That of learning the metrics."""

    steps: int
    batch: int

    @classmethod
    def suiting(cls, rows: int, steps: int | None = None) -> "Effort":
        if rows <= SMALL_TABLE:
            return cls(steps or _SMALL_STEPS, _SMALL_BATCH)
        return cls(steps or int(_STEPS * np.clip(rows / _USUAL_TABLE, 1, 9) ** 0.5), _BATCH)

    def batch_at(self, done: float) -> int:
        """Small batches find the way cheaply, and larger ones then settle the details."""
        growth = np.interp(done, (0.2, 0.8), _GROWTH) if self.batch == _BATCH else 1
        return int(self.batch * growth) // 64 * 64


@dataclass(frozen=True)
class Plan:
    """That of the final fit. `cell` is the most rows in one.

    The cells' factors are kept between two passes, or else worked out twice. `revises` asks for a
    pass before those, for the rows that learning the metrics has seldom or never met.
    """

    cell: int
    centres: int = 0
    keeps_factors: bool = True
    revises: bool = True

    @classmethod
    def within(cls, rows: int, memory: float, seconds: float) -> "Plan":
        """The most accurate for two members at once. Seconds are those of a slow processor."""
        affords_exact = (
            rows <= _MOST_EXACT and 12 * rows**2 <= memory and 3e-11 * rows**3 <= seconds
        )
        if affords_exact or rows <= _CELLS[-1]:
            return cls(rows, revises=rows <= SMALL_TABLE)
        timely = [cell for cell in _CELLS if 2 * cell <= rows and 5e-10 * rows * cell**2 <= seconds]
        for cell in timely[:2]:
            if rows * cell <= min(_MOST_KEPT, memory / 32):
                return cls(cell, cell)
        cell = next(
            (cell for cell in timely if cell < _CELLS[0] and 100 * cell**2 <= memory), _CELLS[-1]
        )
        return cls(cell, cell // 2, keeps_factors=False)
