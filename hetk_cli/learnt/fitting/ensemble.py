"""The whole of an `auto` fit: learn each member's metrics, fit it to all rows, and blend."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hetk_cli.encoding.folds import assign_folds, most_folds
from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.targets import Targets
from hetk_cli.kernels.cpu.blas import limit_blas
from hetk_cli.kernels.cpu.threads import on_threads, thread_count
from hetk_cli.learnt.encoding import LearntEncoder
from hetk_cli.learnt.features import FeatureMaker
from hetk_cli.learnt.fitting.blending import blend
from hetk_cli.learnt.fitting.clock import Clock
from hetk_cli.learnt.fitting.descent import Descent, distinct_groups
from hetk_cli.learnt.fitting.designs import Design, designs_for
from hetk_cli.learnt.fitting.losses import Squares
from hetk_cli.learnt.fitting.plan import SMALL_TABLE, Effort, Plan
from hetk_cli.learnt.fitting.solving import Solved, Solver
from hetk_cli.learnt.metric import averaged
from hetk_cli.learnt.predictor import Blend, normalised
from hetk_cli.models.learners.base import Fit, Job
from hetk_cli.solvers.solution import Report

_FOLDS = 4
_TINY_TABLE = 100
_LONG_TABLE = 50_000  # rows, beyond which a level's are spread over too many cells to be pooled
_DESCENT_SHARE = 0.5  # of a time limit
_WORTH_THREADS = 150  # rows, below which a step is mostly the interpreter's work


@dataclass(frozen=True, eq=False)
class _Trial:
    """One member in the making. Its metrics learn from `rows`, and it is judged on `judged`."""

    design: Design
    loss: Squares
    rows: np.ndarray
    judged: np.ndarray
    rng: np.random.Generator


def fit_ensemble(job: Job, steps: int | None) -> Fit:
    clock, raw, targets = Clock(job.limits.seconds), job.rows, job.targets
    if (order := _standard_order(raw, targets)) is not None:
        raw, targets = raw[order], replace(targets[order], weights=None)
    weights, groups = targets.row_weights / targets.row_weights.mean(), distinct_groups(targets)
    plan = Plan.within(len(raw), job.limits.memory, clock.seconds * (1 - _DESCENT_SHARE))
    maker, features = FeatureMaker.fit(raw, targets if len(raw) > _LONG_TABLE else None, job.seed)
    designs, splits = designs_for(targets), _splits(targets, job.seed)
    trials = [
        _Trial(
            design, design.loss(targets, weights), *split, np.random.default_rng([job.seed, i, j])
        )
        for i, design in enumerate(designs)
        for j, split in enumerate(splits)
    ]
    effort = Effort.suiting(len(raw), steps)

    def learn(trial: _Trial, clock: Clock) -> tuple[_Trial, Any]:
        descent = Descent(maker, features, trial.loss, groups, trial.rng)
        return trial, descent.run(trial.design.starts, trial.rows, effort, clock)

    def solve(learnt: tuple[_Trial, Any], clock: Clock) -> Solved:
        trial, (metrics, penalty) = learnt
        return Solver(metrics, penalty, features, trial.loss, groups, clock).solve(plan, trial.rng)

    threads = thread_count() if len(raw) >= _WORTH_THREADS else 1
    with limit_blas(1):  # so that the number of threads changes no step
        learnt = _side_by_side(learn, trials, threads, clock.share(_DESCENT_SHARE))
    # With cores to spare, one large fit at a time can use them all.
    threads = threads if threads <= len(trials) or len(raw) <= SMALL_TABLE else 1
    solved = _side_by_side(solve, learnt, threads, clock)

    links = [trial.design.link(trial.loss) for trial in trials]
    held_out = np.empty((len(designs), len(raw), targets.outputs))
    for k, (trial, link, each) in enumerate(zip(trials, links, solved, strict=True)):
        held_out[k // len(splits), trial.judged] = link(each.held_out[trial.judged])
    shares, bias = blend(held_out, targets, weights)
    bias = bias + _tilt(job)
    members, by_member = tuple(each.member for each in solved), shares.repeat(len(splits))
    predictor = Blend(maker, features, members, tuple(links), by_member / len(splits), bias)
    scores = normalised(np.tensordot(shares, held_out, 1) + bias)
    given = slice(None) if order is None else np.unique(order, return_index=True)[1]
    solver, train_scores = "nystrom+cells", None
    if not plan.centres:
        fitted = np.array([link(each.fitted) for link, each in zip(links, solved, strict=True)])
        solver = "cholesky"
        train_scores = normalised(np.tensordot(predictor.weights, fitted, 1) + bias)[given, None]
    report = Report(solver, not clock.ran_out.is_set(), clock.elapsed)
    overall = averaged([metric for each in members for metric in each.metrics])
    likeness = LearntEncoder.of(maker, overall, features)
    return Fit(predictor, [report], train_scores, scores[given], likeness)


def _standard_order(raw: Rows, targets: Targets) -> np.ndarray | None:
    """A tiny table's rows, sorted, and each repeated as its weight says. `None` for other tables.

    With so few rows the folds matter, and should not hang on how the table is written down.
    """
    weights = targets.row_weights
    if weights.sum() > _TINY_TABLE or (weights % 1).any():
        return None
    order = np.lexsort([targets.values, *raw.codes.T, *raw.numbers.T])
    return order.repeat(weights[order].astype(np.intp))


def _splits(targets: Targets, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each member of a design: the rows that its metrics learn from, and those that judge it.

    On a small table the metrics overfit, which would flatter the calibration. So each member's
    metrics go without one fold, and the mean of these members is steadier too.
    """
    everything = np.arange(len(targets))
    if len(targets) > SMALL_TABLE or most_folds(targets) < _FOLDS:
        return [(everything, everything)]
    folds = assign_folds(targets, _FOLDS, seed)
    return [(everything[folds != k], everything[folds == k]) for k in np.unique(folds)]


def _side_by_side(
    run: Callable[[Any, Clock], Any], pieces: Sequence[Any], threads: int, clock: Clock
) -> list[Any]:
    """`run` on each piece, with a fair share of the time. One that fails stops the others."""

    def timed(k: int) -> Any:
        try:
            return run(pieces[k], clock.share(1 / -(-(len(pieces) - k) // threads)))
        except BaseException:
            clock.stopped.set()
            raise

    if threads == 1:
        return [timed(k) for k in range(len(pieces))]
    try:
        with limit_blas(1):
            return on_threads(timed, range(len(pieces)), work=1e12)
    except BaseException:
        clock.stopped.set()
        raise


def _tilt(job: Job) -> np.ndarray | float:
    """What class weights add to the scores: they multiply each class's odds."""
    if not (targets := job.targets).classes:
        return 0.0
    logs = np.log(
        np.bincount(targets.values, job.weights) / np.bincount(targets.values, targets.row_weights)
    )
    return np.diff(logs) if targets.classes == 2 else logs
