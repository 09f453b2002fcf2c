from sklearn.utils.estimator_checks import parametrize_with_checks

from hetk_cli import HeterogeneousKernel
from hetk_cli.models.estimators.kernel_models import ESTIMATORS


@parametrize_with_checks([HeterogeneousKernel(), *(kind() for kind in ESTIMATORS.values())])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
