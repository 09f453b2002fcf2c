"""A model's held-out errors become its `Distribution`."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hetk_cli.encoding.targets import Targets
from hetk_cli.encoding.units import Split
from hetk_cli.models.distribution.error_scale import Neighbours, RidgeScale, least_error
from hetk_cli.models.distribution.extrapolation import Extrapolation
from hetk_cli.models.distribution.families import Family, Hurdle, LocationScale, NegativeBinomial
from hetk_cli.models.distribution.neighbourhood import Neighbourhood
from hetk_cli.models.distribution.predictive import FEWEST_ROWS, Distribution
from hetk_cli.models.fitted import Fitted
from hetk_cli.models.metrics import robust_deviation
from hetk_cli.models.training import TrainingSet

_MOST_ROWS, _REFERENCE_ROWS = 10_000, 4000
_PROBES, _PROBING_NANOSECONDS = 20_000, 3e8


def fit_distribution(
    model: Fitted,
    training: TrainingSet,
    rows: np.ndarray,
    scores: np.ndarray,
    splits: Sequence[Split],
) -> Distribution:
    """From the held-out `scores` of these `rows`, which are test rows of the `splits`."""
    rng = np.random.default_rng(model.recipe.seed)
    some = rng.permutation(len(rows))[:_MOST_ROWS]
    rows, predicted = rows[some], model.as_learnt(scores[some, 0])
    everything = training.learnable if model.log_target else training.targets
    raw, targets, names = training.raw[rows], everything[rows], training.raw.layout.numbers
    errors = targets.values - predicted

    clocks = everything.units.clocks(training.raw.numbers)
    endless = {names[k] for k in clocks} | {*model.inputs.date_names} - {*model.inputs.trends}
    extrapolation = Extrapolation.fit(
        training.raw,
        lambda probes: model.as_learnt(model.scores(probes)[:, 0]),
        int(min(_PROBES, _PROBING_NANOSECONDS / (1 + model.predictor.cost_per_row()))),
        robust_deviation(errors),
        endless | {model.inputs.exposure or ""},
    )
    if clocks:
        clock = training.raw.numbers[:, clocks[0]]
        horizons = np.fmax(clock - _latest_seen(clock, splits), 0)[rows]
        extrapolation = extrapolation.with_clock(clocks[0], horizons, errors)
        errors = errors / extrapolation.factors(horizons)

    family: Family
    if targets.likelihood == "poisson" and not (everything.values % 1).any():
        family = NegativeBinomial.fit(predicted, targets)
    elif (
        targets.likelihood in ("poisson", "tweedie")
        and np.count_nonzero(targets.values) >= FEWEST_ROWS
    ):
        family = Hurdle.fit(predicted, targets)
    else:
        reference = rng.permutation(len(training))[:_REFERENCE_ROWS]
        neighbours = _neighbours(model, training, everything, reference, rows, splits, errors)
        targets = replace(targets, values=predicted + errors)
        scale, expected = RidgeScale.fit(raw, targets, predicted, endless, neighbours)
        family = LocationScale.fit(scale, errors / expected, predicted, targets)
    is_never_negative = not model.log_target and everything.values.min() >= 0
    return Distribution(family, len(rows), 0.0 if is_never_negative else -math.inf, extrapolation)


def _latest_seen(times: np.ndarray, splits: Sequence[Split]) -> np.ndarray:
    """For each held-out row, the latest of these among the rows that its model learnt from."""
    latest = np.full(len(times), np.inf)
    for train, test in splits:
        latest[test] = np.fmax.reduce(times[train])
    return latest


def _neighbours(
    model: Fitted,
    training: TrainingSet,
    targets: Targets,
    reference: np.ndarray,
    rows: np.ndarray,
    splits: Sequence[Split],
    errors: np.ndarray,
) -> Neighbours:
    if model.similarity is None or model.inputs.exposure:
        return None
    units = targets.units.labels
    may_meet = units[rows, None] != units[reference]
    if targets.times is not None:
        may_meet &= _latest_seen(targets.times, splits)[rows, None] >= targets.times[reference]
    known = model.encoded(training.raw[reference]), targets.values[reference]
    return Neighbourhood(
        model.encoder, model.similarity, *known, least_error(np.abs(errors))
    ), may_meet
