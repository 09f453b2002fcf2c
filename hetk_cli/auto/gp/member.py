"""The members that are Gaussian processes."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hetk_cli.auto.features.feature_map import Features
from hetk_cli.auto.gp.approximation import Approximation
from hetk_cli.auto.gp.batches import Batches
from hetk_cli.auto.gp.cells import Partition, cut_up, finer_cells
from hetk_cli.auto.gp.conditioning import condition
from hetk_cli.auto.gp.hyperparameters import ComponentPrior, Hyperparameters
from hetk_cli.auto.gp.kernel import LearntKernel
from hetk_cli.auto.gp.likelihoods import Likelihood, Normal
from hetk_cli.auto.gp.optimiser import optimise
from hetk_cli.auto.gp.posterior import Posterior
from hetk_cli.auto.gp.prior import Prior
from hetk_cli.auto.link import Link
from hetk_cli.auto.members import Member, MemberFit, MemberTask
from hetk_cli.auto.trend import Trend, WithOffsets
from hetk_cli.auto.tuning import TUNING
from hetk_cli.models.predictors import Predictor
from hetk_cli.runtime.threads import on_threads
from hetk_cli.targets.targets import Targets


class _State(NamedTuple):
    """What a fit starts from, and leaves for the final fit to go on with."""

    parameters: Hyperparameters
    likelihood: Likelihood
    trend: Trend | None
    approximation: Approximation


@dataclass(frozen=True)
class GaussianProcess(Member):
    """A Gaussian process with a learnt kernel.

    Its hyperparameters and its held-out predictions come from the split's training rows alone. The
    posterior that it keeps, for new rows, is then conditioned on all rows.

    If other targets have taught it `starts`, one for each split, it only adapts those.
    """

    is_bagged = False
    is_narrowed = True
    likelihood: Callable[[Targets], Likelihood]
    components: tuple[ComponentPrior, ...]
    starts: tuple[Hyperparameters, ...] = ()

    def fit(self, task: MemberTask) -> MemberFit:
        likelihood, trend = self._around_trend(self.likelihood(task.targets), task)
        if self.starts:
            state = _State(self.starts[task.fold], likelihood, trend, task.approximation)
            return _fitted(task, state, start=TUNING.adapt_from)
        parameters = Hyperparameters(
            task.feature_map, task.features, self.components, likelihood_size=likelihood.size
        )
        return _fitted(task, _State(parameters, likelihood, trend, task.approximation))

    def final(self, fits: Sequence[MemberFit], task: MemberTask) -> Sequence[MemberFit]:
        """Fit one posterior, which predicts as well as one for each split, and far sooner.

        The splits' hyperparameters are averaged, and take their last steps again on all rows.
        """
        state = fits[0].state
        has_rows_to_spare = (
            state.approximation.centres and state.approximation == task.approximation
        )
        # A table in cells is so large that a refit of its one split would add little.
        has_seen_all_rows = not len(fits[0].held_out)
        if (len(fits) == 1 and has_rows_to_spare) or has_seen_all_rows:
            return ()  # the splits' fits stay
        vectors = [fit.state.parameters.vector for fit in fits]
        state.parameters.vector[:] = np.mean(vectors, axis=0)
        if isinstance(state.likelihood, WithOffsets):
            likelihood, trend = self._around_trend(state.likelihood.inner, task)
            state = state._replace(likelihood=likelihood, trend=trend)
        return [_fitted(task, state, start=TUNING.refit_from)]

    def _around_trend(
        self, likelihood: Likelihood, task: MemberTask
    ) -> tuple[Likelihood, Trend | None]:
        """With a clock: the trend of the training rows, and the likelihood of f plus that trend."""
        if self.clock is None:
            return likelihood, None
        train = task.split.train
        means, variances = likelihood.sites(train, theta=np.zeros(likelihood.size))
        sites = Normal(means, variances / task.targets.row_weights[train])
        trend = Trend.fit(self.clock, task.feature_map, task.features[train], sites)
        return WithOffsets(likelihood, offsets=trend(task.features)), trend


@dataclass(frozen=True, eq=False)
class LinkedMean(Predictor):
    """Scores a row by link(the posterior's mean + any trend)."""

    posterior: Posterior
    link: Link
    trend: Trend | None = None

    def scores(self, rows: Any) -> np.ndarray:
        return self.link(self._means(rows))[:, None]

    def covariances(self, rows: Any) -> np.ndarray | None:
        if self.posterior.prior.noise is None:  # a file of version 2 lacks it
            return None
        slopes = self.link.slopes(self._means(rows))
        return slopes * self.posterior.covariances(rows) * slopes.T

    def cost_per_row(self) -> float:
        return self.posterior.cost_per_row()

    def _means(self, rows: Features) -> np.ndarray:
        return self.posterior.means(rows) + (self.trend(rows) if self.trend else 0)


def _fitted(task: MemberTask, state: _State, start: float = 0.0) -> MemberFit:
    """Learn the hyperparameters, from this share of their schedule on; and then condition."""
    parameters, likelihood, trend, _ = state
    optimise(
        parameters,
        likelihood,
        Batches(task.features, task.targets, task.split.train, task.rng),
        steps=task.steps,
        deadline=task.deadline.share(TUNING.time_share),
        start=start,
    )
    kernel = parameters.kernel()
    theta = parameters.named["likelihood"]

    def weighted_sites() -> Normal:
        means, variances = likelihood.sites(slice(None), theta)
        return Normal(means, variances / task.targets.row_weights)

    partition = cut_up(kernel, task.features, largest=task.approximation.cell_rows, rng=task.rng)
    is_late = task.deadline.used > TUNING.time_share + 0.1
    if not (likelihood.has_fixed_sites or is_late):
        _sweep(task, kernel, likelihood, weighted_sites(), partition)
    posterior, held_out = condition(
        kernel,
        task.features,
        weighted_sites(),
        split=task.split,
        partition=partition,
        approximation=task.approximation,
        deadline=task.deadline,
        rng=task.rng,
    )
    link = likelihood.link(theta)
    means = held_out.means + (trend(task.features[task.split.test]) if trend else 0)
    return MemberFit(
        predictor=LinkedMean(posterior, link, trend),
        held_out=link(means),
        kernel=kernel,
        state=state,
    )


def _sweep(
    task: MemberTask,
    kernel: LearntKernel,
    likelihood: Likelihood,
    sites: Normal,
    partition: Partition,
) -> None:
    """Take one step of expectation propagation at every site, given the rows near it.

    The optimiser updated some sites under an early kernel, and some never.
    """
    is_training = np.zeros(len(task.targets), bool)
    is_training[task.split.train] = True
    prior = Prior(kernel, task.features, noise=sites.variances, centres=np.arange(0))
    deadline = task.deadline.share(0.25)

    def cavities(cell: np.ndarray) -> tuple[np.ndarray, Normal] | None:
        # A training row's cavity comes from training rows alone. Otherwise its site would carry
        # the test rows' targets into their own held-out predictions.
        rows = cell[np.argsort(~is_training[cell], kind="stable")]
        if not deadline.passed:
            with suppress(np.linalg.LinAlgError):  # too little noise; these sites stay
                return rows, prior.cavities(rows, sites.means[rows], apart=is_training[cell].sum())
        return None

    cells = finer_cells(partition, kernel, task.features, largest=TUNING.sweep_rows, rng=task.rng)
    for found in on_threads(cavities, cells, work=1e4 * len(task.targets)):
        if found:
            likelihood.update_sites(*found)
