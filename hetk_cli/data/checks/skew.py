"""A target whose logarithm would be easier to learn."""

from collections.abc import Iterator

import numpy as np

from hetk_cli.data.checks.common import ENOUGH_ROWS
from hetk_cli.data.table import Table


def warnings(table: Table) -> Iterator[str]:
    y = table.target
    if table.classes or table.log_target or len(y) < ENOUGH_ROWS or y.min() <= 0:
        return
    if _skewness(y / y.max()) > max(1, 2 * abs(_skewness(np.log(y)))):
        yield (
            f"'{table.target_name}' is skewed, with a median of {np.median(y):,.8g} and values up "
            f"to {y.max():,.8g}: consider --log-target."
        )


def _skewness(values: np.ndarray) -> float:
    return float(np.mean(((values - values.mean()) / (values.std() or 1)) ** 3))
