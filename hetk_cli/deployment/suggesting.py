"""Which candidate rows to try next, by expected improvement (Jones, Schonlau and Welch, 1998).

With several goals the improvement is in the volume under their Pareto `front`. It counts by the
chance of meeting the requirements (Gardner and others, ICML 2014).

A batch is chosen one row at a time, each as if those before it had come out as predicted: the
kriging believer (Ginsbourger, Le Riche and Carraro, 2010). That leaves their neighbours no doubt.
"""

import logging
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import scipy

from hetk_cli.deployment.front import OpenRegion, pareto_front, reference_point
from hetk_cli.deployment.goals import Goal, Requirement
from hetk_cli.encoding.rows import Rows
from hetk_cli.errors import InputError
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.fitting.trials import Trials, fingerprints
from hetk_cli.runtime.threads import slices
from hetk_cli.targets.several import of_target

log = logging.getLogger(__name__)

_SHORTLIST = 2000
_WAY_OUT = "Fit a regression with --model auto, and without --compact."
_NO_DOUBT = f"This model cannot say what it does not know. {_WAY_OUT}"


class _Belief:
    """What is known of one number at some candidates. Its doubt shrinks as rows are chosen."""

    def __init__(self, model: Fitted, candidates: Rows, count: int) -> None:
        covariances = model.predictor.covariances(model.encoded(candidates))
        if covariances is None:
            raise InputError(_NO_DOUBT)
        exposures = model.inputs.exposures(candidates)
        self._covariances = covariances * np.outer(exposures, exposures)
        self._variances = self._covariances.diagonal().copy()
        self._jitter = 1e-6 * self._variances.max() + 1e-300
        self._root = np.zeros((count, len(candidates)))

    @property
    def deviations(self) -> np.ndarray:
        return np.sqrt(np.maximum(self._variances, 0))

    def settle(self, at: int, turn: int) -> None:
        """One step of a Cholesky factorisation, with this candidate as its pivot."""
        unexplained = self._covariances[at] - self._root[:, at] @ self._root
        self._root[turn] = unexplained / np.sqrt(max(self._variances[at], self._jitter))
        self._variances = self._variances - np.square(self._root[turn])


class _Progress:
    """The best outcomes so far that meet the requirements, and the gain to expect over them.

    Arrays have a column for each goal, signed so that more is better.
    """

    def __init__(self, tried: np.ndarray, is_met: np.ndarray) -> None:
        self._front = pareto_front(tried[is_met])
        self._reference = reference_point(self._front, tried)
        self._region: OpenRegion | None = None

    def gains(self, means: np.ndarray, deviations: np.ndarray) -> np.ndarray:
        if means.shape[1] == 1:
            best = self._front.max() if len(self._front) else self._reference[0]
            return expected_improvement(means[:, 0], deviations[:, 0], best)
        self._region = self._region or OpenRegion(self._front, self._reference, means, deviations)
        parts = slices(len(means), _SHORTLIST)
        return np.concatenate(
            [self._region.expected_gains(means[at], deviations[at]) for at in parts]
        )

    def add(self, outcome: np.ndarray) -> None:
        self._front = np.vstack([self._front, outcome])
        if self._region:
            self._region.add(outcome)

    def refocus(self) -> None:
        """Lay the region out anew, for the candidates of the next call."""
        self._region = None


def suggestions(
    model: Fitted,
    raw: Rows,
    goals: Sequence[Goal],
    count: int,
    features: pd.DataFrame | None = None,
    requirements: Sequence[Requirement] = (),
) -> pd.DataFrame:
    """The best first, under their positions in `raw`.

    `features` are the typed cells from which `raw` was made. They tell unseen levels apart.
    """
    trials = _trials_of(model)
    untried = _untried(fingerprints(raw, features), trials)
    candidates = raw[untried]
    scores = model.scores(candidates)
    asked = {goal.target for goal in goals} | {each.target for each in requirements}
    std = {
        at: own.std(candidates, scores[:, span])
        for at, (own, span) in enumerate(zip(model.by_target, model.spans, strict=True))
        if own.kind.is_number and (own.distribution or at in asked)
    }
    means = _signed(model, scores, goals)
    chances = _chances(model, scores, requirements, std)

    tried = trials.believed
    if tried is None:
        tried = np.array([[trials.lowest], [trials.highest]])
    is_met = _chances(model, tried, requirements, std={}) > 0.5
    progress = _Progress(_signed(model, tried, goals), is_met)
    rough = chances * progress.gains(means, np.column_stack([std[goal.target] for goal in goals]))
    shortlist = np.argsort(-rough, kind="stable")[:_SHORTLIST]
    progress.refocus()

    count = min(count, len(shortlist))
    beliefs = [
        _Belief(model.by_target[goal.target], candidates[shortlist], count) for goal in goals
    ]
    turns, gains = _batch(means[shortlist], chances[shortlist], beliefs, progress, count)
    chosen = shortlist[turns]
    columns = _described(model, scores[chosen], {at: each[chosen] for at, each in std.items()})
    columns |= {"chance_of_meeting": chances[chosen]} if requirements else {}
    return pd.DataFrame(columns | {"expected_improvement": gains}, index=untried[chosen])


def expected_improvement(means: np.ndarray, deviations: np.ndarray, best: float) -> np.ndarray:
    """E[max(f − best, 0)] = σ·(z·Φ(z) + φ(z)), where z = (mean − best) / σ."""
    deviations = np.maximum(deviations, 1e-9 * (np.abs(means - best) + 1e-100))
    z = (means - best) / deviations
    return deviations * (z * scipy.special.ndtr(z) + np.exp(-z * z / 2) / np.sqrt(2 * np.pi))


def _signed(model: Fitted, scores: np.ndarray, goals: Sequence[Goal]) -> np.ndarray:
    """A column for each goal, in which more is better."""
    return np.hstack([goal.sign * scores[:, model.spans[goal.target]] for goal in goals])


def _chances(
    model: Fitted,
    scores: np.ndarray,
    requirements: Sequence[Requirement],
    std: Mapping[int, np.ndarray],
) -> np.ndarray:
    """Of meeting all the requirements, taken as independent. A number with no `std` is certain."""
    chances = np.ones(len(scores))
    for each in requirements:
        deviations = std.get(each.target, np.zeros(len(scores)))
        chances *= each.chances(scores[:, model.spans[each.target]], deviations)
    return chances


def _batch(
    means: np.ndarray,
    chances: np.ndarray,
    beliefs: Sequence[_Belief],
    progress: _Progress,
    count: int,
) -> tuple[list[int], list[float]]:
    chosen: list[int] = []
    gains = []
    for turn in range(count):
        gain = chances * progress.gains(
            means, np.column_stack([each.deviations for each in beliefs])
        )
        gain[chosen] = -np.inf
        at = int(np.lexsort([means[:, 0], chances, gain])[-1])
        chosen.append(at)
        gains.append(gain[at])
        for belief in beliefs:
            belief.settle(at, turn)
        if chances[at] > 0.5:
            progress.add(means[at])
    return chosen, gains


def _described(
    model: Fitted, scores: np.ndarray, std: Mapping[int, np.ndarray]
) -> dict[str, np.ndarray]:
    columns: dict[str, np.ndarray] = {}
    for at, (own, span) in enumerate(zip(model.by_target, model.spans, strict=True)):
        found = {"prediction": own.predictions(scores[:, span])}
        found |= {"std": std[at]} if at in std else {}
        columns |= of_target(str(own.inputs.target), found) if model.parts else found
    return columns


def _trials_of(model: Fitted) -> Trials:
    """The model's record of what was tried, or else one made from the training rows it holds."""
    has_numbers = any(own.kind.is_number for own in model.by_target)
    if model.predictor.reads_past:
        raise InputError("A forecast has no next experiment. Fit the model without --time.")
    if not has_numbers or model.is_compact or model.examples is None:
        kind = "one without its training rows" if has_numbers else f"one of {model.kind.noun}"
        raise InputError(f"suggest needs a full regression model, not {kind}. {_WAY_OUT}")
    if model.trials:
        return model.trials
    if not model.has_cells:
        raise InputError(_NO_DOUBT)
    schema = model.inputs.schema
    return Trials.of(model, schema.rows(model.examples.cells(schema)), model.examples.targets)


def _untried(candidates: np.ndarray, trials: Trials) -> np.ndarray:
    """The positions of the fingerprints that are neither among the `trials` nor repeats."""
    is_finished = np.isin(candidates, trials.finished)
    is_failed = np.isin(candidates, trials.failed) & ~is_finished
    is_tried = is_finished | is_failed
    is_repeat = pd.Series(candidates).duplicated().to_numpy() & ~is_tried
    reasons = {
        "tried with a result": is_finished,
        "tried without one (the target is empty in training)": is_failed,
        "repeating another candidate": is_repeat,
    }
    counts = ", ".join(f"{rows.sum():,} {why}" for why, rows in reasons.items() if rows.any())
    if is_tried.all():
        advice = "Give some that have not been tried."
        if is_failed.any():
            advice += " If rows without a target are only planned, fit the model without them."
        raise InputError(f"Every candidate is a training row: {counts}. {advice}")
    is_new = ~(is_tried | is_repeat)
    if not is_new.all():
        log.info(f"Left out {(~is_new).sum():,} candidates: {counts}.")
    return np.flatnonzero(is_new)
