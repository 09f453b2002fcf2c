"""The `ohe` encoding: categories become a real, sparse one-hot matrix."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from hetk_cli.encoding.base import Encoder, Hetero, look_up
from hetk_cli.encoding.rows import Layout, Rows
from hetk_cli.encoding.scaling import Scaler
from hetk_cli.encoding.schema import FIRST_LEVEL, UNSEEN
from hetk_cli.targets.targets import Targets


@dataclass(frozen=True)
class OneHot(Hetero):
    def fit(self, raw: Rows, targets: Targets, seed: int = 0) -> tuple[Encoder, Rows]:
        if not raw.codes.size:
            return super().fit(raw, targets)
        lookups = tuple(map(axis_of_each_code, raw.codes.T))
        encoder = OneHotEncoder(Scaler.fit(raw.numbers, self.scaling, targets.weights), lookups)
        return encoder, encoder.transform(raw)


@dataclass(frozen=True, eq=False)
class OneHotEncoder(Encoder):
    scaler: Scaler
    lookups: tuple[np.ndarray, ...]

    def transform(self, raw: Rows) -> Rows:
        widths = [int(lookup.max()) + 1 for lookup in self.lookups]
        owners = tuple(n for n, w in zip(raw.layout.codes, widths, strict=True) for _ in range(w))
        axes = np.column_stack(look_up(self.lookups, raw.codes)) + (np.cumsum(widths) - widths)
        starts = np.arange(len(raw) + 1, dtype=np.int32) * len(widths)
        entries = np.ones(axes.size), axes.ravel().astype(np.int32), starts
        return Rows(
            self.scaler.transform(raw.numbers),
            raw.codes[:, :0].copy(),
            Layout(raw.layout.numbers, (), owners, raw.layout.categorical),
            scipy.sparse.csr_array(entries, (len(raw), sum(widths))),
        )


def indicators(axes: np.ndarray, *, width: int) -> Any:
    """A CSR array of shape (rows, width), with a 1 in each row at its entry of `axes`."""
    starts = np.arange(len(axes) + 1)
    return scipy.sparse.csr_array((np.ones(len(axes)), axes, starts), shape=(len(axes), width))


def axis_of_each_code(codes: np.ndarray) -> np.ndarray:
    """A lookup from a code to its one-hot axis. Codes that do not occur share that of `UNSEEN`."""
    seen = np.bincount(codes, minlength=FIRST_LEVEL) > 0
    seen[:FIRST_LEVEL] = True
    return np.where(seen, np.cumsum(seen) - 1, UNSEEN)
