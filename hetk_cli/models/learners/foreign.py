"""A scikit-learn estimator as a learner, for a search to set beside ours."""

import pickle
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import scipy

from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.schema import FIRST_LEVEL, Schema
from hetk_cli.errors import InputError
from hetk_cli.models.learners.base import FitRequest, FitResult, Learner
from hetk_cli.models.predictors import Predictor
from hetk_cli.solvers.solution import Report
from hetk_cli.targets.scores import scores_of

_MOST_DENSE_CELLS = 2e7  # of a one-hot matrix. A larger one is sparse


@dataclass(frozen=True, kw_only=True)
class ForeignEstimator(Learner):
    """The estimator stays `pickled` until a fit, so that no other process needs its module.

    With a `schema`, it is given a frame of the raw cells. Otherwise it is given a matrix.
    """

    can_be_saved = False
    allocates_often = True

    pickled: bytes = field(repr=False)
    fingerprint: str
    gives_probabilities: bool
    schema: Any = field(default=None, repr=False, compare=False)

    @property
    def has_probabilities(self) -> bool:  # type: ignore[override]
        return self.gives_probabilities

    @property
    def own_encoding(self) -> str | None:  # type: ignore[override]
        return "raw" if self.schema else None

    def learn(self, request: FitRequest) -> FitResult:
        from sklearn.utils.validation import has_fit_parameter

        estimator = pickle.loads(self.pickled)
        seeds = (name for name, value in estimator.get_params().items() if value is None)
        estimator.set_params(**{n: request.seed for n in seeds if n.endswith("random_state")})
        weighing = {"sample_weight": request.weights} if np.ptp(request.weights) else {}
        if weighing and not has_fit_parameter(estimator, "sample_weight"):
            raise InputError("Its fit takes no sample_weight, and these rows have weights.")

        width = 0 if request.rows.onehot is None else request.rows.onehot.shape[1]
        predictor = ForeignPredictor(
            estimator,
            schema=self.schema,
            is_sparse=len(request.rows) * width > _MOST_DENSE_CELLS,
            class_count=request.targets.kind.class_count,
        )
        X = predictor.as_given(request.rows)
        start = time.perf_counter()
        estimator.fit(X, request.targets.values, **weighing)
        report = Report(type(estimator).__name__, True, time.perf_counter() - start)
        return FitResult(predictor=predictor, reports=[report])


@dataclass(frozen=True, eq=False)
class ForeignPredictor(Predictor):
    """Classes are scored by their probabilities; or else by its decisions; or else by its votes."""

    estimator: Any
    schema: Schema | None
    is_sparse: bool
    class_count: int

    def scores(self, rows: Rows) -> np.ndarray:
        scores = np.asarray(self._scores(self.as_given(rows)), np.float64).reshape(len(rows), 1, -1)
        if not np.isfinite(scores).all():
            raise InputError("It predicted NaN or infinity.")
        if scores.shape[-1] != (self.class_count if self.class_count > 2 else 1):
            raise InputError(f"It gave {scores.shape[-1]} scores for a row, which suits no target.")
        return scores

    def as_given(self, rows: Rows) -> Any:
        if self.schema:
            return _frame(rows, self.schema)
        if rows.onehot is None:
            return rows.numbers.copy()
        if self.is_sparse:
            return scipy.sparse.hstack([scipy.sparse.csr_array(rows.numbers), rows.onehot], "csr")
        return np.hstack([rows.numbers, rows.onehot.toarray()])

    def _scores(self, X: Any) -> Any:
        if not self.class_count:
            return self.estimator.predict(X)
        if hasattr(self.estimator, "predict_proba"):
            return scores_of(np.asarray(self.estimator.predict_proba(X), np.float64))
        if hasattr(self.estimator, "decision_function"):
            return self.estimator.decision_function(X)
        predicted = np.asarray(self.estimator.predict(X), np.float64).reshape(-1, 1)
        votes = np.where(np.isnan(predicted), np.nan, predicted == np.arange(self.class_count))
        return np.diff(votes) if self.class_count == 2 else votes


def _frame(raw: Rows, schema: Schema) -> pd.DataFrame:
    """Floats, dates, texts and categories. A level that the table lacks is missing."""
    columns: dict[str, Any] = dict(zip(schema.numeric, raw.numbers.T, strict=True))
    columns |= {name: pd.to_datetime(columns[name], unit="D") for name in schema.dates}
    for (name, levels), codes in zip(schema.levels.items(), raw.codes.T, strict=True):
        places = np.maximum(codes.astype(np.int64) - FIRST_LEVEL, -1)
        is_text = name in schema.text and schema.declared.get(name)
        columns[name] = (
            raw.column(name)[1] if is_text else pd.Categorical.from_codes(places, levels)
        )
    return pd.DataFrame(columns)
