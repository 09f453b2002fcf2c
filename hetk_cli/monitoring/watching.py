"""New rows, batch by batch, set against what a model keeps of its training rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hetk_cli.encoding.rows import Rows
from hetk_cli.errors import InputError
from hetk_cli.estimators.importance import column_shares
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.fitting.training_cells import ROWS_FOR_MARGINALS, usual_answers
from hetk_cli.monitoring.shifts import LevelTally, NumberTally, Sampling, Tally
from hetk_cli.sampling import sample_positions

COLUMNS = ["column", "shift", "limit", "shifted", "reliance", "priority"]
FALSE_ALARMS = 0.05  # the share of fresh samples in which any column may seem to have shifted
_SAMPLE_ROWS = 2000  # that are kept, for the plots and the predictions
_BLURRED_RANKS = 3  # by which blurring may move a value among its neighbours


@dataclass(frozen=True, eq=False)
class Findings:
    """`table` has `COLUMNS`, with the most pressing first. `old` and `new` are samples of raw rows.

    The `answers` of each are sorted in each column. `later` names dates that have only moved on.
    """

    model: Fitted
    rows: int
    table: pd.DataFrame
    later: list[str]
    tallies: dict[str, Tally]
    old: Rows
    new: Rows
    old_answers: np.ndarray | None
    new_answers: np.ndarray


class Watch:
    """Its memory does not grow with the rows, apart from a hash for each of their groups."""

    def __init__(self, model: Fitted) -> None:
        cells = model.typical_cells()
        if cells is None or model.inputs.statistics is None:
            raise InputError("This model keeps no summary of its training rows. Fit it again.")
        self._model = model
        self._old = old = model.inputs.schema.rows(cells)
        self._training_rows = model.inputs.statistics.rows
        self._tallies: dict[str, Tally] = {
            name: NumberTally(old.column(name)[0]) for name in old.layout.numbers
        }
        for name in old.layout.codes:
            self._tallies[name] = LevelTally(old.column(name)[0])
        self._rows = 0
        self._groups = np.empty(0, np.uint64)
        self._rng = np.random.default_rng(0)
        self._sample = old[:0]
        self._turns = np.empty(0)  # a random number for each row: the lowest stay in the sample

    def add(self, raw: Rows, groups: pd.Series | None) -> None:
        """`groups` are the cells of the column that grouped the training rows, if it is there."""
        self._rows += len(raw)
        for name, tally in self._tallies.items():
            tally.add(raw.column(name)[0])
        if groups is not None:
            self._groups = np.union1d(self._groups, pd.util.hash_array(groups.dropna().to_numpy()))
        turns = np.append(self._turns, self._rng.random(len(raw)))
        kept = np.sort(np.argsort(turns)[:_SAMPLE_ROWS])
        self._sample = _joined(self._sample, raw)[kept]
        self._turns = turns[kept]

    def findings(self) -> Findings:
        if not self._rows:
            raise InputError("There are no rows to compare. Check that the file was saved in full.")
        model = self._model
        sampling = self._sampling()
        shifts = [tally.shift(sampling) for tally in self._tallies.values()]
        table = pd.DataFrame(shifts, columns=["shift", "limit"]).assign(column=list(self._tallies))
        later = [name for name in self._clocks() if self._has_moved_on(name)]
        table["shifted"] = (table["shift"] > table.limit) & ~table.column.isin(later)
        table["reliance"] = table.column.map(column_shares(model, self._sample))
        table["priority"] = table["shift"] * table.reliance
        order = ["shifted", "priority", "shift"]
        answers = model.kind.answers(model.scores(self._sample), model.reading)
        return Findings(
            model=model,
            rows=self._rows,
            table=table.sort_values(order, ascending=False, ignore_index=True)[COLUMNS],
            later=later,
            tallies=self._tallies,
            old=self._old[sample_positions(len(self._old), at_most=_SAMPLE_ROWS)],
            new=self._sample,
            old_answers=usual_answers(model),
            new_answers=np.sort(answers, axis=0),
        )

    def _sampling(self) -> Sampling:
        """Rows of one group may all be alike, so each group counts once, on both sides."""
        group_size = self._rows / len(self._groups) if len(self._groups) > 1 else 1
        summed_up = len(self._old) if self._model.has_cells else ROWS_FOR_MARGINALS
        training = min(max(self._training_rows / group_size, 2), summed_up)
        coarseness = 1 / len(self._old) + _BLURRED_RANKS / self._training_rows
        return Sampling(
            training=training,
            new=self._rows / group_size,
            false_alarm=FALSE_ALARMS / len(self._tallies),
            coarseness=1e-9 if self._model.has_cells else coarseness,
        )

    def _clocks(self) -> set[str]:
        past = self._model.past
        return {*self._model.inputs.date_names, *([past.history.timeline.clock] if past else [])}

    def _has_moved_on(self, name: str) -> bool:
        """Whether most of the new times come after nearly all of the training ones."""
        if name not in self._old.layout.numbers:
            return False
        old, new = (pd.Series(each.column(name)[0]) for each in (self._old, self._sample))
        return bool(new.median() > old.quantile(0.95))


def _joined(first: Rows, second: Rows) -> Rows:
    return Rows(
        numbers=np.vstack([first.numbers, second.numbers]),
        codes=np.vstack([first.codes, second.codes]),
        layout=second.layout,
        text=None
        if first.text is None or second.text is None
        else np.vstack([first.text, second.text]),
    )
