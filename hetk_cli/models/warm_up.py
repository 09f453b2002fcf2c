"""Compile or load the loops ahead of time, so that no fit's clock or cap includes that."""

from collections.abc import Iterable
from functools import cache

import numpy as np
from scipy import sparse

from hetk_cli.encoding.one_hot import OneHot
from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.cpu.stored import both_ways
from hetk_cli.kernels.elementary import RBF
from hetk_cli.models.learners.base import Learner
from hetk_cli.parts import LEARNERS
from hetk_cli.runtime.lanes import LANES
from hetk_cli.runtime.limits import Limits
from hetk_cli.solvers.gram import Gram, StoredGram
from hetk_cli.solvers.svm.pairs import one_against_one
from hetk_cli.solvers.svm.smo import smo
from hetk_cli.solvers.systems import FeatureSystem
from hetk_cli.targets.targets import Targets


@cache
def warm_up(rough: bool = True) -> None:
    """Only large tables use the `rough`, float32 loops."""
    rows, index, zeros = Rows.of(np.eye(3)), np.arange(2), np.zeros(2)
    for gram in (StoredGram(RBF(), rows), Gram(RBF(), rows)):
        for precision in {False, rough}:
            gram.product(index, zeros, rough=precision)
            smo(gram.square(index, precision), zeros, zeros, zeros, zeros, 1.0, 1)
            both_ways(
                np.zeros((1, LANES), np.float32 if precision else float), np.eye(1), np.eye(1)
            )
    onehot = OneHot().fit(Rows.of(np.eye(3), np.eye(3, dtype=int)), Targets(np.zeros(3)))[1]
    for precision in {False, rough}:
        Gram(RBF(), onehot).square(index, precision)
    one_against_one(RBF(), rows, np.arange(3), np.ones(3), [1.0], Limits())
    FeatureSystem(sparse.eye_array(200, format="csr")).factor(np.ones(200))


def warm_up_for(learners: Iterable[Learner], rough: bool = True) -> None:
    """Only the loops that these use."""
    for learner in learners:
        if not learner.own_encoding:
            warm_up(rough)
        learner.warm_up()


def warm_up_all() -> None:
    warm_up_for(learner() for learner in LEARNERS.values())
