"""How wide a table is under each encoding, and how much memory its arrays take."""

from typing import NamedTuple

import pandas as pd


class Cost(NamedTuple):
    encoding: str
    width: int
    size: int  # bytes


def encoding_costs(features: pd.DataFrame, classes: int) -> list[Cost]:
    """`classes` is 0 for regression."""
    # Missing and unseen values each have a code of their own.
    codes = [
        len(values.cat.categories) + 2 for _, values in features.select_dtypes("category").items()
    ]
    rows, categorical = len(features), len(codes)
    numeric = features.shape[1] - categorical
    code_size = 2 if max(codes, default=0) <= 2**16 else 4
    onehot = numeric + sum(codes)
    target = numeric + categorical * (classes if classes > 2 else 1)
    sparse_row = 12 * categorical + 4 if categorical else 0  # values, their columns, a row start
    return [
        Cost("hetero", numeric + categorical, rows * (8 * numeric + code_size * categorical)),
        Cost("ohe (dense)", onehot, rows * 8 * onehot),
        Cost("ohe (sparse)", onehot, rows * (8 * numeric + sparse_row)),
        Cost("target", target, rows * 8 * target),
    ]
