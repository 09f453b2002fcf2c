"""The members are fitted, and their held-out predictions settle their shares and the calibration.

This is stacking (Wolpert, 1992; Breiman, 1996). Every member is fitted once for each split, so all
are judged alike: on the same rows, which played no part in learning them.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hetk_cli.auto.features.feature_map import FeatureMap, Features
from hetk_cli.auto.features.pairs import ColumnPair
from hetk_cli.auto.gp.approximation import Approximation
from hetk_cli.auto.gp.kernel import LearntKernel
from hetk_cli.auto.gp.likelihoods import positive_mean
from hetk_cli.auto.members import Member, MemberFit, MemberTask
from hetk_cli.auto.narrowing import Narrowing, is_wide
from hetk_cli.auto.screening import telling_pairs
from hetk_cli.auto.stack.predictor import Stack
from hetk_cli.auto.stack.repeats import with_repeats
from hetk_cli.auto.stack.shares import Blend, held_out_rows
from hetk_cli.auto.stack.straight_effects import extended
from hetk_cli.auto.stack.workers import Assignment, carry_out
from hetk_cli.auto.treatments import treatment_of
from hetk_cli.auto.tuning import TUNING
from hetk_cli.models.learners.base import FitRequest, FitResult
from hetk_cli.models.predictors import LogLink, NotNegative, Predictor
from hetk_cli.runtime.blas import limit_blas
from hetk_cli.runtime.limits import Deadline
from hetk_cli.sampling import sample_positions
from hetk_cli.solvers.solution import Report
from hetk_cli.targets.units import Split
from hetk_cli.uncertainty.calibration import Calibrated

_BALANCED_ROWS = 100_000


class SplitCounts(NamedTuple):
    """How many validation splits to fit.

    Every member is scored on the first `scored`. Members whose fits are averaged continue to
    `bagged`.
    """

    scored: int
    bagged: int

    def of(self, member: Member) -> int:
        return self.bagged if member.is_bagged else self.scored


class _WeightedFit(NamedTuple):
    """One of the fits that the finished stack adds up."""

    name: str
    weight: float
    fit: MemberFit


class Stacking:
    """A stack that grows, by members or by splits, until it is finished.

    `steps` is the user's `metric_steps`, which caps every member's training. Unless it is given a
    `feature_map`, it learns one.
    """

    # Set each time that it grows.
    _scored_splits: Sequence[Split]
    _blend: Blend
    _held_out: np.ndarray

    def __init__(
        self,
        request: FitRequest,
        splits: Sequence[Split],
        steps: int | None,
        feature_map: FeatureMap | None = None,
    ) -> None:
        self._request = request
        self._splits = splits
        self._steps = steps
        self._targets = request.targets.with_unit_weights()
        self.deadline = Deadline(request.limits.seconds)
        self.approximation = Approximation.within(
            request.rows.size,
            memory=request.limits.memory,
            seconds=request.limits.seconds * (1 - TUNING.time_share),
        )
        self._make_features(feature_map or self._own_map())
        if feature_map is None and (pairs := self._telling_pairs()):
            self._make_features(self._own_map(pairs))
        self._narrowings: dict[int, Narrowing] = {}  # by split
        self._seeds: dict[Member, int] = {}
        self.fits: dict[Member, list[MemberFit]] = {}  # one for each split so far

    def pending(self, members: Sequence[Member], counts: SplitCounts) -> list[tuple[Member, int]]:
        """Each member and split that `grow` would fit."""
        return [
            (member, split)
            for member in [*self.fits, *members]
            for split in range(len(self.fits.get(member, ())), counts.of(member))
        ]

    def grow(self, members: Sequence[Member], counts: SplitCounts, deadline: Deadline) -> None:
        """Add these members, bring all up to so many splits, and drop those without a share."""
        self._prepare_splits(counts.bagged)
        for member in members:
            self._seeds[member] = len(self._seeds)
            if member.suits(self._task(member)):
                self.fits[member] = []

        pending = sorted(self.pending((), counts), key=lambda pair: -pair[0].cost)
        assignments = [Assignment(member, self._task(member, split)) for member, split in pending]
        results = carry_out(assignments, deadline, memory=self._request.limits.memory)
        for (member, split), fits in zip(pending, results, strict=True):
            if split == len(self.fits[member]):  # time may have run out for an earlier one
                narrowing = self._narrowing(member, split)
                self.fits[member] += map(narrowing.widened, fits) if narrowing else fits
        self.fits = {member: fits for member, fits in self.fits.items() if fits}
        self._scored_splits = self._splits[: counts.scored]
        self._settle_shares()

    def finish(self, approximation: Approximation) -> FitResult:
        """Blend the members. Those that are not bagged are first refitted on all rows."""
        finals = self._final_fits(approximation)
        parts = []
        for member, weight in zip(self.fits, self._blend.weights, strict=True):
            fits = finals.get(member) or self.fits[member]
            parts += [_WeightedFit(member.name, weight / len(fits), fit) for fit in fits]

        predictor, held_out = self._in_terms_of_target(self._stack_of(parts))
        feature_map = self.feature_map
        if not any(member.reads_words for member in self.fits):
            feature_map = replace(feature_map, phrases=())
        if self._targets.groups is not None:
            # A new row is matched with equal training rows by its features. So these are made as a
            # new row's are, without the out-of-fold means that the splits use.
            features = feature_map.transform(self._request.rows)
            predictor = with_repeats(predictor, features, self._targets, held_out)

        # A member without a final fit keeps those under the first approximation.
        used = approximation if all(finals.values()) else self.approximation
        report = Report(
            solver="nystrom+cells" if used.centres else "cholesky",
            converged=not self.deadline.was_missed,
            seconds=self.deadline.elapsed,
        )
        return FitResult(
            predictor=predictor,
            reports=[report],
            held_out=held_out,
            encoder=feature_map,
            kernel=_blended_kernel(parts),
            splits=self._scored_splits,
            similarity=self._similarity(parts),
        )

    def _own_map(self, pairs: tuple[ColumnPair, ...] = ()) -> FeatureMap:
        rows = self._request.rows
        targets = self._targets
        # A level's rows may lie in different cells, and so not meet in a kernel. The level's mean
        # target, as a further number, makes up for that.
        has_cells = bool(self.approximation.centres)
        feature_map = FeatureMap.fit(rows, targets, with_means=has_cells, pairs=pairs)
        feature_map = feature_map.with_phrases(rows)
        # Past the training range, logits would grow sure and logarithms huge. In time order, a
        # column may only be standing in for time.
        if not (targets.kind.has_classes or targets.kind.has_log_link or targets.clock):
            feature_map = feature_map.with_open_ends()
        return feature_map

    def _make_features(self, feature_map: FeatureMap) -> None:
        self.feature_map = feature_map
        self._features = feature_map.transform(self._request.rows)
        self._features_by_split: list[Features] = []

    def _telling_pairs(self) -> tuple[ColumnPair, ...]:
        """Those of the first split's training rows. Along a clock, a ratio might only tell time."""
        if self._targets.clock is not None:
            return ()
        self._prepare_splits(1)
        task = self._task_with(np.random.default_rng(self._request.seed), split=0)
        return telling_pairs(self._request.rows.numbers, task)

    def _prepare_splits(self, count: int) -> None:
        for split in self._splits[len(self._features_by_split) : count]:
            # Splits differ only in their level means, so each can start from the last one's.
            self._features = self.feature_map.out_of_fold(
                self._features, self._targets, train=split.train, seed=self._request.seed
            )
            self._features_by_split.append(self._features)

    def _task(self, member: Member, split: int = 0) -> MemberTask:
        rng = np.random.default_rng([self._request.seed, self._seeds[member], split])
        task = self._task_with(rng, split)
        narrowing = self._narrowing(member, split)
        return narrowing.narrowed(task) if narrowing else task

    def _narrowing(self, member: Member, split: int = 0) -> Narrowing | None:
        """The numbers that the member reads on this split, unless it reads all."""
        if not (member.is_narrowed and member.clock is None and is_wide(self.feature_map.layout)):
            return None
        if split not in self._narrowings:
            rng = np.random.default_rng([self._request.seed, split])
            with limit_blas(1):  # so that the number of cores tips no choice
                self._narrowings[split] = Narrowing.of(self._task_with(rng, split))
        return self._narrowings[split]

    def _task_with(self, rng: np.random.Generator, split: int) -> MemberTask:
        return MemberTask(
            feature_map=self.feature_map,
            features=self._features_by_split[split],
            targets=self._targets,
            split=self._splits[split],
            fold=split,
            approximation=self.approximation,
            steps=self._steps,
            memory=self._request.limits.memory / 2,
            deadline=self.deadline,
            rng=rng,
        )

    def _settle_shares(self) -> None:
        """Blend the members, and drop the idle ones, until all that are left have a share."""
        while True:
            scores = self._held_out_scores()
            with limit_blas(1):  # its products are too small to share
                self._blend = self._best_blend(scores)
            idle = self._idle_members()
            if not idle:
                break
            self.fits = {member: fits for member, fits in self.fits.items() if member not in idle}
        self._held_out = np.full(scores.shape[1:], np.nan)
        if len(rows := held_out_rows(scores)):
            self._held_out[rows] = self._blend(scores[:, rows])

    def _held_out_scores(self) -> np.ndarray:
        """Of shape (members, rows, outputs), with NaN in the rows that no split held out."""
        scores = np.full((len(self.fits), len(self._targets), self._targets.outputs), np.nan)
        for own, fits in zip(scores, self.fits.values(), strict=True):
            for split, fit in zip(self._scored_splits, fits, strict=False):
                own[split.test] = fit.held_out
        # Where time ran out for one member, the others stand in for it.
        is_known = np.isfinite(scores)
        with np.errstate(invalid="ignore"):
            return np.where(is_known, scores, np.nansum(scores, axis=0) / is_known.sum(axis=0))

    def _best_blend(self, scores: np.ndarray) -> Blend:
        prior_counts = np.array([member.prior_count_on(self._task(member)) for member in self.fits])
        if not len(held_out_rows(scores)):
            return Blend.by_prior(prior_counts, outputs=self._targets.outputs)
        if self._targets.units.are_rows:
            has_classes = self._targets.kind.has_classes
            factors = TUNING.prior_for_classes if has_classes else TUNING.prior_for_numbers
            factor = np.interp(len(self._targets), TUNING.few_and_more_rows, factors)
            prior_counts = factor * prior_counts
        return treatment_of(self._targets.kind).blend(scores, self._targets, prior_counts)

    def _idle_members(self) -> list[Member]:
        """Those with next to no share. The best kernel stays, as `suggest` needs one."""
        shares = dict(zip(self.fits, self._blend.shares, strict=True))
        kept = max(shares, key=lambda member: (bool(self.fits[member][0].kernel), shares[member]))
        return [m for m, share in shares.items() if share < TUNING.least_share and m != kept]

    def _final_fits(self, approximation: Approximation) -> dict[Member, Sequence[MemberFit]]:
        """Each unbagged member's fits on all rows. They are empty if it keeps its splits' fits."""
        unbagged = sorted((m for m in self.fits if not m.is_bagged), key=lambda m: -m.cost)
        members = [m for m in unbagged if not self._narrowing(m)]  # or its splits' columns differ
        whole = Split.whole(len(self._targets))
        assignments = [
            Assignment(
                member,
                task=replace(self._task(member), split=whole, approximation=approximation),
                earlier=self.fits[member],
            )
            for member in members
        ]
        results = carry_out(assignments, self.deadline, memory=self._request.limits.memory)
        return dict.fromkeys(unbagged, ()) | dict(zip(members, results, strict=True))

    def _stack_of(self, parts: Sequence[_WeightedFit]) -> Stack:
        shares = zip(self.fits, self._blend.shares, strict=True)
        return Stack(
            members=tuple(part.fit.predictor for part in parts),
            weights=np.array([part.weight for part in parts]),
            bias=self._blend.bias,
            names=tuple(part.name for part in parts),
            named_shares=tuple((member.name, float(share)) for member, share in shares),
        )

    def _in_terms_of_target(self, stack: Stack) -> tuple[Predictor, np.ndarray]:
        """The predictor of probabilities or of the target itself, and its held-out scores."""
        targets = self._targets
        if self._blend.calibration:
            return Calibrated(stack, self._blend.calibration), self._held_out
        if targets.kind.has_log_link:
            shift = self._balancing_shift(stack)
            balanced = replace(stack, bias=stack.bias + shift)
            return LogLink(balanced), LogLink.undo(self._held_out + shift)
        predictor = extended(stack, self.feature_map, self._features, targets.values)
        if not targets.kind.has_classes and targets.values.min() >= 0:
            return NotNegative(predictor), np.maximum(self._held_out, 0)
        return predictor, self._held_out

    def _balancing_shift(self, stack: Stack) -> float:
        """What to add to the logarithms so that the training total comes out true, as a GLM's."""
        rows = sample_positions(len(self._targets), at_most=_BALANCED_ROWS)
        means = LogLink(stack).scores(self._features_by_split[0][rows])[:, 0, 0]
        return np.log(positive_mean(self._targets) / self._targets[rows].average(means))

    def _similarity(self, parts: Sequence[_WeightedFit]) -> LearntKernel | None:
        """The kernel by which intervals find a row's neighbours: the first member's first term.

        It ignores level means, since those of a training row include that row's own target.
        """
        kernel = next((part.fit.kernel for part in parts if part.fit.kernel), None)
        if kernel is None:
            return None
        mean_columns = sum(means.shape[1] for means in self.feature_map.means)
        rises = kernel.components[0].rises.copy()
        rises[len(rises) - mean_columns :] = 0
        return LearntKernel((replace(kernel.components[0], rises=rises),))


def _blended_kernel(parts: Sequence[_WeightedFit]) -> LearntKernel:
    """The sum of the members' kernels, each times its weight."""
    components = [
        replace(component, amplitude=float(part.weight * component.amplitude))
        for part in parts
        if part.fit.kernel
        for component in part.fit.kernel.components
    ]
    return LearntKernel(tuple(components))
