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
        levels: dict[str, float] = {}
        for own in [each for each in model.by_target if each.distribution] or model.by_target:
            distribution = own.require_distribution()
            if interval is not None:
                levels |= zip(["lower", "upper"], distribution.ends_of(interval), strict=True)
            if quantiles is not None:
                given = quantiles.split(",") if isinstance(quantiles, str) else quantiles
                levels |= {f"q{each:.15g}": each for each in distribution.checked(given)}
        return cls(levels, std)

    def columns(self, model: Fitted, raw: Rows, scores: np.ndarray) -> dict[str, np.ndarray]:
        """For a model of one target. They are empty if it has no distribution."""
        if model.distribution is None:
            return dict.fromkeys([*self.levels, *["std"] * self.std], np.full(len(raw), np.nan))
        found = model.quantiles(raw, scores, [*self.levels.values()]).T if self.levels else ()
        columns = dict(zip(self.levels, found, strict=True))
        return columns | ({"std": model.std(raw, scores)} if self.std else {})
