"""A table of measurements that is on disk after each one, and how they compare."""

from collections.abc import Callable, Sequence

import pandas as pd

from hetk_cli.bench.harness.clock import Row
from hetk_cli.runs.folder import RunFolder


class Ledger:
    """`derive` adds the columns that depend on other rows. Only `columns` are kept."""

    def __init__(
        self,
        folder: RunFolder,
        name: str,
        columns: str,
        derive: Callable[[pd.DataFrame], pd.DataFrame] = lambda frame: frame,
    ) -> None:
        self._folder, self._name, self._derive = folder, name, derive
        self._columns = columns.split()
        self._rows: list[Row] = []

    def add(self, *rows: Row) -> None:
        self._rows += rows
        self._folder.write_table(self._name, self.frame)

    @property
    def frame(self) -> pd.DataFrame:
        frame = pd.DataFrame(self._rows, columns=self._columns)
        return self._derive(frame) if self._rows else frame


def with_ratios(
    frame: pd.DataFrame,
    contest: Sequence[str],
    ours: pd.Series,
    cost: str = "seconds",
    name: str = "speedup",
) -> pd.DataFrame:
    """Among rows that agree on the `contest` columns, add:

    `name`: the best peer's cost over the row's, for rows that finished.
    `at_least`: whether that peer was stopped at its cap, so that the true ratio is higher.
    `times_hetk`: the row's cost over that of the first of `ours`.
    """
    contests = [frame[column].astype(str).fillna("") for column in contest]

    def among(values: pd.Series, pick: str) -> pd.Series:
        return values.groupby(contests).transform(pick)

    costs = frame[cost].astype(float).where(lambda costs: costs > 0)
    finished, capped = costs.where(frame.status == "ok"), costs.where(frame.status == "capped")
    best = among(finished.fillna(capped).mask(ours), "min")
    ratio = best / finished
    return frame.assign(
        **{name: ratio},
        at_least=ratio.notna() & (best != among(finished.mask(ours), "min")),
        times_hetk=finished.fillna(capped) / among(finished.where(ours), "first"),
    )


def with_speedups(frame: pd.DataFrame) -> pd.DataFrame:
    """Of hetk beside the other libraries, in each case and table."""
    return with_ratios(frame, ["case", "dataset"], frame.library == "hetk")
