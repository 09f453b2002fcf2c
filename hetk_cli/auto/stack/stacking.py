"""The members are fitted, and their held-out predictions settle their shares and the calibration.

This is stacking (Wolpert, 1992; Breiman, 1996). Every member is fitted once for each split, so all
are judged alike: on the same rows, which played no part in learning them.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hetk_cli.auto.features.feature_map import FeatureMap, Features
from hetk_cli.auto.gp.approximation import Approximation
from hetk_cli.auto.gp.kernel import LearntKernel
from hetk_cli.auto.gp.likelihoods import positive_mean
from hetk_cli.auto.members import Member, MemberFit, MemberJob
from hetk_cli.auto.stack.predictor import Stack
from hetk_cli.auto.stack.repeats import with_repeats
from hetk_cli.auto.stack.shares import Blend, best_blend
from hetk_cli.auto.stack.workers import Piece, fitted
from hetk_cli.auto.tuning import TUNING
from hetk_cli.data.roles.likelihood import WITH_LOG_LINK
from hetk_cli.models.learners.base import Fit, Job
from hetk_cli.models.predictors import LogLink, NotNegative, Predictor
from hetk_cli.runtime.limits import Deadline
from hetk_cli.sampling import sample_positions
from hetk_cli.solvers.solution import Report
from hetk_cli.targets.units import Split
from hetk_cli.uncertainty.calibration import Calibrated

_BALANCED_ROWS = 100_000


class Extent(NamedTuple):
    """All members are `judged` on so many splits. Those that are `bagged` may have more."""

    judged: int
    bagged: int


class Stacking:
    """A stack that grows: by members, or by splits. `fits` has each member's, split by split."""

    def __init__(self, job: Job, splits: Sequence[Split], steps: int | None) -> None:
        self._job, self._steps, self._splits, self._memory = job, steps, splits, job.limits.memory
        self.deadline, self.targets = Deadline(job.limits.seconds), job.targets.with_unit_weights()
        seconds = job.limits.seconds * (1 - TUNING.time_share)
        self.approximation = Approximation.within(job.rows.size, job.limits.memory, seconds)
        # Cells part the rows of a level, and its mean then tells each of them about the others.
        self._map = FeatureMap.fit(job.rows, self.targets, bool(self.approximation.centres))
        self._features, self._by_split = self._map.transform(job.rows), list[Features]()
        self.fits: dict[Member, list[MemberFit]] = {}
        self._numbers: dict[Member, int] = {}  # which seed them

    def pending(self, members: Sequence[Member], extent: Extent) -> list[tuple[Member, int]]:
        """Each member and split that `grow` would fit."""
        return [
            (member, split)
            for member in [*self.fits, *members]
            for split in range(len(self.fits.get(member, ())), extent[member.is_bagged])
        ]

    def grow(self, members: Sequence[Member], extent: Extent, deadline: Deadline) -> None:
        """Bring its own members and these to that extent. Then drop those without a share."""
        for train, _ in self._splits[len(self._by_split) : max(extent)]:
            # Only the means change, so the last split's serve as well, and no copy is kept.
            self._features = self._map.out_of_fold(
                self._features, self.targets, train, self._job.seed
            )
            self._by_split.append(self._features)
        for member in members:
            self._numbers[member] = len(self._numbers)
            if member.suits(self._job_of(member, 0)):
                self.fits[member] = []
        pairs, self._judged = self.pending((), extent), self._splits[: extent.judged]
        pairs.sort(key=lambda pair: -pair[0].cost)
        pieces = [Piece(member, self._job_of(member, split)) for member, split in pairs]
        done = fitted(pieces, deadline, self._memory)
        for (member, split), fits in zip(pairs, done, strict=True):
            if split == len(self.fits[member]):  # time may have run out for an earlier one
                self.fits[member] += fits
        self.fits = {member: fits for member, fits in self.fits.items() if fits}
        self._settle_shares()

    def finished(self, approximation: Approximation) -> Fit:
        """The last fits use this `approximation`."""
        whole = Split(np.arange(len(self.targets)), np.arange(0))
        pieces = [
            Piece(
                m,
                replace(self._job_of(m, 0), split=whole, approximation=approximation),
                self.fits[m],
            )
            for m in sorted(self.fits, key=lambda each: -each.cost)
            if not m.is_bagged
        ]
        done = fitted(pieces, self.deadline, self._memory)
        finals = self.fits | {p.member: fits for p, fits in zip(pieces, done, strict=True) if fits}
        names, weights, fits = zip(
            *(
                (member.name, weight / len(finals[member]), fit)
                for member, weight in zip(self.fits, self.blend.weights, strict=True)
                for fit in finals[member]
            ),
            strict=True,
        )
        predictors = tuple(each.predictor for each in fits)
        shares = zip(self.fits, self.blend.shares, strict=True)
        stack = Stack(
            predictors,
            weights=np.array(weights),
            bias=self.blend.bias,
            names=names,
            named_shares=tuple((member.name, float(share)) for member, share in shares),
        )
        predictor, held_out = self._answering(stack)
        if self.targets.groups is not None:
            # As new rows get them: the splits' features have level means from other rows.
            features = self._map.transform(self._job.rows)
            predictor = with_repeats(predictor, features, self.targets, held_out)
        components = (
            replace(component, amplitude=float(weight * component.amplitude))
            for each, weight in zip(fits, weights, strict=True)
            for component in (each.kernel.components if each.kernel else ())
        )
        used = approximation if all(done) else self.approximation
        solver = "nystrom+cells" if used.centres else "cholesky"
        report = Report(solver, not self.deadline.was_missed, self.deadline.elapsed)
        kernel, splits = LearntKernel(tuple(components)), self._judged
        return Fit(
            predictor, [report], None, held_out, self._map, kernel, splits, self._similarity(fits)
        )

    def _job_of(self, member: Member, split: int) -> MemberJob:
        rng = np.random.default_rng([self._job.seed, self._numbers[member], split])
        data = self._map, self._by_split[split], self.targets, self._splits[split]
        limits = self._steps, self._memory / 2, self.deadline
        return MemberJob(*data, self.approximation, *limits, rng)

    def _settle_shares(self) -> None:
        """The best kernel stays whatever its share: variances and precedents come from it."""
        while True:
            scores = self._scores()
            counts = np.array([each.prior_count_on(self._job_of(each, 0)) for each in self.fits])
            self.blend: Blend = best_blend(scores, self.targets, counts)
            shares = dict(zip(self.fits, self.blend.shares, strict=True))
            kept = max(shares, key=lambda each: (bool(self.fits[each][0].kernel), shares[each]))
            idle = [m for m, share in shares.items() if share < TUNING.least_share and m != kept]
            if not idle:
                break
            self.fits = {member: fits for member, fits in self.fits.items() if member not in idle}
        self.held_out, known = np.full(scores.shape[1:], np.nan), np.isfinite(scores[0, :, 0])
        if known.any():
            self.held_out[known] = self.blend(scores[:, known])

    def _scores(self) -> np.ndarray:
        scores = np.full((len(self.fits), len(self.targets), self.targets.outputs), np.nan)
        for own, fits in zip(scores, self.fits.values(), strict=True):
            for (_, test), fit in zip(self._judged, fits, strict=False):
                own[test] = fit.held_out
        # Where time ran out for one member, the others stand in for it.
        is_known = np.isfinite(scores)
        with np.errstate(invalid="ignore"):
            return np.where(is_known, scores, np.nansum(scores, 0) / is_known.sum(axis=0))

    def _answering(self, stack: Stack) -> tuple[Predictor, np.ndarray]:
        """The predictor of probabilities or of the target, and its held-out scores."""
        targets, held_out = self.targets, self.held_out
        if self.blend.calibration:
            return Calibrated(stack, self.blend.calibration), held_out
        if targets.likelihood in WITH_LOG_LINK:  # the training total comes out true, as a GLM's
            some = sample_positions(len(targets), at_most=_BALANCED_ROWS)
            means = LogLink(stack).scores(self._by_split[0][some])[:, 0, 0]
            shift = np.log(positive_mean(targets) / targets[some].average(means))
            return LogLink(replace(stack, bias=stack.bias + shift)), LogLink.undo(held_out + shift)
        if not targets.classes and targets.values.min() >= 0:
            return NotNegative(stack), np.maximum(held_out, 0)
        return stack, held_out

    def _similarity(self, fits: Sequence[MemberFit]) -> LearntKernel | None:
        """The first component, blind to target means: a training row's hold its own target."""
        if (kernel := next((each.kernel for each in fits if each.kernel), None)) is None:
            return None
        rises, means = kernel.components[0].rises.copy(), sum(m.shape[1] for m in self._map.means)
        rises[len(rises) - means :] = 0
        return LearntKernel((replace(kernel.components[0], rises=rises),))
