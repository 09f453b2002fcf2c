from sklearn.utils.estimator_checks import parametrize_with_checks

from hetk_cli import AutoKernelClassifier, AutoKernelRegressor, HeterogeneousKernel
from hetk_cli.models.estimators.kernel_models import ESTIMATORS

AUTO = [AutoKernelClassifier(metric_steps=2), AutoKernelRegressor(metric_steps=2)]


@parametrize_with_checks([HeterogeneousKernel(), *AUTO, *(kind() for kind in ESTIMATORS.values())])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
