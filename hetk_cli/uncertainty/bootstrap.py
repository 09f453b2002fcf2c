"""How far a score would move on another sample of rows."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy

from hetk_cli.targets.targets import Targets

CONFIDENCE = 0.95
_ENOUGH_UNITS = 30


def intervals(
    targets: Targets, measure: Callable[[Targets], Mapping[str, float]], draws: int, seed: int
) -> dict[str, tuple[float, float]]:
    """The central range of each measure, over samples of the units with replacement.

    A row that is drawn twice weighs double, so `measure` keeps its scores as they are. The range
    is expanded as Student's t is beside the normal (Hesterberg, The American Statistician, 2015).
    """
    rng = np.random.default_rng(seed)
    samples = (replace(targets, weights=targets.units.resampled(rng)) for _ in range(draws))
    measured = pd.DataFrame(map(measure, samples))

    units = max(len(targets.units), 2)
    t = scipy.special.stdtrit(units - 1, (1 - CONFIDENCE) / 2)
    tail = scipy.special.ndtr(t * np.sqrt(units / (units - 1)))
    ends = measured.quantile([tail, 1 - tail])
    return {str(name): (float(low), float(high)) for name, (low, high) in ends.items()}


def too_few(targets: Targets, labels: Any) -> str | None:
    """A warning, if all rows or the rarest class lie in too few units for an interval to hold."""
    units = targets.units
    count = len(units)
    of_class = ""
    if targets.kind.has_classes and count >= _ENOUGH_UNITS:
        counts = {
            position: units.count(np.flatnonzero(targets.values == position))
            for position in np.unique(targets.values)
        }
        rarest = min(counts, key=counts.__getitem__)
        count = counts[rarest]
        of_class = f" of '{labels[rarest]}'"
    if count >= _ENOUGH_UNITS:
        return None
    return (
        f"With only {count} {units.noun}{of_class}, under {_ENOUGH_UNITS}, the scores are less "
        "certain than their intervals say."
    )
