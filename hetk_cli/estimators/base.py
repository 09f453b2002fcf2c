"""What the classifiers and regressors share: `fit`, and what is learnt on first use."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from hetk_cli.encoding.rows import Rows
from hetk_cli.errors import DataWarning, InputError
from hetk_cli.estimators.deferred import Deferred
from hetk_cli.estimators.inputs import (
    records_in,
)
from hetk_cli.estimators.row_roles import with_copies_grouped
from hetk_cli.estimators.several import sorted_classes
from hetk_cli.estimators.table import TableEstimator
from hetk_cli.fitting.final_fit import FinalFit
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.fitting.training import TrainingSet
from hetk_cli.fitting.training_cells import without_cells
from hetk_cli.kernels.specs import to_spec
from hetk_cli.models.recipe import ALIASES, Recipe
from hetk_cli.parameters import Positive, parameters_of
from hetk_cli.runtime.limits import Deadline
from hetk_cli.targets.scores import probabilities

_WORKED_OUT_ON_USE = "feature_importances_", "oof_predictions_"


@dataclass(kw_only=True, eq=False, repr=False)
class Model(TableEstimator):
    """Parameters of every model.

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
        given = dict(recipe.parameters)
        spelt = {own: alias for alias, own in ALIASES.items()}
        if "columns" in given:  # an estimator takes a subset of columns only within a spec
            spec = to_spec(recipe.kernel)
            given = {key: given[key] for key in given.keys() - spec.keys()} | {"kernel": spec}
        given = {spelt.get(name, name): value for name, value in given.items()}
        return cls(**{name: given[name] for name in given.keys() & parameters_of(cls).keys()})

    def fit(self, X: Any, y: Any, *, groups: Any = None, sample_weight: Any = None) -> Self:
        """Learn from labelled rows.

        Parameters
        ----------
        X : DataFrame, array or list of dicts
            The rows. Numbers, categories, text, dates and gaps need no preparation.
        y : array of shape (rows,)
            The targets. The Auto estimators also take several, as (rows, targets), in which NaN
            or None was not measured.
        groups : array of shape (rows,), default=None
            Rows that share a value stay together in the folds from which the model learns its
            blend, target encoding, calibration, threshold and intervals.
        sample_weight : array of shape (rows,), default=None
            A row of weight 2 counts as two rows, and one of weight 0 as none.

        Returns
        -------
        self : estimator
            This estimator, fitted.
        """
        recipe = self._recipe(self.model, is_classifier(self))
        recipe.postprocessing.require_room_for_rows(self._keeps_rows())
        seconds = parameters_of(Model)["fit_timeout"].checked(self.fit_timeout) or math.inf
        deadline = Deadline(self._time_limit() or math.inf)
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        training = self._arranged(self._training(X, y, groups, sample_weight)).suited_to(recipe)
        if parameters_of(Model)["group_copies"].checked(self.group_copies):
            training = with_copies_grouped(training)
        for message in recipe.cautions(training.raw):
            warnings.warn(message, DataWarning, stacklevel=2)
        final_fit = FinalFit(training, recipe, self.memory, seconds, deadline)
        if caution := final_fit.about_busy_machine():
            advice = "For the same model every time, set memory."
            warnings.warn(f"{caution} {advice}", UserWarning, stacklevel=2)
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
                stacklevel=2,
            )
        return self

    def adopt(self, fitted: Fitted, feature_names: Sequence[str] | None) -> Self:
        """Become the estimator of a model that is already trained."""
        self._remember(fitted.inputs, feature_names)
        (report,) = fitted.reports
        self.fitted_ = fitted
        self.kernel_ = fitted.kernel
        self.solver_ = report.solver
        self.converged_ = report.converged
        self.objective_ = report.objective
        self.gap_ = report.gap
        self._deferred = Deferred()
        if fitted.kind.has_classes:
            self.classes_: Any = sorted_classes(fitted)
            self.threshold_ = fitted.threshold
        elif any(part.classes is not None for part in fitted.parts):
            self.classes_ = [sorted_classes(own) for own in fitted.by_target]
            self.threshold_ = None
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

    def _pickled_attributes(self) -> dict[str, Any]:
        """The parameters and the `stored` model. `adopt` gives the rest again."""
        state = super()._pickled_attributes()
        if self.__sklearn_is_fitted__():
            state["fitted_"] = self.stored()
        for name in "inputs_", "kernel_", "_deferred":
            state.pop(name, None)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self.__sklearn_is_fitted__():
            self.adopt(self.fitted_, self._names)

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
        if not self.fitted_.kind.is_plain:
            return self.fitted_.kind.answers(scores, self.fitted_.reading).squeeze()
        scores = -scores if self.fitted_.is_reversed else scores
        if self.fitted_.has_probabilities:
            return probabilities(scores)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> np.ndarray:
        """The number or the label that the model expects of each row."""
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
        return training

    def _raw_rows(self, X: Any) -> Rows:
        records = records_in(X)
        is_one_row = len(records) == 1 and hasattr(self, "feature_names_in_")
        if is_one_row and (raw := self.fitted_.row_reader(records[0])):  # the quick way
            return raw
        return super()._raw_rows(X)

    def _scores(self, X: Any) -> np.ndarray:
        raw = self._raw_rows(X)
        if len(raw) == 1:  # limiting threads would take longer than it does
            return self.fitted_.scores(raw)
        with self._threads():
            return self.fitted_.scores(raw)
