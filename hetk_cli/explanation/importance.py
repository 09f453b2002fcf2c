"""How much a model needs each column: what happens when the column's cells change rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from tqdm import tqdm

from hetk_cli.errors import InputError, suggestion
from hetk_cli.evaluation.cases import Cases
from hetk_cli.explanation.model_output import ModelOutput
from hetk_cli.explanation.screening import differs, worth_probing
from hetk_cli.targets.metrics import sign_of

_SECONDS = 3
_FEWEST_DRAWS, _MOST_DRAWS = 1000, 20_000  # shuffled rows for each column
_MOST_SHUFFLES, _SCREENED_ROWS = 20, 100


class Importance(NamedTuple):
    """By how much `metric` gets worse; without one, by how much the answers move on average.

    It is NaN for columns that screening left out.
    """

    table: pd.DataFrame
    metric: str | None
    rows: int
    shuffles: int


def importance(cases: Cases, metric: str | None, rng: np.random.Generator) -> Importance:
    outputs, names = ModelOutput(cases.model), cases.cells.columns
    given = outputs.raw(cases.cells)
    some = given[rng.permutation(len(given))[:_SCREENED_ROWS]]
    probed = worth_probing(outputs, some, given, _FEWEST_DRAWS, rng)
    fewest = _FEWEST_DRAWS if len(probed) == len(names) else _SCREENED_ROWS
    draws = int(np.clip(outputs.affordable(_SECONDS) / len(probed), fewest, _MOST_DRAWS))
    chosen = _keeping_rare_classes(cases, draws, rng) if metric else cases.sample(draws, rng)
    shuffles, raw = min(draws // len(chosen), _MOST_SHUFFLES), outputs.raw(chosen.cells)
    harm = _harm(chosen, intact := cases.model.scores(raw), metric)
    donors = np.concatenate([_donors(cases, len(chosen), rng) for _ in range(shuffles)])
    takers, harms = np.tile(np.arange(len(chosen)), shuffles), pd.Series(np.nan, names)
    for name in tqdm(probed, "Shuffling", leave=False, unit="column", disable=None):
        taken, scores = [cells[donors] for cells in given.column(name)], intact[takers]
        if (changed := differs([cells[takers] for cells in raw.column(name)], taken)).any():
            probes = raw[takers[changed]]
            for cells, new in zip(probes.column(name), taken, strict=True):
                cells[:] = new[changed]
            scores[changed] = cases.model.scores(probes)
        harms[name] = np.mean([harm(each) for each in np.split(scores, shuffles)])
    table = pd.DataFrame({"column": names, "importance": harms.to_numpy()})
    table = table.sort_values("importance", ascending=False, kind="stable", ignore_index=True)
    return Importance(table, metric, len(chosen), shuffles)


def _donors(cases: Cases, count: int, rng: np.random.Generator) -> np.ndarray:
    """The rows that cells are taken from. They stand for all rows, whichever are scored."""
    if cases.weights is None:
        return rng.permutation(len(cases))[:count]
    return rng.choice(len(cases), count, p=cases.weights / cases.weights.sum())


def _harm(cases: Cases, intact: np.ndarray, metric: str | None) -> Callable[[np.ndarray], float]:
    model, outputs = cases.model, ModelOutput(cases.model)
    if metric is None:
        before = outputs.of_scores(intact)
        return lambda scores: np.average(
            np.abs(outputs.of_scores(scores) - before).mean(axis=1), weights=cases.weights
        )
    targets = cases.targets
    if metric not in (full := model.measure(targets, intact)):
        raise InputError(f"This model has no metric '{metric}'. {suggestion(metric, full)}")
    return lambda scores: sign_of(metric) * (full[metric] - model.measure(targets, scores)[metric])


def _keeping_rare_classes(cases: Cases, rows: int, rng: np.random.Generator) -> Cases:
    """A sample that takes classes evenly, with weights that restore their true shares."""
    if not cases.model.kind.has_classes or len(cases) <= rows:
        return cases.sample(rows, rng)
    cases = cases.sample(len(cases), rng)
    turns = pd.Series(cases.truth).groupby(cases.truth).cumcount().to_numpy()
    chosen = cases[np.argsort(turns, kind="stable")[:rows]]
    targets, labels = chosen.targets, cases.targets.values
    factors = np.bincount(labels)[targets.values] / np.bincount(targets.values)[targets.values]
    return replace(chosen, weights=targets.row_weights * factors)
