"""A network learns to give the teacher's scores, on made-up rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hetk_cli.auto.features.feature_map import FeatureMap
from hetk_cli.auto.features.ngrams import TfIdf
from hetk_cli.auto.features.pairs import ColumnPair
from hetk_cli.auto.features.whitening import sample_of, warped_by_prior, whitening
from hetk_cli.compact.blurring import FEWEST_ROWS, CommonLevels, blurred_feature_map
from hetk_cli.compact.made_up import CELLS_AT_ONCE, carry_on, made_up_rows
from hetk_cli.encoding.clock import clock_position
from hetk_cli.encoding.rows import Rows
from hetk_cli.network.embedding import Embedding
from hetk_cli.network.predictor import Network
from hetk_cli.network.training import Shape, Trainer
from hetk_cli.runtime.limits import Deadline
from hetk_cli.runtime.threads import slices
from hetk_cli.targets.scores import probabilities
from hetk_cli.targets.targets import Targets

# Chosen by experiment. The made-up rows and the steps grow as the root of the training rows.
_USUAL_ROWS = 5000
_MADE_UP_ROWS = 50_000
_STEPS = 2000
_BATCH_ROWS = 256
_RATE = 0.015
_DECAY = 0.04
WIDTH = 128
MANY_LINES = 6000  # a first layer with more is half as wide
# Of the whitened numbers, along whose axes the network learns sooner.
_RIDGE = 0.03
_AXIS_RATE = 0.3
_LEAST_DEVIATION = 0.3

_TEACHER_NANOSECONDS = 2e10  # that may go into labelling more rows than the table has
_FEWEST_AT_ONCE = 512  # rows for a teacher to score, below which it would be slow
_SUREST = 12  # in logits
_LOGIT_SHARE = 0.05  # of a squared error on logits, which orders the rows of a sure class

_Derivatives = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from some rows and their outputs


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
        pairs: Sequence[ColumnPair],
        row_count: int,
        rng: np.random.Generator,
    ) -> "Student":
        """A student of the `raw` training rows, with `row_count` made-up ones to learn from."""
        own = common.transform(raw)
        spelt = [name for name, is_text in common.schema.declared.items() if is_text]
        feature_map = blurred_feature_map(own, targets, plain=monotone, spelt=spelt, pairs=pairs)
        features = feature_map.transform(own)
        embedding = Embedding.of(features, knots=feature_map.knots, least_rows=FEWEST_ROWS)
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
        self,
        wanted: np.ndarray,
        *,
        deadline: Deadline,
        are_logits: bool = False,
        is_rough: bool = False,
    ) -> Network:
        """Train a network to give the `wanted` scores, of shape (rows, outputs), for the `rows`.

        A rough network is a small one, soon learnt, and never monotone.
        """
        if are_logits:
            wanted = _moderated(wanted)
        span = np.ptp(wanted) or 1.0  # so that no square overflows
        centre = span * (wanted / span).mean(axis=0)
        scale = float(span * ((wanted - centre) / span).std())
        wanted = ((wanted - centre) / (scale or 1)).astype(np.float32)
        by_output = _log_loss(wanted, centre, scale) if are_logits else _squares(wanted)

        outputs = wanted.shape[1]
        trainer = self._trainer(outputs, is_rough)
        steps = int(_STEPS * self.effort / (5 if is_rough else 1))
        for step in range(steps):
            if deadline.passed:
                break
            done = max(step / steps, deadline.used)  # so that the rate falls before time is up
            if done > max(step / steps, 0.5):
                deadline.miss()
            rate = _RATE * min(0.02 + 20 * done, 1, 1.5 * (1 - done))
            batch = self.rng.integers(len(wanted), size=_BATCH_ROWS)
            trainer.step(batch, by_output, rate=rate, decay=_DECAY)
        return replace(trainer.network(centre, scale), is_softmax=are_logits and outputs > 1)

    def _trainer(self, outputs: int, is_rough: bool) -> Trainer:
        features = self.feature_map.transform(self.common.transform(self.rows))
        warped = warped_by_prior(self.feature_map.rises, sample_of(features, len(self.directions)))
        deviations = np.maximum(warped.std(axis=1), _LEAST_DEVIATION)
        is_narrow = is_rough or self.embedding.lines > MANY_LINES
        shape = Shape(
            width=WIDTH // 2 if is_narrow else WIDTH,
            hidden_layers=0 if is_rough else 1,
            outputs=outputs,
        )
        return Trainer(
            features,
            knots=self.feature_map.knots,
            embedding=self.embedding,
            shape=shape,
            rng=self.rng,
            directions=None if is_rough else self.directions,
            axes=_AXIS_RATE * whitening(warped, _RIDGE) / deviations,
        )


def _moderated(logits: np.ndarray) -> np.ndarray:
    """Centred, and with no more certainty than matters."""
    if logits.shape[1] > 1:
        logits = np.maximum(logits - logits.max(axis=1, keepdims=True), -_SUREST)
        logits -= logits.mean(axis=1, keepdims=True)
    return np.clip(logits, -_SUREST, _SUREST)


def _squares(wanted: np.ndarray) -> _Derivatives:
    """The derivatives of half the squared error."""
    return lambda rows, outputs: outputs - wanted[rows]


def _log_loss(wanted: np.ndarray, centre: np.ndarray, scale: float) -> _Derivatives:
    """The derivatives of the cross-entropy with the teacher, by standardised outputs."""

    def chances(outputs: np.ndarray) -> np.ndarray:
        return probabilities(centre + scale * outputs)[:, -len(centre) :]

    taught = chances(wanted)
    unit = scale * (taught * (1 - taught)).mean() or 1.0

    def derivatives(rows: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        return (chances(outputs) - taught[rows]) / unit + _LOGIT_SHARE * (outputs - wanted[rows])

    return derivatives
