"""All that `explain` finds, and which rows each finding rests on."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from numbers import Integral
from typing import NamedTuple

import numpy as np
import pandas as pd
from tqdm import tqdm

from hetk_cli.errors import InputError
from hetk_cli.evaluation.cases import Cases, typical_of
from hetk_cli.explanation.contributions import Contributions, background_of, contributions
from hetk_cli.explanation.effects import Effect, effect
from hetk_cli.explanation.importance import Importance, importance
from hetk_cli.explanation.model_output import ModelOutput
from hetk_cli.explanation.precedents import Precedents, precedents
from hetk_cli.explanation.words import word_effects

LEADING = 6  # columns whose effects are drawn
FEWEST_ROWS = 20  # that can stand for a population


class RowReasons(NamedTuple):
    position: int
    case: Cases
    contributions: Contributions
    precedents: Precedents | None
    words: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Reasons:
    """`importance` and `effects` are `on_training` rows, or typical ones, if few are given."""

    cases: Cases
    on_training: bool
    importance: Importance
    effects: list[Effect]
    warps: dict[str, tuple[np.ndarray, np.ndarray]]
    rows: list[RowReasons]
    words: pd.DataFrame  # of the given rows' texts


def find_reasons(cases: Cases, rows: Sequence[int], metric: str | None, seed: int) -> Reasons:
    if wrong := [row for row in rows if not (isinstance(row, Integral) and 0 <= row < len(cases))]:
        raise InputError(f"There is no row {wrong[0]!r}. Rows count from 0 to {len(cases) - 1:,}.")
    # Typical rows whose texts are digests would be like no real row, and give a false baseline.
    has_better_rows = cases.model.lacks_its_texts and len(cases) >= FEWEST_ROWS
    typical = None if has_better_rows else typical_of(cases.model)
    rng = np.random.default_rng(seed)
    if typical is None and len(cases) < FEWEST_ROWS:
        raise InputError(
            f"This model was saved without its training rows, and {len(cases)} rows are too few "
            f"to compare with. Give at least {FEWEST_ROWS}, or fit the model again."
        )
    counted = cases if cases.weights is None else cases[cases.weights > 0]
    crowd = typical if typical and len(counted) < FEWEST_ROWS else counted
    labelled = cases.labelled
    if len(labelled) >= FEWEST_ROWS and np.ptp(labelled.truth):
        ranking = importance(labelled, metric or cases.model.kind.ranking_metric, rng)
    elif metric:
        raise InputError(
            f"The metric {metric} needs at least {FEWEST_ROWS} rows with targets that differ. "
            "Name their column with --target, or leave out --metric."
        )
    else:
        ranking = importance(crowd, None, rng)
    varied = (name for name in ranking.table.column if crowd.cells[name].nunique(dropna=False) > 1)
    effects = [effect(crowd, name, rng) for name in islice(varied, LEADING)]
    by_row = _row_reasons(cases, typical, list(dict.fromkeys(rows)), seed) if len(rows) else []
    learnt = {} if cases.model.kernel is None else cases.model.encoder.warps(cases.model.kernel)
    warps = [(name, learnt[name]) for name in ranking.table.column if name in learnt]
    return Reasons(
        cases=cases,
        on_training=crowd is typical,
        importance=ranking,
        effects=effects,
        warps=dict(warps[:LEADING]),
        rows=by_row,
        words=word_effects(ModelOutput(cases.model), counted.cells, fewest_rows=3),
    )


def _row_reasons(
    cases: Cases, typical: Cases | None, rows: list[int], seed: int
) -> list[RowReasons]:
    """With `typical` rows, a row's reasons do not depend on the other rows of its file."""
    outputs = ModelOutput(cases.model)
    found = []
    background = background_of(typical or cases, np.random.default_rng(seed))
    alike = precedents(cases.model, cases.cells.iloc[rows])
    progress = tqdm(rows, "Explaining", leave=False, unit="row", disable=None)
    for row, own in zip(progress, alike, strict=True):
        case = cases[row : row + 1]
        shares = contributions(outputs, case.cells, background, np.random.default_rng(seed))
        words = word_effects(outputs, case.cells, fewest_rows=1)
        found.append(RowReasons(int(row), case, contributions=shares, precedents=own, words=words))
    return found
