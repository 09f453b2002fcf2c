"""Fitting a `Structure`: its terms and amplitudes are learnt from the steps up to a given one."""

from dataclasses import replace

import numpy as np

from hetk_cli.auto.forecast import motion
from hetk_cli.auto.forecast.amplitudes import Amplitudes
from hetk_cli.auto.forecast.covariates import Covariates
from hetk_cli.auto.forecast.filtering import Filter
from hetk_cli.auto.forecast.motion import Motion
from hetk_cli.auto.forecast.panel import Panel
from hetk_cli.auto.forecast.scaling import Scaling
from hetk_cli.auto.forecast.seasons import cycle_of
from hetk_cli.auto.forecast.special_days import find_special_days
from hetk_cli.auto.forecast.structure import Knowledge, Structure, loadings_by_step
from hetk_cli.auto.forecast.terms import Block, Terms
from hetk_cli.encoding.history import Queries
from hetk_cli.runtime.einsum import einsum
from hetk_cli.runtime.limits import Deadline
from hetk_cli.sampling import sample_positions

_LEARNT_STEPS = 2500  # the latest of each series, from which amplitudes are learnt
_SHARED_CELLS = 8000  # from which the shared ones are
_FEWEST_SHARED_SERIES = 8
_FEWEST_YEARS = 1.2
_WILDEST = 2.0  # deviations
_MANY_ZEROS = 0.1  # the share beyond which large values are the signal, and no outliers
_NEW_SERIES_DOUBT = 4.0  # a factor on the variance, beyond that of the others' levels


class StructureFit:
    """Learns from the panel's steps up to `until`. With an `earlier` fit, it goes on from that."""

    def __init__(
        self,
        panel: Panel,
        until: int,
        *,
        takes_logs: bool,
        deadline: Deadline,
        earlier: "StructureFit | None" = None,
    ) -> None:
        history = panel.history
        self._panel = panel
        self._until = until
        self._deadline = deadline
        known = panel.values_until(until)
        self._scaling = Scaling.of(history, known, takes_logs=takes_logs)
        self._scaled = self._scaling.scaled(history.values, history.cell_series)
        self._motion = Motion(history.timeline.usual_horizon)
        self._covariates = Covariates.of(panel, np.where(np.isnan(known), np.nan, self._scaled))
        self._by_cell = (
            self._covariates.loadings(panel.raw)[panel.rows] * (panel.rows >= 0)[:, None]
        )
        has_spikes = (
            panel.targets.kind.has_log_link
            or (known == 0).sum() > _MANY_ZEROS * (known == known).sum()
        )
        self._wildest = np.inf if has_spikes else _WILDEST
        self._learners = np.flatnonzero(history.firsts <= until)

        self._set_terms(self._first_terms(known), earlier._amplitudes if earlier else None)
        if earlier is None:
            self._learn(self._sampled(), steps=8)
        if history.timeline.spacing.is_dated and history.timeline.spacing.length <= 1:
            self._add_special_days(earlier)
        if len(self._learners) > 1:
            self._borrow_means()
            self._learn(self._sampled(), steps=1 if earlier else 3)
        self._learn(self._learners, steps=3 if earlier else 4)

    def structure(self, origins: Queries | None = None) -> tuple[Structure, Knowledge]:
        """The model after all of the panel's steps, and what it knew at the queries' origins."""
        history = self._panel.history
        every = np.arange(len(history))
        cells = history.bounds[1:] - 1
        if origins is not None:
            cells = np.append(cells, history.cells(origins.series, origins.origins))
        wanted, slots = np.unique(cells, return_inverse=True)
        whole = self._stretches(every, starts=history.firsts, ends=history.lasts)
        variances = self._amplitudes.variances(every)
        found = whole.filtered(self._means, variances, wanted=wanted)

        size = self._means.shape[1]
        pushes = variances[:, size : 2 * size]
        drifts = pushes[:, motion.SIZE : self._by_step.shape[1]] @ np.square(
            self._by_step[:, motion.SIZE :]
        ).mean(axis=0)
        known = Knowledge(
            states=found.states.astype(np.float32),
            motion_covariances=found.motion_covariances,
            step_variances=found.step_variances,
            volatilities=found.volatilities,
            pushes=np.column_stack([pushes[:, : motion.SIZE], drifts])[history.cell_series[wanted]],
        )
        latest = known.take(slots[: len(history)])
        effects = latest.states[:, self._by_step.shape[1] :]
        of_covariates = einsum("ij,ij->i", self._by_cell, effects[history.cell_series])
        structure = Structure(
            history=history,
            scaling=self._scaling,
            motion=self._motion,
            terms=self._terms,
            covariates=self._covariates,
            latest=self._with_new_series(latest),
            within=(found.forecasts - of_covariates).astype(np.float32),
            aims_at_mean=self._panel.targets.kind.has_log_link,
        )
        return structure, known.take(slots[len(history) :])

    def _first_terms(self, known: np.ndarray) -> Terms:
        history = self._panel.history
        spacing = history.timeline.spacing
        longest = (np.minimum(history.lasts, self._until) - history.firsts).max() + 1
        return Terms(
            timeline=history.timeline,
            has_years=bool(
                spacing.length < 300 and longest > _FEWEST_YEARS * spacing.steps_of_a_year
            ),
            cycle=None if spacing.is_dated else cycle_of(history, known),
            holidays=self._panel.targets.holidays,
        )

    def _set_terms(self, terms: Terms, earlier: Amplitudes | None) -> None:
        history = self._panel.history
        steps = history.firsts.min() + np.arange(history.span)
        self._terms = terms
        self._by_step = loadings_by_step(terms, steps)
        of_covariates = self._covariates.blocks(self._panel.raw[:0])
        blocks = [
            *terms.blocks(steps[:1]),
            *(
                Block(f"covariate {k}", block, variance=0.1)
                for k, block in enumerate(of_covariates)
            ),
        ]
        self._amplitudes = Amplitudes.guessed(self._motion, blocks, series=len(history))
        if earlier:
            self._amplitudes.resume_from(earlier)
        self._means = np.zeros((len(history), self._by_step.shape[1] + self._by_cell.shape[1]))

    def _add_special_days(self, earlier: "StructureFit | None") -> None:
        history = self._panel.history
        series = self._sampled(cells=20 * _SHARED_CELLS)
        stretches = self._latest_stretches(series, most_steps=8 * _LEARNT_STEPS)
        found = stretches.smoothed(self._means[series], self._amplitudes.variances(series))
        cells = np.flatnonzero(~np.isnan(found.residuals))
        days = history.timeline.local_days(history.cell_steps[cells])
        if special_days := find_special_days(days, found.residuals[cells]):
            amplitudes = earlier._amplitudes if earlier else self._amplitudes
            self._set_terms(replace(self._terms, special_days=special_days), amplitudes)

    def _borrow_means(self) -> None:
        """Centre each series' prior on the coefficients and the constant slope of the others."""
        series = self._sampled(cells=10 * _SHARED_CELLS)
        stretches = self._latest_stretches(series)
        found = stretches.smoothed(self._means[series], self._amplitudes.variances(series))
        # How far each coefficient has been learnt: 1 − its variance now over that under the prior.
        size = self._means.shape[1]
        learnt = (self._amplitudes.variances(series) * found.resistances)[:, :size].clip(0, 1)
        to_shares = self._scaling.units[:-1, None] / self._scaling.sizes[:-1, None]
        weights = np.zeros_like(self._means)
        weights[series] = learnt
        effects = np.zeros_like(self._means)
        effects[series] = found.states * to_shares[series]
        of_others = (effects.sum(axis=0) - effects) / (weights.sum(axis=0) - weights + 0.5)
        self._means = of_others / to_shares
        self._means[:, np.arange(motion.SIZE)[np.arange(motion.SIZE) != motion.CONSTANT_SLOPE]] = 0

    def _with_new_series(self, latest: Knowledge) -> Knowledge:
        """A new series is the median one, with all the doubt that the others' levels show."""
        scaling = self._scaling
        every = np.arange(len(latest.states))
        to_shares = scaling.units / scaling.sizes
        state = np.median(latest.states * to_shares[:-1, None], axis=0) / to_shares[-1]
        levels = scaling.unscaled(latest.states[:, : motion.SIZE] @ motion.LOADINGS, every)
        levels = scaling.scaled(levels, np.full(len(levels), -1))
        state[: motion.SIZE] = 0
        state[motion.LEVEL] = np.median(levels)
        usual = Knowledge(*(np.median(each, axis=0) for each in latest))
        doubt = np.square(levels - state[motion.LEVEL]).mean() * (
            1 + _NEW_SERIES_DOUBT / len(levels)
        )
        new = usual._replace(
            states=state, step_variances=usual.step_variances + doubt, volatilities=np.ones(())
        )
        return Knowledge(
            *(
                np.concatenate([old, [own]], dtype=old.dtype)
                for old, own in zip(latest, new, strict=True)
            )
        )

    def _learn(self, series: np.ndarray, steps: int) -> None:
        self._amplitudes.learn(
            self._latest_stretches(series),
            series,
            self._means[series],
            steps=steps,
            moves_departures=series is self._learners and len(series) > 1,
            deadline=self._deadline,
        )

    def _sampled(self, cells: int = _SHARED_CELLS) -> np.ndarray:
        """Some of the series, with about so many cells to learn from."""
        stretches = self._latest_stretches(self._learners)
        count = max(_FEWEST_SHARED_SERIES, int(cells / (stretches.stops - stretches.starts).mean()))
        return self._learners[sample_positions(len(self._learners), at_most=count)]

    def _latest_stretches(self, series: np.ndarray, most_steps: int = _LEARNT_STEPS) -> Filter:
        history = self._panel.history
        ends = np.minimum(history.lasts[series], self._until)
        first_cells = history.cells(series, ends - most_steps + 1)
        with_values = self._panel.filled[self._panel.filled.searchsorted(first_cells)]
        starts = history.cell_steps[with_values]
        is_in_a_gap = starts > ends  # then the stretch begins where the series does
        return self._stretches(series, np.where(is_in_a_gap, history.firsts[series], starts), ends)

    def _stretches(self, series: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> Filter:
        from hetk_cli.auto.forecast.loops import Observations

        history = self._panel.history
        seen = Observations(
            values=self._scaled,
            weights=self._panel.weights,
            by_step=self._by_step,
            by_cell=self._by_cell,
            decays=self._motion.decays,
            wildest=self._wildest,
            forgetting=1 / max(self._motion.usual_horizon, 16),
        )
        return Filter(
            seen=seen,
            starts=history.cells(series, starts),
            stops=history.cells(series, ends) + 1,
            first_lines=starts - history.firsts.min(),
        )
