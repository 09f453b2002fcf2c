"""From a recipe to a student of its model, and from there to a model that holds no rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from hetk_cli.auto.features.feature_map import FeatureMap
from hetk_cli.compact.allowance import Allowance
from hetk_cli.compact.blurring import CommonLevels
from hetk_cli.compact.student import Student, made_up_rows_for
from hetk_cli.encoding.base import Encoder
from hetk_cli.encoding.rows import Rows
from hetk_cli.errors import InputError, suggestion
from hetk_cli.fitting.examples import Marginals
from hetk_cli.fitting.fitted import Comparison, Fitted
from hetk_cli.fitting.training import TrainingSet
from hetk_cli.models.lasting_trend import along_trend
from hetk_cli.models.predictors import Exponential, LogLink, NotNegative, Predictor
from hetk_cli.models.recipe import Recipe
from hetk_cli.network.predictor import Network
from hetk_cli.runtime.limits import Deadline
from hetk_cli.runtime.machine import memory_budget
from hetk_cli.runtime.threads import side_by_side, slices, thread_count
from hetk_cli.storable import storable
from hetk_cli.targets.units import Split
from hetk_cli.uncertainty.error_scale import ErrorScale
from hetk_cli.uncertainty.location_scale import LocationScale

_FIRST_TEACHER = 0.3  # its share of a time limit


@storable
@dataclass(frozen=True, eq=False)
class NetworkScale(ErrorScale):
    """exp(network(row)) · exposure^power. `exposure` is a position among the raw numbers."""

    feature_map: FeatureMap
    network: Network
    exposure: int | None = None
    power: float = 0.0

    def __call__(self, raw: Rows, predicted: np.ndarray) -> np.ndarray:
        scale = np.exp(self.network.scores(self.feature_map.transform(raw))[:, 0, 0])
        return (
            scale if self.exposure is None else scale * raw.numbers[:, self.exposure] ** self.power
        )


@dataclass(frozen=True, eq=False)
class _Recoded(Encoder):
    """Lets a student read rows in its teacher's schema, until the fit is over."""

    student: Student

    def transform(self, raw: Rows) -> Rows:
        return self.student.feature_map.transform(self.student.common.transform(raw))


@dataclass(frozen=True, eq=False)
class Compression:
    training: TrainingSet
    recipe: Recipe
    deadline: Deadline
    memory: int | str | None = None

    def __post_init__(self) -> None:
        schema, classes = self.training.inputs.schema, self.training.targets.classes
        if self._monotone and classes > 2:
            raise InputError(
                f"A monotone effect needs a number or two classes, and there are {classes}. "
                "Set one class against the rest, or leave out monotone."
            )
        for name in self._monotone:
            if name == self.training.inputs.exposure:
                raise InputError(
                    f"Predictions already rise with '{name}'. Leave it out of monotone."
                )
            if name in schema.levels:
                raise InputError(
                    f"'{name}' is categorical, so it has no direction to be monotone in. "
                    "Write its levels as numbers, or leave it out of monotone."
                )
            if name not in schema.numeric:
                raise InputError(
                    f"monotone names '{name}', which is not among the model's columns. "
                    + suggestion(name, schema.numeric)
                )

    def student(
        self, fit: Callable[[TrainingSet, float], Fitted], splits: Sequence[Split]
    ) -> Fitted:
        """Its held-out scores come from a teacher and a student of each split, as time allows.

        `fit` makes a teacher of some rows, within a share of the time that is left.
        """
        training, targets = self.training, self.training.targets
        allowance = self._allowance  # which may refuse, so it comes before any fit
        teacher = fit(training, _FIRST_TEACHER)
        labelling = 1e-9 * self._row_count(training, teacher) * teacher.predictor.cost_per_row()
        took = teacher.reports[0].seconds + labelling
        teachers = [(training, teacher)]
        held_out = np.full((2, len(training), targets.outputs), np.nan)  # teachers', students'
        for train, test in splits:
            if 2 * took + len(teachers) * labelling > self.deadline.left:
                break
            part = training.standing_in(train)
            other = fit(part, 0.4)
            held_out[0, test] = other.scores(training.raw[test])
            teachers.append((replace(part), other))  # without the encoding that `part` keeps

        student = None
        rounds = slices(len(teachers), allowance.students)
        for done, turns in enumerate(rounds):
            taught = self._round(teachers, turns, share=0.9 / (len(rounds) - done))
            for turn in range(turns.start, turns.stop):
                if turn == 0:
                    student = taught.pop(0)
                else:
                    _, test = splits[turn - 1]
                    held_out[1, test] = taught.pop(0).scores(training.raw[test])
        assert student is not None
        comparison, known = None, np.flatnonzero(np.isfinite(held_out[1, :, 0]))
        if len(known):
            full, compact = (teacher.measure(targets[known], each[known]) for each in held_out)
            comparison = Comparison(len(known), full, compact)
        (report,) = teacher.reports
        report = report._replace(converged=report.converged and not self.deadline.was_missed)
        student = replace(student, held_out=held_out[1], splits=splits[: len(teachers) - 1])
        return replace(student, comparison=comparison, reports=(report,))

    def finished(self, fitted: Fitted) -> Fitted:
        """A postprocessed `student`, without anything that fewer than five rows share."""
        assert isinstance(fitted.encoder, _Recoded)
        student, rows = fitted.encoder.student, self._common.blurred_rows(self.training.raw)
        inputs, distribution = self._common.inputs(fitted.inputs, rows), fitted.distribution
        if distribution and distribution.extrapolation and inputs.statistics:
            family, ends = distribution.family, (inputs.statistics.low, inputs.statistics.high)
            if isinstance(family, LocationScale):
                family = replace(family, scale=self._distilled(family.scale, fitted, student))
            extrapolation = replace(distribution.extrapolation, low=ends[0], high=ends[1])
            distribution = replace(distribution, family=family, extrapolation=extrapolation)
        fitted = replace(
            fitted, inputs=inputs, encoder=student.feature_map, held_out=None, splits=()
        )
        return replace(fitted, marginals=Marginals.of(rows), distribution=distribution)

    @property
    def _monotone(self) -> Mapping[str, str]:
        return self.recipe.postprocessing.monotone or {}

    @cached_property
    def _common(self) -> CommonLevels:
        return CommonLevels.of(self.training.inputs.schema, self.training.raw)

    @cached_property
    def _allowance(self) -> Allowance:
        return Allowance.of(
            self.training.raw,
            outputs=self.training.targets.outputs,
            budget=memory_budget(self.memory),
            threads=thread_count(),
        )

    def _row_count(self, part: TrainingSet, teacher: Fitted) -> int:
        wanted = made_up_rows_for(len(part), teacher_cost=1 + teacher.predictor.cost_per_row())
        return min(wanted, self._allowance.made_up_rows)

    def _round(
        self, teachers: Sequence[tuple[TrainingSet, Fitted]], turns: slice, *, share: float
    ) -> list[Fitted]:
        """A student of each of some teachers, taught side by side in a `share` of the time left."""
        lessons = [self._lesson(*teachers[turn], turn) for turn in range(turns.start, turns.stop)]
        _, first_teacher = teachers[0]

        def learn(position: int) -> Fitted:
            student, wanted = lessons[position]
            return self._taught(first_teacher, student, wanted, self.deadline.share(share))

        return side_by_side(learn, len(lessons), len(lessons), self.deadline.cancel)

    def _lesson(self, part: TrainingSet, teacher: Fitted, turn: int) -> tuple[Student, np.ndarray]:
        """A student, and the teacher's scores for its made-up rows."""
        raw = part.inputs.at_unit_exposure(part.raw)
        targets = part.targets
        if self.recipe.learner.carries_trend:  # the student must see time as its teacher does
            raw, clock = along_trend(raw, part.learnable)
            targets = replace(targets, clock=clock)
        student = Student.of(
            raw,
            targets,
            common=self._common,
            monotone=self._monotone,
            row_count=self._row_count(part, teacher),
            rng=np.random.default_rng([self.recipe.seed, turn]),
        )
        batches = (teacher.encoded(student.rows[batch]) for batch in student.batches())
        scores = np.concatenate([teacher.predictor.scores(rows)[:, 0] for rows in batches])
        return student, np.log(scores) if teacher.predictor.has_log_link else scores

    def _taught(
        self, teacher: Fitted, student: Student, wanted: np.ndarray, deadline: Deadline
    ) -> Fitted:
        own, network = teacher.predictor, student.learn(wanted, teacher.has_probabilities, deadline)
        # A free student follows its teacher's probabilities. A monotone one cannot always.
        network = replace(network, is_calibrated=own.is_calibrated and not self._monotone)
        if own.has_log_link:  # the mean of the answers is kept, which that of logarithms is not
            taught = network.scores(_Recoded(student).transform(student.rows))[:, 0]
            shift = scipy.special.logsumexp(wanted) - scipy.special.logsumexp(taught)
            network = replace(network, centre=network.centre + shift)
        predictor: Predictor = network
        if own.has_log_link:
            predictor = (Exponential if teacher.log_target else LogLink)(network)
        elif isinstance(own, NotNegative):
            predictor = NotNegative(network)
        bare = replace(teacher, kernel=None, examples=None, similarity=None)
        return replace(bare, encoder=_Recoded(student), predictor=predictor)

    def _distilled(self, scale: ErrorScale, model: Fitted, student: Student) -> NetworkScale:
        """A small network that gives what `scale` does, without the rows that `scale` holds."""
        name = model.inputs.exposure
        column = None if name is None else model.inputs.schema.numeric.index(name)
        exposures = student.rng.choice(model.inputs.exposures(self.training.raw), len(student.rows))
        logs = np.empty(len(student.rows))
        for part in student.batches():
            rows = student.rows[part]
            if column is not None:  # the made-up rows all have an exposure of 1
                rows = replace(rows, numbers=rows.numbers.copy())
                rows.numbers[:, column] = exposures[part]
            logs[part] = np.log(scale(rows, model.as_learnt(model.scores(rows)[:, 0])))
        power = _power_law(exposures, logs)
        wanted = logs - power * np.log(exposures)
        network = student.learn(wanted[:, None], False, Deadline(np.inf), is_rough=True)
        return NetworkScale(student.feature_map, network, exposure=column, power=power)


def _power_law(exposures: np.ndarray, log_scales: np.ndarray) -> float:
    """The p in scale ∝ exposure^p, by least squares on logarithms, and from 0 to 1."""
    if np.ptp(exposures) == 0:
        return 0.0
    centred = np.log(exposures) - np.log(exposures).mean()
    return float(np.clip(centred @ log_scales / (centred @ centred), 0, 1))
