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
    rng, count = np.random.default_rng(seed), max(len(targets.units), 2)
    samples = (replace(targets, weights=targets.units.resampled(rng)) for _ in range(draws))
    t = scipy.special.stdtrit(count - 1, (1 - CONFIDENCE) / 2)
    tail = scipy.special.ndtr(t * np.sqrt(count / (count - 1)))
    ends = pd.DataFrame(map(measure, samples)).quantile([tail, 1 - tail])
    return {str(name): (float(low), float(high)) for name, (low, high) in ends.items()}


def too_few(targets: Targets, labels: Any) -> str | None:
    """A warning, if the rarest class lies in too few units for an interval to hold."""
    units, subject, rows = targets.units, "", np.arange(len(targets))
    if targets.classes and len(units) >= _ENOUGH_UNITS:
        classes = {label: rows[targets.values == label] for label in np.unique(targets.values)}
        rarest = min(classes, key=lambda label: units.count(classes[label]))
        subject, rows = f" of '{labels[rarest]}'", classes[rarest]
    if (count := units.count(rows)) >= _ENOUGH_UNITS:
        return None
    return (
        f"With only {count} {units.noun}{subject}, under {_ENOUGH_UNITS}, the scores are less "
        "certain than their intervals say."
    )
