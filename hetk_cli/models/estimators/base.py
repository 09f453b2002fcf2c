"""What the estimators share: parameters become a `Recipe`, X and y a `Training`."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, check_array, check_is_fitted

from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.targets import Targets
from hetk_cli.errors import InputError
from hetk_cli.kernels.base import Kernel
from hetk_cli.kernels.cpu.threads import limit_threads
from hetk_cli.kernels.specs import to_spec
from hetk_cli.models.fitted import Fitted
from hetk_cli.models.inputs import as_frame, as_vector, has_names, learn_inputs, number_labels
from hetk_cli.models.intake.columns import Inputs, Intake
from hetk_cli.models.predictors import probabilities
from hetk_cli.models.recipe import ALIASES, Recipe
from hetk_cli.models.training import Training
from hetk_cli.parameters import Positive, parameters_of
from hetk_cli.parts import LEARNERS
from hetk_cli.solvers.limits import DEFAULT_SECONDS


@dataclass(kw_only=True, eq=False, repr=False)
class KernelParameters:
    """kernel: `linear`, `poly`, `rbf`, `laplace` or `delta`; or a `Kernel` or its spec, which
        brings its own parameters.
    gamma: by default 1 for `poly`; for `rbf` and `laplace`, `gamma_scale` over the mean distance
        between rows. `"scale"` is scikit-learn's value for the one-hot matrix.
    degree, coef0: of `poly`.
    weights, cat_weight: a weight for named columns, and for the other categorical ones.
    encoding: `hetero`, `ohe` or `target`. `smoothing` and `cross_fit` apply to the last.
    scaling: of numbers: `standard`, `minmax` or `none`.
    """

    kernel: str | Kernel | Mapping[str, Any] = "rbf"
    gamma: float | str | None = None
    gamma_scale: float = 1.0
    degree: int = 3
    coef0: float = 0.0
    weights: Mapping[str, float] | None = None
    cat_weight: float = 1.0
    encoding: str = "hetero"
    scaling: str = "standard"
    smoothing: float = 10.0
    cross_fit: bool = True


@dataclass(kw_only=True, eq=False, repr=False)
class TableEstimator(BaseEstimator):
    """categorical: columns that are categories although their dtype is numeric.
    n_jobs: threads. By default or with -1, every core that it may use; -2 leaves one free.
    random_state: seeds every random choice.
    """

    categorical: Any = None
    n_jobs: int | None = None
    random_state: Any = 0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _recipe(self, model: str, classifies: bool) -> Recipe:
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        own = self.get_params(deep=False) | {"model": model, "random_state": seed}
        return Recipe.of(own, classifies)

    def _targets(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Numbers and `None`, or else positions among the classes and their labels."""
        raise NotImplementedError

    def _training(self, X: Any, y: Any, groups: Any) -> Training:
        frame, target = as_frame(X), getattr(y, "name", None)
        values, classes = np.zeros(len(frame)), None
        if y is not None:
            values, classes = self._targets(as_vector(y, "y", len(frame)))
        if groups is not None:
            _, groups = np.unique(as_vector(groups, "groups", len(frame)), return_inverse=True)
        inputs, raw = learn_inputs(frame, self.categorical, target, number_labels(X))
        targets = Targets(values, 0 if classes is None else len(classes), groups)
        self._remember(inputs, list(frame.columns) if has_names(X) else None)
        return Training(inputs, raw, targets, classes)

    def _remember(self, inputs: Inputs, names: Sequence[str] | None) -> None:
        self.inputs_, self.n_features_in_ = inputs, len(inputs.schema.layout.names)
        self.__dict__.pop("feature_names_in_", None)
        if names is not None:
            self.feature_names_in_ = np.asarray(names, dtype=object)

    def _raw_rows(self, X: Any) -> Rows:
        return self.taken(X)[1]

    def taken(self, X: Any) -> tuple[pd.DataFrame, Rows]:
        """X as the model reads it: its typed columns, and raw rows. Warns of what looks wrong."""
        check_is_fitted(self)
        frame, names = as_frame(X, self.inputs_.labels), getattr(self, "feature_names_in_", None)
        if names is None or not has_names(X):
            if frame.shape[1] != self.n_features_in_:
                raise InputError(
                    f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                    f"{self.n_features_in_} features as input."
                )
            positions = [f"x{k}" for k in range(frame.shape[1])]
            frame = frame.set_axis(positions if names is None else names, axis=1)
        return Intake(self.inputs_).from_python(frame)

    def _threads(self) -> AbstractContextManager[None]:
        return limit_threads(parameters_of(TableEstimator)["n_jobs"].checked(self.n_jobs))


@dataclass(kw_only=True, eq=False, repr=False)
class Model(TableEstimator):
    """fit_timeout: seconds after which a fit stops, warns, and sets `converged_` to false.
    memory: working memory for a fit, such as `"512MB"`; by default, a share of what is available.
    """

    model: ClassVar[str]
    fit_timeout: Positive = DEFAULT_SECONDS
    memory: str | int | None = None

    @classmethod
    def following(cls, recipe: Recipe) -> Self:
        """An estimator, not fitted, with the recipe's parameters."""
        given, spelt = dict(recipe.parameters), {own: alias for alias, own in ALIASES.items()}
        if "columns" in given:  # an estimator takes a subset of columns only within a spec
            spec = to_spec(recipe.kernel)
            given = {key: given[key] for key in given.keys() - spec.keys()} | {"kernel": spec}
        given = {spelt.get(name, name): value for name, value in given.items()}
        return cls(**{name: given[name] for name in given.keys() & parameters_of(cls).keys()})

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` keeps rows together in the folds of cross-fitted target encoding."""
        recipe = self._recipe(self.model, isinstance(self, Classifier))
        seconds = parameters_of(Model)["fit_timeout"].checked(self.fit_timeout)
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        with self._threads():
            fitted = self._training(X, y, groups).fit(recipe, self.memory, seconds)
        self.adopt(fitted, getattr(self, "feature_names_in_", None))
        if not self.converged_:
            warnings.warn(
                "The fit stopped before it converged. Raise fit_timeout, regularise more "
                "strongly, or scale the numbers.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def adopt(self, fitted: Fitted, feature_names: Sequence[str] | None) -> Self:
        """Become the estimator of a model that is already trained."""
        self._remember(fitted.inputs, feature_names)
        self.fitted_, self.kernel_, (report,) = fitted, fitted.kernel, fitted.reports
        self.solver_, self.converged_ = report.solver, report.converged
        self.objective_, self.gap_ = report.objective, report.gap
        if fitted.classes is not None:
            self.classes_ = fitted.classes
        return self

    def predict(self, X: Any) -> np.ndarray:
        scores = self._scores(X)
        return self.fitted_.predictions(scores)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fitted_")

    def _scores(self, X: Any) -> np.ndarray:
        raw = self._raw_rows(X)
        with self._threads():
            return self.fitted_.scores(raw)


class Regressor(RegressorMixin, Model):
    def _targets(self, y: np.ndarray) -> tuple[np.ndarray, None]:
        return check_array(y, ensure_2d=False, dtype=np.float64, input_name="y"), None


@dataclass(kw_only=True, eq=False, repr=False)
class Classifier(ClassifierMixin, Model):
    """class_weight: `"balanced"`, or a weight for each label that it names."""

    class_weight: str | dict[Any, float] | None = None

    def decision_function(self, X: Any) -> np.ndarray:
        """One value a row, positive for `classes_[1]`; with more classes, one for each."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    @available_if(lambda self: LEARNERS[self.model].has_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        return probabilities(self._scores(X))

    def _targets(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        classes, positions = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise InputError(f"y has {len(classes)} class; a classifier needs two or more.")
        return positions, classes
