"""How far a stack is grown: at the standard effort, or at the best that time allows."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hetk_cli.auto.features.feature_map import FeatureMap
from hetk_cli.auto.gp.member import GaussianProcess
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


@dataclass(frozen=True, kw_only=True)
class Effort:
    """The `members` of a stack. At the best effort there are `further` ones, and more splits.

    `steps` is the user's `metric_steps`.
    """

    members: Sequence[Member]
    further: Sequence[Member] = ()
    steps: int | None = None

    def stack(
        self, request: FitRequest, splits: list[Split], feature_map: FeatureMap | None = None
    ) -> FitResult:
        """Fit a stack on as many of the `splits` as it needs. By default it maps the features."""
        if not self.further:
            counts = self._standard_counts(request.targets, splits)
            del splits[counts.bagged :]  # each lists every row
            return self._standard(Stacking(request, splits, self.steps, feature_map), counts)
        stages = _stages(self.members, self.further, request.targets, splits)
        return _best(
            Stacking(request, splits, self.steps, feature_map), stages, request, len(splits)
        )

    def scored_splits(self, targets: Targets, splits: list[Split]) -> int:
        """On how many of the `splits` every member is fitted, at most."""
        units = TUNING.best_units if self.further else TUNING.enough_units
        return targets.units.needed_to_hold(units, splits)

    def has(self, name: str) -> bool:
        return any(member.name == name for member in self.members)

    def process(self, name: str) -> GaussianProcess:
        """The member of this name, which is known to be a Gaussian process."""
        (member,) = (member for member in self.members if member.name == name)
        assert isinstance(member, GaussianProcess)
        return member

    def with_member(self, new: Member) -> "Effort":
        """With this member in place of the one that has its name."""
        return replace(self, members=[new if old.name == new.name else old for old in self.members])

    def _standard_counts(self, targets: Targets, splits: list[Split]) -> SplitCounts:
        """As few splits as hold out enough rows to judge the members."""
        scored = self.scored_splits(targets, splits)
        bagged = targets.units.needed_to_hold(TUNING.bagged_units, splits)
        if len(targets) <= TUNING.most_rows_to_bag:
            bagged = max(bagged, min(TUNING.fewest_bagged, len(splits)))
        return SplitCounts(scored=scored, bagged=max(scored, bagged))

    def _standard(self, stacking: Stacking, counts: SplitCounts) -> FitResult:
        has_finals = counts.scored > 1 or not stacking.approximation.centres
        deadline = stacking.deadline.share(_BEFORE_FINALS if has_finals else 1)
        stacking.grow(self.members, counts, deadline)
        return stacking.finish(stacking.approximation)


def splits_for(targets: Targets, effort: Effort, seed: int) -> list[Split]:
    """The validation splits. With nothing to hold out, there is one that trains on all rows."""
    if targets.times is None:
        fewest = TUNING.best_folds if effort.further else TUNING.folds
        count = int(np.clip(len(targets.units) / TUNING.fold_rows, fewest, TUNING.most_folds))
    else:
        count = TUNING.folds  # long periods test long horizons
    return targets.units.splits(count, seed) or [Split.whole(len(targets))]


def _best(stacking: Stacking, stages: list[_Stage], request: FitRequest, folds: int) -> FitResult:
    """A stage starts only if it is likely to end in time, so there is always a whole stack."""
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
            f"{folds} folds."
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
