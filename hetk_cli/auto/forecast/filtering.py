"""Running the Kalman filter over many series, on threads."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hetk_cli.auto.forecast.motion import SIZE
from hetk_cli.runtime.threads import on_threads

if TYPE_CHECKING:
    from hetk_cli.auto.forecast.loops import Findings, Observations, Runs

_MOST_PIECES = 64
_UNKNOWN_LEVEL = 1e4  # the variance of a series' first level, in its own unit


@dataclass(frozen=True, eq=False)
class Filter:
    """Stretches of the cells that were `seen`, each of which begins with a value."""

    seen: "Observations"
    starts: np.ndarray
    stops: np.ndarray
    first_lines: np.ndarray

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, some: np.ndarray) -> "Filter":
        return Filter(self.seen, self.starts[some], self.stops[some], self.first_lines[some])

    def smoothed(self, means: np.ndarray, variances: np.ndarray) -> "Findings":
        """With the derivatives, the residuals, and the last state of each stretch."""
        return self._run(means, variances, wanted=self.stops - 1, smooths=True)

    def filtered(self, means: np.ndarray, variances: np.ndarray, wanted: np.ndarray) -> "Findings":
        """With what was known after each of the `wanted` cells, which differ."""
        return self._run(means, variances, wanted=wanted, smooths=False)

    def _run(
        self, means: np.ndarray, variances: np.ndarray, *, wanted: np.ndarray, smooths: bool
    ) -> "Findings":
        from hetk_cli.auto.forecast import loops

        size = means.shape[1]
        cells = len(self.seen.values)
        slots = np.full(cells, -1, np.int32)
        slots[wanted] = np.arange(len(wanted))
        out = loops.Findings(
            forecasts=np.full(cells, np.nan),
            slots=slots,
            states=np.zeros((len(wanted), size)),
            motion_covariances=np.zeros((len(wanted), SIZE, SIZE), np.float32),
            step_variances=np.ones(len(wanted)),
            volatilities=np.ones(len(wanted)),
            residuals=np.full(cells, np.nan),
            pulls=np.zeros(variances.shape),
            resistances=np.zeros(variances.shape),
        )
        runs = self._runs(means, variances)
        lengths = self.stops - self.starts
        kept_steps = int(lengths.max()) if smooths else 1

        def run(some: np.ndarray) -> None:
            room = loops.Scratch(
                vector=np.empty(size),
                matrix=np.empty((size, size)),
                loadings=np.empty(size),
                product=np.empty(size),
                gains=np.empty((kept_steps, size)),
                errors=np.empty(kept_steps),
                precisions=np.empty(kept_steps),
            )
            loops.run_filters(self.seen, runs, some, smooths, room, out)

        work = lengths.sum() * size**2
        count = int(np.clip(work / 2e7, 1, min(len(self), _MOST_PIECES)))
        on_threads(run, np.array_split(np.arange(len(self)), count), work=work)
        return out

    def _runs(self, means: np.ndarray, variances: np.ndarray) -> "Runs":
        """Each level starts at its series' first value, and is all but unknown."""
        from hetk_cli.auto.forecast.loops import Runs

        means = means.copy()
        means[:, 0] = self.seen.values[self.starts]
        variances = variances.copy()
        variances[:, 0] = _UNKNOWN_LEVEL
        return Runs(self.starts, self.stops, self.first_lines, means=means, variances=variances)
