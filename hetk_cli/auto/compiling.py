"""The first fit after an install compiles `auto`'s loops, and a second process shares that work.

numba compiles one loop at a time in a process. So a helper starts on the loops that a fit reaches
last, and leaves them in the cache. Nothing waits for it, or depends on it.
"""

import atexit
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np

from hetk_cli.auto.gp.hyperparameters import ComponentPrior
from hetk_cli.auto.gp.member import GaussianProcess
from hetk_cli.auto.members import Member
from hetk_cli.auto.neural_network import NeuralNetwork
from hetk_cli.auto.screening import Scorer
from hetk_cli.auto.stack.effort import Effort
from hetk_cli.auto.treatments import treatment_of
from hetk_cli.auto.trees.member import BoostedTrees
from hetk_cli.auto.tuning import TUNING
from hetk_cli.encoding.rows import Rows
from hetk_cli.models.learners.base import FitRequest
from hetk_cli.runtime.limits import Limits
from hetk_cli.runtime.threads import thread_count
from hetk_cli.targets.classes import TwoClasses
from hetk_cli.targets.targets import Targets
from hetk_cli.targets.units import Split


def tiny_request() -> FitRequest:
    """The least table on which every member is tried."""
    values = np.arange(TUNING.fewest_rows)
    targets = Targets(values % 2, TwoClasses())
    return FitRequest(
        kernel=None,
        rows=Rows.of(numbers=values[:, None] / 2, codes=values[:, None] % 3),
        targets=targets,
        weights=targets.row_weights,
        path=[1],
        limits=Limits(),
    )


def screen_tiny() -> None:
    Scorer(gradients=np.ones((1, 2)), curvatures=np.ones((1, 2)))(np.eye(2))


@cache
def call_for_help() -> None:
    """Start the helper, unless the loops are in the cache or there is no core to spare."""
    from hetk_cli.auto.trees.loops import grow
    from hetk_cli.runtime.compile_cache import awaits_compiling

    is_python = Path(sys.executable).name.startswith("python")  # and no program that embeds it
    if not (is_python and thread_count() > 1 and awaits_compiling(grow)):
        return
    helper = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    atexit.register(helper.wait)
    atexit.register(helper.kill)


def _fit_and_predict(member: Member) -> None:
    request = tiny_request()
    rows = np.arange(len(request.targets))
    split = Split(train=rows[rows % 5 > 0], test=rows[::5])
    result = Effort(members=[member], steps=1).stack(request, splits=[split])
    assert result.encoder is not None
    result.predictor.scores(result.encoder.transform(request.rows[rows.repeat(10)]))


def _help() -> None:
    likelihood, _ = treatment_of(TwoClasses()).likelihoods
    _fit_and_predict(BoostedTrees(name="trees", prior_count=1))
    screen_tiny()
    _fit_and_predict(GaussianProcess(likelihood, (ComponentPrior(),), name="kernel", prior_count=1))
    _fit_and_predict(NeuralNetwork(name="network", prior_count=1))


if __name__ == "__main__":
    _help()
