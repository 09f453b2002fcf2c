"""Which kind a target is, and the metrics of all kinds together."""

import numpy as np

from hetk_cli.errors import InputError
from hetk_cli.parts import LIKELIHOODS
from hetk_cli.targets.classes import ManyClasses, TwoClasses
from hetk_cli.targets.kinds import Blame, TargetKind
from hetk_cli.targets.metrics import CLASS_METRICS, SERIES_METRIC
from hetk_cli.targets.numbers import Amount, Count, Number
from hetk_cli.targets.survival import TimeToEvent

_LARGEST_FIRST_COUNT = 5  # whole numbers that all lie above this are amounts

_OF_NUMBERS = [metric for kind in LIKELIHOODS.values() for metric in kind().metrics]
METRICS = tuple(dict.fromkeys([*CLASS_METRICS, *_OF_NUMBERS, SERIES_METRIC, *TimeToEvent.metrics]))


def kind_of(class_count: int, likelihood: str = Number.name) -> TargetKind:
    """The kind for so many classes; or, with none, the number that has this likelihood."""
    if class_count > 2:
        return ManyClasses(class_count)
    return TwoClasses() if class_count else LIKELIHOODS[LIKELIHOODS.known(likelihood)]()


def kind_of_numbers(
    values: np.ndarray,
    *,
    likelihood: str | None,
    has_exposure: bool,
    log_target: bool,
    blame: Blame,
) -> TargetKind:
    """The kind to learn these values under, or an error if the user's choices do not suit them."""
    if likelihood is not None:
        kind = kind_of(0, likelihood)
    else:
        kind = _kind_of_rate(values) if has_exposure else Number()
    if log_target and (has_exposure or kind.has_log_link):
        raise InputError(
            "The logarithm of the target suits neither an exposure nor the poisson and tweedie "
            "likelihoods, which predict a mean. Leave out --log-target."
        )
    kind.require_learnable(values, blame)
    return kind


def likelihood_with(metric: str) -> str | None:
    """The likelihood under which a number has this metric, if there is one."""
    return next((name for name, kind in LIKELIHOODS.items() if metric in kind().metrics), None)


def _kind_of_rate(values: np.ndarray) -> TargetKind:
    """The kind that suits a target with an exposure, going by its values."""
    if values.min() < 0 or not values.any():
        return Number()
    has_fractions = (values % 1).any()
    return Amount() if has_fractions or values[values > 0].min() > _LARGEST_FIRST_COUNT else Count()
