"""The estimator of a time to an event."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hetk_cli.data.roles.event import read_events, require_some_seen
from hetk_cli.data.roles.exposure import by_position
from hetk_cli.errors import DataWarning
from hetk_cli.estimators.auto import AutoModel
from hetk_cli.estimators.docstrings import with_shared_parameters
from hetk_cli.estimators.inputs import as_frame, as_weights
from hetk_cli.estimators.labels import as_events_and_times
from hetk_cli.fitting.training import TrainingSet
from hetk_cli.targets.follow_up import concordance, survival_at
from hetk_cli.targets.survival import TimeToEvent, checked_times
from hetk_cli.targets.targets import Targets

_AS_BOOLEANS = "Give True where it was, and False where it was not."


@with_shared_parameters
@dataclass(kw_only=True, eq=False, repr=False)
class AutoKernelSurvival(AutoModel):
    """A model of the time to an event that some rows have not had yet, with nothing to tune.

    `y` is scikit-survival's structured array, or a frame of two columns: whether the event was
    seen, and the time of it or of the end of follow-up.

    Parameters
    ----------

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from hetk_cli import AutoKernelSurvival
    >>> rng = np.random.default_rng(0)
    >>> X = rng.random((100, 3))
    >>> lives = rng.exponential(1 + 9 * X[:, 0])
    >>> y = pd.DataFrame({"event": lives < 8, "time": lives.clip(max=8)})
    >>> AutoKernelSurvival().fit(X, y).predict_survival(X[:3], [1, 5]).shape
    (3, 2)
    """

    def predict(self, X: Any) -> np.ndarray:
        """Rank the rows by risk.

        Parameters
        ----------
        X : DataFrame, array, dict or list of dicts
            Rows with the training columns.

        Returns
        -------
        risks : array of shape (rows,)
            From 0 to 1, and higher where the event is expected sooner.
        """
        return super().predict(X)

    def predict_survival(self, X: Any, times: Any) -> np.ndarray:
        """Give the chance that the event has not happened by each of some times.

        Parameters
        ----------
        X : DataFrame, array, dict or list of dicts
            Rows with the training columns.
        times : list of floats
            In the units of y. Past the longest follow-up a curve stays level, with a warning.

        Returns
        -------
        chances : array of shape (rows, times)
            They never rise with time.
        """
        scores = self._scores(X)
        knots = self.fitted_.reading.knots
        assert knots is not None
        times, warning = checked_times(times, longest=knots[-1])
        if warning:
            warnings.warn(warning, DataWarning, stacklevel=2)
        return survival_at(scores, knots, times)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's concordance of `predict`: 1 is perfect, and 0.5 is a guess."""
        risks = self.predict(X)
        column, times = as_events_and_times(y, len(risks))
        assert self.fitted_.event
        events = read_events(column, self.fitted_.event.seen, way_to_name=_AS_BOOLEANS)
        weights = as_weights(sample_weight, len(risks))
        targets = Targets(
            times.to_numpy(), TimeToEvent(), events=events.values == 1, weights=weights
        )
        return concordance(targets, risks)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.target_tags.multi_output = False
        return tags

    def _training(self, X: Any, y: Any, groups: Any, sample_weight: Any = None) -> TrainingSet:
        column, times = as_events_and_times(y, len(as_frame(X)))
        events = read_events(pd.Series(column), seen=None, way_to_name=_AS_BOOLEANS)
        training = self._training_by(lambda y: (y, None), X, times, groups, sample_weight)
        events = events._replace(values=events.values[training.row_positions])
        require_some_seen(events)
        kind = TimeToEvent()
        values = training.targets.values
        kind.require_learnable(values, blame=by_position("y", values, training.positions))
        targets = replace(training.targets, kind=kind, events=events.values == 1)
        return replace(training, targets=targets, event=events.column)
