import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from references import (
    DECISION,
    STOPPING,
    assert_close,
    encoded,
    gram,
    labels,
    mixed_frame,
    response,
)
from sklearn.svm import SVC

from hetk_cli import RBF
from hetk_cli.models.learners.base import FitRequest
from hetk_cli.models.learners.boosting import Boosting
from hetk_cli.models.learners.neighbours import KNN
from hetk_cli.models.learners.smooth import Logistic, Ridge
from hetk_cli.models.learners.svm import SVM
from hetk_cli.runtime.limits import Limits
from hetk_cli.targets.registry import kind_of
from hetk_cli.targets.targets import Targets

KERNEL, SPEC = RBF(gamma=0.2), {"kernel": "rbf", "gamma": 0.2}
LEARNERS = {
    "svm": SVM(C=0.5),
    "ridge": Ridge(),
    "ridge on centres": Ridge(centres=10),
    "logistic": Logistic(),
    "logistic on centres": Logistic(centres=10),
    "knn": KNN(k=4),
    "knn of more than the distinct rows": KNN(k=30),
    "knn of all": KNN(k="all"),
    "boosting": Boosting(trees=5),
}


def learn(learner, rows, targets, class_weights=1.0, path=None, seconds=60):
    weights = class_weights * (np.ones(len(rows)) if targets.weights is None else targets.weights)
    path = path or [learner.point]
    return learner.learn(
        FitRequest(
            kernel=KERNEL,
            rows=rows,
            targets=targets,
            weights=weights,
            path=path,
            limits=Limits(1e9, seconds),
        )
    )


@pytest.mark.parametrize(
    ("learner", "classes"),
    [
        pytest.param(learner, classes, id=f"{name}, {classes} classes")
        for name, learner in LEARNERS.items()
        for classes in (0, 2, 3)
        if classes or learner.regresses
    ],
)
def test_a_weight_counts_as_copies_of_the_row(learner, classes):
    train = mixed_frame(24)
    rows, new = encoded(train, mixed_frame(20, seed=1))
    y = labels(train, classes) if classes else response(train)
    class_weights = 1.0 + y if classes else np.ones(len(y))
    copies = np.random.default_rng(0).integers(1, 4, len(y))
    index = np.arange(len(y)).repeat(copies)
    weighted = learn(
        learner, rows, Targets(y, kind_of(classes), weights=1.0 * copies), class_weights
    )
    repeated = learn(
        learner, rows[index], Targets(y[index], kind_of(classes)), class_weights[index]
    )
    plain = learn(learner, rows, Targets(y, kind_of(classes)), class_weights)
    assert_close(weighted.predictor.scores(new), repeated.predictor.scores(new), 1e-8)
    assert not np.allclose(weighted.predictor.scores(new), plain.predictor.scores(new), atol=1e-3)


@pytest.mark.parametrize(
    "sizes", [[5] * 30, [40, 1, 210, 70, 3]], ids=["many small", "small and large"]
)
def test_pairs_of_classes_equal_libsvm(sizes):
    train, fresh = mixed_frame(sum(sizes)), mixed_frame(30, seed=1)
    y = np.arange(len(sizes)).repeat(sizes)[response(train).argsort().argsort()]
    (rows, new), weights, path = encoded(train, fresh), 1.0 + y % 3, [0.3, 20]
    fit = learn(SVM(), rows, Targets(y, kind_of(len(sizes))), weights, path)
    for point, C in enumerate(path):
        theirs = SVC(C=C, kernel="precomputed", tol=1e-6).fit(gram(SPEC, train), y, weights)
        np.testing.assert_allclose(-fit.predictor.bias[point], theirs.intercept_, atol=DECISION)
        expected = theirs.decision_function(gram(SPEC, train, fresh))
        is_close = np.isclose(fit.predictor.scores(new)[:, point], expected, atol=DECISION)
        assert is_close.mean() > 0.97  # a margin within the tolerance of zero may turn a vote
        assert fit.reports[point].converged and fit.reports[point].gap < STOPPING


@pytest.mark.parametrize("classes", [2, 40])
@pytest.mark.parametrize("name", [name for name in LEARNERS if "knn" not in name])
def test_a_fit_without_time_is_marked_and_still_predicts(name, classes):
    (rows,) = encoded(train := mixed_frame(200))
    fit = learn(
        LEARNERS[name], rows, Targets(labels(train, classes), kind_of(classes)), seconds=1e-9
    )
    assert not fit.reports[0].converged
    assert np.isfinite(fit.predictor.scores(rows[:5])).all()


@pytest.mark.parametrize(
    "name", ["svm", "logistic", "knn", pytest.param("ridge", marks=pytest.mark.slow)]
)
def test_many_classes_keep_to_the_memory_that_a_learner_asks_for(name, monkeypatch):
    monkeypatch.setattr("hetk_cli.solvers.logistic._MOST_STEPS", 1)
    (rows,) = encoded(train := mixed_frame(2400))
    learner, targets, spare = LEARNERS[name], Targets(labels(train, 200), kind_of(200)), 5e6
    learn(learner, rows[:30], Targets(np.arange(30) % 3, kind_of(3)))  # loads the compiled loops
    request = FitRequest(
        kernel=KERNEL,
        rows=rows,
        targets=targets,
        weights=np.ones(len(rows)),
        path=[learner.point],
        limits=Limits(spare, 60),
    )
    tracemalloc.start()
    try:
        learner.learn(request)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < learner.least_memory(rows.size, targets, 1) + spare


FORK_AFTER_BOOSTING = """
import os, signal, sys
import numpy as np
from hetk_cli.encoding.rows import Rows
from hetk_cli.targets.targets import Targets
from hetk_cli.runtime.threads import limit_threads
from hetk_cli.models.learners.base import FitRequest, Limits
from hetk_cli.models.learners.boosting import Boosting

x = np.random.default_rng(0).random((300, 3))
request = FitRequest(
    kernel=None, rows=Rows.of(x), targets=Targets(x[:, 0]), weights=np.ones(300), path=[2],
    limits=Limits(),
)
with limit_threads(2):
    Boosting().learn(request)
    if not os.fork():
        signal.alarm(30)
        Boosting().learn(request)
        os._exit(0)
sys.exit(os.wait()[1])
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="There is no fork here.")
def test_a_process_forked_after_boosting_can_boost():
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", FORK_AFTER_BOOSTING], env=environment, check=True)
