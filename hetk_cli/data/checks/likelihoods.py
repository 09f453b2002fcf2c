"""A target that calls for another likelihood."""

from collections.abc import Iterator

import numpy as np

from hetk_cli.data.checks import values
from hetk_cli.data.checks.common import ENOUGH_ROWS
from hetk_cli.data.table import Table

_NAMED_ROWS = 5


def warnings(table: Table) -> Iterator[str]:
    """Outliers and marks in a target of numbers."""
    y = table.target
    name = table.target_name
    if not table.kind.is_number:
        return
    if not table.kind.is_default or not len(far := values.outliers_among(y)):
        yield from values.about_marks(name, y)
        return
    positions = far if table.positions is None else table.positions[far]
    rows = ", ".join(map(str, positions[:_NAMED_ROWS])) + ", …" * (len(far) > _NAMED_ROWS)
    yield next(values.about_marks(name, y), None) or (
        f"'{name}' has {len(far):,} outlier(s), as far out as {y[far[0]]:,.8g}, in row(s) {rows} "
        "(from 0): correct them, or pass --likelihood student, which they do not sway."
    )


def hints(table: Table) -> Iterator[str]:
    """Counts and amounts can be modelled as they are, so these are no warnings."""
    y = table.target
    name = table.target_name
    if not (table.kind.is_default and table.kind.is_plain) or len(y) < ENOUGH_ROWS:
        return
    if table.kind.has_classes:
        is_counting = table.classes[:3] == ("0", "1", "2") and all(map(str.isdigit, table.classes))
        counts = np.bincount(y)
        if is_counting and 2 * counts[-1] < counts[:2].max():
            yield f"If '{name}' counts events, pass --likelihood poisson."
    elif y.min() == 0 and not (y % 1).any() and y[y > 0].min() == 1 and np.median(y) < 20:
        yield f"'{name}' looks like a count: consider --likelihood poisson."
    elif y.min() == 0 and (zeros := np.mean(y == 0)) > 0.2:
        yield f"'{name}' is 0 in {zeros:.0%} of the rows: consider --likelihood tweedie."
