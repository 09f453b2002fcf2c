"""Fitting several targets: on the same splits, with what they have in common learnt once."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from hetk_cli.auto.features.feature_map import FeatureMap
from hetk_cli.auto.gp.member import GaussianProcess
from hetk_cli.auto.narrowing import is_wide
from hetk_cli.auto.several.borrowing import borrowed_weights
from hetk_cli.auto.several.predictor import SideBySide
from hetk_cli.auto.several.shared_metric import Sharer, learn_together, related_groups
from hetk_cli.auto.stack.effort import Effort, splits_for
from hetk_cli.auto.stack.stacking import Stacking
from hetk_cli.auto.stack.workers import suits_forks, suits_threads
from hetk_cli.errors import InputError
from hetk_cli.models.learners.base import FitRequest, FitResult
from hetk_cli.models.predictors import Encoded, Predictor, SomeClasses
from hetk_cli.runtime.forks import in_forks
from hetk_cli.runtime.limits import Deadline
from hetk_cli.runtime.threads import side_by_side, thread_count
from hetk_cli.sampling import sample_positions
from hetk_cli.targets.registry import kind_of
from hetk_cli.targets.several import Part, Several
from hetk_cli.targets.units import Split, splits_among

_MOST_PAIRS = 12
_MOST_JUDGED_ROWS = 5000
_TIME_FOR_SHARING = 0.3  # of a group's part of a time limit


class _Target:
    """One target's fit in the making. Its classes are numbered among those that it has."""

    def __init__(
        self, name: str, part: Part, request: FitRequest, plan: Callable[[FitRequest], Effort]
    ) -> None:
        self.kind = part.targets.kind
        self.present, places = np.unique(part.targets.values, return_inverse=True)
        if len(self.present) < 2:
            raise InputError(
                f"'{name}' has fewer than two different values. Leave that target out."
            )
        if self.kind.has_classes:
            own = replace(part.targets, values=places, kind=kind_of(len(self.present)))
            part = Part(part.rows, own)
        self.part = part._replace(targets=part.targets.with_unit_weights())
        self.request = replace(
            request,
            rows=request.rows[part.rows],
            targets=part.targets,
            weights=part.targets.row_weights,
        )
        self.effort = plan(self.request)
        self.splits: list[Split] = []
        self.has_common_splits = False
        self.feature_map: FeatureMap | None = None

    def take_splits(self, common: Sequence[Split]) -> None:
        """The `common` ones among its rows, unless any then lacks rows or a second class."""
        targets = self.part.targets
        self.splits = splits_among(common, self.part.rows)
        is_whole = len(self.splits) == len(common)
        self.has_common_splits = is_whole and all(
            np.ptp(targets.values[s.train]) for s in self.splits
        )
        if not self.has_common_splits:
            self.splits = splits_for(targets, self.effort, seed=self.request.seed)

    def fit(self, seconds: float) -> FitResult:
        """Its predictor reads raw rows, and gives scores for all of the target's classes."""
        request = replace(self.request, limits=replace(self.request.limits, seconds=seconds))
        result = self.effort.stack(request, self.splits, self.feature_map)
        assert result.encoder and result.held_out is not None
        predictor: Predictor = Encoded(result.encoder, result.predictor)
        if len(self.present) >= self.kind.class_count:
            return replace(result, predictor=predictor)
        return replace(
            result,
            predictor=SomeClasses(predictor, self.present, classes=self.kind.class_count),
            held_out=np.full((len(request.rows), self.kind.outputs), np.nan),
        )


class SeveralStacking:
    """One fit. `plan` gives the members that a target would have, from its own request."""

    def __init__(self, request: FitRequest, plan: Callable[[FitRequest], Effort]) -> None:
        kind = request.targets.kind
        assert isinstance(kind, Several)
        self._kind = kind
        self._request = request
        self._deadline = Deadline(request.limits.seconds)
        parts = zip(kind.names, kind.parts(request.targets), strict=True)
        self._targets = [_Target(name, part, request, plan) for name, part in parts]

    def fit(self) -> FitResult:
        request = self._request
        common = splits_for(request.targets, self._targets[0].effort, seed=request.seed)
        for target in self._targets:
            target.take_splits(common)
        # In time order each target has its own trends, and on a wide table its own columns.
        if request.targets.times is None and not is_wide(request.rows.layout):
            for group in related_groups(request.targets):
                sharing = [self._targets[k] for k in group if self._targets[k].has_common_splits]
                if len(sharing) > 1:
                    self._share_metrics(sharing)

        results: list[FitResult] = []
        for target in self._targets:
            results.append(target.fit(self._deadline.left / (len(self._targets) - len(results))))
        predictor, held_out = self._with_borrowing(results)
        reports = [result.reports[0] for result in results]
        report = max(reports, key=lambda each: each.is_approximate)._replace(
            converged=all(each.converged for each in reports) and not self._deadline.was_missed,
            seconds=self._deadline.elapsed,
        )
        return FitResult(predictor=predictor, reports=[report], held_out=held_out, splits=common)

    def _share_metrics(self, group: Sequence[_Target]) -> None:
        """Give these targets one map of features, and kernels that start from what all taught."""
        feature_map = self._feature_map(group)
        features = feature_map.transform(self._request.rows)
        steps = group[0].effort.steps
        folds = max(
            target.effort.scored_splits(target.part.targets, target.splits) for target in group
        )
        names = [m.name for m in group[0].effort.members if isinstance(m, GaussianProcess)]
        names = [name for name in names if all(target.effort.has(name) for target in group)]
        jobs = [(name, fold) for name in names for fold in range(folds)]
        deadline = self._deadline.share(_TIME_FOR_SHARING * len(group) / len(self._targets))
        forks = suits_forks(rows=len(features), steps=steps)
        at_once = thread_count() if forks or suits_threads(features) else 1

        def learn(turn: int) -> list:
            name, fold = jobs[turn]
            sharers = [
                Sharer(target.part, target.effort.process(name), target.splits[fold].train)
                for target in group
            ]
            return learn_together(
                sharers,
                feature_map,
                features,
                steps=steps,
                deadline=deadline.share(min(1, at_once / (len(jobs) - turn))),
                rng=np.random.default_rng([self._request.seed, turn]),
            )

        if forks:
            shared = feature_map, features
            learnt = in_forks(learn, len(jobs), at_once=at_once, deadline=deadline, shared=shared)
        else:
            learnt = side_by_side(learn, len(jobs), at_once=at_once, cancel=deadline.cancel)
        for position, target in enumerate(group):
            target.feature_map = feature_map
            for name in names:
                starts = [
                    each[position] for job, each in zip(jobs, learnt, strict=True) if job[0] == name
                ]
                process = replace(target.effort.process(name), starts=tuple(starts))
                target.effort = target.effort.with_member(process)

    def _feature_map(self, group: Sequence[_Target]) -> FeatureMap:
        """Of all rows, with every ratio or product that tells of any of these targets."""
        own_maps = [Stacking(each.request, each.splits, steps=None).feature_map for each in group]
        pairs = tuple(dict.fromkeys(pair for each in own_maps for pair in each.pairs))
        rows = self._request.rows
        feature_map = FeatureMap.fit(rows, self._request.targets, pairs=pairs[:_MOST_PAIRS])
        feature_map = feature_map.with_phrases(rows)
        has_classes = any(each.kind.has_classes for each in group)
        return feature_map if has_classes else feature_map.with_open_ends()

    def _with_borrowing(self, results: Sequence[FitResult]) -> tuple[SideBySide, np.ndarray]:
        """The predictor, and every row's scores by models that never saw its own targets."""
        rows = self._request.rows
        spans = self._kind.spans
        unseen = np.full((len(rows), self._kind.outputs), np.nan)
        for target, result, span in zip(self._targets, results, spans, strict=True):
            unseen[target.part.rows, span] = result.held_out
        judged = np.flatnonzero(np.isfinite(unseen).any(axis=1))
        judged = judged[sample_positions(len(judged), at_most=_MOST_JUDGED_ROWS)]
        for target, result, span in zip(self._targets, results, spans, strict=True):
            if len(unmeasured := np.setdiff1d(judged, target.part.rows)):
                unseen[unmeasured, span] = result.predictor.scores(rows[unmeasured])[:, 0]

        whole = judged[np.isfinite(unseen[judged]).all(axis=1)]
        centres = unseen[whole].sum(axis=0) / max(len(whole), 1)
        borrowed = np.zeros((len(centres), len(centres)))
        floors = np.full(len(centres), -np.inf)
        for target, span in zip(self._targets, spans, strict=True):
            own_rows, targets = target.part
            if not target.kind.has_classes and targets.values.min() >= 0:
                floors[span] = 0
            if target.kind.outputs == 1 and (is_whole := np.isin(own_rows, whole)).any():
                scores = unseen[own_rows[is_whole]]
                borrowed[:, span.start] = borrowed_weights(
                    scores - scores.mean(axis=0),
                    own=span.start,
                    targets=targets[np.flatnonzero(is_whole)],
                )
        parts = tuple(result.predictor for result in results)
        predictor = SideBySide(parts, centres=centres, borrowed=borrowed, floors=floors)
        return predictor, predictor.mixed(unseen)
