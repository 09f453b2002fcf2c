"""The columns that show how sure a regression is of each row."""

from typing import Any, NamedTuple

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.fitting.fitted import Fitted


class Spread(NamedTuple):
    """What is asked of the distribution: quantiles by the names of their columns, and `std`."""

    levels: dict[str, float]
    std: bool

    @classmethod
    def of(
        cls, model: Fitted, interval: float | None, quantiles: Any, std: bool
    ) -> "Spread | None":
        """`quantiles` is a list of levels, or their text with commas between."""
        if interval is None and quantiles is None and not std:
            return None
        distribution = model.require_distribution()
        levels: dict[str, float] = {}
        if interval is not None:
            levels |= dict(zip(["lower", "upper"], distribution.ends_of(interval), strict=True))
        if quantiles is not None:
            given = quantiles.split(",") if isinstance(quantiles, str) else quantiles
            levels |= {f"q{each:.15g}": each for each in distribution.checked(given)}
        return cls(levels, std)

    def columns(self, model: Fitted, raw: Rows, scores: np.ndarray) -> dict[str, np.ndarray]:
        found = model.quantiles(raw, scores, [*self.levels.values()]).T if self.levels else ()
        columns = dict(zip(self.levels, found, strict=True))
        return columns | ({"std": model.std(raw, scores)} if self.std else {})
