"""The columns that a model reads, and the one way by which new rows come to fit them."""

import logging
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hetk_cli.data.batches import typed_frame
from hetk_cli.data.columns.levels import spell
from hetk_cli.data.columns.respelling import respelt
from hetk_cli.data.roles.likelihood import by_position, require_exposures
from hetk_cli.data.table import Column
from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.schema import UNSEEN, Schema
from hetk_cli.errors import DataWarning
from hetk_cli.models.validation.drift import Drift, TrainingStatistics
from hetk_cli.storable import storable

log = logging.getLogger(__name__)

MISSING_TO_PANDAS = ["None", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "<NA>"]
_READ_TABLE = "If the rows come from a file, read it with hetk_cli.read_table, as the commands do."


@storable
@dataclass(frozen=True, eq=False)
class Inputs:
    """`typed` says how a file's columns were typed. A model made in Python has, in its place, the
    `labels` of a frame whose columns went by numbers. Levels of under `fewest_rows` were not kept.
    `trends` names the dates along which the target rose or fell, in a model that knows no time.
    `dated` has the date columns of a model made in Python, for their zones.
    """

    schema: Schema
    typed: tuple[Column, ...] = ()
    statistics: TrainingStatistics | None = None
    target: str | None = None
    labels: tuple[int, ...] = ()
    fewest_rows: int = 1
    exposure: str | None = None
    trends: tuple[str, ...] = ()
    dated: tuple[Column, ...] = ()

    @property
    def columns(self) -> tuple[Column, ...]:
        if self.typed:
            return self.typed
        dates = {name: Column(name, "date") for name in self.schema.dates}
        dates |= {column.name: column for column in self.dated}
        return (
            *(dates.get(name, Column(name, "numeric")) for name in self.schema.numeric),
            *(Column(name, "categorical") for name in self.schema.levels),
        )

    @property
    def date_names(self) -> list[str]:
        return [column.name for column in self.columns if column.kind == "date"]

    def exposures(self, raw: Rows) -> np.ndarray:
        """Ones, where the model has none."""
        if self.exposure is None:
            return np.ones(len(raw))
        return raw.numbers[:, self.schema.numeric.index(self.exposure)]

    def at_unit_exposure(self, raw: Rows) -> Rows:
        """What a learner sees. It predicts a rate, and so can make nothing of the exposure."""
        if self.exposure is None:
            return raw
        is_exposure = np.array(self.schema.numeric) == self.exposure
        return replace(raw, numbers=np.where(is_exposure, 1.0, raw.numbers))

    def exposed(self, rates: np.ndarray, raw: Rows) -> np.ndarray:
        return rates if self.exposure is None else (rates.T * self.exposures(raw)).T


class InputValidator:
    """Takes new rows, in one batch or many, and then says what is odd about them."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs, self.unseen = inputs, Counter[str]()
        self._drift = Drift(inputs.statistics) if inputs.statistics else None
        self._first_unseen: dict[str, str] = {}
        self._rows = 0

    def from_python(self, frame: pd.DataFrame) -> tuple[pd.DataFrame, Rows]:
        """As `from_file`, for a whole frame that is not yet typed. Doubts become warnings."""
        inputs = self.inputs
        by_value = {name for name, dtype in frame.dtypes.items() if dtype.kind in "iufM"}
        doubts: list[str] = []
        if inputs.typed:
            frame = typed_frame(frame, inputs.typed, doubts.append)
        elif inputs.schema.dates:
            dates = [c for c in inputs.columns if c.kind == "date" and c.name in frame]
            frame = frame.assign(**typed_frame(frame, dates, doubts.append))
        frame, raw = self._taken(frame, by_value)
        lost, advice = (self._lost_levels(frame), _READ_TABLE) if inputs.typed else ((), "")
        for message in (*doubts, *self.warnings(), *lost):
            warnings.warn(f"{message} {advice}".rstrip(), DataWarning, stacklevel=6)
        return frame, raw

    def from_file(self, features: pd.DataFrame) -> tuple[pd.DataFrame, Rows]:
        """The typed `features` with their levels spelt as in training, and their raw rows."""
        return self._taken(features, set())

    def warnings(self) -> list[str]:
        """What a careful user would want to check."""
        layout, found = self.inputs.schema.layout, list[str]()
        if drift := self._drift:
            found += drift.out_of_range(
                layout.numbers, self.inputs.date_names, self.inputs.exposure
            )
            found += drift.past_the_trend(layout.numbers, self.inputs.trends)
            found += drift.newly_empty(layout.names)
        if odd := self._odd_levels():
            found.append(f"{self._about_unseen(odd)} Check their spelling.")
        return found

    def log(self) -> None:
        """The doubts as warnings, and a note on new levels that were to be expected."""
        for message in self.warnings():
            log.warning(message)
        odd, spelt = self._odd_levels(), self.inputs.schema.text
        if expected := [name for name in self.unseen if name not in odd and name not in spelt]:
            log.info(self._about_unseen(expected))

    def _taken(self, frame: pd.DataFrame, by_value: set[str]) -> tuple[pd.DataFrame, Rows]:
        schema = self.inputs.schema
        raw = schema.rows(frame)
        if name := self.inputs.exposure:
            exposures, positions = self.inputs.exposures(raw), self._rows + np.arange(len(raw))
            require_exposures(exposures, by_position(name, exposures, positions))
        self._rows += len(raw)
        strange = {name: frame[name] for name in _with_unseen(raw)}
        spelt = {n: respelt(v, list(schema.levels[n]), n in by_value) for n, v in strange.items()}
        if any(spelt[name] is not values for name, values in strange.items()):
            frame = frame.assign(**spelt)
            raw = schema.rows(frame)
        for name, rows in _with_unseen(raw).items():
            self.unseen[name] += len(rows)
            self._first_unseen.setdefault(name, spell(frame[name].iloc[rows[0]]))
        if self._drift:
            self._drift.add(raw)
        return frame, raw

    def _odd_levels(self) -> list[str]:
        drift, names = self._drift, self.inputs.schema.layout.codes
        return [
            name
            for name, count in self.unseen.most_common()
            if not drift or drift.are_levels_odd(names.index(name), count)
        ]

    def _about_unseen(self, names: list[str]) -> str:
        listed = ", ".join(
            f"{self.unseen[name]:,} in '{name}' (such as {self._first_unseen[name][:40]!r})"
            for name in names
        )
        fate = ", or too rare to keep" if self.inputs.fewest_rows > 1 else ", which match no row"
        if self.inputs.fewest_rows == 1 and set(names) & set(self.inputs.schema.text):
            fate = ""  # their spelling may still count
        return f"Some cells hold levels unseen in training{fate}: {listed}."

    def _lost_levels(self, frame: pd.DataFrame) -> Iterator[str]:
        for name, levels in self.inputs.schema.levels.items():
            words = [word for word in MISSING_TO_PANDAS if word in levels]
            if words and (gaps := frame[name].isna().sum()) and not frame[name].isin(words).any():
                yield (
                    f"'{name}' is missing in {gaps:,} rows, and never '{words[0]}', which was a "
                    "level in training. pandas reads that word as missing."
                )


def marked_numbers(column: Column) -> frozenset[float]:
    """The raw numbers that --missing marks in a numeric column, or in one of dates."""
    marks = pd.Series(column.missing, dtype=object)
    if column.kind != "date":
        return frozenset(pd.to_numeric(marks, errors="coerce").dropna().astype(float))
    dates = marks[marks.str.match(r"\d{4}-")]
    dates = pd.to_datetime(dates, errors="coerce", format="ISO8601", utc=True).dropna()
    return frozenset(each.timestamp() / 86_400 for each in dates)


def _with_unseen(raw: Rows) -> dict[str, np.ndarray]:
    """The columns that have unseen levels, and in which rows."""
    rows, columns = np.divmod(np.flatnonzero(raw.codes == UNSEEN), max(raw.codes.shape[1], 1))
    return {raw.layout.codes[k]: rows[columns == k] for k in np.flatnonzero(np.bincount(columns))}
