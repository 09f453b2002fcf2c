"""A model's held-out errors become its `Distribution`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hetk_cli.encoding.clock import clock_position, stand_ins
from hetk_cli.encoding.rows import Rows
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.fitting.training import TrainingSet
from hetk_cli.models.course import Course, standardised
from hetk_cli.models.lasting_trend import trend_column
from hetk_cli.runtime.limits import Deadline
from hetk_cli.sampling import sample_positions
from hetk_cli.targets.families import Family
from hetk_cli.targets.metrics import robust_deviation
from hetk_cli.targets.targets import Targets
from hetk_cli.targets.units import Split
from hetk_cli.uncertainty.blanks import Blanks
from hetk_cli.uncertainty.error_scale import RidgeScale, least_error
from hetk_cli.uncertainty.extrapolation import Extrapolation
from hetk_cli.uncertainty.location_scale import LocationScale
from hetk_cli.uncertainty.neighbourhood import HeldOutNeighbours, Neighbourhood
from hetk_cli.uncertainty.predictive import Distribution
from hetk_cli.uncertainty.probing import Prober

_MOST_ROWS = 10_000
_REFERENCE_ROWS = 4000
_PROBES = 20_000
_PROBING_NANOSECONDS = 3e8
_FURTHER_BEND = 1.5  # a curve that has left a straight trend is likely to go on bending
_TIME_SHARE = 0.05  # of a time limit, for each of: the swaps, the blanks and the neighbours


@dataclass(frozen=True, eq=False, kw_only=True)
class _Errors:
    """A model, and what it predicted for some training `rows` while they were held out.

    Targets and predictions are on the scale that the model learnt.
    """

    model: Fitted
    training: TrainingSet
    all_targets: Targets
    rows: np.ndarray
    predicted: np.ndarray
    splits: Sequence[Split]

    @cached_property
    def targets(self) -> Targets:
        return self.all_targets[self.rows]

    @cached_property
    def values(self) -> np.ndarray:
        return self.targets.values - self.predicted

    @cached_property
    def clock(self) -> int | None:
        """The position of the number that orders the rows, if they were held out by time."""
        if self.all_targets.times is None:
            return None
        return clock_position(self.training.raw, self.all_targets)

    @cached_property
    def counters(self) -> list[str]:
        """The other columns that rise with the clock."""
        raw = self.training.raw
        if self.clock is None:
            return []
        return [raw.layout.numbers[k] for k in stand_ins(raw, self.clock)]

    @cached_property
    def endless(self) -> set[str]:
        """The columns beyond whose range new rows are expected."""
        dates = {*self.model.inputs.date_names} - {*self.model.inputs.trends}
        if self.clock is None:
            return dates
        return dates | {self.training.raw.layout.numbers[self.clock], *self.counters}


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
    errors = _Errors(
        model=model,
        training=training,
        all_targets=training.learnable if model.log_target else training.targets,
        rows=rows[some],
        predicted=model.as_learnt(scores[some, 0]),
        splits=splits,
    )
    typical_error = robust_deviation(errors.values)
    seconds = _TIME_SHARE * time_limit
    exposure = {model.inputs.exposure or ""}

    prober = Prober(
        raw=training.raw,
        predict=lambda probes: model.as_learnt(model.scores(probes)[:, 0]),
        budget=int(min(_PROBES, _PROBING_NANOSECONDS / (1 + model.predictor.cost_per_row()))),
    )
    columns = _likeliest_first(training.raw[errors.rows], errors.predicted)
    swaps = prober.swaps(columns, Deadline(seconds))
    extrapolation = Extrapolation.fit(training.raw, swaps, typical_error, errors.endless | exposure)
    if model.family:  # it knows how its errors grow with time
        family = model.family
    else:  # it describes the errors at no horizon, and `extrapolation` adds the growth
        extrapolation, growth = _with_time(extrapolation, errors)
        family = _own_family(errors, growth) or _location_scale(errors, growth, rng, seconds)
    blanks = Blanks.fit(
        prober,
        swaps,
        error=typical_error,
        is_multiplicative=family.is_multiplicative,
        exempt=exposure,
        deadline=Deadline(seconds),
    )
    return Distribution(
        family=family,
        rows=len(errors.rows),
        floor=_floor(training),
        extrapolation=extrapolation,
        blanks=blanks,
    )


def handed_distribution(model: Fitted, training: TrainingSet) -> Distribution:
    """That of the family which the learner handed over, where no held-out rows can add to it."""
    assert model.family
    return Distribution(family=model.family, rows=0, floor=_floor(training))


def _floor(training: TrainingSet) -> float:
    is_never_negative = not training.log_target and training.targets.values.min() >= 0
    return 0.0 if is_never_negative else -math.inf


def _with_time(extrapolation: Extrapolation, errors: _Errors) -> tuple[Extrapolation, np.ndarray]:
    """Add how errors grow with time. Also gives the factor by which each held-out error grew."""
    if errors.clock is None:
        along_dates = _along_dates(extrapolation, errors.model, errors.training, errors.all_targets)
        return along_dates, np.ones(len(errors.rows))
    times = errors.training.raw.numbers[:, errors.clock]
    horizons = np.fmax(times - _latest_seen(times, errors.splits), 0)[errors.rows]
    extrapolation = extrapolation.with_clock(errors.clock, horizons, errors.values)
    return extrapolation, extrapolation.factors(horizons)


def _own_family(errors: _Errors, growth: np.ndarray) -> Family | None:
    """The family that the kind of target has of its own, such as a count's."""
    family = errors.targets.kind.fit_family(
        errors.predicted, errors.targets, growth=growth, training=errors.all_targets
    )
    return family and family.allowing_for_periods(errors.predicted, errors.targets)


def _location_scale(
    errors: _Errors, growth: np.ndarray, rng: np.random.Generator, seconds: float
) -> Family:
    """A scale for each row, and a shape that follows the held-out errors."""
    at_no_horizon = errors.values / growth
    targets = replace(errors.targets, values=errors.predicted + at_no_horizon)
    count = _reference_rows(errors.model, len(errors.rows), seconds)
    reference = rng.permutation(len(errors.training))[:count]
    scale, expected = RidgeScale.fit(
        errors.training.raw[errors.rows],
        targets,
        errors.predicted,
        endless=errors.endless,
        neighbours=_neighbours(errors, reference, least=least_error(np.abs(at_no_horizon))),
        ignored=errors.counters if errors.model.recipe.learner.carries_trend else (),
    )
    return LocationScale.fit(scale, at_no_horizon / expected, errors.predicted, targets)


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


def _neighbours(errors: _Errors, reference: np.ndarray, least: float) -> HeldOutNeighbours | None:
    """The `reference` rows as neighbours, if the model can say which rows are alike."""
    model = errors.model
    targets = errors.all_targets
    if model.similarity is None or model.inputs.exposure:
        return None
    units = targets.units.labels
    may_meet = units[errors.rows, None] != units[reference]
    if targets.times is not None:
        latest = _latest_seen(targets.times, errors.splits)
        may_meet &= latest[errors.rows, None] >= targets.times[reference]
    neighbourhood = Neighbourhood(
        encoder=model.encoder,
        kernel=model.similarity,
        reference=model.encoded(errors.training.raw[reference]),
        targets=targets.values[reference],
        least=least,
    )
    return HeldOutNeighbours(neighbourhood, may_meet)
