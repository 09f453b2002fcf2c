"""Reason codes: the columns that most push each row towards its answer, for many rows at once.

A column's contribution is the row's answer, less its mean answer with that one cell replaced by a
few typical values. That takes a few predictions for each cell, where Shapley values take hundreds.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from hetk_cli.encoding.rows import Rows
from hetk_cli.errors import InputError
from hetk_cli.explanation.model_output import ModelOutput
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.targets.scores import predicted_classes

_STAND_INS, _BACKGROUND_ROWS = 5, 2000
_ROUNDING = 1e-6  # of the answers' spread: a smaller contribution is none


class _StandIn(NamedTuple):
    """The cell of background row `row` stands for this `share` of its column."""

    row: int
    share: float


class ReasonCodes:
    """All that it compares with comes from the model, so no row's reasons depend on another row."""

    def __init__(self, model: Fitted, count: int) -> None:
        if (cells := model.typical_cells()) is None:
            raise InputError(
                "Reasons compare a row with typical ones, and this model has kept none. "
                "Fit it again, or leave out --reasons."
            )
        cells = cells.sample(min(len(cells), _BACKGROUND_ROWS), random_state=0)
        self._model, self._outputs, self._count = model, ModelOutput(model), count
        self._background = model.inputs.schema.rows(cells)
        answers = self._outputs(self._background)
        self._baseline, self._least = answers.mean(), _ROUNDING * answers.std()
        names = self._background.layout.names
        self._stand_ins = {name: _stand_ins(cells[name], answers[:, 0]) for name in names}

    def __call__(self, raw: Rows, scores: np.ndarray) -> pd.DataFrame:
        """`reason_1, contribution_1, …`: empty where no further column pushes that way."""
        answers, rows = self._outputs.of_scores(scores), np.arange(len(raw))
        outputs, signs = np.zeros(len(raw), np.intp), np.ones(len(raw))
        if not self._model.kind.has_classes:
            towards = np.where(answers[:, 0] < self._baseline, -1, 1)
        elif answers.shape[1] == 1:  # what lowers the positive class raises the other
            towards, signs = signs, 2.0 * predicted_classes(scores, self._model.cut) - 1
        else:
            towards, outputs = signs, predicted_classes(scores, self._model.cut)
        names = np.array(list(self._stand_ins), object)
        shares = np.array([signs * self._fall(raw, answers, name)[rows, outputs] for name in names])
        columns = {}
        for rank, best in enumerate(np.argsort(-towards * shares, 0, "stable")[: self._count], 1):
            pushes = towards * shares[best, rows] > self._least
            columns[f"reason_{rank}"] = pd.Series(np.where(pushes, names[best], None), dtype=object)
            columns[f"contribution_{rank}"] = np.where(pushes, shares[best, rows], np.nan)
        return pd.DataFrame(columns)

    def _fall(self, raw: Rows, answers: np.ndarray, name: str) -> np.ndarray:
        """How far each of the answers falls, on average, when column `name` is made typical."""
        fall = np.zeros_like(answers)
        for row, share in self._stand_ins[name]:
            values = [cells[row] for cells in self._background.column(name)]
            differs = [own != value for own, value in zip(raw.column(name), values, strict=True)]
            if len(changed := np.flatnonzero(np.any(differs, axis=0))):
                probes = raw[changed]
                for cells, value in zip(probes.column(name), values, strict=True):
                    cells[:] = value
                fall[changed] += share * (answers[changed] - self._outputs(probes))
        return fall


def _stand_ins(cells: pd.Series, answers: np.ndarray) -> list[_StandIn]:
    """Every value, if there are few. Else the middles of equal parts of the column, in order.

    Levels have no order of their own, so they take that of their rows' mean answers.
    """
    kinds = pd.factorize(cells, use_na_sentinel=False)[0]
    picks = np.arange(len(cells))
    if kinds.max() >= _STAND_INS:
        means = np.bincount(kinds, answers) / np.bincount(kinds)
        order = np.lexsort([kinds, cells.to_numpy() if cells.dtype.kind == "f" else means[kinds]])
        picks = order[(2 * np.arange(_STAND_INS) + 1) * len(order) // (2 * _STAND_INS)]
    _, first, counts = np.unique(kinds[picks], return_index=True, return_counts=True)
    return [*map(_StandIn, picks[first], counts / len(picks))]
