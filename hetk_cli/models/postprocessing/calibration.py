"""Scores become probabilities, through a rising curve that is fitted by log loss.

The curve is piecewise linear, and held near a straight line: with few rows it is Platt's sigmoid,
and with many it bends as isotonic regression would. It keeps the order of rows, and so their AUC.
"""

from dataclasses import dataclass

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.targets import Targets
from hetk_cli.models.predictors import Predictor, probabilities, scores_of
from hetk_cli.storable import storable

_CERTAIN = 600  # a score beyond this stands for a probability of 0 or 1, and is on no scale
_QUANTILES = (0.1, 0.5, 0.9)
# Deviations of normal priors: on the slope's logarithm, on its change at a knot, and on a bias.
_SLOPE, _BEND, _BIAS = 2.0, 0.4, 10.0


@storable
@dataclass(frozen=True, eq=False)
class Calibrated:
    """All classes share the curve through `knots` and `heights`, and each has its own `bias`."""

    predictor: Predictor
    knots: np.ndarray
    heights: np.ndarray
    bias: np.ndarray

    @classmethod
    def fit(cls, predictor: Predictor, scores: np.ndarray, targets: Targets) -> "Calibrated":
        """From held-out `scores` of shape (rows, outputs), whatever weights the classes had."""
        from scipy.optimize import minimize

        truth, weights = targets.columns, targets.row_weights / targets.row_weights.mean()
        knots, spread = _knots(scores, truth > 0)
        widths, count = np.diff(knots) / spread, len(knots) - 1
        place = np.interp(scores, knots, np.arange(count + 1))
        piece = np.minimum(place.astype(np.intp), count - 1)
        part = place - piece

        def heights_of(rises: np.ndarray) -> np.ndarray:
            return np.append(0, rises.cumsum()) - rises[: count // 2].sum()

        def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
            rises, bias = widths * np.exp(point[:count].cumsum()), point[count:]
            p = probabilities(heights_of(rises)[piece] + rises[piece] * part + bias)
            errors = weights[:, None] * (p[:, -len(bias) :] - truth)
            passed = np.bincount(piece.ravel(), errors.ravel(), count)
            by_rise = np.bincount(piece.ravel(), (errors * part).ravel(), count)
            by_rise += errors.sum() * (np.arange(count) >= count // 2) - passed.cumsum()
            gradient = np.append((by_rise * rises)[::-1].cumsum()[::-1], errors.sum(axis=0))
            of_truth = np.maximum(p[np.arange(len(p)), targets.values], 1e-300)
            value = precision @ point**2 / 2 - weights @ np.log(of_truth)
            return value / len(p), (gradient + precision * point) / len(p)

        precision = np.repeat([_SLOPE, _BEND, _BIAS], [1, count - 1, targets.outputs]) ** -2.0
        start, bounds = np.zeros(len(precision)), [(-30, 30)] * len(precision)
        best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-10).x
        heights = heights_of(widths * np.exp(best[:count].cumsum()))
        return cls(predictor, knots, heights, best[count:])

    @classmethod
    def shifted(cls, predictor: Predictor, bias: np.ndarray) -> "Calibrated":
        """For scores that lack nothing but a bias."""
        line = np.array([-_CERTAIN, _CERTAIN], float)
        return cls(predictor, line, line, bias)

    def scores(self, rows: Rows) -> np.ndarray:
        return self.applied(self.predictor.scores(rows))

    def applied(self, scores: np.ndarray) -> np.ndarray:
        """Log-odds for two classes, else log-probabilities."""
        curved = np.interp(scores, self.knots, self.heights) + self.bias
        return curved if len(self.bias) == 1 else scores_of(probabilities(curved))


def _knots(scores: np.ndarray, is_true: np.ndarray) -> tuple[np.ndarray, float]:
    """Knots where either right or wrong classes lie, however rare; and the scores' deviation."""
    is_scaled = np.abs(scores) < _CERTAIN
    known = scores[is_scaled] if is_scaled.any() else np.zeros(1)
    sides = [scores[is_scaled & side] for side in (is_true, ~is_true)]
    inner = [np.quantile(side, _QUANTILES) for side in sides if len(side)]
    reach = np.ptp(known) or 1.0  # the curve is flat beyond its ends
    ends = [known.min() - reach, known.max() + reach]
    return np.unique(np.concatenate([*inner, ends])), known.std() or 1.0
