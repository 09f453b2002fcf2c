"""What all estimators share: X and y become a `TrainingSet`, and new X becomes raw rows."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

import hetk_cli
from hetk_cli.data.checks import array_warnings
from hetk_cli.data.checks.marks import require_unmarked_arrays
from hetk_cli.encoding.rows import Rows
from hetk_cli.errors import DataWarning, InputError
from hetk_cli.estimators.inputs import (
    as_frame,
    as_vector,
    as_weights,
    column_names,
    has_names,
    learn_inputs,
    number_labels,
)
from hetk_cli.fitting.training import TrainingSet
from hetk_cli.fitting.validation.columns import Inputs, InputValidator
from hetk_cli.models.recipe import Recipe
from hetk_cli.parameters import parameters_of
from hetk_cli.persistence.pickles import from_document, to_document
from hetk_cli.runtime.threads import limit_threads
from hetk_cli.targets.registry import kind_of
from hetk_cli.targets.targets import Targets

_TargetReader = Callable[[Any], tuple[np.ndarray, np.ndarray | None]]
_DECLARED_TYPES = "categorical", "text", "numeric", "date"
# The attributes that may hold hetk's own objects, which a pickle stores as a model file does.
_MODEL_PARTS = "kernel", "kernel_", "inputs_", "encoder_", "rows_", "fitted_"


@dataclass(kw_only=True, eq=False, repr=False)
class TableEstimator(BaseEstimator):
    """Parameters of every estimator.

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
        Cores to use. By default or with -1, every core that it may use; -2 leaves one free.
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

    def __reduce__(self) -> tuple[Any, ...]:
        name = type(self).__name__
        if getattr(hetk_cli, name, None) is type(self):
            return hetk_cli._blank_estimator, (name,), self.__getstate__()
        return object.__new__, (type(self),), self.__getstate__()  # a subclass of the user's

    def __getstate__(self) -> dict[str, Any]:
        state = self._pickled_attributes()
        parts = {name: state.pop(name) for name in _MODEL_PARTS if name in state}
        return state | {"_document": to_document(parts)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        parts = from_document(state.pop("_document"))
        super().__setstate__(state | parts)

    def _pickled_attributes(self) -> dict[str, Any]:
        return dict(super().__getstate__())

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
        """The rows that weigh anything, typed and checked."""
        return self._training_by(self._targets, X, y, groups, sample_weight)

    def _training_by(
        self, read: _TargetReader, X: Any, y: Any, groups: Any, sample_weight: Any
    ) -> TrainingSet:
        """The same, with y as `read` takes it."""
        frame = as_frame(X)
        target_name = getattr(y, "name", None)
        y = None if y is None else as_vector(y, "y", len(frame))
        groups = None if groups is None else as_vector(groups, "groups", len(frame))
        weights = as_weights(sample_weight, len(frame))
        all_labels = y
        positions = None
        if weights is not None and not weights.all():
            positions = np.flatnonzero(weights)
            frame = frame.iloc[positions]
            y = y[positions]
            weights = weights[positions]
            groups = None if groups is None else groups[positions]

        values, classes = (np.zeros(len(frame)), None) if y is None else read(y)
        inputs, raw = self._learn_inputs(X, frame, values, classes, target_name)
        if positions is not None and classes is not None:  # a class of no weight keeps its place
            values, classes = read(all_labels)
            values = values[positions]
        targets = Targets(
            values,
            kind_of(0 if classes is None else len(classes)),
            groups=None if groups is None else np.unique(groups, return_inverse=True)[1],
            weights=weights,
        )
        return TrainingSet(inputs, raw, targets, classes, positions=positions)

    def _learn_inputs(
        self,
        X: Any,
        frame: pd.DataFrame,
        values: np.ndarray,
        classes: np.ndarray | None,
        target_name: object,
    ) -> tuple[Inputs, Rows]:
        """Type the columns of X's `frame`, and stop or warn at what looks wrong in them."""
        names = list(frame.columns) if has_names(X) else None
        declared = self._declared_types(frame)
        if names is not None:
            frame = self._to_learn_from(frame, values, declared=set().union(*declared.values()))
        inputs, raw = learn_inputs(
            frame,
            categorical=declared["categorical"],
            text=declared["text"],
            target=target_name,
            labels=number_labels(X),
            date=declared["date"],
            numeric=[name for name in declared["numeric"] if name != "y" or name in frame],
        )
        schema = inputs.schema
        require_unmarked_arrays(
            schema.numeric,
            raw.numbers,
            target=values if classes is None else None,
            confirmed=declared["numeric"],
        )
        for message in array_warnings(schema.numeric, raw.numbers, values, classes, schema.dates):
            warnings.warn(message, DataWarning, stacklevel=4)
        self._remember(inputs, names)
        return inputs, raw

    def _declared_types(self, frame: pd.DataFrame) -> dict[str, list[str]]:
        """The names of the columns that the user has given each type."""
        return {role: column_names(getattr(self, role), frame) for role in _DECLARED_TYPES}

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
        names = self._names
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
