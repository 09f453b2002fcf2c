"""From a recipe to a student of its model, and from there to a model that holds no rows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from hetk_cli.auto.features.feature_map import FeatureMap
from hetk_cli.compact.allowance import Allowance
from hetk_cli.compact.blurring import FEWEST_ROWS, CommonLevels
from hetk_cli.compact.scale import NetworkScale, power_law
from hetk_cli.compact.student import Student, made_up_rows_for
from hetk_cli.encoding.base import Encoder
from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.schema import UNSEEN, Schema
from hetk_cli.errors import InputError, suggestion
from hetk_cli.fitting.examples import Marginals
from hetk_cli.fitting.fitted import Comparison, Fitted
from hetk_cli.fitting.training import TrainingSet
from hetk_cli.fitting.training_cells import blurred_answers
from hetk_cli.fitting.validation.columns import Inputs
from hetk_cli.fitting.validation.drift import TrainingStatistics
from hetk_cli.models.lasting_trend import along_trend
from hetk_cli.models.predictors import Exponential, LogLink, NotNegative, Predictor
from hetk_cli.models.recipe import Recipe
from hetk_cli.runtime.limits import Deadline
from hetk_cli.runtime.machine import memory_budget
from hetk_cli.runtime.threads import side_by_side, slices, thread_count
from hetk_cli.targets.units import Split
from hetk_cli.uncertainty.error_scale import ErrorScale
from hetk_cli.uncertainty.location_scale import LocationScale

# As shares of the time that is left.
_TIME_OF_FIRST_TEACHER = 0.3
_TIME_OF_NEXT_TEACHER = 0.4

# Makes a teacher of some rows, within a share of the time that is left.
_Fitter = Callable[[TrainingSet, float], Fitted]


class _Teacher(NamedTuple):
    training: TrainingSet
    model: Fitted


@dataclass(frozen=True, eq=False)
class _Recoded(Encoder):
    """Lets a student read rows in its teacher's schema, until the fit is over."""

    student: Student

    def transform(self, raw: Rows) -> Rows:
        return self.student.feature_map.transform(self.student.common.transform(raw))


@dataclass(frozen=True, eq=False)
class Compression:
    """Makes the `student` of a recipe's model and, after any calibration, has it `finished`."""

    training: TrainingSet
    recipe: Recipe
    deadline: Deadline
    memory: int | str | None = None

    def __post_init__(self) -> None:
        schema = self.training.inputs.schema
        classes = self.training.targets.kind.class_count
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

    def student(self, fit: _Fitter, splits: Sequence[Split]) -> Fitted:
        """A student of all rows. A teacher and a student of each split give its held-out scores."""
        allowance = self._allowance  # which may refuse, so it comes before any fit
        teachers, by_teachers = self._teachers(fit, splits)
        splits = splits[: len(teachers) - 1]
        students = self._students(teachers, at_once=allowance.students)
        student = next(students)
        by_students = np.full_like(by_teachers, np.nan)
        for split in splits:
            by_students[split.test] = next(students).scores(self.training.raw[split.test])

        (report,) = teachers[0].model.reports
        report = report._replace(converged=report.converged and not self.deadline.was_missed)
        return replace(
            student,
            held_out=by_students,
            splits=splits,
            comparison=self._comparison(teachers[0].model, by_teachers, by_students),
            reports=(report,),
        )

    def finished(self, fitted: Fitted) -> Fitted:
        """A postprocessed `student`, without anything that fewer than five rows share."""
        assert isinstance(fitted.encoder, _Recoded)
        student = fitted.encoder.student
        blurred = self._common.blurred_rows(self.training.raw)
        inputs = _blurred_inputs(fitted.inputs, self._common.schema, blurred)
        distribution = fitted.distribution
        if distribution and distribution.extrapolation and inputs.statistics:
            family = distribution.family
            if isinstance(family, LocationScale):
                family = replace(family, scale=self._distilled(family.scale, fitted, student))
            extrapolation = replace(
                distribution.extrapolation, low=inputs.statistics.low, high=inputs.statistics.high
            )
            distribution = replace(distribution, family=family, extrapolation=extrapolation)
        return replace(
            fitted,
            inputs=inputs,
            encoder=student.feature_map,
            distribution=distribution,
            marginals=Marginals.of(blurred, blurred_answers(fitted, self.training.raw)),
            held_out=None,
            splits=(),
        )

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

    def _teachers(self, fit: _Fitter, splits: Sequence[Split]) -> tuple[list[_Teacher], np.ndarray]:
        """One of all rows, then one of each split as time allows; and their held-out scores."""
        training = self.training
        first = fit(training, _TIME_OF_FIRST_TEACHER)
        labelling = 1e-9 * self._row_count(training, first) * first.predictor.cost_per_row()
        seconds_of_a_teacher = first.reports[0].seconds + labelling

        teachers = [_Teacher(training, first)]
        held_out = np.full((len(training), training.targets.outputs), np.nan)
        for train, test in splits:
            if 2 * seconds_of_a_teacher + len(teachers) * labelling > self.deadline.left:
                break
            part = training.standing_in(train)
            model = fit(part, _TIME_OF_NEXT_TEACHER)
            held_out[test] = model.scores(training.raw[test])
            teachers.append(_Teacher(replace(part), model))  # without the encoding that it keeps
        return teachers, held_out

    def _students(self, teachers: Sequence[_Teacher], at_once: int) -> Iterator[Fitted]:
        """A student of each teacher in turn. Each takes memory, so they are taught in rounds."""
        rounds = slices(len(teachers), at_once)
        for done, turns in enumerate(rounds):
            taught = self._round(teachers, turns, share=0.9 / (len(rounds) - done))
            while taught:
                yield taught.pop(0)

    def _round(self, teachers: Sequence[_Teacher], turns: slice, *, share: float) -> list[Fitted]:
        """A student of each of some teachers, taught side by side in a `share` of the time left."""
        lessons = [self._lesson(teachers[turn], turn) for turn in range(turns.start, turns.stop)]

        def learn(position: int) -> Fitted:
            student, wanted = lessons[position]
            return self._taught(teachers[0].model, student, wanted, self.deadline.share(share))

        count = len(lessons)
        return side_by_side(learn, count=count, at_once=count, cancel=self.deadline.cancel)

    def _lesson(self, teacher: _Teacher, turn: int) -> tuple[Student, np.ndarray]:
        """A student, and the teacher's scores for its made-up rows."""
        training, model = teacher
        raw = training.inputs.at_unit_exposure(training.raw)
        targets = training.targets
        if self.recipe.learner.carries_trend:  # the student must see time as its teacher does
            raw, clock = along_trend(raw, training.learnable)
            targets = replace(targets, clock=clock)
        student = Student.of(
            raw,
            targets,
            common=self._common,
            monotone=self._monotone,
            pairs=model.encoder.pairs if isinstance(model.encoder, FeatureMap) else (),
            row_count=self._row_count(training, model),
            rng=np.random.default_rng([self.recipe.seed, turn]),
        )
        batches = (model.encoded(student.rows[batch]) for batch in student.batches())
        scores = np.concatenate([model.predictor.scores(rows)[:, 0] for rows in batches])
        return student, np.log(scores) if model.predictor.has_log_link else scores

    def _taught(
        self, teacher: Fitted, student: Student, wanted: np.ndarray, deadline: Deadline
    ) -> Fitted:
        """The teacher's model, with the student's network in place of its predictor."""
        network = student.learn(wanted, are_logits=teacher.has_probabilities, deadline=deadline)
        # A free student follows its teacher's probabilities. A monotone one cannot always.
        network = replace(network, is_calibrated=teacher.is_calibrated and not self._monotone)
        encoder = _Recoded(student)
        predictor: Predictor = network
        if teacher.predictor.has_log_link:
            # The mean of the answers is kept, which matching their logarithms does not see to.
            taught = network.scores(encoder.transform(student.rows))[:, 0]
            shift = scipy.special.logsumexp(wanted) - scipy.special.logsumexp(taught)
            network = replace(network, centre=network.centre + shift)
            predictor = Exponential(network) if teacher.log_target else LogLink(network)
        elif isinstance(teacher.predictor, NotNegative):
            predictor = NotNegative(network)
        return replace(
            teacher,
            encoder=encoder,
            predictor=predictor,
            kernel=None,
            examples=None,
            similarity=None,
        )

    def _comparison(
        self, model: Fitted, by_teachers: np.ndarray, by_students: np.ndarray
    ) -> Comparison | None:
        rows = np.flatnonzero(np.isfinite(by_students[:, 0]))
        if not len(rows):
            return None
        targets = self.training.targets[rows]
        return Comparison(
            rows=len(rows),
            full=model.measure(targets, by_teachers[rows]),
            compact=model.measure(targets, by_students[rows]),
        )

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
        power = power_law(exposures, logs)
        wanted = logs - power * np.log(exposures)
        network = student.learn(wanted[:, None], deadline=Deadline(np.inf), is_rough=True)
        return NetworkScale(student.feature_map, network, exposure=column, power=power)


def _blurred_inputs(whole: Inputs, schema: Schema, blurred: Rows) -> Inputs:
    """What a compact model expects of new rows, going by its `blurred` training rows alone."""
    # Rare levels count as lone ones: new rows will bring as many.
    rare = (blurred.codes == UNSEEN).sum(axis=0)
    return replace(
        whole,
        schema=schema,
        typed=tuple(replace(column, reason="") for column in whole.typed),  # it may quote a cell
        statistics=replace(TrainingStatistics.of(blurred), lone_levels=rare),
        fewest_rows=FEWEST_ROWS,
    )
