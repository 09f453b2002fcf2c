"""The compiled loops and the held-out gradient, against plain NumPy and finite differences."""

import numpy as np
import pandas as pd
import pytest

from hetk_cli import RBF, Laplace
from hetk_cli.encoding.schema import Schema
from hetk_cli.encoding.targets import Targets
from hetk_cli.kernels.forms import one_off
from hetk_cli.learnt.encoding import LearntEncoder
from hetk_cli.learnt.features import KNOTS, FeatureMaker
from hetk_cli.learnt.fitting.inverse import inverse, invert_root
from hetk_cli.learnt.fitting.leave_out import held_out_gradient, jitter
from hetk_cli.learnt.fitting.losses import Indicators, Probit, Squares
from hetk_cli.learnt.fitting.unknowns import Start, Unknowns
from hetk_cli.learnt.pairs import Points, kernel_block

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
MAKER, FEATURES = FeatureMaker.fit(RAW)
SIGNAL = FRAME.smooth.to_numpy() + (FRAME.level == "a").to_numpy() + RNG.normal(size=ROWS)
STARTS = Start(), Start(squared=True, amplitude=2)


def shaken(loss_unknowns=0):
    unknowns = Unknowns(MAKER, STARTS, loss_unknowns)
    unknowns.vector[:] = np.random.default_rng(1).normal(0, 0.3, len(unknowns.vector))
    return unknowns


def plain_similarities(metric):
    distances = np.zeros((ROWS, ROWS))
    for positions, rises in zip(FEATURES.positions.T, metric.rises.astype(float), strict=True):
        warped = np.interp(positions, np.arange(KNOTS), rises.cumsum() - rises)
        distances += np.abs(warped[:, None] - warped) ** (2 if metric.squared else 1)
    for codes, weight in zip(FEATURES.codes.T, metric.code_weights, strict=True):
        distances += weight * (codes[:, None] != codes)
    (spellings,) = FEATURES.texts
    cosines = (spellings.vectors @ spellings.vectors.T).toarray()
    distances += metric.text_weights[0] * (1 - cosines[np.ix_(spellings.which, spellings.which)])
    return np.exp(-distances)


def plain_kernel(metrics):
    return 1 + sum(metric.amplitude * plain_similarities(metric) for metric in metrics)


def loss_by_refits(unknowns, loss, groups, extra_noise):
    K, rows = plain_kernel(unknowns.metrics()), np.arange(ROWS)
    values, noise = loss.problem(rows, unknowns.penalty)
    system = K + np.diag(noise + extra_noise)
    means, variances = np.empty_like(values), np.empty(ROWS)
    for group in np.unique(groups):
        out, kept = groups == group, groups != group
        shares = np.linalg.solve(system[kept][:, kept], K[kept][:, out])
        means[out] = shares.T @ values[kept]
        variances[out] = (K[out][:, out] - K[out][:, kept] @ shares).diagonal()
    return loss.slopes(rows, means, variances, unknowns.named["loss"]).value


def test_the_loops_give_the_kernel_of_the_formula():
    metrics = shaken().metrics()
    points = Points.of(metrics, FEATURES)
    np.testing.assert_allclose(kernel_block(points, points), plain_kernel(metrics), rtol=3e-6)
    with one_off():  # a few rows, in NumPy
        few = kernel_block(Points.of(metrics, FEATURES[:3]), points)
    np.testing.assert_allclose(few, plain_kernel(metrics)[:3], rtol=3e-6)


@pytest.mark.parametrize(("which", "kernel"), [(0, Laplace(gamma=1)), (1, RBF(gamma=1))])
def test_a_plain_kernel_on_encoded_rows_is_the_learnt_one(which, kernel):
    metric = shaken().metrics()[which]
    rows = LearntEncoder.of(MAKER, metric, FEATURES).transform(RAW)
    np.testing.assert_allclose(kernel.block(rows, rows), plain_similarities(metric), rtol=1e-5)


@pytest.mark.parametrize("groups", [None, np.arange(ROWS) % 9])
@pytest.mark.parametrize(
    ("kind", "targets"),
    [
        (Squares, Targets(SIGNAL)),
        (Probit, Targets(np.digitize(SIGNAL, [1]), 2)),
        (Indicators, Targets(np.digitize(SIGNAL, [1]), 2)),
        (Indicators, Targets(np.digitize(SIGNAL, [0, 1]), 3)),
    ],
)
def test_the_gradient_matches_finite_differences_of_real_refits(kind, targets, groups):
    loss = kind(targets, np.linspace(0.5, 1.5, ROWS))
    unknowns, rng = shaken(loss.unknowns), np.random.default_rng(2)
    points, own = Points.of(unknowns.metrics(), FEATURES), unknowns.named["loss"]
    gradient = held_out_gradient(points, loss, np.arange(ROWS), groups, unknowns.penalty, own)
    problem = unknowns, loss, np.arange(ROWS) if groups is None else groups, jitter(points)
    assert gradient.loss == pytest.approx(loss_by_refits(*problem), abs=1e-3)

    slopes, start = unknowns.slopes(gradient), unknowns.vector.copy()
    for name, part in unknowns.named.items():
        unknowns.vector[:] = 0
        part[:] = rng.normal(size=part.shape)
        direction, losses = unknowns.vector.copy(), []
        for step in (3e-3, -3e-3):
            unknowns.vector[:] = start + step * direction
            losses.append(loss_by_refits(*problem))
        measured = (losses[0] - losses[1]) / 6e-3
        assert slopes @ direction == pytest.approx(measured, rel=2e-3, abs=2e-3), name


@pytest.mark.parametrize("size", [1, 64, 65, 200])
def test_the_inverse_is_numpys(size):
    half = np.random.default_rng(0).normal(size=(size, 2 * size))
    matrix = half @ half.T / size
    np.testing.assert_allclose(inverse(np.float32(matrix)), np.linalg.inv(matrix), atol=1e-4)
    with pytest.raises(np.linalg.LinAlgError):
        invert_root(np.float32(-matrix))
