from sklearn.utils.estimator_checks import parametrize_with_checks

from hetk_cli import AutoKernelClassifier, AutoKernelRegressor, HeterogeneousKernel
from hetk_cli.models.estimators.kernel_models import ESTIMATORS

AUTO = [AutoKernelClassifier(metric_steps=2), AutoKernelRegressor(metric_steps=2)]


def not_applying(estimator):
    reason = "auto holds rows out, and a copy of a row is not held out with it as its weight is"
    is_auto = getattr(estimator, "model", None) == "auto"
    return {"check_sample_weight_equivalence_on_dense_data": reason} if is_auto else {}


@parametrize_with_checks(
    [HeterogeneousKernel(), *AUTO, *(kind() for kind in ESTIMATORS.values())],
    expected_failed_checks=not_applying,
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
