"""A model's scores on labelled rows, each with an interval from the bootstrap."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hetk_cli.errors import InputError
from hetk_cli.evaluation.cases import Cases, from_training
from hetk_cli.models import bootstrap

_FEWEST_DRAWS, _MOST_DRAWS = 200, 1000
_SCORES_IN_ALL_DRAWS = 2e7


@dataclass(frozen=True, eq=False)
class Scored:
    """`cases` are the rows that count; `left_out` others had no target or no weight."""

    cases: Cases
    scores: np.ndarray
    metrics: pd.DataFrame
    draws: int
    left_out: int
    warnings: list[str]


def score_cases(given: Cases, seed: int) -> Scored:
    cases, model = given.labelled, given.model
    if not len(cases):
        raise InputError(
            f"No row has a value for {_quoted(given)}, so there is nothing to score against. "
            "Name the column of true values with --target."
        )
    scores, targets = model.scores(model.inputs.schema.rows(cases.cells)), cases.targets
    draws = int(np.clip(_SCORES_IN_ALL_DRAWS / scores.size, _FEWEST_DRAWS, _MOST_DRAWS))
    ends = bootstrap.intervals(targets, lambda drawn: model.measure(drawn, scores), draws, seed)
    lines = [(name, value, *ends[name]) for name, value in model.measure(targets, scores).items()]
    table = pd.DataFrame(lines, columns=["metric", "value", "low", "high"])
    return Scored(cases, scores, table, draws, len(given) - len(cases), list(_warnings(cases)))


def _warnings(cases: Cases) -> Iterator[str]:
    if warning := bootstrap.too_few(cases.targets, cases.model.classes):
        yield warning
    if cases.model.classes is not None and not np.ptp(cases.truth):
        yield "All rows are of one class, so some metrics are undefined. Add rows of another."
    if training := from_training(cases.model):
        known = _fingerprints(training)
        repeated = _fingerprints(cases).isin(known).sum()
        # New rows repeat training rows about as often as those repeat each other.
        if repeated > len(cases) * (known.duplicated(keep=False).mean() + 0.1):
            yield (
                f"{repeated:,} of the {len(cases):,} rows are training rows, so these scores "
                "flatter the model. Evaluate it on rows that it has not seen."
            )


def _fingerprints(cases: Cases) -> pd.Series:
    cells = cases.cells.set_axis(range(cases.cells.shape[1]), axis=1).assign(truth=cases.truth)
    return pd.util.hash_pandas_object(cells, index=False)


def _quoted(cases: Cases) -> str:
    return cases.target if cases.target == Cases.target else f"'{cases.target}'"
