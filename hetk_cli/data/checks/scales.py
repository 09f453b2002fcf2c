"""A target, or row weights, on a scale that makes learning harder."""

from collections.abc import Iterator

import numpy as np

from hetk_cli.data.checks.common import ENOUGH_ROWS
from hetk_cli.data.table import Table


def about_skew(table: Table) -> Iterator[str]:
    """Not for `auto`: it takes logarithms itself, and with the flag its totals come out low."""
    y = table.target
    if not table.kind.is_number or table.log_target or len(y) < ENOUGH_ROWS or y.min() <= 0:
        return
    if not table.kind.is_default or table.exposure:
        return
    if _skewness(y / y.max()) > max(1, 2 * abs(_skewness(np.log(y)))):
        yield (
            f"'{table.target_name}' is skewed, with a median of {np.median(y):,.8g} and values up "
            f"to {y.max():,.8g}: consider --log-target."
        )


def about_weights(table: Table) -> Iterator[str]:
    if table.weights is not None and not 0.1 < (mean := table.weights.mean()) < 10:
        yield (
            f"The weights average {mean:,.4g}, and a weight counts as that many rows, which "
            "shifts the best C or alpha as much. Unless they are counts, divide them by their mean."
        )


def _skewness(values: np.ndarray) -> float:
    return float(np.mean(((values - values.mean()) / (values.std() or 1)) ** 3))
