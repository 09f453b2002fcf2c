"""How far a score would move on another sample of rows."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from hetk_cli.encoding.targets import Targets

CONFIDENCE = 0.95


def intervals(
    targets: Targets, measure: Callable[[Targets], Mapping[str, float]], draws: int, seed: int
) -> dict[str, tuple[float, float]]:
    """The central range of each measure, over samples of rows, or of groups, with replacement.

    A row that is drawn twice weighs double, so `measure` keeps its scores as they are.
    """
    rng, units = np.random.default_rng(seed), np.arange(len(targets))
    if targets.groups is not None:
        units = np.unique(targets.groups, return_inverse=True)[1]
    count = units.max() + 1
    samples = (np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(draws))
    drawn = pd.DataFrame(
        measure(replace(targets, weights=times[units] * targets.row_weights)) for times in samples
    )
    ends = drawn.quantile([(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return {str(name): (float(low), float(high)) for name, (low, high) in ends.items()}
