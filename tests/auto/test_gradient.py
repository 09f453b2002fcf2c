"""The compiled loops and the held-out gradient, against plain NumPy and finite differences."""

import numpy as np
import pandas as pd
import pytest

from hetk_cli import RBF, Laplace
from hetk_cli.auto.features.feature_map import FeatureMap
from hetk_cli.auto.features.knots import KNOTS
from hetk_cli.auto.gp.encoding import LearntEncoder
from hetk_cli.auto.gp.hyperparameters import ComponentPrior, Hyperparameters
from hetk_cli.auto.gp.leave_out import Batch, leave_out_loss
from hetk_cli.auto.gp.likelihoods import Gaussian, Normal, OneHotGaussian, Probit
from hetk_cli.auto.gp.prior import jitter
from hetk_cli.encoding.one_hot import axis_of_each_code
from hetk_cli.encoding.schema import Schema
from hetk_cli.runtime.one_off import one_off
from hetk_cli.solvers.float32 import inverse, invert_root
from hetk_cli.targets.classes import TwoClasses
from hetk_cli.targets.registry import kind_of
from hetk_cli.targets.targets import Targets

ROWS = 70  # more than one vector, and not a whole number of them
RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "smooth": RNG.normal(size=ROWS),
        "tied": np.where(RNG.random(ROWS) < 0.2, np.nan, RNG.integers(0, 4, ROWS)),
        "level": RNG.choice(list("abc"), ROWS),
        "name": [" ".join(RNG.choice(["red", "green", "pear", "plum"], 2)) for _ in range(ROWS)],
    }
)
RAW = Schema.of(FRAME, text=["name"]).rows(FRAME)
SIGNAL = FRAME.smooth.to_numpy() + (FRAME.level == "a").to_numpy() + RNG.normal(size=ROWS)
FEATURE_MAP = FeatureMap.fit(RAW, Targets(SIGNAL))
FEATURES, WEIGHTS = FEATURE_MAP.transform(RAW), np.linspace(0.5, 1.5, ROWS)


def shaken(likelihood_size=0):
    priors = ComponentPrior(), ComponentPrior(squared=True, amplitude=2)
    priors += ComponentPrior(squared=True, axes=3, tip=0.1), ComponentPrior(squared=True, axes=2)
    parameters = Hyperparameters(FEATURE_MAP, FEATURES, priors, likelihood_size=likelihood_size)
    parameters.vector[:] = np.random.default_rng(1).normal(0, 0.3, len(parameters.vector))
    return parameters


def plain_similarities(component):
    distances, pairs = np.zeros((ROWS, ROWS)), zip(FEATURES.numbers.T, component.rises, strict=True)
    numbers = [
        np.interp(at, range(KNOTS), rises.cumsum(dtype=float) - rises) for at, rises in pairs
    ]
    if projection := component.projection:
        levels = [FEATURES.codes[:, column] == code for column, code in projection.levels]
        assert len(levels) > 1
        numbers += list(projection.weights @ np.array(numbers + levels))
    for warped in numbers:
        distances += np.abs(warped[:, None] - warped) ** (2 if component.squared else 1)
    for codes, weight in zip(FEATURES.codes.T, component.code_weights, strict=True):
        distances += weight * (codes[:, None] != codes)
    (ngrams,) = FEATURES.ngrams
    cosines = (ngrams.vectors @ ngrams.vectors.T).toarray()
    distances += component.text_weights[0] * (1 - cosines[np.ix_(ngrams.which, ngrams.which)])
    tip = component.tip
    return np.exp(tip - np.sqrt(distances + tip**2) if tip else -distances)


def plain_kernel(kernel):
    return sum(each.amplitude * plain_similarities(each) for each in kernel.components)


def loss_by_refits(parameters, likelihood, groups, extra_noise):
    K, rows = 1 + plain_kernel(parameters.kernel()), np.arange(ROWS)
    values, noise = likelihood.sites(rows, theta := parameters.named["likelihood"])
    system = K + np.diag(noise / WEIGHTS + extra_noise)
    means, variances = np.empty_like(values), np.empty(ROWS)
    for group in np.unique(groups):
        out, kept = groups == group, groups != group
        shares = np.linalg.solve(system[kept][:, kept], K[kept][:, out])
        means[out] = shares.T @ values[kept]
        variances[out] = (K[out][:, out] - K[out][:, kept] @ shares).diagonal()
    return likelihood.loss(rows, WEIGHTS, Normal(means, variances), theta).value


def test_the_loops_give_the_kernel_of_the_formula():
    kernel = shaken().kernel()
    np.testing.assert_allclose(kernel.block(FEATURES, FEATURES), plain_kernel(kernel), rtol=3e-6)
    with one_off():  # a few rows, in NumPy
        few = kernel.block(FEATURES[:3], FEATURES)
    np.testing.assert_allclose(few, plain_kernel(kernel)[:3], rtol=3e-6)


@pytest.mark.parametrize(("which", "kernel"), [(0, Laplace(gamma=1)), (1, RBF(gamma=1))])
def test_a_plain_kernel_on_encoded_rows_is_the_learnt_one(which, kernel):
    component, axes = shaken().kernel().components[which], map(axis_of_each_code, FEATURES.codes.T)
    rows = LearntEncoder(FEATURE_MAP, component, tuple(axes)).transform(RAW)
    np.testing.assert_allclose(kernel.block(rows, rows), plain_similarities(component), rtol=1e-5)


@pytest.mark.parametrize("groups", [None, np.arange(ROWS) % 9])
@pytest.mark.parametrize(
    ("kind", "targets"),
    [
        (Gaussian, Targets(SIGNAL)),
        (Probit, Targets(np.digitize(SIGNAL, [1]), TwoClasses())),
        (OneHotGaussian, Targets(np.digitize(SIGNAL, [1]), TwoClasses())),
        (OneHotGaussian, Targets(np.digitize(SIGNAL, [0, 1]), kind_of(3))),
    ],
)
def test_the_gradient_matches_finite_differences_of_real_refits(kind, targets, groups):
    likelihood, rng = kind(targets), np.random.default_rng(2)
    parameters, batch = shaken(likelihood.size), Batch(np.arange(ROWS), FEATURES, WEIGHTS, groups)
    loss, gradient, _ = leave_out_loss(parameters, likelihood, batch)
    units, start = np.arange(ROWS) if groups is None else groups, parameters.vector.copy()
    problem = parameters, likelihood, units, jitter(parameters.kernel())
    assert loss == pytest.approx(loss_by_refits(*problem), abs=1e-3)

    for name, part in parameters.named.items():
        parameters.vector[:] = 0
        part[:] = rng.normal(size=part.shape)
        direction, losses = parameters.vector.copy(), []
        for step in (3e-3, -3e-3):
            parameters.vector[:] = start + step * direction
            losses.append(loss_by_refits(*problem))
        measured = (losses[0] - losses[1]) / 6e-3
        assert gradient @ direction == pytest.approx(measured, rel=2e-3, abs=2e-3), name


@pytest.mark.parametrize("size", [1, 64, 65, 200])
def test_the_inverse_is_numpys(size):
    half = np.random.default_rng(0).normal(size=(size, 2 * size))
    matrix = half @ half.T / size
    np.testing.assert_allclose(inverse(np.float32(matrix)), np.linalg.inv(matrix), atol=1e-4)
    with pytest.raises(np.linalg.LinAlgError):
        invert_root(np.float32(-matrix))
