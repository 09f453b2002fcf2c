"""Scores become probabilities, through a rising curve that is fitted by log loss.

The curve is piecewise linear, and held near a straight line: with few rows it is Platt's sigmoid,
and with many it bends as isotonic regression would. It keeps the order of rows, and so their AUC.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from hetk_cli.encoding.rows import Rows
from hetk_cli.models.predictors import Predictor, Wrapper
from hetk_cli.sampling import sample_positions
from hetk_cli.storable import storable
from hetk_cli.targets.scores import probabilities, scores_of
from hetk_cli.targets.targets import Targets

_CERTAIN = 600  # a score beyond this stands for a probability of 0 or 1, and is on no scale
_QUANTILES = (0.1, 0.5, 0.9)
# Deviations of normal priors: on the slope's logarithm, on its change at a knot, and on a bias.
_SLOPE, _BEND, _BIAS = 2.0, 0.4, 10.0
_PRIOR_ROWS = 1.0  # imagined, and shared evenly by the classes, so that no slope grows without end
_FLOOR_ROWS = 0.1  # likewise, mixed into every prediction
_ODDS_OF_A_SIGNAL = 2.0  # before any row is seen
_MOST_SCORES = 400_000


@storable
@dataclass(frozen=True, eq=False)
class Calibration:
    """All classes share the curve through `knots` and `heights`, and each has its own `bias`.

    A share `floor` of the probability is spread evenly: no number of rows can prove certainty.
    """

    knots: np.ndarray
    heights: np.ndarray
    bias: np.ndarray
    floor: float = 0.0

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        """Log-odds for two classes, else log-probabilities."""
        curved = np.interp(scores, self.knots, self.heights) + self.bias
        if len(self.bias) == 1 and not self.floor:
            return curved
        p = probabilities(curved)
        return scores_of((1 - self.floor) * p + self.floor / p.shape[-1])


@storable
@dataclass(frozen=True, eq=False)
class Calibrated(Wrapper):
    predictor: Predictor
    calibration: Calibration
    is_calibrated = True

    def scores(self, rows: Rows) -> np.ndarray:
        return self.calibration(self.predictor.scores(rows))


def calibrate(
    held_out: np.ndarray,
    targets: Targets,
    prior_counts: np.ndarray | None = None,
    base_rates: np.ndarray | None = None,
    bias_std: float = _BIAS,
) -> tuple[Calibration, np.ndarray]:
    """The calibration of a blend of models, and their shares in it, by the highest posterior.

    `held_out` has the shape (models, rows, outputs). The shares have a Dirichlet prior, and the
    biases a normal one around the classes' `base_rates`. The rows count as their effective number.
    """
    from scipy.optimize import minimize

    some = sample_positions(len(targets), at_most=_MOST_SCORES // targets.outputs)
    held_out, targets, models = held_out[:, some], targets[some], len(held_out)
    prior_counts = np.ones(models) if prior_counts is None else prior_counts
    size, truth = targets.units.effective_size(targets.columns), targets.columns
    weights = targets.row_weights * (size / targets.row_weights.sum())
    knots, spread = _knots(np.average(held_out, 0, prior_counts), truth > 0)
    widths, pieces = np.diff(knots), len(knots) - 1
    doubt = _PRIOR_ROWS / (size + _PRIOR_ROWS)
    wanted = (1 - doubt) * np.eye(targets.classes)[targets.values] + doubt / targets.classes
    centre = scores_of(weights @ wanted / size) if base_rates is None else base_rates

    def unpacked(point: np.ndarray) -> tuple[np.ndarray, ...]:
        bends, bias, logits = np.split(point, [pieces, -models])
        rises, shares = widths / spread * np.exp(bends.cumsum()), prior_counts * np.exp(logits)
        heights = np.append(0, rises.cumsum()) - rises[: pieces // 2].sum()
        return rises, heights, centre + bias, shares / shares.sum()

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        rises, heights, bias, shares = unpacked(point)
        place = np.interp(np.tensordot(shares, held_out, 1), knots, np.arange(pieces + 1))
        piece = np.minimum(place.astype(np.intp), pieces - 1)
        part = place - piece
        p = probabilities(heights[piece] + rises[piece] * part + bias)
        errors = (weights[:, None] * (p - wanted))[:, -len(bias) :]
        passed = np.bincount(piece.ravel(), errors.ravel(), pieces)
        by_rise = np.bincount(piece.ravel(), (errors * part).ravel(), pieces)
        by_rise += errors.sum() * (np.arange(pieces) >= pieces // 2) - passed.cumsum()
        by_log_share = shares * np.tensordot(held_out, errors * (rises / widths)[piece], 2)
        by_log_share -= prior_counts
        by_logit = by_log_share - shares * by_log_share.sum()
        gradient = np.hstack([(by_rise * rises)[::-1].cumsum()[::-1], errors.sum(axis=0), by_logit])
        value = precision @ point**2 / 2 - prior_counts @ np.log(shares)
        value -= weights @ (wanted * np.log(np.maximum(p, 1e-300))).sum(axis=1)
        return value / size, (gradient + precision * point) / size

    # With two classes the one bias places the curve, and so must be free.
    deviations = [_SLOPE, _BEND, bias_std if targets.outputs > 1 else _BIAS, np.inf]
    precision = np.repeat(deviations, [1, pieces - 1, targets.outputs, models]) ** -2.0
    start, bounds = np.zeros(len(precision)), [(-30, 30)] * len(precision)
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-9).x
    _, heights, bias, shares = unpacked(best)
    # The rival hypothesis is that every class is as likely. The curve is mixed with it.
    p = probabilities(Calibration(knots, heights, bias)(np.tensordot(shares, held_out, 1)))
    gain = weights @ np.log(targets.classes * p[np.arange(len(p)), targets.values] + 1e-300)
    rival = scipy.special.expit(_cost_of_curve(size, targets.units.are_rows) - gain)
    floor = float(np.clip(rival, _FLOOR_ROWS / (size + 1), 0.999))  # or ranks would be lost
    return Calibration(knots, heights, bias, floor), shares


def _cost_of_curve(size: float, are_independent: bool) -> float:
    """The nats that a slope and a base rate must gain on `size` rows to weigh as much as even odds.

    For independent rows it is half their penalty in the corrected AIC (Hurvich and Tsai, 1989),
    which aims at prediction, less the prior's favour. The size of groups or periods is itself an
    estimate, and they get the sterner BIC (Schwarz, 1978), which would erase a weak signal in rows.
    """
    if not are_independent:
        return float(np.log1p(size))
    parameters = 2
    correction = parameters * (parameters + 1) / max(size - parameters - 1, 1)
    return float(parameters + correction - np.log(_ODDS_OF_A_SIGNAL))


def _knots(scores: np.ndarray, is_true: np.ndarray) -> tuple[np.ndarray, float]:
    """Knots where either right or wrong classes lie, however rare; and the scores' deviation."""
    is_scaled = np.abs(scores) < _CERTAIN
    known = scores[is_scaled] if is_scaled.any() else np.zeros(1)
    sides = [scores[is_scaled & side] for side in (is_true, ~is_true)]
    inner = [np.quantile(side, _QUANTILES) for side in sides if len(side)]
    reach = np.ptp(known) or 1.0  # the curve is flat beyond its ends
    ends = [known.min() - reach, known.max() + reach]
    return np.unique(np.concatenate([*inner, ends])), known.std() or 1.0
