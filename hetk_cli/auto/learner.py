"""The `auto` learner: which members it enters, and what it needs of the machine."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np

from hetk_cli.auto.compiling import call_for_help, screen_tiny, tiny_request
from hetk_cli.auto.features.cut_texts import about_cut_texts
from hetk_cli.auto.forecast.covariates import varying_columns
from hetk_cli.auto.forecast.stacking import ForecastStacking, Learners, calls_for_forecaster
from hetk_cli.auto.gp.approximation import Approximation
from hetk_cli.auto.gp.hyperparameters import ComponentPrior
from hetk_cli.auto.gp.likelihoods import origin_of_logarithm
from hetk_cli.auto.gp.member import GaussianProcess
from hetk_cli.auto.linear import LinearMember, WordsMember
from hetk_cli.auto.members import Member
from hetk_cli.auto.neural_network import NeuralNetwork
from hetk_cli.auto.ridge import RidgeMember
from hetk_cli.auto.several.stacking import SeveralStacking
from hetk_cli.auto.smooth_process import SmoothProcess
from hetk_cli.auto.stack.effort import Effort, splits_for
from hetk_cli.auto.survival import stacking as survival
from hetk_cli.auto.survival.stacking import SurvivalStacking
from hetk_cli.auto.treatments import treatment_of
from hetk_cli.auto.trees.member import BoostedTrees
from hetk_cli.auto.tuning import TUNING
from hetk_cli.encoding.clock import clock_position
from hetk_cli.encoding.history import History
from hetk_cli.encoding.rows import Rows, Size
from hetk_cli.models.course import Course
from hetk_cli.models.lasting_trend import along_trend
from hetk_cli.models.learners.base import FitRequest, FitResult, Learner, breadth
from hetk_cli.parameters import Count
from hetk_cli.runtime.blas import load_blas
from hetk_cli.targets.numbers import EventRate
from hetk_cli.targets.several import Several
from hetk_cli.targets.survival import TimeToEvent
from hetk_cli.targets.targets import Targets

_ROWS_WARPED_AT_ONCE = 5000
_BYTES_OF_A_CHARACTER = 32  # two n-grams, each with a hash and a weight, and a copy of those
_CHARACTERS_OF_A_FIT = 300  # in each row, that take as long as all the rest
_FEW_COVARIATES = 2
_FEW_ROWS = 1000
_MANY_ROWS = 10_000
_UNLIKELY_SHARE = 0.05  # of the prior, for the members whose kind the past speaks against

# A short length scale finds interactions. With a long one, a kernel is nearly a sum over columns.
_ADDITIVE = ComponentPrior(amplitude=4.0, inverse_length=0.15)
_MATERN = ComponentPrior(squared=True, amplitude=2.0, tip=0.1)
ROUGH = (ComponentPrior(), _ADDITIVE)
_EVERY_SCALE = (
    *ROUGH,
    ComponentPrior(squared=True),
    ComponentPrior(amplitude=0.4, inverse_length=4.0),
)
_OBLIQUE = (replace(_MATERN, axes=8, amplitude=1.5), _ADDITIVE)
_ALL_OBLIQUE = (
    replace(_MATERN, axes=8),
    ComponentPrior(squared=True, amplitude=4.0, inverse_length=0.2, axes=8),
)
_SMOOTH = (
    _MATERN,
    ComponentPrior(squared=True, amplitude=4.0, inverse_length=0.1),
    ComponentPrior(),
)


@dataclass(frozen=True)
class Auto(Learner):
    """A stack of members around Gaussian processes, with nothing to tune."""

    own_encoding = "learnt"
    has_probabilities = True
    has_likelihoods = True
    learns_every_kind = True
    is_calibrated = True
    allocates_often = True
    carries_trend = True
    revision = 8

    metric_steps: Count | None = None
    effort: Literal["standard", "best"] = "standard"
    kernels_only: bool = False

    def members(self, targets: Targets) -> Sequence[Member]:
        """The members of the standard effort. Their errors differ, so that a blend beats each."""
        first, second = treatment_of(targets.kind).likelihoods
        is_long = len(targets) > _MANY_ROWS  # so that the trees are deep, and many
        return (
            GaussianProcess(first, _EVERY_SCALE, name="kernel", prior_count=4, cost=1.2),
            GaussianProcess(second, _OBLIQUE, name="oblique kernel", prior_count=3),
            BoostedTrees(name="trees", prior_count=3, cost=0.6 if is_long else 0.3),
            NeuralNetwork(name="network", prior_count=1, cost=0.35),
            LinearMember(name="linear", prior_count=1.5, cost=0.1),
            WordsMember(name="words", prior_count=3, cost=0.2),
            *_textbook_members(targets),
        )

    def further_members(self, targets: Targets) -> Sequence[Member]:
        """The members that the best effort adds."""
        first, second = treatment_of(targets.kind).likelihoods
        return (
            GaussianProcess(first, _ALL_OBLIQUE, name="wholly oblique kernel", prior_count=1.5),
            GaussianProcess(second, _SMOOTH, name="smooth kernel", prior_count=1.5),
            BoostedTrees(
                name="deep trees",
                rate=0.04,
                most_trees=3000,
                extra_depth=2,
                column_share=0.3,
                prior_count=1,
                cost=0.7,
            ),
            BoostedTrees(
                name="shallow trees",
                rate=0.05,
                most_trees=3000,
                extra_depth=-2,
                column_share=0.7,
                prior_count=1,
                cost=0.4,
            ),
            NeuralNetwork(
                name="deep network",
                hidden_layers=2,
                epochs=60,
                most_steps=10_000,
                prior_count=1,
                cost=0.8,
            ),
        )

    def learn(self, request: FitRequest) -> FitResult:
        load_blas()
        call_for_help()
        if isinstance(request.targets.kind, Several):
            return SeveralStacking(request, plan=self._effort_among_several).fit()
        if isinstance(request.targets.kind, TimeToEvent):
            return SurvivalStacking(request, self._survival_learners(request)).fit()
        rows, clock = along_trend(request.rows, request.targets)
        request = replace(request, rows=rows, targets=replace(request.targets, clock=clock))
        if calls_for_forecaster(request.rows, request.targets):
            learners = self._forecast_learners(request)
            return ForecastStacking(request, learners, steps=self.metric_steps).fit()
        effort = self._effort(request)
        return effort.stack(request, splits_for(request.targets, effort, seed=request.seed))

    def cautions(self, raw: Rows) -> Iterable[str]:
        return about_cut_texts(raw, reads_words=not self.kernels_only)

    def warm_up(self) -> None:
        _warm_up()

    def approximation(self, size: Size, memory: float) -> object:
        first = Approximation.within(size, memory, seconds=np.inf)
        last = first.finer(size, memory, seconds=np.inf) if self.effort == "best" else first
        return first.cell_rows, first.centres, last.cell_rows, last.centres

    def least_memory(self, size: Size, targets: Targets, points: int) -> float:
        warped = 10 * size.nbytes * min(1, _ROWS_WARPED_AT_ONCE / size.rows)
        text = _BYTES_OF_A_CHARACTER * size.characters
        return super().least_memory(size, targets, points) + warped + text

    def guess_seconds(self, size: Size, path: Sequence[float]) -> float:
        seconds = min(1 + 1.5e-3 * size.rows, 15 + 1.5e-4 * size.rows)
        seconds *= breadth(size) + size.characters / size.rows / _CHARACTERS_OF_A_FIT
        return seconds if self.effort == "standard" else 6 * seconds

    def _effort(self, request: FitRequest) -> Effort:
        further = self.further_members(request.targets) if self.effort == "best" else ()
        return Effort(
            members=self._entered(self.members(request.targets), request),
            further=self._entered(further, request),
            steps=self.metric_steps,
        )

    def _effort_among_several(self, request: FitRequest) -> Effort:
        """On few rows the first kernel and the network add little, and take half of the time."""
        effort = self._effort(request)
        if effort.further or len(request.targets) > _FEW_ROWS:
            return effort
        return replace(effort, members=_without(effort.members, "kernel", "network"))

    def _survival_learners(self, request: FitRequest) -> survival.Learners:
        """An event says little, so at the standard effort one kernel does as well as two."""
        targets = Targets(request.targets.values, EventRate())
        effort = self._effort(replace(request, targets=targets))
        by_name = {member.name: member for member in effort.members}
        ridge = replace(_textbook_members(targets)[0], prior_count=2.5)
        if not effort.further:
            effort = replace(
                effort,
                members=_without(effort.members, "kernel", "network"),
            )
        quick = [ridge, by_name["trees"]] if "trees" in by_name else []
        return survival.Learners(pilot=quick[:1], risk=effort.with_member(ridge), periods=quick)

    def _forecast_learners(self, request: FitRequest) -> Learners:
        """Trees do for a few other columns. More of those get the other members too."""
        numbers, codes = varying_columns(request.rows, History.of(request.rows, request.targets))
        count = len(numbers) + len(codes)
        trees = BoostedTrees(name="trees", prior_count=3, cost=0.3, most_trees=600)
        of_lags: list[Member] = [replace(trees, extra_depth=-2)]
        of_columns: list[Member] = [trees] if count else []
        if count > _FEW_COVARIATES or self.effort == "best":
            plain = Targets(request.targets.values)  # what a forecast misses is a plain number
            by_name = {member.name: member for member in self.members(plain)}
            of_lags += [by_name[name] for name in ("kernel", "network", "words")]
            of_columns += [by_name[name] for name in ("oblique kernel", "ridge") if count]
        return Learners(of_lags=self._allowed(of_lags), of_columns=self._allowed(of_columns))

    def _allowed(self, members: Sequence[Member]) -> list[Member]:
        return [m for m in members if isinstance(m, GaussianProcess) or not self.kernels_only]

    def _entered(self, members: Sequence[Member], request: FitRequest) -> list[Member]:
        """The members to fit: as they are, around a trend along the targets' clock, or both."""
        targets = request.targets
        chosen = self._allowed(members)
        clock = clock_position(request.rows, targets)
        if targets.kind.has_classes or clock is None:
            return chosen
        with_trend = [replace(m, clock=clock, name=f"{m.name} with trend") for m in chosen]
        if targets.times is None:  # the trend was tested, and shuffled folds cannot judge it
            return with_trend
        flat_share = _prior_share_without_trend(Course.of(request.rows, targets, clock))
        return [
            *(replace(m, prior_count=m.prior_count * flat_share) for m in chosen),
            *(replace(m, prior_count=m.prior_count * (1 - flat_share)) for m in with_trend),
        ]


def _without(members: Sequence[Member], *names: str) -> list[Member]:
    return [member for member in members if member.name not in names]


def _textbook_members(targets: Targets) -> list[Member]:
    """The simple models that win on few rows, or where the truth is simple."""
    credit = min(1, max(TUNING.few_and_more_rows[0] / len(targets), TUNING.least_credit))
    if targets.times is not None:  # a few held-out periods could not take a share away from them
        credit = TUNING.least_credit
    members: list[Member] = [RidgeMember(name="ridge", prior_count=2.5 * credit, cost=0.1)]
    if targets.kind.has_classes or not targets.kind.is_default:
        return members
    members.append(SmoothProcess(name="smooth process", prior_count=4 * credit, cost=0.5))
    if origin_of_logarithm(targets.values) is not None:
        members.append(RidgeMember(name="plain ridge", is_plain=True, prior_count=credit, cost=0.1))
    return members


def _prior_share_without_trend(course: Course) -> float:
    """How much of the prior goes to the members that carry no trend on.

    The held-out periods say whether a trend goes on, but they are few, and any share that they
    leave to the wrong kind of member is an error that grows with the horizon. So the whole course
    of the target has a say too.
    """
    if course.lasting_rise():
        return _UNLIKELY_SHARE
    return 1 - _UNLIKELY_SHARE if course.has_levelled_off() else 0.5


@cache
def _warm_up() -> None:
    Auto(metric_steps=1).learn(tiny_request())
    screen_tiny()
