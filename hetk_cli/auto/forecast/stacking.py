"""Fitting a `Forecaster`: its members learn up to a cut, are judged after it, and then go on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hetk_cli.auto.forecast.corrections import Corrections, View, learn_corrections
from hetk_cli.auto.forecast.covariates import varying_columns
from hetk_cli.auto.forecast.lags import Lags
from hetk_cli.auto.forecast.origins import RollingOrigins
from hetk_cli.auto.forecast.panel import Panel
from hetk_cli.auto.forecast.predictor import Forecaster, consensus
from hetk_cli.auto.forecast.seasons import has_season
from hetk_cli.auto.forecast.shares import forecast_shares
from hetk_cli.auto.forecast.spread import ForecastSpread
from hetk_cli.auto.forecast.structure import Knowledge, Structure
from hetk_cli.auto.forecast.structure_fit import StructureFit
from hetk_cli.auto.members import Member
from hetk_cli.encoding.history import History
from hetk_cli.encoding.rows import Rows
from hetk_cli.models.learners.base import FitRequest, FitResult
from hetk_cli.models.naive import SeasonalNaive
from hetk_cli.runtime.limits import Deadline
from hetk_cli.runtime.threads import side_by_side, thread_count
from hetk_cli.solvers.solution import Report
from hetk_cli.targets.targets import Targets
from hetk_cli.targets.units import Split

_FEWEST_FOR_LAGS = 200  # values before the cut
_FEWEST_FOR_COLUMNS = 40
_LEAST_SHARE = 0.02
_TIME_FOR_STRUCTURES = 0.3  # of a time limit, before the cut. Corrections get half of the rest
# The counts of the Dirichlet prior on the shares. The structures divide theirs among them.
_WITH_TREND = 3.0
_WITHOUT_TREND = 1.0
_NAIVE = 0.2
_CORRECTED = 1.5


class Learners(NamedTuple):
    """auto's members that learn from the lags, and those that see the other columns alone."""

    of_lags: Sequence[Member]
    of_columns: Sequence[Member]


class Validation(NamedTuple):
    """The members as they stood at the cut, and their `forecasts` of the judged queries."""

    structures: list[Structure]
    known: list[Knowledge]
    corrections: list[Corrections]
    forecasts: np.ndarray


def calls_for_forecaster(raw: Rows, targets: Targets) -> bool:
    """Whether the rows are series that were declared so, that have a season, or have only time."""
    if targets.timeline is None or targets.kind.has_classes:
        return False
    if targets.timeline.is_declared:
        return True
    history = History.of(raw, targets)
    return not any(varying_columns(raw, history)) or has_season(history)


class ForecastStacking:
    """One fit of a table of series. `steps` is the user's cap on the learners' training."""

    def __init__(self, request: FitRequest, learners: Learners, steps: int | None) -> None:
        self._request = request
        self._learners = learners
        self._steps = steps
        self._deadline = Deadline(request.limits.seconds)
        self._panel = Panel.of(request.rows, request.targets)
        self.origins = RollingOrigins.of(self._panel, np.random.default_rng(request.seed))
        self._floor = 0.0 if request.targets.values.min() >= 0 else -np.inf
        self._logs = [False, True] if self._floor == 0 else [False]
        self._early: list[StructureFit] = []

    def fit(self) -> FitResult:
        validation = self.validate() if len(self.origins.split.test) else None
        corrections = validation.corrections if validation else []
        counts = self._prior_counts(corrections)
        shares = self._shares(validation, np.array([*counts.values()]))

        fits = self._fits_until(self._panel.last_step, self._deadline)
        structures = [fit.structure()[0] for fit in fits]
        first_correction = len(shares) - len(corrections)
        is_kept = (shares > 0) | (np.arange(len(shares)) < first_correction)
        forecaster = Forecaster(
            structures=tuple(structures),
            corrections=tuple(np.array(corrections, object)[is_kept[first_correction:]]),
            names=tuple(np.array([*counts])[is_kept].tolist()),
            weights=shares[is_kept],
            floor=self._floor,
        )
        report = Report(
            solver="kalman", converged=not self._deadline.was_missed, seconds=self._deadline.elapsed
        )
        result = FitResult(predictor=forecaster, reports=[report])

        leader = int(shares[: 2 * len(structures)].reshape(-1, 2).sum(axis=1).argmax())
        if validation is None:
            return replace(result, family=ForecastSpread.unchecked(structures[leader]))
        blended = shares @ validation.forecasts
        family = self._spread(structures[leader], validation, leader, blended)
        return replace(self._with_windows(result, blended), family=family)

    def validate(self) -> Validation:
        """Fit every member on the steps up to the cut, and forecast from the origins after it."""
        panel = self._panel
        queries = self.origins.queries
        judged = self.origins.split.test
        self._early = self._fits_until(self.origins.cut, self._deadline.share(_TIME_FOR_STRUCTURES))
        raw = panel.raw[panel.rows[self.origins.cells]]
        structures, known = zip(*(fit.structure(queries) for fit in self._early), strict=True)
        structural = [
            structure.forecasts(raw, queries, own)
            for structure, own in zip(structures, known, strict=True)
        ]
        learnt = self._corrections(Lags.of(structures[-1], panel), consensus(structural))

        lines = [line[judged] for forecasts in structural for line in forecasts]
        lines.append(SeasonalNaive(panel.history).forecasts(self.origins.judged))
        lines += [held_out for _, held_out in learnt]
        return Validation(
            structures=list(structures),
            known=[own.take(judged) for own in known],
            corrections=[corrections for corrections, _ in learnt],
            forecasts=np.maximum(lines, self._floor),
        )

    def _fits_until(self, step: int, deadline: Deadline) -> list[StructureFit]:
        """One for each of `_logs`, which goes on from any that was fitted up to the cut."""

        def fit(turn: int) -> StructureFit:
            return StructureFit(
                self._panel,
                until=step,
                takes_logs=self._logs[turn],
                deadline=deadline,
                earlier=self._early[turn] if self._early else None,
            )

        return side_by_side(fit, len(self._logs), at_once=thread_count(), cancel=deadline.cancel)

    def _corrections(
        self, lags: Lags, structural: np.ndarray
    ) -> list[tuple[Corrections, np.ndarray]]:
        """Those that there are rows enough for, each with its forecasts of the judged queries."""
        known = self._panel.counts_until(self.origins.cut).sum()
        entries = [
            (self._learners.of_lags, View(lags, reads_past=True), _FEWEST_FOR_LAGS),
            (self._learners.of_columns, View(lags, reads_past=False), _FEWEST_FOR_COLUMNS),
        ]
        entries = [entry for entry in entries if entry[0] and known >= entry[2]]
        learnt: list[tuple[Corrections, np.ndarray]] = []
        for members, view, _ in entries:
            seconds = self._deadline.left / (1 + len(entries) - len(learnt))
            limits = replace(self._request.limits, seconds=seconds)
            learnt.append(
                learn_corrections(
                    members,
                    view,
                    panel=self._panel,
                    origins=self.origins,
                    structural=structural,
                    request=replace(self._request, limits=limits),
                    steps=self._steps,
                )
            )
        return learnt

    def _prior_counts(self, corrections: Sequence[Corrections]) -> dict[str, float]:
        """By the members' names, in the order of their forecasts."""
        counts = {}
        for takes_logs in self._logs:
            name = "multiplied seasons" if takes_logs else "added seasons"
            counts[f"{name} with trend"] = _WITH_TREND / len(self._logs)
            counts[name] = _WITHOUT_TREND / len(self._logs)
        counts["seasonal naive"] = _NAIVE
        for each in corrections:
            counts["lags" if each.view.reads_past else "other columns"] = _CORRECTED
        return counts

    def _shares(self, validation: Validation | None, prior_counts: np.ndarray) -> np.ndarray:
        if validation is None:
            return prior_counts / prior_counts.sum()
        panel = self._panel
        cells = self.origins.judged_cells
        units = validation.structures[0].scaling.units[self.origins.judged.series]
        shares = forecast_shares(
            (validation.forecasts - panel.history.values[cells]) / units,
            prior_counts,
            weights=panel.targets.row_weights[panel.rows[cells]],
            independent_forecasts=self.origins.independent_forecasts,
            aims_at_mean=panel.targets.kind.has_log_link,
        )
        shares[shares < _LEAST_SHARE] = 0
        return shares / shares.sum()

    def _spread(
        self, final: Structure, validation: Validation, leader: int, blended: np.ndarray
    ) -> ForecastSpread:
        """In the terms of the `leader`: the structure that has the largest share."""
        judged = self.origins.judged
        early = validation.structures[leader]
        truth = self._panel.history.values[self.origins.judged_cells]
        errors = early.scaling.scaled(truth, judged.series)
        errors -= early.scaling.scaled(blended, judged.series)
        return ForecastSpread.fit(
            final,
            errors=errors,
            deviations=early.deviations(judged, validation.known[leader]),
            horizons=judged.horizons,
            independent=self.origins.independent_forecasts,
        )

    def _with_windows(self, result: FitResult, blended: np.ndarray) -> FitResult:
        """With held-out scores for the rows after the cut, and a split for each origin of those."""
        panel = self._panel
        in_windows = self.origins.in_windows
        rows = panel.rows[self.origins.judged_cells[in_windows]]
        held_out = np.full((len(panel.raw), 1), np.nan)
        held_out[rows, 0] = blended[in_windows]
        origins = self.origins.judged.origins[in_windows]
        steps = panel.history.queries(panel.raw).steps
        splits = [
            Split(train=np.flatnonzero(steps <= origin), test=rows[origins == origin])
            for origin in np.unique(origins)[::-1]
        ]
        return replace(result, held_out=held_out, splits=splits)
