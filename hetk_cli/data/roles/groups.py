"""A column that says which rows belong together."""

import numpy as np
import pandas as pd

from hetk_cli.data.columns.cells import Cells
from hetk_cli.errors import InputError


def read_groups(values: pd.Series) -> np.ndarray:
    """A row with no group is a group by itself."""
    groups = Cells(values).category().cat.codes.to_numpy(np.int64, copy=True)
    alone = groups < 0
    groups[alone] = groups.max() + 1 + np.arange(alone.sum())
    if not groups.any():
        raise InputError(f"All rows have the same '{values.name}'. Choose another --group.")
    return groups
