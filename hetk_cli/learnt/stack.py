"""The members are fitted, and their held-out predictions settle their shares and the calibration.

This is stacking (Wolpert, 1992; Breiman, 1996). Every member is fitted once for each split, so all
are judged alike: on the same rows, which played no part in learning them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from hetk_cli.data.roles.likelihood import WITH_LOG_LINK
from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.targets import Targets
from hetk_cli.encoding.units import Split
from hetk_cli.kernels.cpu.threads import side_by_side, thread_count
from hetk_cli.learnt.approximation import Approximation
from hetk_cli.learnt.kernel import LearntKernel
from hetk_cli.learnt.likelihoods import student_weights
from hetk_cli.learnt.members import Member, MemberFit, MemberJob
from hetk_cli.learnt.tuning import TUNING
from hetk_cli.models.features import FeatureMap
from hetk_cli.models.learners.base import Fit, Job
from hetk_cli.models.metrics import TWEEDIE_POWER
from hetk_cli.models.postprocessing.calibration import Calibrated, calibrate
from hetk_cli.models.predictors import LogLink, NotNegative, Predictor, log_softmax, scores_of
from hetk_cli.solvers.limits import Deadline
from hetk_cli.solvers.solution import Report
from hetk_cli.storable import storable

_BALANCED_ROWS = 100_000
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

    def covariances(self, rows: Rows) -> np.ndarray | None:
        """Those of a mixture of the members, whose disagreement is doubt too."""
        own = [member.covariances(rows) for member in self.members]
        if any(each is None for each in own):
            return None
        shares = self.weights / (self.weights.sum() or 1)
        means = np.array([member.scores(rows)[:, 0, 0] for member in self.members])
        means -= shares @ means
        return np.tensordot(shares, np.array(own), 1) + (shares * means.T) @ means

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
    if targets.likelihood in WITH_LOG_LINK:
        predictor, held_out = _balanced(predictor, held_out, by_split[0], targets)
    elif not targets.classes and targets.values.min() >= 0:
        predictor, held_out = NotNegative(predictor), np.maximum(held_out, 0)

    weights = shares.repeat(len(splits)) / len(splits)
    components = (
        replace(component, amplitude=float(weight * component.amplitude))
        for each, weight in zip(fits, weights, strict=True)
        for component in (each.kernel.components if each.kernel else ())
    )
    solver = "nystrom+cells" if approximation.centres else "cholesky"
    report = Report(solver, not deadline.was_missed, deadline.elapsed)
    kernel, similarity = LearntKernel(tuple(components)), _similarity(fits, feature_map)
    return Fit(predictor, [report], None, held_out, feature_map, kernel, splits, similarity)


def _similarity(fits: Sequence[MemberFit], feature_map: FeatureMap) -> LearntKernel | None:
    """The first component, blind to target means: a training row's hold its own target."""
    if (kernel := next((each.kernel for each in fits if each.kernel), None)) is None:
        return None
    rises, means = kernel.components[0].rises.copy(), sum(m.shape[1] for m in feature_map.means)
    rises[len(rises) - means :] = 0
    return LearntKernel((replace(kernel.components[0], rises=rises),))


def _balanced(
    stack: Predictor, held_out: np.ndarray, features: Rows, targets: Targets
) -> tuple[Predictor, np.ndarray]:
    """A predictor of the mean whose total over the training rows is the true one, as a GLM's is."""
    assert isinstance(stack, Stack)
    some = slice(None, None, 1 + len(targets) // _BALANCED_ROWS)
    predicted = targets[some].average(LogLink(stack).scores(features[some])[:, 0, 0])
    shift = np.log(max(targets.average(targets.values), 1e-9) / predicted)
    return LogLink(replace(stack, bias=stack.bias + shift)), LogLink.undo(held_out + shift)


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
    elif len(known):
        shares, bias = _least_squares(
            scores[:, known, 0], _working(scores[:, known, 0], targets[known])
        )
    weights = shares.repeat(splits) / splits
    stack = Stack(tuple(each.predictor for each in fits), weights, bias)
    held_out = np.tensordot(shares, scores, 1) + bias
    if calibration:
        held_out[known] = calibration(held_out[known])
    return Calibrated(stack, calibration) if calibration else stack, shares, held_out


def _working(held_out: np.ndarray, targets: Targets) -> Targets:
    """Values and weights on which least squares takes one step of IRLS, from the plain mean."""
    y, weights, scores = targets.values, targets.row_weights, held_out.mean(axis=0)
    if targets.likelihood == "student":
        return replace(targets, weights=weights * student_weights(y - scores))
    if targets.likelihood in WITH_LOG_LINK:
        means, power = LogLink.undo(scores), 1 if targets.likelihood == "poisson" else TWEEDIE_POWER
        targets = replace(
            targets, values=scores + y / means - 1, weights=weights * means ** (2 - power)
        )
    return targets.with_unit_weights()


def _least_squares(held_out: np.ndarray, targets: Targets) -> tuple[np.ndarray, np.ndarray]:
    """Weights of zero or more, drawn towards the plain mean; and the bias.

    In time order they sum to 1 and there is no bias, or one period's luck would shift all others.
    """
    y, members = targets.values, len(held_out)
    centres, mean = targets.average(held_out.T), targets.average(y)
    if targets.times is not None:
        held_out, y, centres, mean = held_out - y, 0 * y, 0 * centres, 0 * mean
    roots = np.sqrt(targets.row_weights) / (np.abs(held_out - centres[:, None]).max() or 1.0)
    given, wanted = (held_out - centres[:, None]) * roots, (y - mean) * roots
    pull = np.sqrt(TUNING.pull_to_mean * np.square(given - wanted).sum(axis=1).min()) + 1e-9
    system = np.vstack([given.T, pull * np.eye(members)])
    wanted = np.append(wanted, np.full(members, pull / members))
    if targets.times is not None:
        system, wanted = (
            np.vstack([system, np.full(members, 1e3 * pull)]),
            np.append(wanted, 1e3 * pull),
        )
    weights = scipy.optimize.nnls(system, wanted)[0]
    weights /= weights.sum() if targets.times is not None else 1
    return weights, np.array([mean - weights @ centres])
