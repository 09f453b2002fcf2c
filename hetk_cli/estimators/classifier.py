"""What every classifier shares: labels, probabilities and a threshold."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite

from hetk_cli.data.roles.positive import default_positive
from hetk_cli.data.roles.target import position_of
from hetk_cli.errors import InputError
from hetk_cli.estimators.base import Model
from hetk_cli.estimators.several import probabilities_by_target
from hetk_cli.fitting.training import TrainingSet
from hetk_cli.parts import LEARNERS
from hetk_cli.targets.scores import probabilities
from hetk_cli.targets.targets import Targets


@dataclass(kw_only=True, eq=False, repr=False)
class Classifier(ClassifierMixin, Model):
    """Parameters of classifiers.

    class_weight : "balanced" or dict, default=None
        A weight for each label that it names. "balanced" gives each class the same total.
    calibrate : bool, default=False
        Learn `predict_proba` from refits on folds. `predict` then follows the probabilities.
    threshold : float or str, default=None
        Of two classes, predict the positive one above this probability; or above the one that
        serves "f1", "recall=0.8" or "cost=5" (a miss, in false alarms). It becomes `threshold_`.
    positive : label, default=None
        The class that `threshold` is about. By default the rarer one, unless the labels are a
        known pair such as 0 and 1, or no and yes.
    """

    class_weight: str | dict[Any, float] | None = None
    calibrate: bool = False
    threshold: float | str | None = None
    positive: Any = None

    def _has_one_target(self) -> bool:
        return not (self.__sklearn_is_fitted__() and self.fitted_.parts)

    @available_if(_has_one_target)
    def decision_function(self, X: Any) -> np.ndarray:
        """Score the rows.

        Parameters
        ----------
        X : DataFrame, array, dict or list of dicts
            Rows with the training columns.

        Returns
        -------
        scores : array of shape (rows,) or (rows, classes)
            For two classes, positive for `classes_[1]`. For more, the largest wins.
        """
        scores = self._scores_by_class(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> np.ndarray:
        """Classify the rows, under any `threshold` and `class_weight`.

        Parameters
        ----------
        X : DataFrame, array, dict or list of dicts
            Rows with the training columns.

        Returns
        -------
        labels : array of shape (rows,)
            One of `classes_` for each row.
        """
        self.require_known_cut()
        return super().predict(X)

    def _is_recoded(self, classes: np.ndarray) -> bool:
        """Whether y came as 0 and 1, as from an ensemble, so that `positive` names no class."""
        is_coded = classes.dtype.kind in "iu" and classes.tolist() == [0, 1]
        return is_coded and self.positive not in (None, 0, 1, "0", "1")

    def require_known_cut(self) -> None:
        """Scores and probabilities are the same whichever class is positive. A threshold is not."""
        if getattr(self, "threshold_", None) is not None and self._is_recoded(self.classes_):
            raise InputError(
                f"The threshold is about '{self.positive}', but y held 0 and 1. An ensemble "
                "recodes labels so: give positive as 0 or 1, its place among the sorted labels."
            )

    def _gives_probabilities(self) -> bool:
        if self.calibrate or self.threshold is not None or LEARNERS[self.model].has_probabilities:
            return True
        raise AttributeError(f"Pass calibrate=True to {type(self).__name__} for probabilities.")

    @available_if(_gives_probabilities)
    def predict_proba(self, X: Any) -> Any:
        """Estimate the probability of each class.

        Parameters
        ----------
        X : DataFrame, array, dict or list of dicts
            Rows with the training columns.

        Returns
        -------
        probabilities : array of shape (rows, classes)
            A column for each of `classes_`. With several targets, a list of such arrays.
        """
        if not self._has_one_target():
            return probabilities_by_target(self.fitted_, self._scores(X))
        scores = self._scores_by_class(X)
        if not self.fitted_.has_probabilities:
            raise InputError("The model was fitted before calibrate was set. Fit it again.")
        return probabilities(scores)

    def _scores_by_class(self, X: Any) -> np.ndarray:
        scores = self._scores(X)
        return -scores if self.fitted_.is_reversed else scores

    def _arranged(self, training: TrainingSet) -> TrainingSet:
        classes = training.classes
        if classes is None:  # there are several targets
            return training
        if len(classes) > 2 and self.positive is not None:
            raise InputError(f"positive needs two classes, and y has {len(classes)}. Leave it out.")
        if len(classes) > 2 or self._place_of_positive(classes, training.targets) == 1:
            return training
        targets = replace(training.targets, values=1 - training.targets.values)
        return replace(training, targets=targets, classes=classes[::-1], is_reversed=True)

    def _place_of_positive(self, classes: np.ndarray, targets: Targets) -> int:
        """Among two sorted labels."""
        if self.positive is None or self._is_recoded(classes):
            return default_positive(classes.tolist(), targets.values, targets.weights)
        return position_of(self.positive, classes.tolist(), "positive")

    def _targets(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        classes, positions = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise InputError(f"y has {len(classes)} class; a classifier needs two or more.")
        return positions, classes
