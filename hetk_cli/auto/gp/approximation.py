"""Whether inference is exact, from the table's size and the limits. The clock plays no part."""

from dataclasses import dataclass

from hetk_cli.auto.tuning import TUNING
from hetk_cli.encoding.rows import Size

# Seconds for each term of a factorisation, on a slow processor. Larger blocks are more efficient.
_PER_TERM_IN_CELLS = 5e-10
_PER_TERM_IN_LARGE_CELLS = 1e-10
_PER_TERM_IF_EXACT = 3e-11


@dataclass(frozen=True)
class Approximation:
    """Cells of at most `cell_rows`, and some `centres`. One cell and no centres is exact."""

    cell_rows: int
    centres: int = 0
    keeps_factors: bool = True  # of the cells between two passes; or they are worked out twice

    @classmethod
    def within(cls, size: Size, memory: float, seconds: float) -> "Approximation":
        """The most accurate one under which two members can be fitted at once."""
        largest = TUNING.cell_rows[0]
        smallest = TUNING.cell_rows[-1]
        is_exact = _affords_exact(size, memory, seconds) and size.rows <= TUNING.most_exact
        if is_exact or size.rows <= smallest:
            return cls(cell_rows=size.rows)

        timely = [
            cell
            for cell in TUNING.cell_rows
            if 2 * cell <= size.rows and _seconds(size, cell, _PER_TERM_IN_CELLS) <= seconds
        ]
        for cell in timely[:2]:
            if size.rows * cell <= min(TUNING.most_kept, memory / 32):
                return cls(cell_rows=cell, centres=cell // 2)
        with_room = (cell for cell in timely if cell < largest and 100 * cell**2 <= memory)
        cell = next(with_room, smallest)
        return cls(cell_rows=cell, centres=cell // 2, keeps_factors=False)

    def fits_at_once(self, rows: int, memory: float) -> int:
        """How many members the memory holds side by side. `within` has seen to two."""
        kept_rows = rows if self.keeps_factors else 2 * self.cell_rows
        bytes_of_a_fit = 6 * kept_rows * (self.cell_rows + self.centres)
        return max(2, int(min(memory / bytes_of_a_fit, 1e6)))

    def finer(self, size: Size, memory: float, seconds: float) -> "Approximation":
        """A better one for the last posterior at the best effort, if the limits allow any."""
        if size.rows <= TUNING.best_exact and _affords_exact(size, memory, seconds):
            return Approximation(cell_rows=size.rows)
        cell = TUNING.best_cell_rows
        has_room = 48 * size.rows * cell <= memory
        has_time = _seconds(size, cell, _PER_TERM_IN_LARGE_CELLS) <= seconds
        if self.centres and has_room and has_time:
            return Approximation(cell_rows=cell, centres=2 * self.centres)
        return self


def _affords_exact(size: Size, memory: float, seconds: float) -> bool:
    has_room = 12 * size.rows**2 <= memory
    return has_room and _seconds(size, size.rows, _PER_TERM_IF_EXACT) <= seconds


def _seconds(size: Size, cell: int, per_term: float) -> float:
    """The time to compute the kernel's values in all cells, and to factor those."""
    per_value = 1e-9 * (size.columns + size.characters / size.rows)
    return size.rows * cell * (cell * per_term + per_value)
