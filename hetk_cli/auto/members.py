"""A member of the stack: anything that fits rows, and predicts new ones and held-out ones."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from hetk_cli.auto.features.feature_map import FeatureMap, Features
from hetk_cli.auto.gp.approximation import Approximation
from hetk_cli.auto.gp.kernel import LearntKernel
from hetk_cli.models.predictors import Predictor
from hetk_cli.runtime.limits import Deadline
from hetk_cli.targets.targets import Targets
from hetk_cli.targets.units import Split


@dataclass(frozen=True, eq=False, kw_only=True)
class MemberTask:
    """All that a member needs for one fit, on one split of the training table."""

    feature_map: FeatureMap
    features: Features  # of all rows
    targets: Targets  # of all rows, with weights whose mean is 1
    split: Split
    fold: int = 0  # the split's position among the stack's
    approximation: Approximation
    steps: int | None  # the user's `metric_steps`
    memory: float
    deadline: Deadline
    rng: np.random.Generator


class MemberFit(NamedTuple):
    """The result of one task. For classes, all its scores are logits."""

    predictor: Predictor  # of `Features`. It may have learnt from all rows
    held_out: np.ndarray  # (test rows, outputs), from the split's training rows alone
    kernel: LearntKernel | None = None
    state: Any = None  # whatever the member wants back in `final`


@dataclass(frozen=True, kw_only=True)
class Member(ABC):
    """A model with fixed settings, which the stack fits once for each split."""

    # Whether its fits on several splits are averaged, so that more splits predict better.
    is_bagged: ClassVar[bool] = True
    is_narrowed: ClassVar[bool] = False  # whether it reads only some numbers of a wide table
    reads_words: ClassVar[bool] = False  # whether it needs the features' `phrases`

    name: str = "other"
    prior_count: float = 2.0  # in the Dirichlet prior on the shares: the nats that vouch for it
    cost: float = 1.0  # the time of a fit, beside a Gaussian process's 1
    clock: int | None = None  # the position of the number along which its mean has a trend

    @abstractmethod
    def fit(self, task: MemberTask) -> MemberFit:
        """Learn from the split's training rows, and predict its test rows."""

    def suits(self, task: MemberTask) -> bool:
        """Whether it is worth fitting on this table."""
        return True

    def prior_count_on(self, task: MemberTask) -> float:
        """The `prior_count`, which a member may raise on a kind of table that favours it."""
        return self.prior_count

    def final(self, fits: Sequence[MemberFit], task: MemberTask) -> Sequence[MemberFit]:
        """Fits on all rows to replace the splits' `fits`; or none, if those will do.

        It is called only for a member that is not bagged.
        """
        return ()
