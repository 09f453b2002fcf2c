"""The yardstick: scikit-learn's histogram gradient boosting, on raw rows."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from threading import Event
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import Field
from scipy.special import log_softmax
from threadpoolctl import threadpool_limits

from hetk_cli.encoding.base import Encoder
from hetk_cli.encoding.rows import Rows, Size
from hetk_cli.encoding.target_means import TargetMeans
from hetk_cli.models.learners.base import FitRequest, FitResult, Learner
from hetk_cli.models.predictors import Predictor
from hetk_cli.parameters import Count, Positive
from hetk_cli.runtime.limits import Deadline
from hetk_cli.runtime.threads import thread_count
from hetk_cli.solvers.solution import Report
from hetk_cli.targets.targets import Targets

_MOST_LEVELS = 254  # that it can split on
_MOST_COPIED = 100_000  # rows that whole weights may add

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Trees(Predictor):
    """Scores by scikit-learn's `model`, after each of these `counts` of trees."""

    model: Any
    counts: list[int]
    is_wide: np.ndarray
    encoder: Encoder

    def scores(self, rows: Rows) -> np.ndarray:
        encoded = self.encoder.transform(_wide_part(rows, self.is_wide))
        return self.staged(_matrix(rows, self.is_wide, encoded))

    def staged(self, matrix: np.ndarray) -> np.ndarray:
        def run(interrupted: Event) -> list[np.ndarray]:
            stages = getattr(self.model, "staged_decision_function", self.model.staged_predict)
            wanted = []
            for trees, stage in enumerate(stages(matrix), 1):
                if interrupted.is_set():
                    break
                wanted += [stage] * self.counts.count(trees)
            return wanted

        wanted = _with_own_openmp(run)
        scores = np.stack(wanted, axis=1).reshape(len(matrix), len(wanted), -1)
        return scores if scores.shape[-1] == 1 else log_softmax(scores, axis=-1)


@dataclass(frozen=True)
class Boosting(Learner):
    """Columns with more levels than it can split on are target-encoded."""

    path = "trees"
    own_encoding = "native"
    has_probabilities = True
    can_be_saved = False

    trees: Count = 100
    learning_rate: Positive = 0.1
    leaves: Annotated[int, Field(ge=2)] = 31

    def least_memory(self, size: Size, targets: Targets, points: int) -> float:
        nodes = 2 * min(self.leaves, len(targets))
        trees = 200 * nodes * self.trees * targets.outputs
        return (
            super().least_memory(size._replace(nbytes=4 * size.nbytes), targets, points)
            + 256 * 24 * size.columns * nodes
            + trees
        )

    def learn(self, request: FitRequest) -> FitResult:
        """One fit serves the whole path of tree counts."""
        deadline = Deadline(request.limits.seconds * len(request.path))
        rows = request.rows
        is_wide = np.array([len(np.unique(codes)) > _MOST_LEVELS for codes in rows.codes.T], bool)
        wide = _wide_part(rows, is_wide)
        encoder, encoded = TargetMeans(scaling="none").fit(wide, request.targets, request.seed)
        matrix = _matrix(rows, is_wide, encoded)
        matrix[:, np.isnan(matrix).all(axis=0)] = 0
        is_category = np.arange(matrix.shape[1]) < (~is_wide).sum()
        model = self._fitted_model(request, matrix, is_category, deadline)

        counts = [min(int(trees), model.n_iter_) for trees in request.path]
        seconds = deadline.elapsed * np.diff(counts, prepend=0) / counts[-1]
        reports = [
            Report(solver="boosting", converged=bool(trees <= model.n_iter_), seconds=spent)
            for trees, spent in zip(request.path, seconds, strict=True)
        ]
        predictor = Trees(model=model, counts=counts, is_wide=is_wide, encoder=encoder)
        train_scores = predictor.staged(matrix)
        return FitResult(predictor=predictor, reports=reports, train_scores=train_scores)

    def _fitted_model(
        self, request: FitRequest, matrix: np.ndarray, is_category: np.ndarray, deadline: Deadline
    ) -> Any:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        rows, weights = _copied(request)
        has_classes = request.targets.kind.has_classes
        estimator = HistGradientBoostingClassifier if has_classes else HistGradientBoostingRegressor
        model = estimator(
            learning_rate=self.learning_rate,
            max_iter=int(request.path[-1]),
            max_leaf_nodes=self.leaves,
            min_samples_leaf=int(np.clip(len(rows) // 30, 2, 20)),  # 20 stunts tiny tables
            categorical_features=is_category,
            early_stopping=True,  # not by any score, but for time: see `run`
            validation_fraction=None,
            n_iter_no_change=1,
            random_state=request.seed,
        )

        def run(interrupted: Event) -> None:
            rising = count()

            def score(*_: Any, **__: Any) -> int:
                return -1 if deadline.passed or interrupted.is_set() else next(rising)

            model.set_params(scoring=score)
            model.fit(matrix[rows], request.targets.values[rows], sample_weight=weights)
            model.scoring = model._scorer = None  # a local function cannot be pickled

        _with_own_openmp(run)
        return model


def _copied(request: FitRequest) -> tuple[np.ndarray, np.ndarray | None]:
    """The rows to fit, and their weights. Whole weights become copies, since leaves count rows."""
    rows = np.arange(len(request.rows))
    weights = request.weights
    copies = request.targets.weights
    if copies is not None and not (copies % 1).any() and copies.sum() <= len(rows) + _MOST_COPIED:
        rows = rows.repeat(copies.astype(np.intp))
        weights = (weights / copies)[rows]
    return rows, None if (weights == 1).all() else weights


def _with_own_openmp(run: Callable[[Event], Result]) -> Result:
    """Call `run` on a thread of its own, with an event that tells it of Ctrl-C.

    OpenMP's workers end with the thread that started them. Were they left, a forked process would
    wait for them for ever.
    """
    interrupted = Event()
    threads = thread_count()

    def limited() -> Result:
        with threadpool_limits(threads, user_api="openmp"):
            return run(interrupted)

    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(limited).result()
        finally:
            interrupted.set()


def _wide_part(rows: Rows, is_wide: np.ndarray) -> Rows:
    return Rows.of(rows.numbers[:, :0], rows.codes[:, is_wide])


def _matrix(rows: Rows, is_wide: np.ndarray, encoded: Rows) -> np.ndarray:
    return np.hstack([rows.codes[:, ~is_wide], rows.numbers, encoded.numbers])
