"""How many rows a student is taught on, and how many students learn at once, within a budget."""

from dataclasses import dataclass

import numpy as np

from hetk_cli.auto.features.knots import KNOTS
from hetk_cli.calendars.date_parts import DATE_PARTS
from hetk_cli.compact.blurring import FEWEST_ROWS
from hetk_cli.compact.made_up import CELLS_AT_ONCE
from hetk_cli.compact.student import MANY_LINES, WIDTH, made_up_rows_for
from hetk_cli.encoding.rows import Rows
from hetk_cli.errors import InputError
from hetk_cli.runtime.machine import format_bytes

_FEWEST_MADE_UP_ROWS = 5000  # with fewer, a student strays far from its teacher
_LINES_OF_A_TEXT = 2000
_WHITENED_ROWS = 5000  # at most, as `whitening.sample_of` takes them
_WHITENED_CELLS = 10**6
_COPIES_OF_A_WEIGHT = 8  # itself, its gradient, Adam's two averages, bounds, and tables
_BYTES_OF_A_CELL_IN_THE_MAKING = 64
_BYTES_OF_A_TRAINING_CELL = 32  # its copy in a fold, its place, and the search for neighbours
_BYTES_OF_A_WHITENED_CELL = 32
_BYTES_OF_A_CHARACTER = 16  # as an entry of a sparse vector, and its copy


@dataclass(frozen=True)
class Allowance:
    """Each student may have `made_up_rows`, and so many `students` may learn side by side."""

    made_up_rows: int
    students: int

    @classmethod
    def of(cls, raw: Rows, *, outputs: int, budget: float, threads: int) -> "Allowance":
        """The rows do not depend on `threads`, so neither does the model."""
        shared = _BYTES_OF_A_CELL_IN_THE_MAKING * CELLS_AT_ONCE
        shared += _BYTES_OF_A_TRAINING_CELL * len(raw) * _inputs(raw)
        of_a_student = _bytes_of_a_student(raw)
        # The first student keeps its rows to the end, so those of one more are held.
        of_a_kept_row = _kept_bytes_of_a_row(raw)
        of_a_learnt_row = of_a_kept_row + _learning_bytes_of_a_row(raw, outputs)
        of_a_row = of_a_kept_row + of_a_learnt_row

        wanted = made_up_rows_for(len(raw))
        fewest = min(wanted, max(_FEWEST_MADE_UP_ROWS, len(raw)))
        if (needed := shared + of_a_student + fewest * of_a_row) > budget:
            raise InputError(
                f"A compact model of {len(raw):,} rows of {raw.size.columns:,} columns needs about "
                f"{format_bytes(needed)}, and the memory budget is {format_bytes(budget)}. "
                "Raise --memory, or give it fewer rows or columns."
            )
        rows = int(min(wanted, (budget - shared - of_a_student) / of_a_row))
        room = budget - shared - rows * of_a_kept_row
        students = room // (of_a_student + rows * of_a_learnt_row)
        return cls(made_up_rows=rows, students=int(max(1, min(threads, students))))


def _inputs(raw: Rows) -> int:
    """About how many numbers and codes a network reads."""
    return len(raw.layout.names) + len(DATE_PARTS) * len(raw.layout.dates)


def _bytes_of_a_student(raw: Rows) -> int:
    """Its network in training, and the sample of rows by which it whitens the numbers."""
    numbers = _inputs(raw) - len(raw.layout.codes)
    levels = int(np.minimum(raw.codes.max(axis=0).astype(np.int64), len(raw) // FEWEST_ROWS).sum())
    lines = KNOTS * numbers + levels + _LINES_OF_A_TEXT * len(raw.layout.text)
    weights = max(min(lines, MANY_LINES) * WIDTH, lines * WIDTH // 2) + WIDTH**2
    whitened_cells = min(
        _WHITENED_ROWS * numbers, max(_WHITENED_CELLS, numbers * _WHITENED_ROWS // 10)
    )
    return 4 * _COPIES_OF_A_WEIGHT * weights + _BYTES_OF_A_WHITENED_CELL * whitened_cells


def _kept_bytes_of_a_row(raw: Rows) -> float:
    return raw.nbytes / len(raw) + 8 * len(raw.layout.text)


def _learning_bytes_of_a_row(raw: Rows, outputs: int) -> float:
    """Its float32 places, the lines of its codes, its text's vectors, and copies of its scores."""
    places = 4 * _inputs(raw)
    lines = 12 * len(raw.layout.codes) + 4 * len(raw.layout.numbers)  # a number may have gaps
    text = _BYTES_OF_A_CHARACTER * 2 * raw.size.characters / len(raw)
    return places + lines + text + 48 * outputs
