"""The compiled filter gives what the dense Gaussian process of the same model gives."""

import numpy as np
import pytest
import scipy.stats

from hetk_cli.auto.forecast import motion
from hetk_cli.auto.forecast.filtering import Filter
from hetk_cli.auto.forecast.loops import Observations

STEPS = 30
SIZE = motion.SIZE + 3
MOVES = motion.Motion(usual_horizon=12)


def transition():
    matrix = np.eye(SIZE)
    matrix[: motion.SIZE, : motion.SIZE] = np.diag(MOVES.decays)
    for entry, target in enumerate(motion.FEEDS):
        if target >= 0:
            matrix[target, entry] = 1
    return matrix


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(0)
    values = rng.normal(size=STEPS).cumsum()
    values[[4, 5, 17]] = np.nan
    by_step = np.hstack([np.tile(motion.LOADINGS, (STEPS, 1)), rng.normal(size=(STEPS, 2))])
    seen = Observations(
        values=values,
        weights=rng.uniform(0.5, 2, STEPS),
        by_step=by_step.astype(np.float32),
        by_cell=rng.normal(size=(STEPS, 1)).astype(np.float32),
        decays=MOVES.decays,
        wildest=np.inf,
        forgetting=0.1,
    )
    variances = rng.uniform(0.01, 0.2, 2 * SIZE + 1)
    variances[0] = 1e4
    stretch = Filter(seen, starts=np.array([0]), stops=np.array([STEPS]), first_lines=np.array([0]))
    return stretch, variances


def dense_covariance(seen, variances):
    """Each value is its loadings times a sum of the first state and of all pushes so far."""
    loadings = np.hstack([seen.by_step, seen.by_cell], dtype=float)
    covariance = np.diag(variances[-1] / seen.weights)
    for start in range(STEPS):
        effects = np.zeros((STEPS, SIZE))
        for step in range(start, STEPS):
            effects[step] = loadings[step] @ np.linalg.matrix_power(transition(), step - start)
        covariance += effects * (variances[SIZE:-1] if start else variances[:SIZE]) @ effects.T
    return covariance


def test_forecasts_and_residuals_are_the_conditional_means(problem):
    stretch, variances = problem
    found = stretch.smoothed(np.zeros((1, SIZE)), variances[None])
    y = stretch.seen.values - stretch.seen.values[0]
    covariance = dense_covariance(stretch.seen, variances)
    known = np.flatnonzero(~np.isnan(y))

    def given(others, step):
        return covariance[step, others] @ np.linalg.solve(
            covariance[np.ix_(others, others)], y[others]
        )

    ahead = [given(known[known < step], step) for step in range(1, STEPS)]
    np.testing.assert_allclose(found.forecasts[1:] - stretch.seen.values[0], ahead, atol=1e-7)
    left_out = [y[step] - given(known[known != step], step) for step in known]
    np.testing.assert_allclose(found.residuals[known], left_out, atol=1e-7)


def test_the_smoother_gives_the_likelihoods_derivatives(problem):
    stretch, variances = problem
    y = stretch.seen.values - stretch.seen.values[0]
    known = np.flatnonzero(~np.isnan(y))

    def log_likelihood(at):
        covariance = dense_covariance(stretch.seen, at)[np.ix_(known, known)]
        return scipy.stats.multivariate_normal(cov=covariance).logpdf(y[known])

    found = stretch.smoothed(np.zeros((1, SIZE)), variances[None])
    for position in 1, 5, 8, 10, SIZE, SIZE + 2, SIZE + 8, SIZE + 11, 2 * SIZE:
        step = 1e-4 * np.eye(len(variances))[position]
        slope = (log_likelihood(variances + step) - log_likelihood(variances - step)) / 2e-4
        ours = (found.pulls - found.resistances)[0, position] / 2
        assert ours == pytest.approx(slope, rel=1e-3, abs=1e-4)


def test_the_outlook_is_that_of_stepping_ahead_one_step_at_a_time():
    horizons = np.array([37, 1, 2, 37, 100])
    corner = transition()[: motion.SIZE, : motion.SIZE]
    ahead = np.array([motion.LOADINGS @ np.linalg.matrix_power(corner, h) for h in range(101)])
    outlook = MOVES.outlook(horizons)
    np.testing.assert_allclose(outlook.loadings, ahead[horizons], atol=1e-12)
    np.testing.assert_allclose(outlook.spreads, np.square(ahead).cumsum(axis=0)[horizons - 1])
