"""How much each part of a series varies. These *amplitudes* maximise the marginal likelihood.

All series share one set. Each then departs from it as far as its own rows call for, so a short
series keeps what the others have shown.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hetk_cli.auto.forecast import motion
from hetk_cli.auto.forecast.filtering import Filter
from hetk_cli.auto.forecast.motion import Motion
from hetk_cli.auto.forecast.terms import Block
from hetk_cli.runtime.limits import Deadline

# Of the normal priors on the logarithms: the shared ones, and a series' departures from them.
_SHARED_DEVIATION = 1.75
_OWN_DEVIATION = 1.0
_LONGEST_STRIDE = 1.5
_MOMENTUM = 0.5


@dataclass(frozen=True, eq=False)
class Amplitudes:
    """The filter's variances are exp(`shared` + a series' `departures`) times `uses`.

    `uses` has the shape (amplitudes, variances), and `centres` are those of the prior.
    """

    names: list[str]
    uses: np.ndarray
    centres: np.ndarray
    shared: np.ndarray
    departures: np.ndarray

    @classmethod
    def guessed(cls, moves: Motion, blocks: Sequence[Block], series: int) -> "Amplitudes":
        """Before any learning, for series whose usual change in a step is 1."""
        size = motion.SIZE + sum(block.columns.shape[1] for block in blocks)
        guesses = _of_motion(moves, size)
        first = motion.SIZE
        for block in blocks:
            entries = range(first, first := first + block.columns.shape[1])
            guesses[block.name] = block.variance, dict.fromkeys(entries, 1.0)
            if block.drifts:
                pushes = dict.fromkeys((size + entry for entry in entries), 1.0)
                guesses[f"drift of {block.name}"] = (
                    block.variance / 30 / moves.usual_horizon,
                    pushes,
                )

        uses = np.zeros((len(guesses), 2 * size + 1))
        for line, (_, factors) in zip(uses, guesses.values(), strict=True):
            line[list(factors)] = list(factors.values())
        centres = np.log([variance for variance, _ in guesses.values()])
        departures = np.zeros((series, len(centres)))
        return cls(list(guesses), uses, centres, shared=centres.copy(), departures=departures)

    def resume_from(self, earlier: "Amplitudes") -> None:
        """Take over the values of those that have the same name."""
        for position, name in enumerate(self.names):
            if name in earlier.names:
                self.shared[position] = earlier.shared[earlier.names.index(name)]
                self.departures[:, position] = earlier.departures[:, earlier.names.index(name)]

    def variances(self, series: np.ndarray) -> np.ndarray:
        """As the filter takes them, for these series."""
        return np.exp(self.shared + self.departures[series]) @ self.uses

    def learn(
        self,
        stretches: Filter,
        series: np.ndarray,
        means: np.ndarray,
        *,
        steps: int,
        moves_departures: bool,
        deadline: Deadline,
    ) -> None:
        """Take so many steps uphill, on a stretch of each of these series.

        A logarithm's derivative is half of its pull less its resistance. Their mean stands in for
        twice the curvature, as in MacKay's updates of a prior's variance (1992).
        """
        shared_stride = np.zeros(len(self.shared))
        own_strides = np.zeros((len(series), len(self.shared)))
        for _ in range(steps):
            if deadline.passed:
                return
            found = stretches.smoothed(means, self.variances(series))
            amplitudes = np.exp(self.shared + self.departures[series])
            pulls = amplitudes * (found.pulls @ self.uses.T)
            resistances = amplitudes * (found.resistances @ self.uses.T)
            slopes = (pulls - resistances) / 2
            curvatures = (pulls + np.abs(resistances)) / 4

            slope = slopes.sum(axis=0) - (self.shared - self.centres) / _SHARED_DEVIATION**2
            newton = slope / (curvatures.sum(axis=0) + _SHARED_DEVIATION**-2)
            shared_stride = _next_stride(shared_stride, newton)
            self.shared[:] += shared_stride
            if moves_departures:
                slopes -= curvatures * newton + self.departures[series] / _OWN_DEVIATION**2
                own_strides = _next_stride(own_strides, slopes / (curvatures + _OWN_DEVIATION**-2))
                self.departures[series] += own_strides


def _next_stride(last: np.ndarray, newton: np.ndarray) -> np.ndarray:
    """The curvature is overstated where parts overlap, so strides in one direction lengthen."""
    carried = np.where(last * newton > 0, _MOMENTUM * last + newton, 0)
    return np.clip(newton + carried, -_LONGEST_STRIDE, _LONGEST_STRIDE)


def _of_motion(moves: Motion, size: int) -> dict[str, tuple[float, Mapping[int, float]]]:
    """By name: a guess at each amplitude, and its factors in the filter's variances."""
    horizon = moves.usual_horizon
    renewed = 1 - moves.decays**2  # the share of a lasting variance that each step brings anew

    def stationary(entry: int) -> dict[int, float]:
        return {entry: 1.0, size + entry: renewed[entry]}

    slope = (0.5 / horizon) ** 2
    smooth = motion.SMOOTH_SWING
    return {
        "noise": (0.3, {2 * size: 1.0}),
        "level": (0.5 / horizon, {size + motion.LEVEL: 1.0}),
        "fading slope": (slope, stationary(1)),
        "lasting slope": (slope, stationary(2)),
        "constant slope": (slope, stationary(motion.CONSTANT_SLOPE)),
        "short swing": (0.1, stationary(4)),
        "middle swing": (0.1, stationary(5)),
        "long swing": (0.1, stationary(6)),
        "smooth swing": (0.005, stationary(smooth + 1) | {smooth: 6.0}),
    }
