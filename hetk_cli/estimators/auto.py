"""The estimators that tune themselves."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.metrics import r2_score
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from hetk_cli.calendars.timeline import Timeline
from hetk_cli.data.checks.marks import require_unmarked_arrays
from hetk_cli.data.roles.exposure import by_position, require_exposures
from hetk_cli.data.roles.series import TimedRows, find_timeline, holidays_of
from hetk_cli.data.roles.stray_times import stray_note, stray_times
from hetk_cli.data.spec import LikelihoodName
from hetk_cli.encoding.schema import day_text
from hetk_cli.errors import DataWarning, InputError, suggestion
from hetk_cli.estimators.base import Model
from hetk_cli.estimators.classifier import Classifier
from hetk_cli.estimators.docstrings import with_shared_parameters
from hetk_cli.estimators.inputs import as_frame, as_weights, column_names
from hetk_cli.estimators.labels import as_targets, has_several
from hetk_cli.estimators.regressor import Regressor
from hetk_cli.estimators.row_roles import without_row_ids
from hetk_cli.estimators.several import as_part, probabilities_by_target
from hetk_cli.fitting.fitted import Fitted, kind_with
from hetk_cli.fitting.future import future_rows
from hetk_cli.fitting.spread import Spread
from hetk_cli.fitting.training import TrainingSet
from hetk_cli.parameters import Count, Positive, parameters_of
from hetk_cli.targets.registry import kind_of_numbers
from hetk_cli.targets.several import overall

_FOR_ONE_TARGET = "likelihood", "exposure", "log_target", "series", "horizon", "positive"


@dataclass(kw_only=True, eq=False, repr=False)
class AutoModel(Model):
    """Parameters of auto.

    time_limit : float, default=None
        Seconds for a fit. To keep to them it takes fewer steps, and may approximate.
    metric_steps : int, default=None
        The steps in which each metric is learnt. By default, 40 to 204, as suits the table.
        If it is given, trees and networks are held to ten times as many.
    effort : str, default="standard"
        "best" fits more members on more folds, in about six times as long.
    kernels_only : bool, default=False
        Leave out the members that are no kernels, such as the trees.
    time : str, default=None
        A column of numbers or dates that orders the rows. Later ones are held out, and a
        regression's trend goes on where they support it.
    holidays : str, default=None
        A place whose public holidays may matter, such as "US" or "DE-BY".
    """

    model = "auto"
    time_limit: Positive | None = None
    metric_steps: int | None = None
    effort: str = "standard"
    kernels_only: bool = False
    time: str | None = None
    holidays: str | None = None

    def adopt(self, fitted: Fitted, feature_names: Sequence[str] | None) -> Self:
        self.approximate_ = fitted.is_approximate
        return super().adopt(fitted, feature_names)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _training(self, X: Any, y: Any, groups: Any, sample_weight: Any = None) -> TrainingSet:
        if not has_several(y):
            return super()._training(X, y, groups, sample_weight)
        if name := next(
            (n for n in _FOR_ONE_TARGET if getattr(self, n, None) not in (None, False)), None
        ):
            raise InputError(f"{name} does not work with several targets. Leave it out.")
        columns = as_targets(y, rows=len(as_frame(X)))
        found = [as_part(own, classifies=is_classifier(self)) for _, own in columns.items()]
        parts = tuple(part for part, _ in found)
        values = np.column_stack([own for _, own in found])
        confirmed = column_names(self.numeric, as_frame(X))
        for part, own in found:
            if part.classes is None and "y" not in confirmed:
                require_unmarked_arrays([part.name], own[:, None], target=None, confirmed=confirmed)

        weights = as_weights(sample_weight, len(values))
        if not (is_labelled := columns.notna().any(axis=1).to_numpy()).all():
            weights = is_labelled * (1.0 if weights is None else weights)
        summary = np.nan_to_num(overall(values))
        training = self._training_by(lambda y: (y, None), X, summary, groups, weights)
        targets = replace(
            training.targets, values=values[training.row_positions], kind=kind_with(parts)
        )
        return replace(training, targets=targets, parts=parts)

    def _to_learn_from(
        self, frame: pd.DataFrame, target: np.ndarray, declared: set[str]
    ) -> pd.DataFrame:
        with_a_role = {self.time, getattr(self, "exposure", None), *(self.monotone or ())}
        return without_row_ids(frame, target, keep=declared | set(filter(None, with_a_role)))

    def _time_limit(self) -> float | None:
        return parameters_of(AutoModel)["time_limit"].checked(self.time_limit)

    def _arranged(self, training: TrainingSet) -> TrainingSet:
        if self.time is not None:
            training = _in_time_order(training, self.time)
        if self.holidays is not None:
            dates = [training.raw.column(name)[0] for name in training.raw.layout.dates]
            targets = replace(training.targets, holidays=holidays_of(str(self.holidays), dates))
            training = replace(training, targets=targets)
        return super()._arranged(training)


@with_shared_parameters
@dataclass(kw_only=True, eq=False, repr=False)
class AutoKernelClassifier(AutoModel, Classifier):
    """A classifier with nothing to tune: it learns its kernel, and calibrates its probabilities.

    On a large table it approximates, and sets `approximate_`.

    Parameters
    ----------

    Examples
    --------
    >>> from hetk_cli import AutoKernelClassifier
    >>> from hetk_cli.data.generated import demo_frame
    >>> X = demo_frame(rows=200)
    >>> y = X.pop("outcome")
    >>> model = AutoKernelClassifier().fit(X[:150], y[:150])
    >>> model.predict_proba(X[150:]).shape
    (50, 2)
    """

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy. With several targets, a row is right if all that were measured in it are."""
        if not has_several(y):
            return super().score(X, y, sample_weight)
        predicted = self.predict(X)
        truth = as_targets(y, len(predicted), names=[part.name for part in self.fitted_.parts])
        is_right = ((truth.astype(object) == predicted) | truth.isna()).all(axis=1)
        weights = as_weights(1 if sample_weight is None else sample_weight, len(truth))
        return float(np.average(is_right, weights=weights * truth.notna().any(axis=1)))


@with_shared_parameters
@dataclass(kw_only=True, eq=False, repr=False)
class AutoKernelRegressor(AutoModel, Regressor):
    """A regressor with nothing to tune: it learns its kernel, and sees to a skewed target.

    On a large table it approximates, and sets `approximate_`.

    Parameters
    ----------
    likelihood : str, default=None
        "gaussian"; "student" for outliers, "poisson" for counts, or "tweedie" for amounts that
        are often 0. By default the first; or with an `exposure`, the one that suits y.
    exposure : str, default=None
        A column of X with each row's time at risk. Predictions are in proportion to it.
    series : str or list, default=None
        With `time`: the columns that name each row's series. By default they are sought.
    horizon : int, default=None
        With `time`: validate forecasts of up to this many periods. By default, a usual number.

    Examples
    --------
    >>> import numpy as np
    >>> from hetk_cli import AutoKernelRegressor
    >>> X = np.random.default_rng(0).random((100, 5))
    >>> model = AutoKernelRegressor().fit(X, X[:, 0] * X[:, 1])
    >>> model.predict([[0.6, 0.5, 0.1, 0.9, 0.3]]).round(1)
    array([0.3])
    """

    likelihood: LikelihoodName | None = None
    exposure: str | None = None
    series: Any = None
    horizon: Count | None = None

    def forecast(
        self, horizon: int, X: Any = None, *, interval: float | None = None, quantiles: Any = None
    ) -> pd.DataFrame:
        """Forecast the next periods of every series. `predict` on those rows gives the same.

        Parameters
        ----------
        horizon : int
            How many periods.
        X : DataFrame, default=None
            Those periods' rows, if the model reads columns that only they can give.
        interval : float, default=None
            Adds `lower` and `upper`, which hold this share of the true values, such as 0.9.
        quantiles : list of floats, default=None
            Adds a column for each, such as `q0.1`.

        Returns
        -------
        forecasts : DataFrame
            The series' names, the time and `prediction`, with a row for each series and period.
        """
        check_is_fitted(self)
        fitted = self.fitted_ if interval is None and quantiles is None else self.finished()
        given = None if X is None else as_frame(X)
        future = future_rows(fitted, horizon, given, way_to_give="X")
        for note in future.notes:
            warnings.warn(note, DataWarning, stacklevel=2)
        with self._threads():
            return future.forecasts(fitted, Spread.of(fitted, interval, quantiles, std=False))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R². With several targets, the mean over the numbers, each where it was measured."""
        if not has_several(y):
            return super().score(X, y, sample_weight)
        predicted = self.predict(X)
        parts = self.fitted_.parts
        truth = as_targets(y, len(predicted), names=[part.name for part in parts])
        weights = as_weights(1 if sample_weight is None else sample_weight, len(truth))
        assert weights is not None
        scores = [
            r2_score(truth[part.name][rows], own[rows], sample_weight=weights[rows])
            for part, own in zip(parts, predicted.T, strict=True)
            if part.classes is None and (rows := truth[part.name].notna().to_numpy()).sum() > 1
        ]
        return float(np.mean(scores))

    @available_if(lambda self: hasattr(self, "classes_"))
    def predict_proba(self, X: Any) -> list[np.ndarray | None]:
        """Where some of several targets are classes: their probabilities, and None for numbers."""
        return probabilities_by_target(self.fitted_, self._scores(X))

    def _declared_types(self, frame: pd.DataFrame) -> dict[str, list[str]]:
        declared = super()._declared_types(frame)
        declared["categorical"] += column_names(self.series, frame, parameter="series")
        return declared

    def _arranged(self, training: TrainingSet) -> TrainingSet:
        if training.parts:
            return super()._arranged(training)
        if self.exposure is not None:
            training = _exposed(training, self.exposure)
        y = training.targets.values
        kind = kind_of_numbers(
            y,
            likelihood=parameters_of(AutoKernelRegressor)["likelihood"].checked(self.likelihood),
            has_exposure=bool(self.exposure),
            log_target=self.log_target,
            blame=by_position("y", y, training.positions),
        )
        training = super()._arranged(
            replace(training, targets=replace(training.targets, kind=kind))
        )
        targets = replace(training.targets, timeline=self._timeline(training))
        return replace(training, targets=targets)

    def _timeline(self, training: TrainingSet) -> Timeline | None:
        horizon = parameters_of(AutoKernelRegressor)["horizon"].checked(self.horizon)
        names = pd.DataFrame(columns=self._names or [f"x{k}" for k in range(self.n_features_in_)])
        keys = column_names(self.series, names, parameter="series")
        if self.time is None:
            if keys or horizon:
                raise InputError("series and horizon need the column of times. Name it in time.")
            return None
        if not (keys or horizon or training.targets.units.are_periods):
            return None
        return find_timeline(_timed_rows(training, self.time), keys=keys, horizon=horizon, notes=[])


def _timed_rows(training: TrainingSet, clock: str) -> TimedRows:
    raw = training.raw
    (column,) = (each for each in training.inputs.columns if each.name == clock)

    def cell(name: str, row: int) -> str:
        value = raw.column(name)[0][row]
        if name != clock:
            return ["", "", *training.inputs.schema.levels[name]][value]
        return day_text(value) if column.kind == "date" else f"{value:g}"

    return TimedRows(
        clock=clock,
        times=raw.column(clock)[0],
        is_dated=column.kind == "date",
        zones=column.zones or (),
        codes=dict(zip(raw.layout.codes, raw.codes.T, strict=True)),
        cell=cell,
    )


def _exposed(training: TrainingSet, name: str) -> TrainingSet:
    """The rows that were at risk for any time, with this column as their exposure."""
    exposures = _column(training, name, role="exposure")
    require_exposures(exposures, blame=by_position(name, exposures, training.positions))
    if not exposures.any():
        raise InputError(f"Every exposure in '{name}' is 0. Choose another column.")
    return replace(training, inputs=replace(training.inputs, exposure=name)).keeping(exposures > 0)


def _in_time_order(training: TrainingSet, name: str) -> TrainingSet:
    """The rows with this column as their clock, less the few whose time lies far from the rest."""
    times = _column(training, name, role="time")
    if np.isnan(times).any():
        blame = by_position(name, times, training.positions)
        raise blame(np.isnan(times), "is no time. Fill it in, or remove the row.")
    _, ranks = np.unique(times, return_inverse=True)
    training = replace(training, targets=replace(training.targets, times=ranks, clock=name))

    is_stray = stray_times(times)
    if not is_stray.any():
        return training
    spelt = day_text if name in training.raw.layout.dates else "{:g}".format
    cells = [spelt(time) for time in times[is_stray]]
    note = stray_note(name, training.row_positions[is_stray].tolist(), cells)
    warnings.warn(note, DataWarning, stacklevel=4)
    return training.keeping(~is_stray)


def _column(training: TrainingSet, name: str, role: str) -> np.ndarray:
    if name not in (names := training.raw.layout.numbers):
        raise InputError(
            f"{role} needs a numeric column, and '{name}' is none. {suggestion(name, names)}"
        )
    return training.raw.numbers[:, names.index(name)]
