"""What a model does when one column of a row changes, found by asking it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.runtime.limits import Deadline

_ROWS_AT_ONCE = 500  # enough that a call's overhead is small, which on a wide table is not
_FEWEST_SWAPS = 5
_MOST_SWAPS = 200


class Swaps(NamedTuple):
    """The `moves` of predictions for `own` rows, by the column that they took from `donors`."""

    own: Rows
    donors: Rows
    moves: dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Prober:
    """It may ask for about `budget` predictions of rows like the training rows, which are `raw`."""

    raw: Rows
    predict: Callable[[Rows], np.ndarray]
    budget: int

    def swaps(self, names: Sequence[str], deadline: Deadline) -> Swaps:
        """Of these columns in turn, as far as time allows."""
        numbers = self.raw.numbers.shape[1]
        columns = numbers or len(self.raw.layout.names)
        count = int(np.clip(self.budget // columns, _FEWEST_SWAPS, _MOST_SWAPS))
        at_own, at_donors = np.random.default_rng(0).integers(len(self.raw), size=(2, count))
        own = self.raw[at_own]
        donors = self.raw[at_donors]
        intact = self.predict(own)
        changed = self.with_each_column(own, donors, names, deadline)
        return Swaps(own, donors, {name: each - intact for name, each in changed.items()})

    def with_each_column(
        self, own: Rows, donors: Rows, names: Sequence[str], deadline: Deadline
    ) -> dict[str, np.ndarray]:
        """Predictions for `own` with one column from `donors`, by its name.

        The first names are always answered, and the others until the deadline.
        """
        count = len(own)
        names_at_once = max(1, _ROWS_AT_ONCE // count)
        found: dict[str, np.ndarray] = {}
        for start in range(0, len(names), names_at_once):
            if found and deadline.passed:
                break
            batch = names[start : start + names_at_once]
            probes = own[np.tile(np.arange(count), len(batch))]
            for place, name in enumerate(batch):
                for cells, given in zip(probes.column(name), donors.column(name), strict=True):
                    cells[place * count : (place + 1) * count] = given
            found.update(zip(batch, self.predict(probes).reshape(-1, count), strict=True))
        return found
