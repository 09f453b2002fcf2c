import numpy as np
import pytest
from references import PRECISION, assert_close
from sklearn.utils.estimator_checks import parametrize_with_checks

from hetk_cli import AutoKernelClassifier, AutoKernelRegressor, HeterogeneousKernel
from hetk_cli.estimators.kernel_models import ESTIMATORS

AUTO = [AutoKernelClassifier(metric_steps=2), AutoKernelRegressor(metric_steps=2)]
NOT_FOR_AUTO = {
    "check_sample_weight_equivalence_on_dense_data": (
        "auto holds rows out, and a copy of a row is not held out with it as its weight is"
    ),
    "check_methods_subset_invariance": (
        "it asks for seven digits, and auto's kernels work in float32; a test below stands in"
    ),
}


@parametrize_with_checks(
    [HeterogeneousKernel(), *AUTO, *(kind() for kind in ESTIMATORS.values())],
    expected_failed_checks=lambda estimator: NOT_FOR_AUTO if estimator in AUTO else {},
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("kind", "method"),
    [(AutoKernelClassifier, "decision_function"), (AutoKernelRegressor, "predict")],
)
def test_auto_answers_a_row_alone_as_it_does_among_others(kind, method):
    X = 3 * np.random.default_rng(0).random((20, 3))
    answer = getattr(kind(metric_steps=2).fit(X, X[:, 0].astype(int)), method)
    alone = np.concatenate([answer(row[None]) for row in X])
    assert_close(alone, answer(X), PRECISION[np.float32])
