"""The rows of the next periods of a model's series."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
import pandas as pd

from hetk_cli.calendars.date_parts import SECONDS_OF_A_DAY
from hetk_cli.calendars.timeline import Timeline, local
from hetk_cli.data.checks.common import listed
from hetk_cli.data.columns.levels import level_text
from hetk_cli.data.columns.names import Names
from hetk_cli.encoding.history import NEW, History
from hetk_cli.encoding.rows import Rows
from hetk_cli.errors import InputError
from hetk_cli.fitting.examples import cells_of
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.fitting.past import Past
from hetk_cli.fitting.spread import Spread
from hetk_cli.fitting.validation.columns import InputValidator

_MOST_ROWS = 10**7
_FEWEST_MISSED_STEPS = 3  # at the end, for a series to count as ended
_LAST_DAY = 2_932_896  # 31 December 9999


@dataclass(frozen=True, eq=False)
class Future:
    """Rows in the order of their series and steps. `names` has each one's series and time."""

    names: pd.DataFrame
    raw: Rows
    notes: list[str]

    def forecasts(self, model: Fitted, spread: Spread | None) -> pd.DataFrame:
        scores = model.scores(self.raw)
        columns = model.output_columns(scores)
        if spread:
            columns |= spread.columns(model, self.raw, scores)
        if clashes := [name for name in columns if name in self.names]:
            raise InputError(
                f"A forecast has its own column '{clashes[0]}'. Rename the table's, and fit again."
            )
        return self.names.join(pd.DataFrame(columns))


def past_of(model: Fitted) -> Past:
    """The model's series, or an error that says how to get a model that has some."""
    if model.past is None:
        raise InputError(
            "This model knows of no regular series, so it has no next periods. Fit a regression "
            "with --time and --series, or --time and --horizon, and without --compact. For rows "
            "of your own, use predict."
        )
    return model.past


def required_columns(model: Fitted) -> list[str]:
    """Those that any future rows must have."""
    past = past_of(model)
    return [*_naming(past.history.timeline), *past.needed]


def future_rows(
    model: Fitted, horizon: int, given: pd.DataFrame | None, *, way_to_give: str
) -> Future:
    """The next `horizon` periods. `given` has rows for them, with any columns that are needed."""
    past = past_of(model)
    history = past.history
    if not isinstance(horizon, Integral) or isinstance(horizon, bool) or horizon < 1:
        raise InputError(f"The horizon is a whole number of periods from 1, not {horizon!r}.")
    last_time = history.timeline.times(history.lasts.max(keepdims=True) + min(horizon, _MOST_ROWS))
    is_too_late = history.timeline.spacing.is_dated and last_time[0] > _LAST_DAY
    if horizon * len(history) > _MOST_ROWS or is_too_late:
        raise InputError(f"A horizon of {horizon:,} periods is too far ahead. Ask for fewer.")

    origins, has_ended = _origins(history)
    constants = cells_of(past.constants, model.inputs.schema)
    if given is not None:
        return _among_given(model, given, constants, origins, horizon, way_to_give)
    if past.needed:
        raise InputError(
            f"The model reads {listed(past.needed)}, which only you can know for the next periods. "
            f"Pass {way_to_give}, with those and {listed(_naming(history.timeline))}. Or fit the "
            "model without them."
        )
    series = np.flatnonzero(~has_ended).repeat(horizon)
    steps = origins[series] + 1 + np.arange(len(series)) % horizon
    cells = constants.iloc[series].reset_index(drop=True)
    cells[history.timeline.clock] = history.timeline.times(steps)
    notes = []
    if has_ended.any():
        ended = [_series_name(constants, history.timeline, s) for s in np.flatnonzero(has_ended)]
        notes.append(
            f"Left out {len(ended):,} series that ended long before the others: {listed(ended)}. "
            f"To forecast them, give their rows in {way_to_give}."
        )
    return Future(_names(model, cells), raw=model.inputs.schema.rows(cells), notes=notes)


def as_times(days: np.ndarray, timeline: Timeline) -> pd.Series:
    """The clock's values as its column had them: numbers, dates, or times with their zone."""
    if not timeline.spacing.is_dated:
        rounded = days.round(9)
        return pd.Series(rounded if (rounded % 1).any() else rounded.astype(np.int64))
    times = pd.Series(np.rint(days * SECONDS_OF_A_DAY).astype("M8[s]"))
    if not timeline.zones:
        return times
    if len(set(timeline.zones)) > 1 and timeline.spacing.length < 1:
        return times.dt.tz_localize("UTC")  # the day on which the clocks change is not known
    shown = pd.Series(np.rint(local(days, timeline.zones) * SECONDS_OF_A_DAY).astype("M8[s]"))
    if timeline.spacing.length >= 1:
        return shown
    return times.dt.tz_localize("UTC").dt.tz_convert(60 * timeline.zones[0])


def _origins(history: History) -> tuple[np.ndarray, np.ndarray]:
    """The step after which each series is forecast, and whether it has ended.

    Where most series run to the table's end, all go on from there. Otherwise each has its own.
    """
    end = history.lasts.max()
    gaps = np.diff(np.flatnonzero(~np.isnan(history.values)))
    patience = max(_FEWEST_MISSED_STEPS, min(history.seasons, default=0), 10 * (gaps.mean() - 1))
    has_ended = end - history.lasts > patience
    if has_ended.mean() > 0.5:
        return history.lasts, np.zeros(len(history), bool)
    return np.full(len(history), end), has_ended


def _among_given(
    model: Fitted,
    given: pd.DataFrame,
    constants: pd.DataFrame,
    origins: np.ndarray,
    horizon: int,
    way_to_give: str,
) -> Future:
    """The next periods of the series that the `given` rows name, all of which they must cover."""
    history = past_of(model).history
    timeline = history.timeline
    cells, raw, notes = _completed(model, given, constants)
    if np.isnan(raw.column(timeline.clock)[0]).any():
        raise InputError(
            f"A row of {way_to_give} has no '{timeline.clock}'. Fill it in, or remove it."
        )

    known, steps, _ = history.queries(raw)
    ahead = steps - np.append(origins, origins.max())[known]
    keys = [level_text(cells[name]).astype(object).fillna("") for name in timeline.keys]
    series = pd.MultiIndex.from_arrays([np.zeros(len(raw)), *keys]).factorize()[0]
    rows = pd.DataFrame({"series": series, "ahead": ahead})
    wanted = rows[(ahead >= 1) & (ahead <= horizon)].sort_values(["series", "ahead"])

    def described(row: int, step: int) -> str:
        time = as_times(timeline.times(np.array([step])), timeline).astype(str)[0]
        return ", ".join(filter(None, [_series_name(cells, timeline, row), time]))

    if len(twice := wanted.index[wanted.duplicated()]) > 1 + len(wanted) // 50:
        raise InputError(
            f"{way_to_give} has two rows for {described(twice[0], steps[twice[0]])}. Keep one."
        )
    counts = (
        wanted.drop_duplicates()
        .series.value_counts()
        .reindex(range(series.max() + 1), fill_value=0)
    )
    if (counts < horizon).any():
        lacking = int(counts.idxmin())
        row = int(np.flatnonzero(series == lacking)[0])
        first = np.setdiff1d(np.arange(1, horizon + 1), wanted.ahead[wanted.series == lacking])[0]
        raise InputError(
            f"{way_to_give} has no row for {described(row, steps[row] - ahead[row] + first)}, "
            f"which is period {first:,} of {horizon:,}. Add it, or ask for fewer periods."
        )
    if within := int((ahead < 1).sum()):
        notes.append(f"Left out {within:,} row(s) of {way_to_give} that lie within the history.")
    if absent := len(history) - len(np.unique(known[known != NEW])):
        notes.append(f"Left out {absent:,} series that {way_to_give} has no row for.")
    order = wanted.index.to_numpy()
    return Future(_names(model, cells.iloc[order].reset_index(drop=True)), raw[order], notes)


def _completed(
    model: Fitted, given: pd.DataFrame, constants: pd.DataFrame
) -> tuple[pd.DataFrame, Rows, list[str]]:
    """The given rows as the model reads them, with each series' constants where they lack those."""
    past = past_of(model)
    names = Names(given.columns)
    required = required_columns(model)
    read = [name for name in constants if name in required or name in names]
    if absent := [name for name in read if name not in names]:
        raise InputError(f"The future rows lack {listed(absent)}, which the model reads. Add them.")
    cells = pd.DataFrame({name: given[names.find(name, "to forecast")].array for name in read})
    lacked = [name for name in constants if name not in read]
    if lacked:
        blank = cells.reindex(columns=constants.columns)
        _, raw = InputValidator(model.inputs).taken_from_python(blank)
        series = past.history.queries(raw).series
        own = constants[lacked].reindex(series).reset_index(drop=True)
        cells = cells.join(own)
    validator = InputValidator(model.inputs)
    cells, raw = validator.taken_from_python(cells)
    cells = cells.assign(
        **{past.history.timeline.clock: raw.column(past.history.timeline.clock)[0]}
    )
    return cells, raw, validator.doubts()


def _names(model: Fitted, cells: pd.DataFrame) -> pd.DataFrame:
    timeline = past_of(model).history.timeline
    names = {name: level_text(cells[name]).astype(object) for name in timeline.keys}
    return pd.DataFrame(
        names | {timeline.clock: as_times(cells[timeline.clock].to_numpy(), timeline)}
    )


def _naming(timeline: Timeline) -> list[str]:
    return [*timeline.keys, timeline.clock]


def _series_name(cells: pd.DataFrame, timeline: Timeline, row: int) -> str:
    return " ".join(str(cells[name].iloc[row]) for name in timeline.keys)
