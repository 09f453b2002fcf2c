"""A network learns to give the teacher's scores, on made-up rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from hetk_cli.auto.features.feature_map import FeatureMap
from hetk_cli.auto.features.ngrams import TfIdf
from hetk_cli.auto.features.whitening import sample_of, warped_by_prior, whitening
from hetk_cli.compact.blurring import FEWEST_ROWS, CommonLevels, blurred_feature_map
from hetk_cli.compact.made_up import CELLS_AT_ONCE, carry_on, made_up_rows
from hetk_cli.encoding.clock import clock_position
from hetk_cli.encoding.rows import Rows
from hetk_cli.network.predictor import Embedding, Network
from hetk_cli.network.training import Shape, Trainer, embedding_for
from hetk_cli.runtime.limits import Deadline
from hetk_cli.runtime.threads import slices
from hetk_cli.targets.scores import probabilities
from hetk_cli.targets.targets import Targets

# Chosen by experiment. The made-up rows and the steps grow as the root of the training rows.
_USUAL_ROWS, _MADE_UP_ROWS, _STEPS = 5000, 50_000, 2000
_BATCH_ROWS, _RATE, _DECAY = 256, 0.015, 0.04
WIDTH = 128
MANY_LINES = 6000  # a first layer with more is half as wide
_RIDGE, _AXIS_RATE, _LEAST_DEVIATION = 0.03, 0.3, 0.3  # of the whitened numbers
_TEACHER_NANOSECONDS = 2e10  # that may go into labelling more rows than the table has
_FEWEST_AT_ONCE = 512  # rows for a teacher to score, below which it would be slow
_SUREST = 12  # in logits
_LOGIT_SHARE = 0.05  # of a squared error on logits, which orders the rows of a sure class


def made_up_rows_for(training_rows: int, teacher_cost: float = 1) -> int:
    """How many rows to make up, if the teacher takes `teacher_cost` nanoseconds to score one."""
    affordable = max(training_rows, _TEACHER_NANOSECONDS / teacher_cost)
    return int(min(_MADE_UP_ROWS * _effort(training_rows), affordable))


def _effort(training_rows: int) -> float:
    return (training_rows / _USUAL_ROWS) ** 0.5


@dataclass(frozen=True, eq=False)
class Student:
    """One that is about to learn. `rows` are made up, in the teacher's schema."""

    common: CommonLevels
    feature_map: FeatureMap
    embedding: Embedding
    rows: Rows
    directions: np.ndarray
    effort: float
    rng: np.random.Generator

    @classmethod
    def of(
        cls,
        raw: Rows,
        targets: Targets,
        *,
        common: CommonLevels,
        monotone: Mapping[str, str],
        row_count: int,
        rng: np.random.Generator,
    ) -> "Student":
        """A student of the `raw` training rows, with `row_count` made-up ones to learn from."""
        own = common.transform(raw)
        spelt = [name for name, is_text in common.schema.declared.items() if is_text]
        feature_map = blurred_feature_map(own, targets, plain=monotone, spelt=spelt)
        features = feature_map.transform(own)
        embedding = embedding_for(feature_map, features, FEWEST_ROWS)
        readers = (
            reader.only(kept) if isinstance(reader, TfIdf) else reader
            for reader, kept in zip(feature_map.tfidfs, embedding.vocabularies, strict=True)
        )
        feature_map = replace(feature_map, tfidfs=tuple(readers))
        rows = made_up_rows(raw, features, targets.row_weights, row_count, rng)
        if (clock := clock_position(raw, targets)) is not None:
            carry_on(rows, raw, clock)
        signs = {name: 1 if way == "up" else -1 for name, way in monotone.items()}
        return cls(
            common=common,
            feature_map=feature_map,
            embedding=embedding,
            rows=rows,
            directions=np.array([signs.get(each.column, 0) for each in feature_map.knots]),
            effort=_effort(len(raw)),
            rng=rng,
        )

    def batches(self) -> list[slice]:
        """Parts of the made-up rows that take little memory to score."""
        size = max(_FEWEST_AT_ONCE, CELLS_AT_ONCE // len(self.rows.layout.names))
        return slices(len(self.rows), size)

    def learn(
        self, wanted: np.ndarray, are_logits: bool, deadline: Deadline, is_rough: bool = False
    ) -> Network:
        """`wanted` has scores for the `rows`. A rough network is a small one, soon learnt."""
        if are_logits:
            if wanted.shape[1] > 1:
                wanted = np.maximum(wanted - wanted.max(axis=1, keepdims=True), -_SUREST)
                wanted -= wanted.mean(axis=1, keepdims=True)
            wanted = np.clip(wanted, -_SUREST, _SUREST)
        span = np.ptp(wanted) or 1.0  # so that no square overflows
        centre = span * (wanted / span).mean(axis=0)
        scale = float(span * ((wanted - centre) / span).std())
        wanted = ((wanted - centre) / (scale or 1)).astype(np.float32)
        errors = (
            _log_loss(wanted, centre, scale) if are_logits else lambda at, own: own - wanted[at]
        )

        is_narrow = is_rough or self.embedding.lines > MANY_LINES
        shape = Shape(WIDTH // (1 + is_narrow), int(not is_rough), len(centre))
        features = self.feature_map.transform(self.common.transform(self.rows))
        given = self.feature_map, self.embedding, features
        warped = warped_by_prior(self.feature_map.rises, sample_of(features, len(self.directions)))
        axes = _AXIS_RATE * whitening(warped, _RIDGE) / np.maximum(warped.std(1), _LEAST_DEVIATION)
        trainer = Trainer(*given, shape, self.rng, self.directions * (not is_rough), axes=axes)
        steps = int(_STEPS * self.effort / (1 + 4 * is_rough))
        for step in range(steps):
            if deadline.passed:
                break
            if (done := max(step / steps, deadline.used)) > max(step / steps, 0.5):
                deadline.miss()
            rate = _RATE * min(0.02 + 20 * done, 1, 1.5 * (1 - done))
            trainer.step(self.rng.integers(len(wanted), size=_BATCH_ROWS), errors, rate, _DECAY)
        return replace(trainer.network(centre, scale), is_softmax=are_logits and len(centre) > 1)


def _log_loss(
    wanted: np.ndarray, centre: np.ndarray, scale: float
) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """The derivatives of the cross-entropy with the teacher, by standardised outputs."""

    def chances(outputs: np.ndarray) -> np.ndarray:
        return probabilities(centre + scale * outputs)[:, -len(centre) :]

    taught = chances(wanted)
    unit = scale * (taught * (1 - taught)).mean() or 1.0
    return lambda at, own: (chances(own) - taught[at]) / unit + _LOGIT_SHARE * (own - wanted[at])
