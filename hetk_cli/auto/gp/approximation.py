"""Whether inference is exact, from the table's size and the limits. The clock plays no part."""

from dataclasses import dataclass

from hetk_cli.auto.tuning import TUNING
from hetk_cli.encoding.rows import Size


@dataclass(frozen=True)
class Approximation:
    """Cells of at most `cell_rows`, and some `centres`. One cell and no centres is exact.

    The cells' factors are kept between two passes, or else worked out twice.
    """

    cell_rows: int
    centres: int = 0
    keeps_factors: bool = True

    @classmethod
    def within(cls, size: Size, memory: float, seconds: float) -> "Approximation":
        """The most accurate for two members at once. Seconds are those of a slow processor."""
        rows, sizes = size.rows, TUNING.cell_rows
        is_exact = _affords_exact(size, memory, seconds) and rows <= TUNING.most_exact
        if is_exact or rows <= sizes[-1]:
            return cls(rows)
        timely = [c for c in sizes if 2 * c <= rows and _seconds(size, c, 5e-10) <= seconds]
        for cell in timely[:2]:
            if rows * cell <= min(TUNING.most_kept, memory / 32):
                return cls(cell, cell // 2)
        cell = next((c for c in timely if c < sizes[0] and 100 * c**2 <= memory), sizes[-1])
        return cls(cell, cell // 2, keeps_factors=False)

    def fits_at_once(self, rows: int, memory: float) -> int:
        """How many kernels the memory holds. `within` has seen to two."""
        kept = rows if self.keeps_factors else 2 * self.cell_rows
        return max(2, int(min(memory / (6 * kept * (self.cell_rows + self.centres)), 1e6)))

    def finer(self, size: Size, memory: float, seconds: float) -> "Approximation":
        """For a last posterior at the best effort, where the limits allow."""
        rows, cell = size.rows, TUNING.best_cell_rows
        if rows <= TUNING.best_exact and _affords_exact(size, memory, seconds):
            return Approximation(rows)
        if self.centres and 48 * rows * cell <= memory and _seconds(size, cell, 1e-10) <= seconds:
            return Approximation(cell, 2 * self.centres)
        return self


def _affords_exact(size: Size, memory: float, seconds: float) -> bool:
    return 12 * size.rows**2 <= memory and _seconds(size, size.rows, 3e-11) <= seconds


def _seconds(size: Size, cell: int, per_term: float) -> float:
    """Of factoring all cells, and of computing the kernel's values in them."""
    per_value = 1e-9 * (size.columns + size.characters / size.rows)
    return size.rows * cell * (cell * per_term + per_value)
