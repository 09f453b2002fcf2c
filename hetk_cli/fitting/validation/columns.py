"""The columns that a model reads, and the one way by which new rows come to fit them."""

import logging
import warnings
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from hetk_cli.data.batches import GIVEN_AS_NUMBERS, HELD_TIMES, typed_frame
from hetk_cli.data.columns.levels import factorize_text, level_text, spell
from hetk_cli.data.columns.names import Names
from hetk_cli.data.columns.respelling import require_one_level
from hetk_cli.data.roles.exposure import by_position, require_exposures
from hetk_cli.data.table import Column
from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.schema import MISSING, UNSEEN, Schema
from hetk_cli.errors import DataWarning, InputError
from hetk_cli.fitting.validation.drift import Drift, TrainingStatistics
from hetk_cli.fitting.validation.frame_typing import unboxed, with_columns
from hetk_cli.fitting.validation.levels import MISSING_TO_PANDAS, LevelMatcher

log = logging.getLogger(__name__)

_SECONDS_IN = {"seconds": 1, "days": 86_400}


@dataclass(frozen=True, eq=False)
class Inputs:
    """`typed` says how each column was read in training, and so how new cells are.

    `labels` are those of a frame whose columns went by numbers. Levels of under `fewest_rows` were
    not kept. `trends` names the dates along which the target rose or fell, in a model that knows
    no time. A model that Python saved in format 3 or earlier has no `typed`: only its `dated`
    columns, for their zones. It counts a timedelta in days, and takes a frame's text as it is.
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
            *(
                dates.get(name, Column(name, "numeric", style=GIVEN_AS_NUMBERS))
                for name in self.schema.numeric
            ),
            *(Column(name, "categorical") for name in self.schema.levels),
        )

    @property
    def date_names(self) -> list[str]:
        return [column.name for column in self.columns if column.kind == "date"]

    def level_matcher(self, name: str) -> LevelMatcher:
        return LevelMatcher(
            schema=self.schema,
            column=next(column for column in self.columns if column.name == name),
            is_typed=bool(self.typed),
            stand_in=self.stand_ins.get(name),
        )

    @cached_property
    def lost_words(self) -> dict[str, list[str]]:
        """The levels that pandas reads as missing, for each column that has any."""
        found = {
            name: self.schema.levels_among(name, MISSING_TO_PANDAS) for name in self.schema.levels
        }
        return {name: sorted(words) for name, words in found.items() if words}

    @cached_property
    def stand_ins(self) -> dict[str, str]:
        """For some columns, the level that a missing cell is read as.

        pandas reads a level such as "None" as missing. If in no other way could a training cell
        have gone missing, then a missing cell means that level.
        """
        if self.statistics is None or not self.schema.matches_loosely:
            return {}
        missing = dict(zip(self.schema.layout.names, self.statistics.missing, strict=True))
        return {
            name: words[0]
            for name, words in self.lost_words.items()
            if len(words) == 1 and not missing[name]
        }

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
        self.inputs = inputs
        self.unseen = Counter[str]()
        self._first_unseen: dict[str, str] = {}
        self._guessed = Counter[str]()
        self._first_guess: dict[str, str] = {}
        self._units_of_times: dict[str, str] = {}
        self._drift = Drift(inputs.statistics) if inputs.statistics else None
        self._about_cells: list[str] = []
        self._about_lost_levels: list[str] = []
        self._rows = 0

    def from_python(self, frame: pd.DataFrame) -> tuple[pd.DataFrame, Rows]:
        """As `from_file`, for a whole frame that is not yet typed. Doubts become warnings."""
        frame, raw = self.taken_from_python(frame)
        for message in self.doubts():
            warnings.warn(message, DataWarning, stacklevel=6)
        return frame, raw

    def taken_from_python(self, frame: pd.DataFrame) -> tuple[pd.DataFrame, Rows]:
        """As `from_python`, but it leaves its `doubts` to the caller."""
        frame = self._under_training_names(frame)
        by_value = {name for name, dtype in frame.dtypes.items() if dtype.kind in "iufmM"}
        for name in by_value & self.inputs.schema.levels.keys():
            require_one_level(frame[name], self.inputs.schema.levels[name])
        if untyped := self._untyped_columns(frame):
            frame = unboxed(frame, {column.name for column in untyped if column.kind == "numeric"})
            typed = self._in_training_units(typed_frame(frame, untyped, self._about_cells.append))
            frame = with_columns(frame, {name: values.array for name, values in typed.items()})
        frame, raw = self._taken(frame, by_value)
        self._about_lost_levels += self._lost_levels(frame, raw)
        return frame, raw

    def doubts(self) -> list[str]:
        """The `warnings`, with those that only a frame from Python can draw."""
        return [*self._about_cells, *self.warnings(), *self._about_lost_levels]

    def from_file(self, features: pd.DataFrame) -> tuple[pd.DataFrame, Rows]:
        """The typed `features` with their levels spelt as in training, and their raw rows."""
        return self._taken(self._in_training_units(features), by_value=())

    def warnings(self) -> list[str]:
        """What a careful user would want to check."""
        layout, found = self.inputs.schema.layout, list[str]()
        if drift := self._drift:
            found += drift.out_of_range(
                layout.numbers, self.inputs.date_names, self.inputs.exposure
            )
            found += drift.past_the_trend(layout.numbers, self.inputs.trends)
            found += drift.newly_empty(layout.names)
        if self._units_of_times:
            listed = ", ".join(f"'{name}' in {unit}" for name, unit in self._units_of_times.items())
            found.append(
                f"Times are read as numbers, which training had in their place: {listed}. "
                "If that is wrong, write them as in training."
            )
        if self._guessed:
            listed = ", ".join(
                f"{count:,} in '{name}' (such as {self._first_guess[name]})"
                for name, count in self._guessed.most_common()
            )
            found.append(
                f"Some cells are read as a level that training wrote in another way: {listed}. "
                "If that is wrong, correct them."
            )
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

    def _under_training_names(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Names match whatever their letter case and spaces, as in a file."""
        wanted = self.inputs.schema.layout.names
        if not (absent := [name for name in wanted if name not in frame.columns]):
            return frame
        spare = Names(frame.columns.difference(wanted))
        found = [name for name in absent if name in spare]
        return frame.rename(columns={spare.find(n, "which the model needs"): n for n in found})

    def _untyped_columns(self, frame: pd.DataFrame) -> list[Column]:
        """The dates and numbers that must be read. Plain numbers need not, which saves time."""
        kinds = {name: dtype.kind for name, dtype in frame.dtypes.items()}
        present = [column for column in self.inputs.columns if column.name in kinds]
        dates = [column for column in present if column.kind == "date"]
        if not self.inputs.typed:
            return dates
        numbers = [column for column in present if column.kind == "numeric"]
        return dates + [c for c in numbers if c.missing or kinds[c.name] not in "iufc"]

    def _in_training_units(self, features: pd.DataFrame) -> pd.DataFrame:
        """Times come as seconds. Where training had bare numbers, those must bear the unit out."""
        converted = {}
        for name in features.attrs.get(HELD_TIMES, ()):
            if name not in self._units_of_times:
                self._units_of_times[name] = self._unit_of_times(name, features[name].to_numpy())
            converted[name] = features[name].array / _SECONDS_IN[self._units_of_times[name]]
        return with_columns(features, converted)

    def _unit_of_times(self, name: str, seconds: np.ndarray) -> str:
        if (training := self.inputs.statistics) is None:
            return "seconds"
        position = self.inputs.schema.numeric.index(name)
        units = ["seconds"] if self.inputs.typed else ["seconds", "days"]
        unit = min(units, key=lambda u: training.size_gap(position, seconds / _SECONDS_IN[u]))
        if training.are_all_outside(position, seconds / _SECONDS_IN[unit]):
            raise InputError(
                f"'{name}' holds times, but in training it held numbers from "
                f"{training.low[position]:.6g} to {training.high[position]:.6g}, which do not look "
                "like their seconds. Write them as numbers, in the unit of training."
            )
        return unit

    def _taken(self, frame: pd.DataFrame, by_value: Collection[str]) -> tuple[pd.DataFrame, Rows]:
        schema = self.inputs.schema
        raw = schema.rows(frame)
        if name := self.inputs.exposure:
            exposures, positions = self.inputs.exposures(raw), self._rows + np.arange(len(raw))
            require_exposures(exposures, by_position(name, exposures, positions))
        self._rows += len(raw)
        if matched := self._matched_levels(frame, raw, by_value):
            frame = with_columns(frame, matched)
            raw = schema.rows(frame)
        for name, rows in _with_unseen(raw).items():
            self.unseen[name] += len(rows)
            self._first_unseen.setdefault(name, spell(frame[name].iloc[rows[0]]))
        if self._drift:
            self._drift.add(raw)
        return frame, raw

    def _matched_levels(
        self, frame: pd.DataFrame, raw: Rows, by_value: Collection[str]
    ) -> dict[str, pd.Series]:
        """The columns in which some cells stand for a level, with those cells spelt as it."""
        strange = _with_unseen(raw)
        for name in self.inputs.stand_ins:
            codes = raw.column(name)[0]
            if (codes == MISSING).any():
                strange[name] = np.flatnonzero((codes == MISSING) | (codes == UNSEEN))
        matched = {}
        for name, rows in strange.items():
            which, distinct = factorize_text(frame[name].iloc[rows])
            texts = [*distinct.to_pylist(), None]  # the last is that of a missing cell, at -1
            matcher = self.inputs.level_matcher(name)
            respelt = matcher.respelt(texts, by_value=name in by_value)
            meant = matcher.guessed(respelt)
            if meant == texts:
                continue
            self._count_guesses(name, which, respelt=respelt, meant=meant)
            cells = level_text(frame[name]).to_numpy(object, copy=True, na_value=None)
            cells[rows] = np.array(meant, object)[which]
            matched[name] = pd.Series(cells, index=frame.index, dtype=object)
        return matched

    def _count_guesses(
        self, name: str, which: np.ndarray, *, respelt: list[str | None], meant: list[str | None]
    ) -> None:
        is_guess = [new not in (old, None) for old, new in zip(respelt, meant, strict=True)]
        if len(guessed := which[np.array(is_guess)[which]]):
            self._guessed[name] += len(guessed)
            given = respelt[guessed[0]]
            cell = "a missing cell" if given is None else repr(given[:40])
            self._first_guess.setdefault(name, f"{cell} for {str(meant[guessed[0]])[:40]!r}")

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

    def _lost_levels(self, frame: pd.DataFrame, raw: Rows) -> Iterator[str]:
        """Where pandas may have lost a level, and the model has no one level to put back."""
        for name, words in self.inputs.lost_words.items():
            gaps = np.count_nonzero(raw.column(name)[0] == MISSING)
            if gaps and not frame[name].isin(words).any():
                yield (
                    f"'{name}' is missing in {gaps:,} rows, and never '{words[0]}', which was a "
                    "level in training. pandas reads that word as missing. If the rows come from "
                    "a file, read it with hetk_cli.read_table, as the commands do."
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
