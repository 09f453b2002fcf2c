"""A column's effect: the mean answer when every row is given the same value in that column."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from hetk_cli.evaluation.cases import Cases
from hetk_cli.explanation.model_output import ModelOutput

_POINTS, _MOST_LEVELS = 25, 12
_SECONDS, _MOST_SECONDS = 0.15, 0.5


class Effect(NamedTuple):
    """`means` has a line for each of `values`, and a column for each of the model's outputs."""

    column: str
    values: pd.Series
    means: np.ndarray
    seen: pd.Series  # the column as it is in the rows


def effect(cases: Cases, column: str, rng: np.random.Generator) -> Effect:
    outputs, seen = ModelOutput(cases.model), cases.cells[column]
    values = _commonest(seen) if seen.dtype == "category" else _spread_over(seen)
    fewest = np.clip(outputs.affordable(_MOST_SECONDS) / _POINTS, 10, 40)
    sample = cases.sample(int(np.clip(outputs.affordable(_SECONDS) / _POINTS, fewest, 500)), rng)
    probes = pd.concat([sample.cells] * len(values), ignore_index=True)
    probes[column] = values.array.repeat(len(sample))
    answered = outputs(outputs.raw(probes)).reshape(len(values), len(sample), -1)
    return Effect(column, values, np.average(answered, axis=1, weights=sample.weights), seen)


def _commonest(levels: pd.Series) -> pd.Series:
    counts = levels.value_counts(dropna=False)
    return pd.Series(counts[counts > 0].index[:_MOST_LEVELS])


def _spread_over(numbers: pd.Series) -> pd.Series:
    """Values that occur, from the 1st to the 99th percentile; and then missing, if that does."""
    known, shares = numbers.dropna(), np.linspace(0.01, 0.99, _POINTS // 2)
    values = np.unique(known)
    if len(values) > _POINTS:
        # Those of the distinct values give a column that is mostly zero its resolution.
        ranked = [np.quantile(each, shares, method="nearest") for each in (known, values)]
        values = np.unique(ranked)
    return pd.Series([*values, np.nan] if numbers.hasnans else values)
