"""One timed fit by scikit-learn or scikit-learn-intelex, on a real one-hot matrix."""

import time
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated, Any

import numpy as np
from pydantic import PlainSerializer, PlainValidator
from sklearn.base import clone
from sklearn.kernel_ridge import KernelRidge
from sklearn.utils import gen_batches
from threadpoolctl import threadpool_limits

from hetk_cli.bench.harness.clock import MB, Row, Skipped, require_room, timed
from hetk_cli.bench.harness.problem import SVR_EPSILON, Problem
from hetk_cli.bench.routes.onehot import numpy_kernel, one_hot
from hetk_cli.errors import InputError, suggestion

LIBRARIES = {"intelex": "sklearnex", "scikit-learn": "sklearn"}
INPUTS = ("float32", "dense", "sparse")
GRAM = "gram"  # the input that is a precomputed NumPy Gram matrix
_LARGEST_CACHE = 4e9
RIDGE_MATRICES = 3  # the Gram matrix, and the copies that its solver makes
_VALUES_AT_ONCE = 2**23


@dataclass(frozen=True)
class Peer:
    library: str
    input: str

    def __str__(self) -> str:
        return f"{self.library}/{self.input}"

    def require_installed(self) -> None:
        if not find_spec(LIBRARIES[self.library]):
            raise Skipped("scikit-learn-intelex is not installed. It comes with the bench extra.")

    def estimator(self, model: str, classifies: bool, threads: int, memory: float) -> Any:
        """With as large a kernel cache as `memory` can spare."""
        if model == "ridge":
            if self.library == "intelex":
                raise Skipped("scikit-learn-intelex has no kernel ridge.")
            return KernelRidge()
        svm = import_module(f"{LIBRARIES[self.library]}.svm")
        options = {"cache_size": min(_LARGEST_CACHE, max(memory / 2, MB)) / MB}
        options |= {"n_jobs": threads} if self.library == "intelex" else {}
        return svm.SVC(**options) if classifies else svm.SVR(**options, epsilon=SVR_EPSILON)

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(np.float32 if self.input == "float32" else np.float64)

    def bytes_for(self, matrix: Any) -> float:
        """The input, and one copy of it."""
        if self.input == "sparse":
            return 2 * 12 * matrix.nnz
        return 2 * self.dtype.itemsize * matrix.shape[0] * matrix.shape[1]

    def given(self, matrix: Any) -> Any:
        return matrix if self.input == "sparse" else matrix.astype(self.dtype).toarray()


PEERS = {f"{library}/{each}": Peer(library, each) for library in LIBRARIES for each in INPUTS}


def _named(name: object) -> Peer:
    if str(name) not in PEERS:
        raise InputError(f"Unknown peer '{name}'. {suggestion(name, PEERS)}")
    return PEERS[str(name)]


NamedPeer = Annotated[Peer, PlainValidator(_named), PlainSerializer(str, return_type=str)]


def fit_peer(problem: Problem, peer: Peer, from_frame: bool = False) -> Row:
    """`solve_seconds` covers `fit`, and the Gram matrix if that is the input.

    So does the clock, unless it starts `from_frame` and covers the encoding too.
    """
    peer.require_installed()
    settings, config, (train, test) = problem.settings, problem.config, problem.split
    is_ridge, classifies = settings.model == "ridge", problem.targets.kind.has_classes
    y = problem.ridge_targets.astype(peer.dtype) if is_ridge else problem.targets.values
    matrix = one_hot(problem.table.features, train, config.scaling)
    grams = RIDGE_MATRICES if is_ridge else (peer.input == GRAM) * len(y) / len(train)
    needed = peer.bytes_for(matrix) + grams * peer.dtype.itemsize * len(train) ** 2
    require_room(needed, budget := config.budget)

    estimator = peer.estimator(settings.model, classifies, config.threads, budget - needed)
    shape = {"kernel": "precomputed"} if peer.input == GRAM else settings.shape
    estimator.set_params(**shape, **settings.penalty)

    def shown(rows: Any, basis: Any) -> Any:
        return numpy_kernel(rows, basis, **settings.shape) if peer.input == GRAM else rows

    with threadpool_limits(config.threads):
        few, training = peer.given(matrix[problem.warm_up_rows]), peer.given(matrix[train])
        brief = clone(estimator).set_params(**{} if is_ridge else {"max_iter": 10})
        brief.fit(shown(few, few), y[problem.warm_up_rows])
        frame = problem.table.features.iloc[train] if from_frame else None
        with timed():
            if frame is not None:
                training = peer.given(one_hot(frame, np.arange(len(frame)), config.scaling))
            start = time.perf_counter()
            estimator.fit(shown(training, training), y[train])
            solve_seconds = time.perf_counter() - start
        decide = getattr(estimator, "decision_function", estimator.predict)
        scores = problem.scored(decide(shown(peer.given(matrix[test]), training)))
        objective = _objective(problem, estimator, matrix[train])
        return scores | {"objective": objective, "solve_seconds": solve_seconds}


def _objective(problem: Problem, fitted: Any, matrix: Any) -> float:
    """From the peer's coefficients, in float64. An SVM's is that of the dual, as in LIBSVM."""
    if problem.settings.model == "ridge":
        values = _product(problem, matrix, fitted.dual_coef_)
        return problem.ridge_objective(values, float(np.vdot(fitted.dual_coef_, values)))
    if problem.targets.kind.class_count > 2:
        return np.nan
    beta = fitted.dual_coef_
    beta = np.ravel(beta.toarray() if hasattr(beta, "toarray") else beta).astype(np.float64)
    gain = np.abs(beta).sum()
    if not problem.targets.kind.has_classes:
        gain = problem.targets.values[problem.split[0]][fitted.support_] @ beta - SVR_EPSILON * gain
    return float(beta @ _product(problem, matrix[fitted.support_], beta) / 2 - gain)


def _product(problem: Problem, matrix: Any, coefficients: np.ndarray) -> np.ndarray:
    """K·coefficients, a strip of K at a time."""
    count, width = matrix.shape
    if count * width < 30 * matrix.nnz:  # full enough for BLAS to be quicker
        matrix = matrix.toarray()
    values = np.zeros(coefficients.shape)
    for strip in gen_batches(count, max(1, _VALUES_AT_ONCE // max(count, 1))):
        values[strip] = (
            numpy_kernel(matrix, matrix[strip], **problem.settings.shape).T @ coefficients
        )
    return values
