"""What the estimators share: parameters become a `Recipe`, X and y a `TrainingSet`."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import wraps
from numbers import Integral
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from hetk_cli.data.checks import array_warnings
from hetk_cli.data.checks.marks import require_unmarked_arrays
from hetk_cli.encoding.rows import Rows
from hetk_cli.errors import DataWarning, InputError
from hetk_cli.estimators.deferred import Deferred
from hetk_cli.estimators.inputs import (
    as_frame,
    as_vector,
    as_weights,
    column_names,
    has_names,
    learn_inputs,
    number_labels,
    records_in,
)
from hetk_cli.estimators.row_roles import with_copies_grouped
from hetk_cli.fitting.final_fit import FinalFit
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.fitting.training import TrainingSet
from hetk_cli.fitting.training_cells import without_cells
from hetk_cli.fitting.validation.columns import Inputs, InputValidator
from hetk_cli.kernels.base import Kernel
from hetk_cli.kernels.specs import to_spec
from hetk_cli.models.recipe import ALIASES, Recipe
from hetk_cli.parameters import Positive, parameters_of
from hetk_cli.runtime.limits import Deadline
from hetk_cli.runtime.threads import limit_threads
from hetk_cli.targets.scores import probabilities
from hetk_cli.targets.targets import Targets

Method = TypeVar("Method", bound=Callable[..., Any])
_DECLARED_TYPES = "categorical", "text", "numeric", "date"
_WORKED_OUT_ON_USE = "feature_importances_", "oof_predictions_"


def _warns_of_positional_groups(fit: Method) -> Method:
    @wraps(fit)
    def checked(self: Any, *args: Any, **kwargs: Any) -> Any:
        if len(args) > 2 and args[2] is not None:
            warnings.warn(
                "The third argument of fit is groups, not weights. "
                "Pass groups=... or sample_weight=... by name.",
                stacklevel=2,
            )
        return fit(self, *args, **kwargs)

    return cast(Method, checked)


@dataclass(kw_only=True, eq=False, repr=False)
class KernelParameters:
    """
    kernel : str, Kernel or dict, default="rbf"
        "linear", "poly", "rbf", "laplace" or "delta"; or a `Kernel` or its spec, which brings its
        own parameters.
    gamma : float or "scale", default=None
        By default 1 for "poly"; for "rbf" and "laplace", `gamma_scale` over the mean distance
        between rows. "scale" is scikit-learn's value for the one-hot matrix.
    gamma_scale : float, default=1.0
        Multiplies a `gamma` that is left open.
    degree : int, default=3
        The power of "poly".
    coef0 : float, default=0.0
        The constant of "poly".
    weights : dict, default=None
        A weight for each column that it names.
    cat_weight : float, default=1.0
        The weight of the other categorical columns.
    encoding : str, default="hetero"
        "hetero", "ohe", "target" or "learnt".
    scaling : str, default="standard"
        Of numbers: "standard", "minmax" or "none".
    smoothing : float, default=10.0
        In target encoding, the rows' worth of the overall mean that joins each level.
    cross_fit : bool, default=True
        In target encoding, encode the training rows out of fold.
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
    """
    categorical : names, positions or mask, default=None
        Columns that are categories although their dtype is numeric.
    text : names, positions or mask, default=None
        Columns whose spelling counts in a learnt metric, besides those that read as words.
    numeric : names, positions or mask, default=None
        Columns that are plain numbers, although they look like a row id or a date, or hold what
        looks like a mark for a missing value, such as 9999. The target is "y".
    date : names, positions or mask, default=None
        Columns of dates that look like numbers, such as a spreadsheet's serial numbers.
    n_jobs : int, default=None
        Threads. By default or with -1, every core that it may use; -2 leaves one free.
    random_state : int, default=0
        Seeds every random choice.
    """

    categorical: Any = None
    text: Any = None
    numeric: Any = None
    date: Any = None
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

    def _training(self, X: Any, y: Any, groups: Any, sample_weight: Any = None) -> TrainingSet:
        frame, target, positions = as_frame(X), getattr(y, "name", None), None
        y = None if y is None else as_vector(y, "y", len(frame))
        groups = None if groups is None else as_vector(groups, "groups", len(frame))
        weights = as_weights(sample_weight, len(frame))
        all_labels = y
        if weights is not None and not weights.all():
            positions = np.flatnonzero(weights)
            frame, y, weights = frame.iloc[positions], y[positions], weights[positions]
            groups = None if groups is None else groups[positions]
        values, classes = np.zeros(len(frame)), None
        if y is not None:
            values, classes = self._targets(y)
        if groups is not None:
            _, groups = np.unique(groups, return_inverse=True)
        names = list(frame.columns) if has_names(X) else None
        declared = {role: column_names(getattr(self, role), frame) for role in _DECLARED_TYPES}
        if names is not None:
            frame = self._to_learn_from(frame, values, declared=set().union(*declared.values()))
        inputs, raw = learn_inputs(
            frame,
            categorical=declared["categorical"],
            text=declared["text"],
            target=target,
            labels=number_labels(X),
            date=declared["date"],
            numeric=[name for name in declared["numeric"] if name != "y" or name in frame],
        )
        require_unmarked_arrays(
            inputs.schema.numeric,
            raw.numbers,
            target=values if classes is None else None,
            confirmed=declared["numeric"],
        )
        dates = inputs.schema.dates
        for message in array_warnings(inputs.schema.numeric, raw.numbers, values, classes, dates):
            warnings.warn(message, DataWarning, stacklevel=3)
        if positions is not None and is_classifier(self):  # a class of no weight keeps its place
            values, classes = self._targets(all_labels)
            values = values[positions]
        targets = Targets(values, 0 if classes is None else len(classes), groups, weights=weights)
        self._remember(inputs, names)
        return TrainingSet(inputs, raw, targets, classes, positions=positions)

    def _to_learn_from(
        self, frame: pd.DataFrame, target: np.ndarray, declared: set[str]
    ) -> pd.DataFrame:
        """The columns that the model will read. The user has `declared` the type of some."""
        return frame

    def _remember(self, inputs: Inputs, names: Sequence[str] | None) -> None:
        """`names` are those of all columns of X, of which the model may read only some."""
        self.inputs_ = inputs
        self.n_features_in_ = len(inputs.schema.layout.names if names is None else names)
        self._names = names  # SHAP clears `feature_names_in_`, and then passes arrays
        self.__dict__.pop("feature_names_in_", None)
        if names is not None:
            self.feature_names_in_ = np.asarray(names, dtype=object)

    def _raw_rows(self, X: Any) -> Rows:
        return self.taken(X)[1]

    def taken(self, X: Any) -> tuple[pd.DataFrame, Rows]:
        """X as the model reads it: its typed columns, and raw rows. Warns of what looks wrong."""
        check_is_fitted(self)
        frame = as_frame(X, self.inputs_.labels)
        names = getattr(self, "_names", getattr(self, "feature_names_in_", None))  # old pickles
        if names is None or not has_names(X):
            if frame.shape[1] != self.n_features_in_:
                raise InputError(
                    f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                    f"{self.n_features_in_} features as input."
                )
            positions = [f"x{k}" for k in range(frame.shape[1])]
            frame = frame.set_axis(positions if names is None else names, axis=1)
        return InputValidator(self.inputs_).from_python(frame)

    def _threads(self) -> AbstractContextManager[None]:
        return limit_threads(parameters_of(TableEstimator)["n_jobs"].checked(self.n_jobs))


@dataclass(kw_only=True, eq=False, repr=False)
class Model(TableEstimator):
    """
    fit_timeout : float, default=None
        Seconds after which a fit stops, warns, and sets `converged_` to false.
    memory : str or int, default=None
        Working memory for a fit, such as "512MB". By default, a share of what is free.
    group_copies : bool, default=True
        Keep the copies of a row in one fold, wherever the model holds rows out.
    keep_rows : bool, default=False
        Store the training rows' cells in a model file or a pickle, for `explain` to show.
    compact : bool, default=False
        Keep a small, quick student of the model, and no training row.
    monotone : dict, default=None
        "up" or "down" for each column that it names: the answer only rises, or only falls, with
        that column. It implies `compact`.
    """

    model: ClassVar[str]
    fit_timeout: Positive | None = None
    memory: str | int | None = None
    group_copies: bool = True
    keep_rows: bool = False
    compact: bool = False
    monotone: Mapping[str, str] | None = None

    @classmethod
    def following(cls, recipe: Recipe) -> Self:
        """An estimator, not fitted, with the recipe's parameters."""
        given, spelt = dict(recipe.parameters), {own: alias for alias, own in ALIASES.items()}
        if "columns" in given:  # an estimator takes a subset of columns only within a spec
            spec = to_spec(recipe.kernel)
            given = {key: given[key] for key in given.keys() - spec.keys()} | {"kernel": spec}
        given = {spelt.get(name, name): value for name, value in given.items()}
        return cls(**{name: given[name] for name in given.keys() & parameters_of(cls).keys()})

    @_warns_of_positional_groups
    def fit(self, X: Any, y: Any, groups: Any = None, *, sample_weight: Any = None) -> Self:
        """A row with a `sample_weight` of 2 counts as two rows, and with 0 as none.

        `groups` keeps rows together in the folds from which target encoding, calibration,
        thresholds and intervals are learnt. Pass it by name.
        """
        recipe = self._recipe(self.model, is_classifier(self))
        recipe.postprocessing.require_room_for_rows(self._keeps_rows())
        seconds = parameters_of(Model)["fit_timeout"].checked(self.fit_timeout) or math.inf
        deadline = Deadline(self._time_limit() or math.inf)
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        training = self._arranged(self._training(X, y, groups, sample_weight))
        if parameters_of(Model)["group_copies"].checked(self.group_copies):
            training = with_copies_grouped(training)
        final_fit = FinalFit(training, recipe, self.memory, seconds, deadline)
        if caution := final_fit.about_busy_machine():
            advice = "For the same model every time, set memory."
            warnings.warn(f"{caution} {advice}", UserWarning, stacklevel=3)
        with self._threads():
            fitted = final_fit.fit()
        self.adopt(fitted, self._names)
        rows_alone = replace(training)  # without the encoding that it keeps
        self._deferred = Deferred(replace(final_fit, training=rows_alone), len(np.asarray(y)))
        if not self.converged_ and not self._time_limit():
            warnings.warn(
                "The fit stopped before it converged. Raise fit_timeout, regularise more "
                "strongly, or scale the numbers.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return self

    def adopt(self, fitted: Fitted, feature_names: Sequence[str] | None) -> Self:
        """Become the estimator of a model that is already trained."""
        self._remember(fitted.inputs, feature_names)
        self.fitted_, self.kernel_, (report,) = fitted, fitted.kernel, fitted.reports
        self.solver_, self.converged_ = report.solver, report.converged
        self.objective_, self.gap_ = report.objective, report.gap
        self._deferred = Deferred()
        if fitted.classes is not None:
            self.classes_ = fitted.classes[::-1] if fitted.is_reversed else fitted.classes
            self.threshold_ = fitted.threshold
        return self

    def finished(self) -> Fitted:
        """`fitted_`, with the intervals that `fit` put off until somebody needs them."""
        check_is_fitted(self)
        with self._threads():
            self.fitted_ = self._deferred.with_intervals(self.fitted_)
        return self.fitted_

    def stored(self) -> Fitted:
        """What a model file or a pickle holds: training cells only under `keep_rows`."""
        fitted = self.finished()
        with self._threads():
            return fitted if self._keeps_rows() else without_cells(fitted)

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if self.__sklearn_is_fitted__():
            stored = self.stored()
            state |= {"fitted_": stored, "inputs_": stored.inputs}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle that has no `keep_rows` is an earlier release's, and keeps the cells it has."""
        has_cells = "fitted_" in state and state["fitted_"].has_cells
        super().__setstate__({"keep_rows": has_cells} | state)

    def __dir__(self) -> list[str]:
        """Without the attributes that take work: notebooks and debuggers read all that it lists."""
        names = [name for name in object.__dir__(self) if name not in _WORKED_OUT_ON_USE]
        return [name for name in names if hasattr(self, name)]

    @property
    def feature_importances_(self) -> np.ndarray:
        """How far shuffling each column moves the answers, as shares that sum to 1."""
        check_is_fitted(self)
        with self._threads():
            shares = self._deferred.column_shares(self.fitted_)
        names = getattr(self, "feature_names_in_", (f"x{k}" for k in range(len(shares))))
        return np.array([shares.get(name, 0.0) for name in names])

    @property
    def oof_predictions_(self) -> np.ndarray:
        """Each training row, by a model of the other folds. The first use fits five of those.

        Numbers; or `predict_proba`'s columns, where there are any, or else `decision_function`'s.
        """
        check_is_fitted(self)
        with self._threads():
            scores = self._deferred.out_of_fold()
        scores = -scores if self.fitted_.is_reversed else scores
        if self.fitted_.has_probabilities:
            return probabilities(scores)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> np.ndarray:
        scores = self._scores(X)
        return self.fitted_.predictions(scores)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fitted_")

    def _keeps_rows(self) -> bool:
        return parameters_of(Model)["keep_rows"].checked(self.keep_rows)

    def _time_limit(self) -> float | None:
        """Seconds that the user has allowed for all of `fit`, expecting it to be cut short."""
        return None

    def _arranged(self, training: TrainingSet) -> TrainingSet:
        """With the positive class second, or the logarithm to be taken."""
        raise NotImplementedError

    def _raw_rows(self, X: Any) -> Rows:
        is_one_row = len(records := records_in(X)) == 1 and hasattr(self, "feature_names_in_")
        return (is_one_row and self.fitted_.row_reader(records[0])) or super()._raw_rows(X)

    def _scores(self, X: Any) -> np.ndarray:
        if len(raw := self._raw_rows(X)) == 1:  # limiting threads would take longer than it does
            return self.fitted_.scores(raw)
        with self._threads():
            return self.fitted_.scores(raw)
