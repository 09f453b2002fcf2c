"""A model's held-out errors become its `Distribution`."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hetk_cli.encoding.clock import clock_position, stand_ins
from hetk_cli.encoding.rows import Rows
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.fitting.training import TrainingSet
from hetk_cli.models.course import Course, standardised
from hetk_cli.models.lasting_trend import trend_column
from hetk_cli.runtime.limits import Deadline
from hetk_cli.sampling import sample_positions
from hetk_cli.targets.metrics import robust_deviation
from hetk_cli.targets.targets import Targets
from hetk_cli.targets.units import Split
from hetk_cli.uncertainty.blanks import Blanks
from hetk_cli.uncertainty.error_scale import Neighbours, RidgeScale, least_error
from hetk_cli.uncertainty.extrapolation import Extrapolation
from hetk_cli.uncertainty.location_scale import Family, Hurdle, LocationScale, NegativeBinomial
from hetk_cli.uncertainty.neighbourhood import Neighbourhood
from hetk_cli.uncertainty.predictive import FEWEST_ROWS, Distribution
from hetk_cli.uncertainty.probing import Prober

_MOST_ROWS = 10_000
_REFERENCE_ROWS = 4000
_PROBES = 20_000
_PROBING_NANOSECONDS = 3e8
_FURTHER_BEND = 1.5  # a curve that has left a straight trend is likely to go on bending
_TIME_SHARE = 0.05  # of a time limit, for each of: the swaps, the blanks and the neighbours


def fit_distribution(
    model: Fitted,
    training: TrainingSet,
    rows: np.ndarray,
    scores: np.ndarray,
    splits: Sequence[Split],
    *,
    time_limit: float = math.inf,
) -> Distribution:
    """From the held-out `scores` of these `rows`, which are test rows of the `splits`.

    It takes a small share of the whole fit's `time_limit`, whenever it is called.
    """
    rng = np.random.default_rng(model.recipe.seed)
    some = rng.permutation(len(rows))[:_MOST_ROWS]
    rows = rows[some]
    predicted = model.as_learnt(scores[some, 0])
    everything = training.learnable if model.log_target else training.targets
    targets = everything[rows]
    errors = targets.values - predicted
    typical_error = robust_deviation(errors)
    seconds = _TIME_SHARE * time_limit

    names = training.raw.layout.numbers
    clock = None if everything.times is None else clock_position(training.raw, everything)
    counters = [] if clock is None else [names[k] for k in stand_ins(training.raw, clock)]
    endless = {*model.inputs.date_names} - {*model.inputs.trends}
    if clock is not None:
        endless |= {names[clock], *counters}
    exposure = {model.inputs.exposure or ""}

    prober = Prober(
        raw=training.raw,
        predict=lambda probes: model.as_learnt(model.scores(probes)[:, 0]),
        budget=int(min(_PROBES, _PROBING_NANOSECONDS / (1 + model.predictor.cost_per_row()))),
    )
    swaps = prober.swaps(_likeliest_first(training.raw[rows], predicted), Deadline(seconds))
    extrapolation = Extrapolation.fit(training.raw, swaps, typical_error, endless | exposure)
    growth = np.ones(len(rows))
    if clock is None:
        extrapolation = _along_dates(extrapolation, model, training, everything)
    else:
        times = training.raw.numbers[:, clock]
        horizons = np.fmax(times - _latest_seen(times, splits), 0)[rows]
        extrapolation = extrapolation.with_clock(clock, horizons, errors)
        growth = extrapolation.factors(horizons)

    # A family describes the errors at no horizon, since `extrapolation` adds the growth.
    family: Family
    has_amounts = np.count_nonzero(targets.values) >= FEWEST_ROWS
    if targets.likelihood == "poisson" and not (everything.values % 1).any():
        family = NegativeBinomial.fit(predicted, targets, growth).allowing_for_periods(
            predicted, targets
        )
    elif targets.likelihood in ("poisson", "tweedie") and has_amounts:
        family = Hurdle.fit(predicted, targets, growth).allowing_for_periods(predicted, targets)
    else:
        errors = errors / growth
        reference = rng.permutation(len(training))[: _reference_rows(model, len(rows), seconds)]
        neighbours = _neighbours(model, training, everything, reference, rows, splits, errors)
        targets = replace(targets, values=predicted + errors)
        ignored = counters if model.recipe.learner.carries_trend else []
        scale, expected = RidgeScale.fit(
            training.raw[rows], targets, predicted, endless, neighbours, ignored=ignored
        )
        family = LocationScale.fit(scale, errors / expected, predicted, targets)

    blanks = Blanks.fit(
        prober,
        swaps,
        error=typical_error,
        is_multiplicative=family.is_multiplicative,
        exempt=exposure,
        deadline=Deadline(seconds),
    )
    is_never_negative = not model.log_target and everything.values.min() >= 0
    return Distribution(
        family=family,
        rows=len(rows),
        floor=0.0 if is_never_negative else -math.inf,
        extrapolation=extrapolation,
        blanks=blanks,
    )


def _likeliest_first(raw: Rows, predicted: np.ndarray) -> list[str]:
    """The columns, with those first that seem to matter most, as time may run out for the rest.

    A number goes by its squared correlation with the predictions, and a categorical column by the
    share of their variance that its levels explain, less the share that chance would.
    """
    some = sample_positions(len(raw), at_most=1000)
    centred = standardised(predicted[some])
    shares = list(np.square(centred @ standardised(raw.numbers[some]) / len(some)))
    for codes in raw.codes[some].T:
        sizes = np.bincount(codes)
        between = (np.square(np.bincount(codes, centred)) / np.maximum(sizes, 1)).sum()
        shares.append((between - np.count_nonzero(sizes)) / len(some))
    names = raw.layout.numbers + raw.layout.codes
    return [names[k] for k in np.argsort(shares)[::-1]]


def _along_dates(
    extrapolation: Extrapolation, model: Fitted, training: TrainingSet, targets: Targets
) -> Extrapolation:
    """With what the level may do past the end of each date, which shuffled folds never show."""
    raw = training.raw
    carries_trend = model.recipe.learner.carries_trend
    carried = trend_column(raw, training.learnable) if carries_trend else None
    effects = extrapolation.effects.copy()
    wander = np.zeros(len(effects))
    for name in raw.layout.dates:
        k = raw.layout.numbers.index(name)
        course = Course.of(raw, targets, k)
        # A trend that the model leaves behind is among the effects already.
        wander[k] = course.wander(around_trend=k == carried or name in model.inputs.trends)
        if k == carried:
            effects[k] = _FURTHER_BEND * course.bend()
    return replace(extrapolation, effects=effects, wander=wander)


def _reference_rows(model: Fitted, held_out: int, seconds: float) -> int:
    """As many training rows as can be compared with so many held-out ones in that time."""
    nanoseconds_of_a_pair = 10 + len(model.inputs.schema.layout.names)
    affordable = 1e9 * seconds / (held_out * nanoseconds_of_a_pair)
    return int(np.clip(affordable, 100, _REFERENCE_ROWS))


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
