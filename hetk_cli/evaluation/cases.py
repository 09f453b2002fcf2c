"""The rows that a model is scored or explained on, with their targets if they have any."""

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
from hetk_cli.data.roles.truth import read_truth
from hetk_cli.data.roles.weights import read_weights
from hetk_cli.data.spec import ReadOptions
from hetk_cli.encoding.rows import Index, Rows
from hetk_cli.encoding.schema import day_text
from hetk_cli.errors import InputError
from hetk_cli.estimators.base import Model
from hetk_cli.estimators.inputs import as_frame, as_vector, as_weights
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
        )

    @property
    def labelled(self) -> "Cases":
        """The rows that can count towards a score."""
        counts = True if self.weights is None else self.weights > 0
        return self[~np.isnan(self.truth) & counts]

    @property
    def targets(self) -> Targets:
        kind = self.model.kind
        values = self.truth.astype(np.intp) if kind.has_classes else self.truth
        targets = Targets(values, kind, groups=self.groups, weights=self.weights)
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
) -> Cases:
    """The rows of a file, and the columns that have these roles.

    Where `target`, `weight` or `group` is `None`, the column that had the role in training has it
    again, if the file has that column. An empty `weight` or `group` means none.
    """
    features, table = read_whole(path, model.inputs.columns, options)
    validator = InputValidator(model.inputs)
    cells = _plain(*validator.from_file(features))
    names = Names(table.cells.columns)
    if target is None and model.inputs.target and model.inputs.target in names:
        target = model.inputs.target
    marks = (*options.missing, *model.inputs.columns[0].missing)  # they applied to all columns
    marked = options.model_copy(update={"missing": marks})

    truth = np.full(len(cells), np.nan)
    if target is not None:
        target = names.find(target, "--target")
        truth = read_truth(table, target, kind=model.kind, classes=model.classes, options=marked)
    weights = None
    if weight is None:
        weights = weights_as_in_training(model, table, truth, options, way_out="--weight ''")
    elif weight:
        weights = read_weights(table, names.find(weight, "--weight"), options)
    groups = None
    if group is None:
        groups = groups_as_in_training(model, table.cells, way_out="--group ''")
    elif group:
        groups = read_groups(table.cells[names.find(group, "--group")])
    validator.log()
    return Cases(
        model=model,
        cells=cells,
        truth=truth,
        weights=weights,
        target=target or model.inputs.target or Cases.target,
        warnings=tuple(validator.warnings()),
        groups=groups,
        by=None if by is None else _by(model, table, names.find(by, "--by"), marked),
    )


def from_python(
    estimator: Any, X: Any, y: Any, sample_weight: Any, groups: Any = None, by: Any = None
) -> Cases:
    if not isinstance(estimator, Model):
        raise InputError(
            f"Expected one of hetk's classifiers or regressors, not a {type(estimator).__name__}. "
            "For a model file, pass load_model(path)."
        )
    cells, model = _plain(*estimator.taken(X)), estimator.fitted_
    name = str(getattr(y, "name", None) or model.inputs.target or Cases.target)
    truth, weights = np.full(len(cells), np.nan), None
    if y is not None:
        column = pd.DataFrame({name: as_vector(y, "y", len(cells))})
        raw = RawTable(column, decimal=".")
        truth = read_truth(raw, name, kind=model.kind, classes=model.classes, options=ReadOptions())
    if sample_weight is not None:
        weights = as_weights(sample_weight, len(cells))
    elif isinstance(X, pd.DataFrame):
        table = RawTable(X, decimal=".")
        weights = weights_as_in_training(
            model, table, truth, ReadOptions(), way_out="sample_weight"
        )
    if groups is not None:
        groups = pd.factorize(as_vector(groups, "groups", len(cells)))[0]
    elif isinstance(X, pd.DataFrame):
        groups = groups_as_in_training(model, X, way_out="groups")
    if by is not None:
        column = _named_or_given(by, X)
        by = _by(model, RawTable(column, decimal="."), column.columns[0], ReadOptions())
    return Cases(model, cells, truth, weights, name, groups=groups, by=by)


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
