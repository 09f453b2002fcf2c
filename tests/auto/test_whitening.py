import numpy as np

from hetk_cli.auto.features.whitening import whitening


def test_whitened_columns_are_uncorrelated_and_vary_alike():
    rng = np.random.default_rng(0)
    columns = rng.normal(size=500) + 0.05 * rng.normal(size=(4, 500))
    standard = (columns - columns.mean(1, keepdims=True)) / columns.std(1, keepdims=True)
    whitened = whitening(columns, 0) @ standard
    np.testing.assert_allclose(np.cov(whitened, bias=True), np.eye(4), atol=1e-6)
