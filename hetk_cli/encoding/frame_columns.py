"""A frame's columns, each taken out and factorised only once.

On a small table, pandas spends longer on those two steps than a solver does on the fit.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from hetk_cli.data.columns.levels import factorize_text


class Factorized(NamedTuple):
    """Each row's code, which is −1 where it is missing; and the text of each code."""

    codes: np.ndarray
    texts: np.ndarray

    @property
    def levels(self) -> pd.Index:
        return pd.Index(sorted(set(self.texts)), dtype=object)


class FrameColumns:
    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        self.series: dict[str, pd.Series] = dict(frame.items())
        self._factorized: dict[str, Factorized] = {}

    @classmethod
    def of(cls, frame: "pd.DataFrame | FrameColumns") -> "FrameColumns":
        return frame if isinstance(frame, FrameColumns) else cls(frame)

    def factorized(self, name: str) -> Factorized:
        if name not in self._factorized:
            codes, texts = factorize_text(self.series[name])
            self._factorized[name] = Factorized(
                codes=codes.astype(np.min_scalar_type(-1 - len(texts))),
                texts=texts.to_numpy(zero_copy_only=False),
            )
        return self._factorized[name]
