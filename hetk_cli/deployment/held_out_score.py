"""How well a fitted model did on rows that it had not learnt from, beside a simple guess."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hetk_cli.fitting.fitted import Fitted
from hetk_cli.fitting.training import TrainingSet
from hetk_cli.models.naive import SeasonalNaive
from hetk_cli.targets.kinds import ScoreReading
from hetk_cli.targets.metrics import SERIES_METRIC, metrics_of, sign_of
from hetk_cli.targets.units import Split


@dataclass(frozen=True)
class HeldOutScore:
    """Some metrics of the model and of the guess, on the same `rows`. The first one decides."""

    rows: int
    model: dict[str, float]
    guess: dict[str, float]
    guesser: str = "a constant guess"

    @classmethod
    def of(cls, fitted: Fitted, training: TrainingSet) -> "HeldOutScore | None":
        """`None` if the fit held no rows out."""
        if fitted.held_out is None:
            return None
        is_held_out = np.isfinite(fitted.held_out).all(axis=1)
        if not is_held_out.any():
            return None
        rows = np.flatnonzero(is_held_out)
        targets = training.targets[rows]
        names = list(fitted.kind.summary_metrics)
        if fitted.past and fitted.splits:
            naive = fitted.past.naive
            targets = naive.scaled(targets, training.raw[rows])
            guesser = "a seasonal naive forecast"
            guessed = _naive_guess(naive, training, fitted.splits)[rows]
            names.insert(0 if fitted.kind.is_default else 1, SERIES_METRIC)
        else:
            guesser = cls.guesser
            guessed = _constant_guess(training, is_held_out, fitted.reading)
        of_model = fitted.measure(targets, fitted.held_out[rows])
        of_guess = metrics_of(
            targets, guessed[:, None], replace(fitted.reading, has_probabilities=True, cut=0.0)
        )
        names = [name for name in names if np.isfinite(of_model.get(name, np.nan))]
        if not names:
            return None
        return cls(
            rows=len(rows),
            model={name: of_model[name] for name in names},
            guess={name: float(of_guess[name][0]) for name in names},
            guesser=guesser,
        )

    @property
    def beats_guess(self) -> bool:
        name = next(iter(self.model))
        return sign_of(name) * (self.model[name] - self.guess[name]) > 0

    def lines(self) -> list[str]:
        lines = [
            f"on {self.rows:,} held-out rows: {_listed(self.model)}",
            f"{self.guesser} on those rows: {_listed(self.guess)}",
        ]
        if not self.beats_guess:
            lines.append("the model is no better than that guess")
        return lines


def held_out_lines(fitted: Fitted, training: TrainingSet) -> Iterator[str]:
    """The scores in words. With several targets, each one's lines start with its name."""
    if not fitted.parts:
        score = HeldOutScore.of(fitted, training)
        yield from score.lines() if score else ()
        return
    assert fitted.held_out is not None
    for model, span, (rows, own) in zip(
        fitted.by_target, fitted.spans, training.by_target(), strict=True
    ):
        for line in held_out_lines(replace(model, held_out=fitted.held_out[rows, span]), own):
            yield f"{model.inputs.target}: {line}"


def _naive_guess(
    naive: SeasonalNaive, training: TrainingSet, splits: Sequence[Split]
) -> np.ndarray:
    """Scores for all rows. Those that a split holds out are forecast from its last step."""
    queries = naive.history.queries(training.raw)
    for train, test in splits:
        queries.origins[test] = np.minimum(queries.steps[train].max(), queries.origins[test])
    return naive.forecasts(queries)[:, None]


def _constant_guess(
    training: TrainingSet, is_held_out: np.ndarray, reading: ScoreReading
) -> np.ndarray:
    """Scores for the held-out rows: the classes' shares, the mean, or the mean rate.

    The guess is learnt from the other rows. If all were held out in turn, it is learnt from all.
    """
    others = np.flatnonzero(is_held_out if is_held_out.all() else ~is_held_out)
    targets = training.targets[others]
    exposures = training.inputs.exposures(training.raw)  # ones, if there are none
    rate = targets.kind.constant_scores(targets, reading) / targets.average(exposures[others])
    return rate * exposures[is_held_out, None]


def _listed(metrics: dict[str, float]) -> str:
    return ", ".join(f"{name} {_figure(value)}" for name, value in metrics.items())


def _figure(value: float) -> str:
    """Four digits, but a price such as 51860 in full and not as 5.186e+04."""
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"
