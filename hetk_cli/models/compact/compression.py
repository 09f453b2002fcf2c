"""From a recipe to a student of its model, and from there to a model that holds no rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from hetk_cli.encoding.base import Encoder
from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.units import Split
from hetk_cli.errors import InputError, suggestion
from hetk_cli.kernels.cpu.threads import side_by_side, thread_count
from hetk_cli.models.compact.blurring import CommonLevels
from hetk_cli.models.compact.student import Student
from hetk_cli.models.distribution.error_scale import ErrorScale
from hetk_cli.models.distribution.families import LocationScale
from hetk_cli.models.examples import Marginals
from hetk_cli.models.features import FeatureMap
from hetk_cli.models.fitted import Comparison, Fitted
from hetk_cli.models.network.predictor import Network
from hetk_cli.models.predictors import Exponential, LogLink, NotNegative, Predictor
from hetk_cli.models.recipe import Recipe
from hetk_cli.models.training import TrainingSet
from hetk_cli.solvers.limits import Deadline
from hetk_cli.storable import storable

_FIRST_TEACHER = 0.3  # its share of a time limit


@storable
@dataclass(frozen=True, eq=False)
class NetworkScale(ErrorScale):
    """The `network` gives the logarithm."""

    feature_map: FeatureMap
    network: Network

    def __call__(self, raw: Rows, predicted: np.ndarray) -> np.ndarray:
        return np.exp(self.network.scores(self.feature_map.transform(raw))[:, 0, 0])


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
        teacher, clock = fit(training, _FIRST_TEACHER), Deadline(np.inf)
        lessons = [self._lesson(training, teacher, 0)]
        took = teacher.reports[0].seconds + clock.elapsed
        held_out = np.full((2, len(training), targets.outputs), np.nan)  # teachers', students'
        for train, test in splits:
            if 2 * took > self.deadline.left:
                break
            other = fit(part := training.standing_in(train), 0.4)
            held_out[0, test] = other.scores(training.raw[test])
            lessons.append(self._lesson(part, other, len(lessons)))

        threads = thread_count()

        def learn(turn: int) -> Fitted:
            rounds = -(-(len(lessons) - turn) // threads)
            return self._taught(teacher, *lessons[turn], self.deadline.share(0.9 / rounds))

        student, *others = side_by_side(learn, len(lessons), threads, self.deadline.cancel)
        for other, (_, test) in zip(others, splits, strict=False):
            held_out[1, test] = other.scores(training.raw[test])
        comparison, known = None, np.flatnonzero(np.isfinite(held_out[1, :, 0]))
        if len(known):
            full, compact = (teacher.measure(targets[known], each[known]) for each in held_out)
            comparison = Comparison(len(known), full, compact)
        (report,) = teacher.reports
        report = report._replace(converged=report.converged and not self.deadline.was_missed)
        student = replace(student, held_out=held_out[1], splits=splits[: len(others)])
        return replace(student, comparison=comparison, reports=(report,))

    def finished(self, fitted: Fitted) -> Fitted:
        """A postprocessed `student`, without anything that fewer than five rows share."""
        assert isinstance(fitted.encoder, _Recoded)
        student, rows = fitted.encoder.student, self._common.blurred_rows(self.training.raw)
        inputs, distribution = self._common.inputs(fitted.inputs, rows), fitted.distribution
        if distribution and distribution.extrapolation and inputs.statistics:
            family, ends = distribution.family, (inputs.statistics.low, inputs.statistics.high)
            if isinstance(family, LocationScale):
                family = replace(family, scale=_distilled(family.scale, fitted, student))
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

    def _lesson(self, part: TrainingSet, teacher: Fitted, turn: int) -> tuple[Student, np.ndarray]:
        """A student, and the teacher's scores for its made-up rows."""
        rng = np.random.default_rng([self.recipe.seed, turn])
        cost = 1 + teacher.predictor.cost_per_row()
        raw = part.inputs.at_unit_exposure(part.raw)
        student = Student.of(raw, part.targets, self._common, self._monotone, cost, rng)
        scores = teacher.predictor.scores(teacher.encoded(student.rows))[:, 0]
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


def _distilled(scale: ErrorScale, model: Fitted, student: Student) -> NetworkScale:
    if model.inputs.exposure:
        raise InputError(
            "A compact model with an exposure has intervals only under the poisson or tweedie "
            "likelihood, and with ten held-out rows above 0. Choose one, or pass --no-intervals."
        )
    expected = scale(student.rows, model.as_learnt(model.scores(student.rows)[:, 0]))
    network = student.learn(np.log(expected)[:, None], False, Deadline(np.inf), is_rough=True)
    return NetworkScale(student.feature_map, network)
