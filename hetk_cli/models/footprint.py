"""The memory that a fit cannot do without. Solvers treat the rest of the budget as optional."""

from hetk_cli.encoding.targets import Targets
from hetk_cli.errors import InputError
from hetk_cli.machine import format_bytes
from hetk_cli.models.learning import Options
from hetk_cli.solvers.nystrom import BYTES_PER_SQUARED_CENTRE

_TILES_AND_BLOCKS = 40e6


def least_memory(row_bytes: float, targets: Targets, points: int, options: Options) -> float:
    """For encoded rows of `row_bytes` in all, and a path of `points`."""
    outputs = targets.classes if targets.classes > 2 else 1
    vectors = 8 * len(targets) * (16 + 8 * points * outputs)
    centres = BYTES_PER_SQUARED_CENTRE * min(options.centres or 0, len(targets)) ** 2 * outputs
    return 3 * row_bytes + vectors + centres + min(_TILES_AND_BLOCKS, 40 * len(targets) ** 2)


def require_memory(
    row_bytes: float, targets: Targets, points: int, options: Options, budget: float
) -> float:
    """`least_memory`, or a refusal if it exceeds `budget`."""
    needed = least_memory(row_bytes, targets, points, options)
    if needed > budget:
        smaller = "fewer centres" if options.centres else "fewer rows or the hetero encoding"
        raise InputError(
            f"A fit on {len(targets):,} rows needs about {format_bytes(needed)}, and the memory "
            f"budget is {format_bytes(budget)}. Raise --memory, or use {smaller}."
        )
    return needed
