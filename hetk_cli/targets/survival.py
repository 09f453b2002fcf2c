"""The kind of target that is a time to an event. The event may not have been seen yet."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from hetk_cli.errors import InputError
from hetk_cli.targets import follow_up
from hetk_cli.targets.kinds import Blame, ScoreReading, TargetKind

if TYPE_CHECKING:
    from hetk_cli.targets.targets import Targets

KNOTS = 48
_HALF = np.log(2)  # the cumulative hazard at which the chance of no event is a half


class TimeToEvent(TargetKind):
    """The values are times, and `Targets.events` says at which of them the event was seen.

    A row's scores are its cumulative hazards at the reading's `knots`.
    """

    name = problem = "survival"
    task = "regression"
    noun = "a time to an event"
    likelihood = "gaussian"
    is_plain = False
    metrics = summary_metrics = ("integrated_brier", "concordance")
    default_metric = "integrated_brier"
    ranking_metric = "concordance"
    outputs = KNOTS

    def require_possible(self, values: np.ndarray, blame: Blame) -> None:
        if (is_negative := values < 0).any():
            raise blame(is_negative, "is negative, which no time to an event is. Correct it.")

    def require_learnable(self, values: np.ndarray, blame: Blame) -> None:
        super().require_learnable(values, blame)
        if not np.ptp(values):
            raise InputError("Every row has the same time. Predict the event itself, as classes.")

    def measure(
        self, targets: Targets, scores: np.ndarray, reading: ScoreReading
    ) -> dict[str, np.ndarray]:
        assert reading.knots is not None
        times = follow_up.brier_times(targets.values)
        briers = []
        concordances = []
        for at_point in scores.swapaxes(0, 1):
            survival = follow_up.survival_at(at_point, reading.knots, times)
            briers.append(follow_up.integrated_brier(targets, survival, times))
            concordances.append(follow_up.concordance(targets, self.predictions(at_point, reading)))
        return {"integrated_brier": np.array(briers), "concordance": np.array(concordances)}

    def constant_scores(self, targets: Targets, reading: ScoreReading) -> np.ndarray:
        assert reading.knots is not None
        return -np.log(np.maximum(follow_up.kaplan_meier(targets).at(reading.knots), 1e-12))

    def predictions(self, scores: np.ndarray, reading: ScoreReading) -> np.ndarray:
        """A risk score from 0 to 1: the chance of the event, as a mean over the knots."""
        assert reading.knots is not None
        distinct = np.unique(reading.knots, return_index=True)[1]
        return -np.expm1(-scores[:, distinct]).mean(axis=1)

    def output_columns(self, scores: np.ndarray, reading: ScoreReading) -> dict[str, np.ndarray]:
        return super().output_columns(scores, reading) | {"median_time": _medians(scores, reading)}

    def answers(self, scores: np.ndarray, reading: ScoreReading) -> np.ndarray:
        return self.predictions(scores, reading)[:, None]

    def answer_noun(self, reading: ScoreReading) -> str:
        return "risk score"


def checked_times(given: object, longest: float) -> tuple[np.ndarray, str | None]:
    """The times that a user asks about, and a warning if any is past the `longest` follow-up."""
    try:
        times = np.array(given, np.float64, ndmin=1)
    except (TypeError, ValueError):
        times = np.empty(0)
    if times.ndim > 1 or not len(times) or not (np.isfinite(times) & (times >= 0)).all():
        raise InputError(f"Times are numbers from 0, such as 365 and 1000, not {given}.")
    if times.max() <= longest:
        return times, None
    return times, (
        f"The time {times.max():.15g} is past the longest follow-up, {longest:.15g}. Nothing is "
        "known of later events, so the chance by then is given. The true one is at least as high."
    )


def _medians(scores: np.ndarray, reading: ScoreReading) -> np.ndarray:
    """The time by which the event is as likely as not; or NaN, if follow-up ends before that."""
    assert reading.knots is not None
    knots = np.append(0, reading.knots)
    hazards = np.column_stack([np.zeros(len(scores)), scores])
    after = (hazards >= _HALF).argmax(axis=1)
    low, high = (hazards[np.arange(len(hazards)), each] for each in (after - 1, after))
    with np.errstate(all="ignore"):
        medians = knots[after - 1] + (_HALF - low) / (high - low) * np.diff(knots)[after - 1]
    return np.where(after > 0, medians, np.nan)
