"""Fitting and predicting, for any learner: an estimator's fit is a path of one point."""

import warnings
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, check_array

from hetk_cli.encoding.targets import Targets
from hetk_cli.errors import InputError
from hetk_cli.machine import memory_budget
from hetk_cli.models.base import COUNT, NOT_NEGATIVE, POSITIVE, KernelEstimator
from hetk_cli.models.footprint import require_memory
from hetk_cli.models.learners import LEARNERS
from hetk_cli.models.learning import Job, Options, weights_by_class
from hetk_cli.models.predictors import predicted_classes, probabilities
from hetk_cli.solvers.limits import DEFAULT_SECONDS, Limits


@dataclass(kw_only=True, eq=False, repr=False)
class KernelModel(KernelEstimator):
    """Adds to the parameters of `KernelEstimator`:

    fit_timeout: seconds after which a fit stops, warns, and sets `converged_` to false.
    memory: working memory for a fit, such as `"512MB"`; by default, a share of what is available.
    """

    model: ClassVar[str]
    fit_timeout: float = DEFAULT_SECONDS
    memory: str | int | None = None

    _parameter_constraints: ClassVar[dict[str, Any]] = KernelEstimator._parameter_constraints | {
        "fit_timeout": [POSITIVE],
        "memory": [str, Real, None],
        "C": [POSITIVE],
        "alpha": [POSITIVE],
        "n_neighbors": [COUNT, StrOptions({"all"})],
        "epsilon": [NOT_NEGATIVE],
        "standardize_target": ["boolean"],
        "fit_intercept": ["boolean"],
        "centres": [COUNT, None],
        "class_weight": [StrOptions({"balanced"}), dict, None],
    }

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` keeps rows together in the folds of cross-fitted target encoding."""
        self._validate_params()
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        rows, targets = self._learn_encoding(X, y, groups)
        options = self._options()
        memory = memory_budget(self.memory)
        needed = require_memory(rows.nbytes, targets, 1, options, memory)
        limits = Limits(memory - needed, self.fit_timeout)
        with self._threads():
            job = Job(self.kernel_, rows, targets, [self._path_point()], options, limits)
            self.predictor_, (report,), _ = LEARNERS[self.model].learn(job)
        self.solver_, self.converged_, _, self.objective_, self.gap_ = report
        if not self.converged_:
            warnings.warn(
                "The fit stopped before it converged. Raise fit_timeout, regularise more "
                "strongly, or scale the numbers.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def _path_point(self) -> float:
        return getattr(self, LEARNERS[self.model].path)

    def _options(self) -> Options:
        names = LEARNERS[self.model].options(isinstance(self, Classifier))
        options = {name: getattr(self, name) for name in names}
        if "class_weight" in options:
            options["class_weight"] = weights_by_class(self.class_weight, list(self.classes_))
        return Options(**options, seed=self._seed())

    def _scores(self, X: Any) -> np.ndarray:
        rows = self._encode(X)
        with self._threads():
            return self.predictor_.scores(rows)[:, 0]


class Regressor(RegressorMixin, KernelModel):
    def predict(self, X: Any) -> np.ndarray:
        return self._scores(X)[:, 0]

    def _targets(self, y: np.ndarray) -> Targets:
        return Targets(check_array(y, ensure_2d=False, dtype=np.float64, input_name="y"))


@dataclass(kw_only=True, eq=False, repr=False)
class Classifier(ClassifierMixin, KernelModel):
    class_weight: str | dict[Any, float] | None = None

    def predict(self, X: Any) -> np.ndarray:
        chosen = predicted_classes(self._scores(X))
        return self.classes_[chosen]

    def decision_function(self, X: Any) -> np.ndarray:
        """One value a row, positive for `classes_[1]`; with more classes, one for each."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def _targets(self, y: np.ndarray) -> Targets:
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"y has {len(self.classes_)} class; a classifier needs two or more.")
        return Targets(labels, len(self.classes_))


class ProbabilisticClassifier(Classifier):
    def predict_proba(self, X: Any) -> np.ndarray:
        return probabilities(self._scores(X))
