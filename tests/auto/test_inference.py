"""Inference, exact and by cells, against the dense matrices that it stands for."""

import numpy as np
import pytest

from hetk_cli.auto.features.feature_map import FeatureMap
from hetk_cli.auto.gp.approximation import Approximation
from hetk_cli.auto.gp.cells import cut_up, sorted_into_cells
from hetk_cli.auto.gp.conditioning import condition
from hetk_cli.auto.gp.hyperparameters import ComponentPrior, Hyperparameters
from hetk_cli.auto.gp.likelihoods import Normal
from hetk_cli.auto.gp.prior import Prior, jitter
from hetk_cli.encoding.rows import Rows, Size
from hetk_cli.runtime.limits import NEVER
from hetk_cli.targets.targets import Targets
from hetk_cli.targets.units import Split

ROWS, NEW = 200, 30


@pytest.mark.parametrize(
    "approximation",
    [Approximation(ROWS), Approximation(70, 20), Approximation(70, 20, keeps_factors=False)],
)
def test_means_and_variances_are_those_of_the_dense_system(approximation):
    rng, rows, new = np.random.default_rng(0), np.arange(ROWS), np.arange(ROWS, ROWS + NEW)
    raw = Rows.of(rng.normal(size=(ROWS + NEW, 3)), rng.integers(0, 5, (ROWS + NEW, 1)))
    y, noise = np.sin(raw.numbers[rows]).sum(axis=1, keepdims=True), rng.uniform(0.1, 0.5, ROWS)
    feature_map = FeatureMap.fit(raw[rows], Targets(y[:, 0]))
    features = feature_map.transform(raw)
    kernel = Hyperparameters(feature_map, features, [ComponentPrior()]).kernel()
    split = Split(rows[rows % 4 > 1], rows[rows % 4 == 0])  # some rows are on neither side
    posterior, held_out = condition(
        kernel,
        features[rows],
        Normal(y, noise),
        split=split,
        partition=cut_up(kernel, features[rows], largest=approximation.cell_rows, rng=rng),
        approximation=approximation,
        deadline=NEVER,
        rng=rng,
    )

    K, centres = kernel.block(features, features) + 1, posterior.prior.centres
    among_centres = K[np.ix_(centres, centres)] + 10 * jitter(kernel) * np.eye(len(centres))
    approximate = K[:, centres] @ np.linalg.solve(among_centres, K[centres])
    placed = dict(sorted_into_cells(posterior.tree, kernel, features[rows], features, new))
    for cell, basis in enumerate(posterior.bases):
        own = np.append(basis[len(centres) :], placed.get(cell, new[:0]))
        approximate[np.ix_(own, own)] = K[np.ix_(own, own)]

    def dense(train, test):
        system = approximate[np.ix_(train, train)] + np.diag(noise[train] + jitter(kernel))
        shares = np.linalg.solve(system, cross := approximate[np.ix_(train, test)])
        return shares.T @ y[train], K.diagonal()[test] - (cross * shares).sum(axis=0)

    found = posterior.means(features[new]), posterior.covariances(features[new]).diagonal()
    for ours, theirs in zip((*found, *held_out), (*dense(rows, new), *dense(*split)), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-3)
    cross = approximate[np.ix_(rows, new)]
    system = approximate[np.ix_(rows, rows)] + np.diag(noise)
    expected = approximate[np.ix_(new, new)] - cross.T @ np.linalg.solve(system, cross)
    np.testing.assert_allclose(posterior.covariances(features[new]), expected, atol=2e-3)


def test_inference_is_exact_until_rows_memory_or_time_forbid():
    def within(rows, memory, seconds, columns=10, characters=0):
        size = Size(rows, columns, 8 * rows * columns, rows * characters)
        return Approximation.within(size, memory, seconds)

    assert not within(4000, 1e9, 100).centres
    for given in [(9000, 1e9, 100), (4000, 5e7, 100), (4000, 1e9, 1)]:
        assert within(*given).centres
    assert not within(10**6, 1e12, 300).keeps_factors
    assert not within(4000, 1e9, 8).centres
    assert within(4000, 1e9, 8, columns=2000).centres
    assert within(4000, 1e9, 8, characters=1200).centres


def test_the_rows_that_are_apart_get_cavities_from_each_other_alone():
    rng, apart = np.random.default_rng(0), 100
    raw = Rows.of(rng.normal(size=(150, 3)))
    y, noise = np.sin(raw.numbers).sum(axis=1, keepdims=True), rng.uniform(0.1, 0.5, 150)
    feature_map = FeatureMap.fit(raw, Targets(y[:, 0]))
    features = feature_map.transform(raw)
    kernel = Hyperparameters(feature_map, features, [ComponentPrior()]).kernel()
    prior = Prior(kernel, features, noise=noise, centres=np.arange(0))
    means, variances = prior.cavities(np.arange(150), y, apart=apart)

    K = kernel.block(features, features) + 1
    for row in 0, apart - 1, apart, 149:
        others = np.delete(np.arange(apart if row < apart else 150), row)
        system = K[np.ix_(others, others)] + np.diag(noise[others] + jitter(kernel))
        shares = np.linalg.solve(system, K[others, row])
        assert means[row] == pytest.approx(shares @ y[others], abs=1e-3)
        assert variances[row] == pytest.approx(K[row, row] - shares @ K[others, row], abs=1e-3)
