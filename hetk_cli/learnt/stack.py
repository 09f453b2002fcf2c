"""The members are fitted, and their held-out predictions settle their shares and the calibration.

This is stacking (Wolpert, 1992; Breiman, 1996). Every member is fitted once for each split, so all
are judged alike: on the same rows, which played no part in learning them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.targets import Targets
from hetk_cli.encoding.units import Split
from hetk_cli.kernels.cpu.threads import side_by_side, thread_count
from hetk_cli.learnt.approximation import Approximation
from hetk_cli.learnt.kernel import LearntKernel
from hetk_cli.learnt.members import Member, MemberFit, MemberJob
from hetk_cli.learnt.tuning import TUNING
from hetk_cli.models.features import FeatureMap
from hetk_cli.models.learners.base import Fit, Job
from hetk_cli.models.postprocessing.calibration import Calibrated, calibrate
from hetk_cli.models.predictors import Predictor, log_softmax, scores_of
from hetk_cli.solvers.limits import Deadline
from hetk_cli.solvers.solution import Report
from hetk_cli.storable import storable

_WORTH_THREADS = 150  # rows, below which a step is mostly the interpreter's work


@storable
@dataclass(frozen=True, eq=False)
class Stack(Predictor):
    """bias + Σ weight·member. For classes a calibration follows, unless it `is_calibrated`."""

    members: tuple[Predictor, ...]
    weights: np.ndarray
    bias: np.ndarray
    is_calibrated: bool = False

    def scores(self, rows: Rows) -> np.ndarray:
        scores = np.tile(self.bias, (len(rows), 1, 1))
        for member, weight in zip(self.members, self.weights, strict=True):
            if weight:
                scores += weight * member.scores(rows)
        return log_softmax(scores) if self.is_calibrated and len(self.bias) > 1 else scores

    def cost_per_row(self) -> float:
        return sum(member.cost_per_row() for member in self.members)


def fit_stack(members: Sequence[Member], job: Job, steps: int | None) -> Fit:
    deadline, targets = Deadline(job.limits.seconds), job.targets.with_unit_weights()
    seconds = job.limits.seconds * (1 - TUNING.time_share)
    approximation = Approximation.within(len(targets), job.limits.memory, seconds)
    # Cells part the rows of a level, and its mean then tells each of them about the others.
    feature_map = FeatureMap.fit(job.rows, targets, with_means=bool(approximation.centres))
    features, splits = feature_map.transform(job.rows), _splits(targets, job.seed)
    by_split = [feature_map.out_of_fold(features, targets, each.train, job.seed) for each in splits]
    pairs = [(i, j) for i in range(len(members)) for j in range(len(splits))]
    threads = thread_count() if len(targets) >= _WORTH_THREADS else 1

    def fit(turn: int) -> MemberFit:
        (i, j), rounds = pairs[turn], -(-(len(pairs) - turn) // threads)
        rng, own = np.random.default_rng([job.seed, i, j]), deadline.share(1 / rounds)
        data = feature_map, by_split[j], targets, splits[j], len(splits) == 1
        return members[i].fit(MemberJob(*data, approximation, steps, own, rng))

    fits = side_by_side(fit, len(pairs), threads, deadline.cancel)
    scores = np.full((len(members), len(targets), targets.outputs), np.nan)
    for (i, j), each in zip(pairs, fits, strict=True):
        scores[i, splits[j].test] = each.held_out
    # Where time ran out for one member, another stands in for it.
    scores = np.where(np.isnan(scores), np.fmax.reduce(scores), scores)
    predictor, shares, held_out = _stacked(fits, scores, targets)

    weights = shares.repeat(len(splits)) / len(splits)
    components = (
        replace(component, amplitude=float(weight * component.amplitude))
        for each, weight in zip(fits, weights, strict=True)
        for component in (each.kernel.components if each.kernel else ())
    )
    solver = "nystrom+cells" if approximation.centres else "cholesky"
    report = Report(solver, not deadline.was_missed, deadline.elapsed)
    return Fit(predictor, [report], None, held_out, feature_map, LearntKernel(tuple(components)))


def _splits(targets: Targets, seed: int) -> list[Split]:
    """As many as hold out enough units. With nothing to hold out, one that trains on all rows."""
    chosen = targets.units.splits_holding(TUNING.enough_units, TUNING.folds, seed)
    return chosen or [Split(np.arange(len(targets)), np.arange(0))]


def _stacked(
    fits: Sequence[MemberFit], scores: np.ndarray, targets: Targets
) -> tuple[Predictor, np.ndarray, np.ndarray]:
    """The predictor, each member's share, and the stack's held-out scores, from the members'."""
    known, splits = np.flatnonzero(np.isfinite(scores[0, :, 0])), len(fits) // len(scores)
    shares, bias = np.full(len(scores), 1 / len(scores)), np.zeros(targets.outputs)
    calibration = None
    if len(known) and targets.classes:
        # The curve acts on the evidence for each class, apart from how common it is.
        rates = np.bincount(targets.values, targets.weights) / len(targets)
        bias, counts = -scores_of(rates), np.full(len(scores), TUNING.prior_count)
        evidence, prior = scores[:, known] + bias, (counts, -bias, TUNING.class_bias_std)
        calibration, shares = calibrate(evidence, targets[known], *prior)
    elif len(known) and targets.times is None:  # or one period's luck would shift all later ones
        shares, bias = _least_squares(scores[:, known, 0], targets[known])
    weights = shares.repeat(splits) / splits
    stack = Stack(tuple(each.predictor for each in fits), weights, bias)
    held_out = np.tensordot(shares, scores, 1) + bias
    if calibration:
        held_out[known] = calibration(held_out[known])
    return Calibrated(stack, calibration) if calibration else stack, shares, held_out


def _least_squares(held_out: np.ndarray, targets: Targets) -> tuple[np.ndarray, np.ndarray]:
    """Weights of zero or more, drawn towards the plain mean; and the bias."""
    y, members = targets.values, len(held_out)
    centres, mean = targets.average(held_out.T), targets.average(y)
    roots = np.sqrt(targets.row_weights) / (np.abs(y - mean).max() or 1.0)
    given, wanted = (held_out - centres[:, None]) * roots, (y - mean) * roots
    pull = np.sqrt(TUNING.pull_to_mean * np.square(given - wanted).sum(axis=1).min()) + 1e-9
    system = np.vstack([given.T, pull * np.eye(members)])
    weights = scipy.optimize.nnls(system, np.append(wanted, np.full(members, pull / members)))[0]
    return weights, np.array([mean - weights @ centres])
