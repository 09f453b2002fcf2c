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


@dataclass(frozen=True, eq=False)
class MemberJob:
    """The `targets` have weights with a mean of 1. `steps` is the user's `metric_steps`."""

    feature_map: FeatureMap
    features: Features
    targets: Targets
    split: Split
    approximation: Approximation
    steps: int | None
    memory: float
    deadline: Deadline
    rng: np.random.Generator


class MemberFit(NamedTuple):
    """The `predictor` takes `Features`, and may use all rows. Its scores for classes are logits.

    `held_out` has its scores for the split's test rows, from the split's training rows alone.
    `state` is whatever the member wants back in `final`.
    """

    predictor: Predictor
    held_out: np.ndarray
    kernel: LearntKernel | None = None
    state: Any = None


@dataclass(frozen=True, kw_only=True)
class Member(ABC):
    """`prior_count` is that of the Dirichlet prior on its share: the nats that vouch for it.

    Its `cost` is that of a fit, beside a Gaussian process's 1. With a `clock`, its mean has a
    trend along that number.
    """

    is_bagged: ClassVar[bool] = True  # whether it predicts better for having more splits

    name: str = "other"
    prior_count: float = 2.0
    cost: float = 1.0
    clock: int | None = None

    @abstractmethod
    def fit(self, job: MemberJob) -> MemberFit: ...

    def suits(self, job: MemberJob) -> bool:
        return True

    def prior_count_on(self, job: MemberJob) -> float:
        """The `prior_count`, which a member may raise on a kind of table that favours it."""
        return self.prior_count

    def final(self, fits: Sequence[MemberFit], job: MemberJob) -> Sequence[MemberFit]:
        """Unless it `is_bagged`: any fits to take the place of the splits'. `job` has all rows."""
        return ()
