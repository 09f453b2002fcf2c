"""How far a stack is grown: at the standard effort, or at the best that time allows."""

import logging
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hetk_cli.auto.members import Member
from hetk_cli.auto.stack.stacking import SplitCounts, Stacking
from hetk_cli.auto.tuning import TUNING
from hetk_cli.models.learners.base import FitRequest, FitResult
from hetk_cli.runtime.limits import Deadline
from hetk_cli.targets.targets import Targets
from hetk_cli.targets.units import Split

log = logging.getLogger(__name__)

_BEFORE_FINALS = 0.7  # the share of a time limit in which a stack may grow
_MARGIN = 1.3  # on the time that a further stage is expected to take


class _Stage(NamedTuple):
    """Members that join the stack, and the splits to which all its members are then brought."""

    members: Sequence[Member]
    counts: SplitCounts


def standard_stack(members: Sequence[Member], request: FitRequest, steps: int | None) -> FitResult:
    """Fit the members on as few splits as hold out enough rows to judge them."""
    units = request.targets.units
    splits = _splits(request.targets, fewest=TUNING.folds, seed=request.seed)
    scored = units.needed_to_hold(TUNING.enough_units, splits)
    bagged = units.needed_to_hold(TUNING.bagged_units, splits)
    bagged = max(scored, bagged, min(TUNING.fewest_bagged, len(splits)))
    del splits[bagged:]  # each lists every row

    stacking = Stacking(request, splits, steps)
    has_finals = scored > 1 or not stacking.approximation.centres
    deadline = stacking.deadline.share(_BEFORE_FINALS if has_finals else 1)
    stacking.grow(members, SplitCounts(scored=scored, bagged=bagged), deadline)
    return stacking.finish(stacking.approximation)


def best_stack(
    members: Sequence[Member], further: Sequence[Member], request: FitRequest, steps: int | None
) -> FitResult:
    """Fit the `members`, then the `further` ones, then more splits for those with a share.

    A stage starts only if it is likely to end in time, so there is always a whole stack.
    """
    splits = _splits(request.targets, fewest=TUNING.best_folds, seed=request.seed)
    stages = _stages(members, further, request.targets, splits)
    stacking = Stacking(request, splits, steps)
    deadline = stacking.deadline.share(_BEFORE_FINALS)
    seconds_per_cost = 0.0
    for number, stage in enumerate(stages, start=1):
        cost = sum(member.cost for member, _ in stacking.pending(stage.members, stage.counts))
        if _MARGIN * seconds_per_cost * cost > deadline.left:
            log.info(f"Stopping before stage {number} of {len(stages)}, to keep to the time limit.")
            break
        stopwatch = Deadline(math.inf)
        stacking.grow(stage.members, stage.counts, deadline)
        if cost:
            seconds_per_cost = stopwatch.elapsed / cost
        log.info(
            f"Stage {number} of {len(stages)}, after {stacking.deadline.elapsed:.0f} s: "
            f"{len(stacking.fits)} members have a share, on {stage.counts.bagged} of "
            f"{len(splits)} folds."
        )
    finer = stacking.approximation.finer(
        request.rows.size,
        memory=request.limits.memory,
        seconds=stacking.deadline.left * (1 - TUNING.time_share) / 2,
    )
    return stacking.finish(finer)


def _stages(
    members: Sequence[Member], further: Sequence[Member], targets: Targets, splits: list[Split]
) -> list[_Stage]:
    first = targets.units.needed_to_hold(TUNING.enough_units, splits)
    most_scored = targets.units.needed_to_hold(TUNING.best_units, splits)
    most_bagged = min(max(most_scored, TUNING.best_splits), len(splits))
    at_first = SplitCounts(scored=first, bagged=first)
    stages = [_Stage(members, at_first), _Stage(further, at_first)]
    for count in range(first + 1, most_bagged + 1):
        stages.append(_Stage((), SplitCounts(scored=min(count, most_scored), bagged=count)))
    return stages


def _splits(targets: Targets, fewest: int, seed: int) -> list[Split]:
    """The validation splits. With nothing to hold out, there is one that trains on all rows."""
    if targets.times is None:
        count = int(np.clip(len(targets.units) / TUNING.fold_rows, fewest, TUNING.most_folds))
    else:
        count = TUNING.folds  # long periods test long horizons
    return targets.units.splits(count, seed) or [Split.whole(len(targets))]
