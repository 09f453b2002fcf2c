"""The Kalman filter, and the smoother that gives its likelihood's derivatives.

The notation is that of Durbin and Koopman, sections 4.3 and 4.5: a state of mean a and covariance
P; a step's loadings z, error v and its variance F; and the smoother's r and N. The state's first
entries move as `motion` says. All others are coefficients that drift as random walks.
"""

from typing import NamedTuple

import numpy as np

from hetk_cli.auto.forecast.motion import FEEDS, LEVEL, SIZE
from hetk_cli.kernels.cpu.simd import compiled, inlined

_RUN_OF_A_SHIFT = 4  # wild values on one side in a row, which are taken for a new level
_LOUDEST = 9.0  # the most that one squared error counts towards the volatility


class Observations(NamedTuple):
    """Scaled `values` by cell, with NaN in the gaps. A cell's loadings are a line of `by_step`,
    and then its line of `by_cell`. Errors beyond `wildest` deviations count for less."""

    values: np.ndarray
    weights: np.ndarray
    by_step: np.ndarray
    by_cell: np.ndarray
    decays: np.ndarray
    wildest: float
    forgetting: float  # the weight of the latest error in the volatility


class Runs(NamedTuple):
    """Stretches of cells to filter, each from a first line of `by_step`, and under its own prior.

    `variances` has the shape (runs, 2·entries + 1): those of the first state, those of each step's
    pushes, and that of the noise.
    """

    starts: np.ndarray
    stops: np.ndarray
    first_lines: np.ndarray
    means: np.ndarray
    variances: np.ndarray


class Findings(NamedTuple):
    """What the filter writes.

    Each cell gets its `forecasts` from the step before. Where its entry in `slots` is not −1, that
    line of the next four gets what is known after it. The smoother gives each cell's `residuals`
    from all other cells; and for each variance, Σr² in `pulls` and ΣN in `resistances`.
    """

    forecasts: np.ndarray
    slots: np.ndarray
    states: np.ndarray
    motion_covariances: np.ndarray
    step_variances: np.ndarray
    volatilities: np.ndarray
    residuals: np.ndarray
    pulls: np.ndarray
    resistances: np.ndarray


class Scratch(NamedTuple):
    """Room for one thread. The last three have a line for each step of a run that is smoothed."""

    vector: np.ndarray
    matrix: np.ndarray
    loadings: np.ndarray
    product: np.ndarray
    gains: np.ndarray
    errors: np.ndarray
    precisions: np.ndarray


@compiled
def run_filters(
    seen: Observations, runs: Runs, some: np.ndarray, smooths: bool, room: Scratch, out: Findings
) -> None:
    """Filter `some` of the runs, and perhaps smooth them."""
    for run in some:
        _filter(seen, runs, run, room, out)
        if smooths:
            _smooth(seen, runs, run, room, out)


@inlined
def _filter(seen: Observations, runs: Runs, run: int, room: Scratch, out: Findings) -> None:
    a = room.vector
    P = room.matrix
    z = room.loadings
    Pz = room.product
    size = len(a)
    variances = runs.variances[run]
    for i in range(size):
        a[i] = runs.means[run, i]
        for j in range(size):
            P[i, j] = variances[i] if i == j else 0.0

    volatility = 1.0
    wild_run = 0.0  # its sign is the side
    for step in range(runs.stops[run] - runs.starts[run]):
        cell = runs.starts[run] + step
        _load(seen, runs.first_lines[run] + step, cell, z)
        out.forecasts[cell] = _dot(z, a)
        _multiply(P, z, Pz)
        F = _dot(z, Pz) + variances[2 * size] / (seen.weights[cell] or 1.0)
        v = seen.values[cell] - out.forecasts[cell]
        line = step % len(room.errors)
        room.precisions[line] = 0.0
        if v == v:
            wildness = abs(v) / (seen.wildest * np.sqrt(F * volatility))
            volatility += seen.forgetting * (min(v * v / F, _LOUDEST * volatility) - volatility)
            volatility = max(volatility, 1e-2)
            wild_run = (wild_run * (wild_run * v > 0) + np.sign(v)) * (wildness > 1)
            widened = F * max(wildness, 1.0)  # Huber's weight
            if abs(wild_run) >= _RUN_OF_A_SHIFT:
                P[LEVEL, LEVEL] += v * v
                Pz[LEVEL] += v * v
                widened = F + v * v
            room.errors[line] = v
            room.precisions[line] = 1 / widened
            gain = room.gains[line]
            for i in range(size):
                gain[i] = Pz[i] / widened
                a[i] += gain[i] * v
            for i in range(size):
                _add(P[i], -gain[i], Pz)

        slot = out.slots[cell]
        if slot >= 0:
            out.step_variances[slot] = F
            out.volatilities[slot] = volatility
            for i in range(size):
                out.states[slot, i] = a[i]
            for i in range(SIZE):
                for j in range(SIZE):
                    out.motion_covariances[slot, i, j] = P[i, j]

        _move(a, seen.decays)
        _move_covariance(P, seen.decays)
        for i in range(size):
            P[i, i] += variances[size + i]


@inlined
def _smooth(seen: Observations, runs: Runs, run: int, room: Scratch, out: Findings) -> None:
    """A variance's derivative is half of Σr² − ΣN (Koopman and Shephard, Biometrika, 1992)."""
    r = room.vector
    N = room.matrix
    z = room.loadings
    Nk = room.product
    size = len(r)
    pulls = out.pulls[run]
    resistances = out.resistances[run]
    for i in range(size):
        r[i] = 0.0
        for j in range(size):
            N[i, j] = 0.0

    for step in range(runs.stops[run] - runs.starts[run] - 1, -1, -1):
        for i in range(size):
            pulls[size + i] += r[i] * r[i]
            resistances[size + i] += N[i, i]
        _move_back(r, seen.decays)
        _move_covariance_back(N, seen.decays)
        if not room.precisions[step]:
            continue

        cell = runs.starts[run] + step
        gain = room.gains[step]
        _load(seen, runs.first_lines[run] + step, cell, z)
        _multiply(N, gain, Nk)
        u = room.errors[step] * room.precisions[step] - _dot(gain, r)
        D = room.precisions[step] + _dot(gain, Nk)
        out.residuals[cell] = u / D
        pulls[2 * size] += u * u / seen.weights[cell]
        resistances[2 * size] += D / seen.weights[cell]
        # N gains D·zzᵀ − z(Nk)ᵀ − (Nk)zᵀ, which is −zwᵀ − wzᵀ for w = Nk − D·z/2.
        _add(r, u, z)
        _add(Nk, -D / 2, z)
        for i in range(size):
            line = N[i]
            by_z = z[i]
            by_w = Nk[i]
            for j in range(size):
                line[j] -= by_z * Nk[j] + by_w * z[j]

    for i in range(size):
        pulls[i] = r[i] * r[i]
        resistances[i] = N[i, i]


@inlined
def _load(seen: Observations, line: int, cell: int, z: np.ndarray) -> None:
    of_time = seen.by_step.shape[1]
    for i in range(of_time):
        z[i] = seen.by_step[line, i]
    for i in range(seen.by_cell.shape[1]):
        z[of_time + i] = seen.by_cell[cell, i]


@inlined
def _move(a: np.ndarray, decays: np.ndarray) -> None:
    """a ← T·a"""
    for i in range(SIZE):
        if FEEDS[i] >= 0:
            a[FEEDS[i]] += a[i]
        a[i] *= decays[i]


@inlined
def _move_back(r: np.ndarray, decays: np.ndarray) -> None:
    """r ← Tᵀ·r"""
    for i in range(SIZE - 1, -1, -1):
        r[i] *= decays[i]
        if FEEDS[i] >= 0:
            r[i] += r[FEEDS[i]]


@inlined
def _move_covariance(P: np.ndarray, decays: np.ndarray) -> None:
    """P ← T·P·Tᵀ"""
    for i in range(SIZE):
        if FEEDS[i] >= 0:
            _add(P[FEEDS[i]], 1.0, P[i])
        _scale(P[i], decays[i])
    for i in range(SIZE):
        _move(P[i], decays)
    _mirror_first_lines(P)


@inlined
def _move_covariance_back(N: np.ndarray, decays: np.ndarray) -> None:
    """N ← Tᵀ·N·T"""
    for i in range(SIZE - 1, -1, -1):
        _scale(N[i], decays[i])
        if FEEDS[i] >= 0:
            _add(N[i], 1.0, N[FEEDS[i]])
    for i in range(SIZE):
        _move_back(N[i], decays)
    _mirror_first_lines(N)


@inlined
def _mirror_first_lines(matrix: np.ndarray) -> None:
    for j in range(1, len(matrix)):
        for i in range(min(j, SIZE)):
            matrix[j, i] = matrix[i, j]


@inlined
def _multiply(symmetric: np.ndarray, vector: np.ndarray, out: np.ndarray) -> None:
    """As a sum of the matrix's lines, which uses vector instructions and skips the zeros."""
    for i in range(len(out)):
        out[i] = 0.0
    for i in range(len(vector)):
        if vector[i]:
            _add(out, vector[i], symmetric[i])


@inlined
def _add(total: np.ndarray, factor: float, vector: np.ndarray) -> None:
    for i in range(len(total)):
        total[i] += factor * vector[i]


@inlined
def _scale(vector: np.ndarray, factor: float) -> None:
    for i in range(len(vector)):
        vector[i] *= factor


@inlined
def _dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total
