"""A model's scores on labelled rows, each with an interval from the bootstrap."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from hetk_cli.data.roles.subgroups import subgroups
from hetk_cli.errors import InputError
from hetk_cli.evaluation.cases import Cases
from hetk_cli.evaluation.decisions import at_cut
from hetk_cli.fitting.examples import digests_of
from hetk_cli.targets.metrics import QUANTILE_LEVELS, pinball_losses
from hetk_cli.targets.scores import predicted_classes
from hetk_cli.targets.targets import Targets
from hetk_cli.uncertainty import bootstrap

_FEWEST_DRAWS, _MOST_DRAWS = 200, 1000
_SCORES_IN_ALL_DRAWS = 2e7
_DRAWS_IN_ALL_SUBGROUPS = 4000
_LEVELS = np.array([1, 5, 10, 25, 40, 50, 60, 75, 90, 95, 99]) / 100
FEWEST_UNITS = 10  # of a subgroup that gets intervals


class Subgroup(NamedTuple):
    """It `is_small` if its intervals hold less than they say, or if it has none."""

    name: str
    rows: int
    metrics: pd.DataFrame
    is_small: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class Scored:
    """`cases` are the given `rows` that count; `left_out` others had no target or no weight."""

    cases: Cases
    rows: np.ndarray
    scores: np.ndarray
    quantiles: pd.DataFrame | None  # a column for each level that the model can give
    draws: int
    left_out: int
    warnings: list[str]
    metrics: pd.DataFrame = field(default_factory=pd.DataFrame)
    subgroups: list[Subgroup] = field(default_factory=list)


def score_targets(by_target: Sequence[Cases], seed: int) -> list[Scored]:
    """Of several targets, those that the rows have."""
    labelled = [own for own in by_target if len(own.labelled)]
    return [score_cases(own, seed) for own in labelled or by_target]


def score_cases(given: Cases, seed: int, has_intervals: bool = True) -> Scored:
    rows, model = np.flatnonzero(given.counts), given.model
    if not len(rows):
        raise InputError(
            f"No row has a value for {_quoted(given)}, so there is nothing to score against. "
            "Name the column of true values with --target."
        )
    cases = given[rows]
    scores = model.scores(model.inputs.schema.rows(cases.cells))
    draws = int(np.clip(_SCORES_IN_ALL_DRAWS / scores.size, _FEWEST_DRAWS, _MOST_DRAWS))
    scored = Scored(
        cases=cases,
        rows=rows,
        scores=scores,
        quantiles=_quantiles(cases, scores),
        draws=draws * has_intervals,
        left_out=len(given) - len(cases),
        warnings=list(_warnings(cases)),
    )
    return replace(
        scored,
        metrics=_metrics(scored, np.arange(len(cases)), scored.draws, seed),
        subgroups=list(_subgroups(scored, seed)),
    )


def measurer(scored: Scored, rows: np.ndarray) -> Callable[[Targets], dict[str, float]]:
    """What gives every metric of these of its rows, from their targets under any weights."""
    model, costs, scores = scored.cases.model, scored.cases.error_costs, scored.scores[rows]
    is_called = predicted_classes(scores, model.cut) if model.kind.has_positive_class else None
    pinball = None
    if scored.quantiles is not None and {*QUANTILE_LEVELS} <= {*scored.quantiles}:
        quantiles = scored.quantiles[QUANTILE_LEVELS].to_numpy()
        pinball = pinball_losses(scored.cases.truth[rows], quantiles[rows])

    def measure(drawn: Targets) -> dict[str, float]:
        found = model.measure(drawn, scores)
        found |= {} if pinball is None else {"pinball": float(drawn.average(pinball))}
        return found if is_called is None else found | at_cut(drawn, is_called, costs)

    return measure


def _quantiles(cases: Cases, scores: np.ndarray) -> pd.DataFrame | None:
    if (distribution := (model := cases.model).distribution) is None:
        return None
    levels = _LEVELS[np.abs(2 * _LEVELS - 1) <= distribution.widest]
    found = model.quantiles(model.inputs.schema.rows(cases.cells), scores, levels)
    return pd.DataFrame(found, columns=levels)


def _metrics(scored: Scored, rows: np.ndarray, draws: int, seed: int) -> pd.DataFrame:
    """With no `draws`, there are no intervals."""
    targets, measure = scored.cases[rows].targets, measurer(scored, rows)
    ends = bootstrap.intervals(targets, measure, draws, seed) if draws else {}
    lines = [(name, v, *ends.get(name, (np.nan, np.nan))) for name, v in measure(targets).items()]
    return pd.DataFrame(lines, columns=["metric", "value", "low", "high"])


def _subgroups(scored: Scored, seed: int) -> Iterator[Subgroup]:
    cases = scored.cases
    found = [] if cases.by is None else subgroups(cases.by)
    for name, rows in found:
        draws = min(scored.draws, _DRAWS_IN_ALL_SUBGROUPS // len(found))
        targets = cases[rows].targets
        table = _metrics(scored, rows, draws if len(targets.units) >= FEWEST_UNITS else 0, seed)
        yield Subgroup(
            name, len(rows), table, bool(bootstrap.too_few(targets, cases.model.classes))
        )


def _warnings(cases: Cases) -> Iterator[str]:
    if warning := bootstrap.too_few(cases.targets, cases.model.classes):
        yield warning
    if cases.model.kind.has_classes and not np.ptp(cases.truth):
        yield "All rows are of one class, so some metrics are undefined. Add rows of another."
    if cases.events is not None and not cases.events.any():
        yield "No row has an event, so the concordance is undefined. Add rows that have one."
    if examples := cases.model.examples:
        known = _labelled_digests(examples.row_digests(), examples.targets)
        digests = digests_of(cases.model.inputs.schema.rows(cases.cells))
        repeated = _labelled_digests(digests, cases.truth).isin(known).sum()
        # New rows repeat training rows about as often as those repeat each other.
        if repeated > len(cases) * (known.duplicated(keep=False).mean() + 0.1):
            yield (
                f"{repeated:,} of the {len(cases):,} rows are training rows, so these scores "
                "flatter the model. Evaluate it on rows that it has not seen."
            )


def _labelled_digests(digests: np.ndarray, truth: np.ndarray) -> pd.Series:
    """A number for each row, which rows with the same cells and the same target share."""
    pairs = pd.DataFrame({"cells": digests, "truth": truth.astype(np.float64)})
    return pd.util.hash_pandas_object(pairs, index=False)


def _quoted(cases: Cases) -> str:
    return cases.target if cases.target == Cases.target else f"'{cases.target}'"
