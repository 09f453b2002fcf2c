"""hetk with one more kernel and one more model: each is written here, and listed once."""

from dataclasses import dataclass

import numpy as np

from hetk_cli.kernels.base import Kernel
from hetk_cli.models.learners.base import Fit, Learner
from hetk_cli.models.predictors import Expansion
from hetk_cli.parameters import Checked, Positive
from hetk_cli.parts import KERNELS, LEARNERS
from hetk_cli.solvers.solution import Report


@dataclass(frozen=True)
class Cauchy(Checked, Kernel):
    width: Positive = 1.0

    def block(self, a, b, dtype=np.float64):
        squares = ((a.numbers[:, None] - b.numbers) ** 2).sum(axis=-1)
        return (1 / (1 + squares / self.width)).astype(dtype)


@dataclass(frozen=True)
class Parzen(Learner):
    """The difference between two classes' mean kernel values, plus `shift`."""

    shift: float = 0.0

    def learn(self, job):
        y = job.targets.values
        shares = (2 * y - 1) / np.bincount(y)[y]
        predictor = Expansion(job.kernel, job.rows, shares[:, None, None], np.array([[self.shift]]))
        return Fit(predictor, [Report("parzen", True, 0.0)])


if __name__ == "__main__":
    KERNELS.homes["cauchy"] = "__main__:Cauchy"
    LEARNERS.homes["parzen"] = "__main__:Parzen"

    from hetk_cli.cli.main import hetk

    hetk()
