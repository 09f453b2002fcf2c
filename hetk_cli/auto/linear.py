"""The member that is a penalised linear model: the best for many small effects or few rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy

from hetk_cli.auto.early_stopping import EarlyStopping, can_stop_early
from hetk_cli.auto.features.whitening import warped_by_prior
from hetk_cli.auto.members import Member, MemberFit, MemberJob
from hetk_cli.auto.objectives import Linked, Objective, starting_point
from hetk_cli.auto.tuning import TUNING
from hetk_cli.encoding.base import look_up
from hetk_cli.models.predictors import Predictor
from hetk_cli.storable import storable

_PENALTIES = 10 * 0.4 ** np.arange(10)  # for each column, from a model that is nearly flat
_SETTLED = 0.02  # twice a step's gain, in nats
_ITERATIONS, _LEAST_DEVIATION, _BYTES_OF_A_CELL = 40, 0.3, 32


@storable
@dataclass(frozen=True, eq=False)
class LinearModel(Predictor):
    """bias + the warped numbers times their `slopes` + the `effects` of each column's codes."""

    rises: np.ndarray
    slopes: np.ndarray
    effects: tuple[np.ndarray, ...]
    bias: np.ndarray

    def scores(self, rows: Any) -> np.ndarray:
        numbers = np.einsum("ji,jk->ik", warped_by_prior(self.rises, rows), self.slopes)
        return (self.bias + numbers + sum(look_up(self.effects, rows.codes)))[:, None]

    def cost_per_row(self) -> float:
        return 10 * (len(self.slopes) + len(self.effects))


@dataclass(frozen=True)
class Linear(Member):
    """On many columns, the held-out rows choose its ridge penalty. All rows then refit it.

    It also serves a few hundred rows of classes on any columns. Those say too little to shape a
    kernel or to choose a penalty, so the penalty is a prior's, and the stack leans on this member.
    """

    def suits(self, job: MemberJob) -> bool:
        has_room = _BYTES_OF_A_CELL * _columns(job) * len(job.targets) <= job.memory
        is_wide = _columns(job) >= TUNING.many_columns and can_stop_early(job)
        return has_room and (is_wide or _has_few_labels(job))

    def prior_count_on(self, job: MemberJob) -> float:
        return TUNING.linear_prior_count if _has_few_labels(job) else self.prior_count

    def fit(self, job: MemberJob) -> MemberFit:
        objective, trend, start = starting_point(job, self.clock)
        codes = job.features.codes.T.astype(np.intp)
        numbers = warped_by_prior(job.feature_map.rises, job.features).T.astype(np.float32)
        centres, scales = numbers.mean(axis=0), np.maximum(numbers.std(axis=0), _LEAST_DEVIATION)
        ends = np.cumsum([0, *(codes.max(axis=1, initial=1) + 1)])
        at = np.indices(codes.shape)[1].ravel(), (codes + ends[:-1, None]).ravel()
        levels = scipy.sparse.csr_array((np.ones(codes.size, "f4"), at), (len(numbers), ends[-1]))
        design = _Design((numbers - centres) / scales, levels)

        fit_on_split = _under_prior if _has_few_labels(job) else _along_path
        penalty, weights, held_out = fit_on_split(job, design, objective, start)
        if np.isfinite(penalty) and not job.deadline.passed:
            weights = design.solved(objective, start, penalty, weights)

        bias, slopes, *effects = np.split(weights, [1, *(1 + len(scales) + ends[:-1])])
        slopes = slopes / scales[:, None]
        model = LinearModel(job.feature_map.rises, slopes, tuple(effects), bias - centres @ slopes)
        predictor = Linked(model, objective.link, trend)
        return MemberFit(predictor, predictor.of(held_out))


class _SplitFit(NamedTuple):
    """A fit on a split's training rows, and its outputs for the test rows: (rows, outputs)."""

    penalty: float
    weights: np.ndarray
    held_out: np.ndarray


def _columns(job: MemberJob) -> int:
    return job.features.numbers.shape[1] + job.features.codes.shape[1]


def _has_few_labels(job: MemberJob) -> bool:
    """Whether the table is one of classes, and neither long nor wide."""
    targets = job.targets
    has_few_classes = 0 < targets.classes <= TUNING.most_outputs
    is_narrow = 0 < _columns(job) < TUNING.many_columns
    return has_few_classes and is_narrow and len(targets) <= TUNING.few_labelled_rows


def _under_prior(
    job: MemberJob, design: "_Design", objective: Objective, start: np.ndarray
) -> _SplitFit:
    """Each weight has a prior variance of 1 / columns, so that a logit has one of about 1."""
    train, test = job.split
    penalty = float(_columns(job))
    zeros = design.zero_weights(outputs=len(start))
    weights = design[train].solved(objective[train], start[:, train], penalty, zeros)
    return _SplitFit(penalty, weights, (start[:, test] + design[test].outputs(weights)).T)


def _along_path(
    job: MemberJob, design: "_Design", objective: Objective, start: np.ndarray
) -> _SplitFit:
    """The penalty falls from infinity, until the held-out rows gain no more."""
    train, test = job.split
    known = design[train]
    held_out = design[test]
    stopping = EarlyStopping(job, objective, start)
    path = [design.zero_weights(outputs=len(start))]
    penalties = [np.inf, *(_PENALTIES * _columns(job) * objective.unit)]
    for step, penalty in enumerate(penalties[1:], 1):
        if job.deadline.passed or step > stopping.best_step + 2:
            break
        path.append(known.solved(objective[train], start[:, train], penalty, path[-1]))
        stopping.is_best(step, start[:, test] + held_out.outputs(path[-1]))
    return _SplitFit(penalties[stopping.best_step], path[stopping.best_step], stopping.held_out)


@dataclass(frozen=True, eq=False)
class _Design:
    """Its weights have a line for the bias, each number and each level."""

    numbers: np.ndarray
    levels: Any  # a CSR array

    def __getitem__(self, rows: np.ndarray) -> "_Design":
        return _Design(self.numbers[rows], self.levels[rows])

    def zero_weights(self, outputs: int) -> np.ndarray:
        return np.zeros((1 + self.numbers.shape[1] + self.levels.shape[1], outputs))

    def outputs(self, weights: np.ndarray) -> np.ndarray:
        bias, slopes, effects = np.split(weights.astype("f4"), [1, 1 + self.numbers.shape[1]])
        return (bias + self.numbers @ slopes + self.levels @ effects).T

    def solved(
        self, objective: Objective, offsets: np.ndarray, penalty: float, start: np.ndarray
    ) -> np.ndarray:
        """By nonlinear conjugate gradients (Polak and Ribière), with Newton's step along each."""
        weights, f = start.copy(), offsets + self.outputs(start)
        penalties = np.append(1e-3, np.full(len(weights) - 1, penalty))[:, None]
        direction = last = np.zeros_like(weights)
        for _ in range(_ITERATIONS):
            slopes, curvatures = (each.T for each in objective.derivatives(f))
            parts = slopes.sum(axis=0), self.numbers.T @ slopes, self.levels.T @ slopes
            gradient = np.vstack(parts) + penalties * weights
            carried = np.vdot(gradient, gradient - last) / (np.vdot(last, last) or np.inf)
            direction, last = max(carried, 0) * direction - gradient, gradient
            change = self.outputs(unit := direction / (np.abs(direction).max() or 1))
            bend = np.vdot(curvatures.T, change**2) + np.vdot(penalties * unit, unit)
            length = -np.vdot(gradient, unit) / (bend or np.inf)
            weights, f = weights + length * unit, f + np.float32(length) * change
            if bend * length**2 < _SETTLED * objective.unit:
                break
        return weights
