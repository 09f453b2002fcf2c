"""How far a stack is grown: at the standard effort, or at the best that time allows."""

import logging
import math
from collections.abc import Sequence

import numpy as np

from hetk_cli.auto.members import Member
from hetk_cli.auto.stack.stacking import Extent, Stacking
from hetk_cli.auto.tuning import TUNING
from hetk_cli.models.learners.base import Fit, Job
from hetk_cli.runtime.limits import Deadline
from hetk_cli.targets.targets import Targets
from hetk_cli.targets.units import Split

log = logging.getLogger(__name__)

_BEFORE_FINALS = 0.7  # the share of a time limit in which a stack may grow
_MARGIN = 1.3  # on the time that a further stage is expected to take


def standard_stack(members: Sequence[Member], job: Job, steps: int | None) -> Fit:
    splits = _splits(job.targets, TUNING.folds, job.seed)
    count = job.targets.units.needed_to_hold(TUNING.enough_units, splits)
    extent = Extent(
        count, max(count, job.targets.units.needed_to_hold(TUNING.bagged_units, splits))
    )
    del splits[extent.bagged :]  # each lists every row
    stacking = Stacking(job, splits, steps)
    has_finals = count > 1 or not stacking.approximation.centres
    stacking.grow(members, extent, stacking.deadline.share(_BEFORE_FINALS if has_finals else 1))
    return stacking.finished(stacking.approximation)


def best_stack(
    members: Sequence[Member], further: Sequence[Member], job: Job, steps: int | None
) -> Fit:
    """The `members`; then the `further` ones; then more splits for those with a share.

    A stage starts only if it is likely to end in time, so there is always a whole stack.
    """
    splits = _splits(job.targets, TUNING.best_folds, job.seed)
    first = job.targets.units.needed_to_hold(TUNING.enough_units, splits)
    judged = job.targets.units.needed_to_hold(TUNING.best_units, splits)
    stages = [(members, Extent(first, first)), (further, Extent(first, first))]
    counts = range(first + 1, min(max(judged, TUNING.best_splits), len(splits)) + 1)
    stages += [((), Extent(min(count, judged), count)) for count in counts]
    stacking, pace = Stacking(job, splits, steps), 0.0
    deadline = stacking.deadline.share(_BEFORE_FINALS)
    for stage, (new, extent) in enumerate(stages, 1):
        cost = sum(member.cost for member, _ in stacking.pending(new, extent))
        if _MARGIN * pace * cost > deadline.left:
            log.info(f"Stopping before stage {stage} of {len(stages)}, to keep to the time limit.")
            break
        clock = Deadline(math.inf)
        stacking.grow(new, extent, deadline)
        pace = clock.elapsed / cost if cost else pace
        log.info(
            f"Stage {stage} of {len(stages)}, after {stacking.deadline.elapsed:.0f} s: "
            f"{len(stacking.fits)} members have a share, on {extent.bagged} of {len(splits)} folds."
        )
    limits = job.limits.memory, stacking.deadline.left * (1 - TUNING.time_share) / 2
    return stacking.finished(stacking.approximation.finer(job.rows.size, *limits))


def _splits(targets: Targets, fewest: int, seed: int) -> list[Split]:
    """With nothing to hold out, one that trains on all rows."""
    count = int(np.clip(len(targets.units) / TUNING.fold_rows, fewest, TUNING.most_folds))
    count = count if targets.times is None else TUNING.folds  # long periods test long horizons
    return targets.units.splits(count, seed) or [Split(np.arange(len(targets)), np.arange(0))]
