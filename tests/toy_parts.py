"""hetk with one more kernel, model and kind of target: each is written here, and listed once."""

from dataclasses import dataclass

import numpy as np

from hetk_cli.kernels.base import Kernel
from hetk_cli.models.learners.base import FitResult, Learner
from hetk_cli.models.predictors import Expansion
from hetk_cli.parameters import Checked, Positive
from hetk_cli.parts import KERNELS, LEARNERS, LIKELIHOODS
from hetk_cli.solvers.solution import Report
from hetk_cli.targets.numbers import NumberWithDeviance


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

    def learn(self, request):
        y = request.targets.values
        shares = (2 * y - 1) / np.bincount(y)[y]
        bias = np.array([[self.shift]])
        predictor = Expansion(request.kernel, request.rows, shares[:, None, None], bias)
        return FitResult(predictor=predictor, reports=[Report("parzen", True, 0.0)])


class Share(NumberWithDeviance):
    """A number from 0 to 1, which is judged by the square root of its error."""

    name = "share"

    def require_possible(self, values, blame):
        if (is_outside := (values < 0) | (values > 1)).any():
            raise blame(is_outside, "is no share. Correct it.")

    def deviances(self, truth, predicted):
        return np.sqrt(np.abs(truth - predicted))

    def output_columns(self, scores, reading):
        return super().output_columns(scores, reading) | {"percent": 100 * scores[:, 0]}


if __name__ == "__main__":
    KERNELS.homes["cauchy"] = "__main__:Cauchy"
    LEARNERS.homes["parzen"] = "__main__:Parzen"
    LIKELIHOODS.homes["share"] = "__main__:Share"

    from hetk_cli.cli.main import hetk

    hetk()
