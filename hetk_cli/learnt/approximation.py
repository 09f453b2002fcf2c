"""Whether inference is exact, from the table's size and the limits. The clock plays no part."""

from dataclasses import dataclass

from hetk_cli.learnt.tuning import TUNING


@dataclass(frozen=True)
class Approximation:
    """Cells of at most `cell_rows`, and some `centres`. One cell and no centres is exact.

    The cells' factors are kept between two passes, or else worked out twice.
    """

    cell_rows: int
    centres: int = 0
    keeps_factors: bool = True

    @classmethod
    def within(cls, rows: int, memory: float, seconds: float) -> "Approximation":
        """The most accurate for two members at once. Seconds are those of a slow processor."""
        sizes = TUNING.cell_rows
        affords_exact = _affords_exact(rows, memory, seconds)
        if (affords_exact and rows <= TUNING.most_exact) or rows <= sizes[-1]:
            return cls(rows)
        timely = [cell for cell in sizes if 2 * cell <= rows and 5e-10 * rows * cell**2 <= seconds]
        for cell in timely[:2]:
            if rows * cell <= min(TUNING.most_kept, memory / 32):
                return cls(cell, cell // 2)
        cell = next((c for c in timely if c < sizes[0] and 100 * c**2 <= memory), sizes[-1])
        return cls(cell, cell // 2, keeps_factors=False)

    def fits_at_once(self, rows: int, memory: float) -> int:
        """How many kernels the memory holds. `within` has seen to two."""
        kept = rows if self.keeps_factors else 2 * self.cell_rows
        return max(2, int(min(memory / (6 * kept * (self.cell_rows + self.centres)), 1e6)))

    def finer(self, rows: int, memory: float, seconds: float) -> "Approximation":
        """For a last posterior at the best effort, where the limits allow."""
        cell = TUNING.best_cell_rows
        if rows <= TUNING.best_exact and _affords_exact(rows, memory, seconds):
            return Approximation(rows)
        if self.centres and 48 * rows * cell <= memory and 1e-10 * rows * cell**2 <= seconds:
            return Approximation(cell, 2 * self.centres)
        return self


def _affords_exact(rows: int, memory: float, seconds: float) -> bool:
    return 12 * rows**2 <= memory and 3e-11 * rows**3 <= seconds
