"""The rows that a model is scored or explained on, with their targets if they have any."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hetk_cli.data.batches import read_whole
from hetk_cli.data.columns.levels import level_text
from hetk_cli.data.columns.names import Names
from hetk_cli.data.readers import RawTable
from hetk_cli.data.roles.groups import read_groups
from hetk_cli.data.roles.subgroups import read_by
from hetk_cli.data.roles.target import position_of
from hetk_cli.data.roles.truth import read_events_again, read_truth
from hetk_cli.data.roles.weights import read_weights
from hetk_cli.data.spec import ReadOptions
from hetk_cli.encoding.rows import Index, Rows
from hetk_cli.encoding.schema import day_text
from hetk_cli.errors import InputError
from hetk_cli.estimators.base import Model
from hetk_cli.estimators.inputs import as_frame, as_vector, as_weights
from hetk_cli.estimators.labels import as_events_and_times, as_targets
from hetk_cli.evaluation.training_roles import groups_as_in_training, weights_as_in_training
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.fitting.validation.columns import InputValidator
from hetk_cli.models.predictors import Predictor, Wrapper
from hetk_cli.targets.targets import Targets


@dataclass(frozen=True, eq=False)
class Cases:
    """`cells` has floats, dates among them, and categories. `truth` is NaN where there is none.

    For a classifier, `truth` holds positions among the model's classes.
    """

    model: Fitted
    cells: pd.DataFrame
    truth: np.ndarray
    weights: np.ndarray | None = None
    target: str = "the target"
    warnings: tuple[str, ...] = ()
    groups: np.ndarray | None = None
    by: pd.Series | None = None  # what sorts the rows into subgroups
    events: np.ndarray | None = None  # of times to an event: whether it was seen

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, index: Index) -> "Cases":
        return replace(
            self,
            cells=self.cells.iloc[index],
            truth=self.truth[index],
            weights=None if self.weights is None else self.weights[index],
            groups=None if self.groups is None else self.groups[index],
            by=None if self.by is None else self.by.iloc[index],
            events=None if self.events is None else self.events[index],
        )

    @property
    def counts(self) -> np.ndarray:
        """Whether each row can count towards a score."""
        return ~np.isnan(self.truth) & (True if self.weights is None else self.weights > 0)

    @property
    def labelled(self) -> "Cases":
        return self[self.counts]

    @property
    def targets(self) -> Targets:
        kind = self.model.kind
        values = self.truth.astype(np.intp) if kind.has_classes else self.truth
        targets = Targets(
            values, kind, groups=self.groups, weights=self.weights, events=self.events
        )
        if self.model.past is None:
            return targets
        return self.model.past.naive.scaled(targets, self.model.inputs.schema.rows(self.cells))

    @property
    def error_costs(self) -> np.ndarray | None:
        """Of an error on a row of each class, if the model's threshold follows from a cost."""
        rule, _, cost = str(self.model.recipe.postprocessing.threshold).partition("=")
        if rule != "cost":
            return None
        costs = np.array([1, float(cost)])
        return costs[::-1] if isinstance(self.model.predictor, _Negated) else costs

    def texts(self) -> pd.DataFrame:
        """The cells as people write them."""
        dates = self.model.inputs.date_names
        return pd.DataFrame(
            {name: cell_texts(values, name in dates) for name, values in self.cells.items()}
        )

    def truth_values(self) -> np.ndarray:
        """Numbers or labels."""
        if (classes := self.model.classes) is None:
            return self.truth
        return np.array([*classes, None], object)[np.nan_to_num(self.truth, nan=-1).astype(int)]

    def with_positive(self, label: object) -> "Cases":
        """The same rows and predictions, judged with `label` as the class of interest."""
        if label is None:
            return self
        model = self.model
        if not model.kind.has_positive_class:
            raise InputError("A positive class needs a model of two classes. Leave it out.")
        if position_of(label, model.labels.tolist(), "--positive") == 1:
            return self
        model = replace(
            model,
            classes=model.labels[::-1],
            predictor=_Negated(model.predictor),
            threshold=None if model.threshold is None else 1 - model.threshold,
            logit_offset=None if model.logit_offset is None else -model.logit_offset,
            examples=model.examples and replace(model.examples, targets=1 - model.examples.targets),
        )
        return replace(self, model=model, truth=1 - self.truth)

    def sample(self, rows: int, rng: np.random.Generator) -> "Cases":
        return self[rng.permutation(len(self))[:rows]]


def from_file(
    model: Fitted,
    path: Path,
    options: ReadOptions,
    target: str | None,
    weight: str | None,
    group: str | None = None,
    by: str | None = None,
) -> list[Cases]:
    """For each of the model's targets: the rows of a file, and the columns that have these roles.

    Where `target`, `weight` or `group` is `None`, the column that had the role in training has it
    again, if the file has that column. An empty `weight` or `group` means none.
    """
    features, table = read_whole(path, model.inputs.columns, options)
    validator = InputValidator(model.inputs)
    cells = _plain(*validator.from_file(features))
    names = Names(table.cells.columns)
    marks = (*options.missing, *model.inputs.columns[0].missing)  # they applied to all columns
    marked = options.model_copy(update={"missing": marks})

    by_target = [_labelled(own, cells, table, target, marked) for own in _chosen(model, target)]
    weights = None
    if weight is None:
        is_labelled = _has_any_target(by_target)
        weights = weights_as_in_training(model, table, is_labelled, options, way_out="--weight ''")
    elif weight:
        weights = read_weights(table, names.find(weight, "--weight"), options)
    groups = None
    if group is None:
        groups = groups_as_in_training(model, table.cells, way_out="--group ''")
    elif group:
        groups = read_groups(table.cells[names.find(group, "--group")])
    validator.log()
    warnings = tuple(validator.warnings())
    subgroups = None if by is None else _by(model, table, names.find(by, "--by"), marked)
    return [
        replace(own, weights=weights, groups=groups, by=subgroups, warnings=warnings)
        for own in by_target
    ]


def from_python(
    estimator: Any, X: Any, y: Any, sample_weight: Any, groups: Any = None, by: Any = None
) -> list[Cases]:
    """As `from_file`, for an estimator and its arguments."""
    require_estimator(estimator)
    cells, model = _plain(*estimator.taken(X)), estimator.fitted_
    labels = RawTable(_labels_frame(model, y, rows=len(cells)), decimal=".")
    target = None if y is None or model.parts else labels.cells.columns[0]
    by_target = [_labelled(own, cells, labels, target, ReadOptions()) for own in model.by_target]
    weights = None
    if sample_weight is not None:
        weights = as_weights(sample_weight, len(cells))
    elif isinstance(X, pd.DataFrame):
        table = RawTable(X, decimal=".")
        weights = weights_as_in_training(
            model, table, _has_any_target(by_target), ReadOptions(), way_out="sample_weight"
        )
    if groups is not None:
        groups = pd.factorize(as_vector(groups, "groups", len(cells)))[0]
    elif isinstance(X, pd.DataFrame):
        groups = groups_as_in_training(model, X, way_out="groups")
    if by is not None:
        column = _named_or_given(by, X)
        by = _by(model, RawTable(column, decimal="."), column.columns[0], ReadOptions())
    return [replace(own, weights=weights, groups=groups, by=by) for own in by_target]


def require_estimator(estimator: object) -> None:
    if not isinstance(estimator, Model):
        raise InputError(
            f"Expected one of hetk's classifiers or regressors, not a {type(estimator).__name__}. "
            "For a model file, pass load_model(path)."
        )


def _chosen(model: Fitted, target: str | None) -> Sequence[Fitted]:
    """The models of all targets; or of several, that of the one which was named."""
    if target is None or not model.parts:
        return model.by_target
    names = [part.name for part in model.parts]
    return [model.by_target[names.index(Names(names).find(target, "--target"))]]


def _labelled(
    model: Fitted, cells: pd.DataFrame, table: RawTable, target: str | None, options: ReadOptions
) -> Cases:
    """The rows with the truth in the column `target`; or else in the model's own, if present."""
    names = Names(table.cells.columns)
    if target is None and model.inputs.target and model.inputs.target in names:
        target = model.inputs.target
    if target is None:
        unknown = np.full(len(cells), np.nan)
        return Cases(model, cells, unknown, target=model.inputs.target or Cases.target)
    target = names.find(target, "--target")
    truth = read_truth(table, target, kind=model.kind, classes=model.classes, options=options)
    if model.event is None:
        return Cases(model, cells, truth, target=target)
    events = read_events_again(table, model.event, options)
    truth = np.where(np.isnan(events), np.nan, truth)
    return Cases(model, cells, truth, target=target, events=events == 1)


def _has_any_target(by_target: Sequence[Cases]) -> np.ndarray:
    return np.any([~np.isnan(own.truth) for own in by_target], axis=0)


def _labels_frame(model: Fitted, y: Any, rows: int) -> pd.DataFrame:
    """y, under the names that the model knows. A single target comes first."""
    name = str(getattr(y, "name", None) or model.inputs.target or Cases.target)
    if y is None:
        return pd.DataFrame()
    if model.parts:
        return as_targets(y, rows, names=[part.name for part in model.parts])
    if model.event:
        events, times = as_events_and_times(y, rows)
        return pd.DataFrame({name: times.to_numpy(), model.event.name: events.to_numpy()})
    return pd.DataFrame({name: as_vector(y, "y", rows)})


def from_training(model: Fitted) -> Cases | None:
    """The training rows, if the model has kept their cells."""
    examples = model.examples
    if examples is None or not examples.has_cells:
        return None
    return Cases(model, examples.cells(model.inputs.schema), examples.targets.astype(np.float64))


def typical_of(model: Fitted) -> Cases | None:
    """The training rows; or else what the model keeps in their place, which has no targets."""
    if model.has_cells:
        return from_training(model)
    if (cells := model.typical_cells()) is None:
        return None
    return Cases(model, cells, np.full(len(cells), np.nan))


def cell_texts(values: pd.Series, are_dates: bool) -> list[str]:
    """Empty where missing."""
    write = day_text if are_dates else "{:.10g}".format if values.dtype.kind == "f" else str
    return ["" if pd.isna(value) else write(value) for value in values]


def _by(model: Fitted, table: RawTable, name: str, options: ReadOptions) -> pd.Series:
    return read_by(table, name, options, are_codes=name in Names(model.inputs.schema.levels))


def _named_or_given(by: Any, X: Any) -> pd.DataFrame:
    frame = as_frame(X)
    if isinstance(by, str):
        return frame[[Names(frame.columns).find(by, "by")]]
    if np.ndim(by) != 1 or len(by) != len(frame):
        raise InputError(f"by takes a column's name, or a value for each of {len(frame):,} rows.")
    return pd.Series(by).to_frame(str(getattr(by, "name", None) or "subgroup"))


def _plain(features: pd.DataFrame, raw: Rows) -> pd.DataFrame:
    columns = dict(zip(raw.layout.numbers, raw.numbers.T, strict=True))
    return pd.DataFrame(
        columns | {name: level_text(features[name]).array for name in raw.layout.codes}
    )


@dataclass(frozen=True)
class _Negated(Wrapper):
    predictor: Predictor

    def scores(self, rows: Rows) -> np.ndarray:
        return -self.predictor.scores(rows)
