"""How `auto` learns each kind of target. A kind without a treatment has that of its parent."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hetk_cli.auto.gp.likelihoods import (
    Gaussian,
    Likelihood,
    LogGaussian,
    OneHotGaussian,
    Probit,
    StudentT,
    Tweedie,
)
from hetk_cli.auto.objectives import Deviance, LogLoss, Objective, RobustSquares, squares_or_skewed
from hetk_cli.auto.stack.shares import (
    Blend,
    blend_of_classes,
    blend_of_log_means,
    blend_of_numbers,
    robust_blend,
)
from hetk_cli.errors import InputError
from hetk_cli.targets.classes import ManyClasses, TwoClasses
from hetk_cli.targets.kinds import TargetKind
from hetk_cli.targets.numbers import Amount, Number, NumberWithOutliers
from hetk_cli.targets.targets import Targets


class Treatment(NamedTuple):
    """What each sort of member fits to one kind of target, and how their scores are blended."""

    # For the Gaussian processes, which take one each. Two that differ make their errors differ.
    likelihoods: tuple[Callable[[Targets], Likelihood], Callable[[Targets], Likelihood]]
    # For the trees, the network and the linear member.
    objective: Callable[[Targets], Objective]
    # From the members' held-out scores, the targets and the members' prior counts.
    blend: Callable[[np.ndarray, Targets, np.ndarray], Blend]


_TREATMENTS: dict[type, Treatment] = {
    TwoClasses: Treatment(
        likelihoods=(Probit, OneHotGaussian), objective=LogLoss.of, blend=blend_of_classes
    ),
    ManyClasses: Treatment(
        likelihoods=(OneHotGaussian, OneHotGaussian), objective=LogLoss.of, blend=blend_of_classes
    ),
    Number: Treatment(
        likelihoods=(LogGaussian, Gaussian), objective=squares_or_skewed, blend=blend_of_numbers
    ),
    NumberWithOutliers: Treatment(
        likelihoods=(StudentT, StudentT), objective=RobustSquares.of, blend=robust_blend
    ),
    Amount: Treatment(  # a `Count` is one too
        likelihoods=(Tweedie, Tweedie), objective=Deviance.of, blend=blend_of_log_means
    ),
}


def treatment_of(kind: TargetKind) -> Treatment:
    """That of the kind's class, or else of the nearest class that it inherits from."""
    for cls in type(kind).__mro__:
        if cls in _TREATMENTS:
            return _TREATMENTS[cls]
    raise InputError(f"auto cannot learn a target of the kind {kind.name}. Choose another --model.")
