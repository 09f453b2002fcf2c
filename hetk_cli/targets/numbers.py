"""Targets that are numbers. `--likelihood` chooses among these kinds by their names."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from hetk_cli.errors import InputError
from hetk_cli.targets.families import FEWEST_ROWS, FamilyOfMeans, Hurdle, NegativeBinomial
from hetk_cli.targets.kinds import Blame, ScoreReading, TargetKind
from hetk_cli.targets.metrics import REGRESSION_METRICS, regression_metrics, robust_deviation

if TYPE_CHECKING:
    from hetk_cli.targets.targets import Targets

STUDENT_FREEDOM = 4


class Number(TargetKind):
    """Any number, with noise that is about normal."""

    name = "gaussian"
    problem = task = "regression"
    noun = "a number"
    is_number = True
    ranking_metric = "r2"

    @property
    def metrics(self) -> tuple[str, ...]:
        return REGRESSION_METRICS

    @property
    def default_metric(self) -> str:
        return "r2"

    @property
    def summary_metrics(self) -> tuple[str, ...]:
        return "rmse", "r2"

    def measure(
        self, targets: Targets, scores: np.ndarray, reading: ScoreReading
    ) -> dict[str, np.ndarray]:
        return regression_metrics(targets, scores[..., 0])

    def constant_scores(self, targets: Targets, reading: ScoreReading) -> np.ndarray:
        return targets.average(targets.columns)

    def predictions(self, scores: np.ndarray, reading: ScoreReading) -> np.ndarray:
        return scores[:, 0]


class NumberWithDeviance(Number):
    """A number with a likelihood of its own, whose deviance is its default metric."""

    is_default = False

    @abstractmethod
    def deviances(self, truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Each row's deviance: `truth` has the shape (rows, 1), and `predicted` (rows, points)."""

    @property
    def default_metric(self) -> str:
        return f"{self.name}_deviance"

    @property
    def metrics(self) -> tuple[str, ...]:
        return self.default_metric, *super().metrics

    @property
    def summary_metrics(self) -> tuple[str, ...]:
        return self.default_metric, *super().summary_metrics

    def measure(
        self, targets: Targets, scores: np.ndarray, reading: ScoreReading
    ) -> dict[str, np.ndarray]:
        deviance = targets.average(self.deviances(targets.values[:, None], scores[..., 0]))
        return super().measure(targets, scores, reading) | {self.default_metric: deviance}


class NumberWithOutliers(NumberWithDeviance):
    """A number whose noise is Student's t, so that a few wild values do not sway a fit."""

    name = "student"

    def deviation(self, values: np.ndarray) -> float:
        return robust_deviation(values - np.median(values))

    def deviances(self, truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        # The scale comes from the true values and not from the errors, so that models compare.
        errors = (predicted - truth) / robust_deviation(truth - np.median(truth))
        return (STUDENT_FREEDOM + 1) * np.log1p(np.square(errors) / STUDENT_FREEDOM)


class Amount(NumberWithDeviance):
    """A number of 0 or more that is often 0, such as the cost of a policy's claims.

    Its variance is in proportion to mean^variance_power, as in Tweedie's family.
    """

    name = "tweedie"
    has_log_link = True
    variance_power: ClassVar[float] = 1.5

    def strata(self, values: np.ndarray) -> np.ndarray:
        return (values > 0).astype(np.intp)

    def known_dispersion(self, values: np.ndarray) -> float | None:
        """The variance of a value of weight 1 and mean 1, if it need not be learnt."""
        return None

    def require_possible(self, values: np.ndarray, blame: Blame) -> None:
        if (is_negative := values < 0).any():
            complaint = f"is negative, which {self.name} rules out. Correct it, or use gaussian."
            raise blame(is_negative, complaint)

    def require_learnable(self, values: np.ndarray, blame: Blame) -> None:
        super().require_learnable(values, blame)
        if not values.any():
            raise InputError(
                f"The target is 0 in every row, so {self.name} has nothing to learn from."
            )

    def deviances(self, truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        root_of_mean = np.sqrt(_above_zero(predicted, truth))
        return 4 * np.square(np.sqrt(truth) - root_of_mean) / root_of_mean

    def fit_family(
        self, predicted: np.ndarray, held_out: Targets, *, growth: np.ndarray, training: Targets
    ) -> FamilyOfMeans | None:
        if np.count_nonzero(held_out.values) < FEWEST_ROWS:
            return None
        return Hurdle.fit(predicted, held_out, growth)


class Count(Amount):
    """A number of events. Its variance is in proportion to its mean, and may exceed it."""

    name = "poisson"
    variance_power = 1.0

    def deviances(self, truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        mean = _above_zero(predicted, truth)
        log_ratios = np.log(np.where(truth, truth, 1) / mean)
        return 2 * (truth * log_ratios - truth + mean)

    def fit_family(
        self, predicted: np.ndarray, held_out: Targets, *, growth: np.ndarray, training: Targets
    ) -> FamilyOfMeans | None:
        has_fractions = (training.values % 1).any()
        if has_fractions:
            return super().fit_family(predicted, held_out, growth=growth, training=training)
        return NegativeBinomial.fit(predicted, held_out, growth)


class EventRate(Count):
    """1 over the exposure where a row had its one event, and else 0. It is exactly Poisson's."""

    def known_dispersion(self, values: np.ndarray) -> float:
        return len(values) / max(int(np.count_nonzero(values)), 1)


def _above_zero(predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """A mean of 0 would rule an event out, and make its deviance infinite."""
    return np.maximum(predicted, 1e-9 * (truth.mean() or 1))
