"""What a learner is, what it is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from hetk_cli.encoding.base import Encoder
from hetk_cli.encoding.rows import Rows, Size
from hetk_cli.kernels.base import Kernel
from hetk_cli.models.predictors import Expansion, Predictor
from hetk_cli.parameters import Checked, Positive, Use
from hetk_cli.runtime.limits import Limits
from hetk_cli.solvers.solution import Report, Solution
from hetk_cli.targets.families import Family
from hetk_cli.targets.targets import Targets
from hetk_cli.targets.units import Split

_TILES_AND_BLOCKS = 40e6  # bytes
ClassWeight = Literal["balanced"] | dict[Any, Positive] | None


@dataclass(frozen=True, eq=False, kw_only=True)
class FitRequest:
    """All that a learner is given for one fit."""

    kernel: Any  # a `Kernel`, unless the learner has its `own_encoding`
    rows: Rows
    targets: Targets  # in which every class occurs
    weights: np.ndarray  # for each row: that of `targets`, if any, times that of its class
    path: Sequence[float]  # the rising values of the parameter that the fit sweeps
    limits: Limits
    seed: int = 0


@dataclass(frozen=True, eq=False, kw_only=True)
class FitResult:
    """A predictor, a report for each point of the path, and whatever else came for free."""

    predictor: Predictor
    reports: list[Report]
    train_scores: np.ndarray | None = None  # (rows, points, outputs)
    held_out: np.ndarray | None = None  # (rows, outputs), by fits that never saw the row; or NaN
    splits: Sequence[Split] = ()  # that gave `held_out`
    encoder: Encoder | None = None  # that the predictor needs, if the learner took raw rows
    kernel: Kernel | None = None  # if the learner learnt its own
    similarity: Kernel | None = None  # which says what rows are a row's neighbours
    family: Family | None = None  # of its errors, if it has learnt one


@dataclass(frozen=True)
class Learner(Checked, ABC):
    """A way to learn. Its fields are its parameters, and its class attributes what it can do."""

    path: ClassVar[str | None] = None  # the parameter that one fit sweeps
    own_encoding: ClassVar[str | None] = None  # if it takes raw rows and no kernel: what to call it
    regresses: ClassVar[bool] = True
    has_probabilities: ClassVar[bool] = False
    learns_every_kind: ClassVar[bool] = False  # of target, and not only the plain ones
    has_likelihoods: ClassVar[bool] = False  # whether it learns under that of its targets
    # Whether it calibrates itself. It then ignores class weights, which only move the cut.
    is_calibrated: ClassVar[bool] = False
    revision: ClassVar[int] = 0  # raised when its fits change, so that stored ones are not reused
    carries_trend: ClassVar[bool] = False  # whether a trend goes on past the training times
    needs_distance: ClassVar[bool] = False
    can_be_saved: ClassVar[bool] = True
    allocates_often: ClassVar[bool] = False  # so that tracing its memory would slow it

    class_weight: Annotated[ClassWeight, Use.CLASSIFICATION, Use.UNSEARCHED] = None

    @abstractmethod
    def learn(self, request: FitRequest) -> FitResult:
        """Fit a model at each point of the request's path."""

    @property
    def point(self) -> float:
        """Where its own parameters lie on its path."""
        value = getattr(self, self.path) if self.path else 1
        return np.inf if value == "all" else value

    @property
    def absorbs_constants(self) -> bool:
        """Whether its bias absorbs a constant added to the kernel, and its `C` a factor."""
        return False

    def least_memory(self, size: Size, targets: Targets, points: int) -> float:
        """Bytes that a fit cannot do without. Solvers treat the rest of the budget as optional."""
        vectors = 8 * len(targets) * (16 + 8 * points * targets.outputs)
        return 3 * size.nbytes + vectors + min(_TILES_AND_BLOCKS, 40 * len(targets) ** 2)

    def approximation(self, size: Size, memory: float) -> object:
        """What a budget of `memory` settles about the model. Under equal ones, fits are equal."""
        return None

    def cautions(self, raw: Rows) -> Iterable[str]:
        """Warnings about whatever it will overlook in these rows."""
        return ()

    def warm_up(self) -> None:
        """Compile or load any loops of its own, so that no fit's clock includes that."""

    def guess_seconds(self, size: Size, path: Sequence[float]) -> float:
        """A first guess at a fit's time on one core, by which tasks are batched and ordered."""
        passes = 1 + min(sum(np.log10(np.add(path, 2))), 20)
        return 2e-3 + 5e-9 * size.rows**2 * passes * breadth(size)


def breadth(size: Size) -> float:
    """How many times as long a fit takes as on a few columns of numbers."""
    return 1 + size.columns / 120


def expansion(
    kernel: Kernel, solution: Solution, *, scale: float = 1, offset: Any = 0
) -> FitResult:
    """The model `scale`·solution + `offset`, on the rows whose coefficients are not zero."""
    support = np.flatnonzero(solution.coefficients.any(axis=(1, 2)))
    predictor = Expansion(
        kernel=kernel,
        basis=solution.basis[support],
        coefficients=scale * solution.coefficients[support],
        bias=scale * solution.bias + offset,
    )
    train_scores = scale * solution.fitted + offset
    return FitResult(predictor=predictor, reports=solution.reports, train_scores=train_scores)
