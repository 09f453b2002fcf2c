"""Slow, obvious answers on real one-hot matrices, and the tables and tolerances to compare with."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from hetk_cli.encoding.schema import Schema
from hetk_cli.parts import ENCODINGS
from hetk_cli.targets.targets import Targets

# Relative to the largest expected value.
PRECISION = {np.float64: 1e-12, np.float32: 1e-5}
DIRECT = 1e-8  # a factorisation, at a condition number of up to 1e7
ITERATIVE = 1e-4  # conjugate gradients, stopped at a residual of 1e-6

# Absolute, in margins or log-odds: where SVMs and logistic regression stop, and what that leaves.
STOPPING = 1e-3
DECISION = 1e-2


def assert_close(actual, expected, tolerance=PRECISION[np.float64]):
    expected = np.asarray(expected)
    assert np.shape(actual) == expected.shape
    bound = tolerance * np.abs(expected).max(initial=0)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=bound, equal_nan=False)


def mixed_frame(rows, numeric=2, levels=(3, 8), missing=0.1, seed=0):
    """Numbers `n0, n1, …` off centre and scale, and text `c0, c1, …` with that many `levels`."""
    rng = np.random.default_rng(seed)
    columns = {f"n{k}": rng.normal(k % 5, 1 + k % 3, rows) for k in range(numeric)}
    columns |= {
        f"c{k}": [f"v{v}" for v in rng.integers(n, size=rows)] for k, n in enumerate(levels)
    }
    frame = pd.DataFrame(columns)
    return frame.mask(rng.random(frame.shape) < missing)


def response(frame, noise=0.5, seed=0):
    """A curved function of `n0`, `n1` and `c0`."""
    n0, n1 = frame["n0"].fillna(0), frame["n1"].fillna(1) - 1
    signal = n0 + np.sin(n1) + np.where(frame["c0"] == "v0", 1 - n0, -0.5)
    return signal.to_numpy() + np.random.default_rng(seed + 1000).normal(0, noise, len(frame))


def labels(frame, classes=2, noise=0.5):
    """Equally large bands of `response`, from 0."""
    return response(frame, noise).argsort().argsort() * classes // len(frame)


def one_hot(train, frame=None):
    """Standardised numbers, and an axis for each training level, for missing and for unseen."""
    frame = train if frame is None else frame
    return np.hstack([_axes(train[name], frame[name]) for name in train])


def _axes(train, values):
    if train.dtype.kind in "fi":
        if train.isna().all():
            return np.zeros((len(values), 1))
        spread = train.std(ddof=0) or 1
        return ((values - train.mean()) / spread).fillna(0).to_numpy()[:, None]
    axis = {level: k for k, level in enumerate(sorted(set(train.dropna())), start=2)}
    matrix = np.zeros((len(values), len(axis) + 2))
    for row, value in enumerate(values):
        matrix[row, 0 if pd.isna(value) else axis.get(value, 1)] = 1
    return matrix


def gram(spec, train, a=None, b=None):
    """The kernel that `spec` describes between the frames `a` and `b`, by default `train`."""
    spec = dict(spec)
    if "factor" in spec:
        return spec.pop("factor") * gram(spec, train, a, b)
    for name, combine in (("sum", np.sum), ("product", np.prod)):
        if name in spec:
            return combine([gram(part, train, a, b) for part in spec[name]], axis=0)

    name, gamma, weights = spec["kernel"], spec.get("gamma", 1), []
    train = train[spec.get("columns", list(train))]
    for column in train:
        default = 1 if train[column].dtype.kind in "fi" else spec.get("cat_weight", 1)
        width = _axes(train[column], train[column][:0]).shape[1]
        weights += [spec.get("weights", {}).get(column, default)] * width
    a, b = one_hot(train, a), one_hot(train, b)
    if name == "linear":
        return (a * weights) @ b.T
    if name == "poly":
        return (gamma * (a * weights) @ b.T + spec.get("coef0", 0)) ** spec.get("degree", 3)
    distance = cdist(a, b, "sqeuclidean" if name == "rbf" else "cityblock", w=weights)
    return 1.0 * (distance == 0) if name == "delta" else np.exp(-gamma * distance)


def feature_map(matrix):
    """Φ with ΦΦᵀ = `matrix`."""
    values, vectors = np.linalg.eigh(matrix)
    strong = values > 1e-13 * values[-1]
    return vectors[:, strong] * np.sqrt(values[strong])


def encoded(train, *others, name="hetero", scaling="standard"):
    """hetk's own rows for `train` and each of `others`."""
    schema = Schema.of(train)
    encoder, rows = ENCODINGS[name](scaling).fit(schema.rows(train), Targets(np.zeros(len(train))))
    return [rows, *(encoder.transform(schema.rows(other)) for other in others)]
