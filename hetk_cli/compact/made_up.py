"""Rows like the training rows, for the teacher to label. After MUNGE, by Buciluă and others."""

from dataclasses import replace

import numpy as np

from hetk_cli.auto.features.feature_map import Features
from hetk_cli.encoding.rows import Rows
from hetk_cli.runtime.threads import slices

CELLS_AT_ONCE = 100_000
_NEIGHBOURS = 11
_LEAF_ROWS = 512
_LEVEL_AXES = 4  # of the random point that stands for a level
_NEAR = 0.9  # the share of partners that are neighbours
_WHOLE = 0.4  # the share of rows that move in all columns, and so keep the ties between columns
_STEPS = -0.3, 1  # of the way to the partner


def made_up_rows(
    raw: Rows, features: Features, weights: np.ndarray, count: int, rng: np.random.Generator
) -> Rows:
    """Each is a real row that takes some cells from a partner, or moves some numbers towards it."""
    own = rng.choice(len(raw), count, p=weights / weights.sum())
    near = _neighbours(features, rng)[own, rng.integers(_NEIGHBOURS, size=count)]
    partners = np.where(rng.random(count) < _NEAR, near, rng.permutation(own))
    is_continuous = (features.numbers[:, : raw.numbers.shape[1]] % 1 > 0).any(axis=0)
    made = raw[own]
    for part in slices(count, 1 + CELLS_AT_ONCE // len(raw.layout.names)):
        moved = _moved(raw, own[part], partners[part], is_continuous, rng)
        made.numbers[part] = moved.numbers
        made.codes[part] = moved.codes
        if made.text is not None:
            made.text[part] = moved.text
    return made


def carry_on(rows: Rows, raw: Rows, clock: int) -> None:
    """Moves a quarter of the `rows` on by the whole span of time, so that a trend is taught too."""
    times = raw.numbers[:, clock]
    rows.numbers[: len(rows) // 4, clock] += np.nanmax(times) - np.nanmin(times)


def _moved(
    raw: Rows,
    own: np.ndarray,
    partners: np.ndarray,
    is_continuous: np.ndarray,
    rng: np.random.Generator,
) -> Rows:
    """The `own` rows, with some cells from their `partners`, or on the way to those."""
    shares = rng.random((len(own), 1)) / (1 - _WHOLE)  # of a row's cells that change
    is_changed = rng.random((len(own), len(raw.layout.names)), np.float32) < shares
    mixed = raw.mixed(np.where(is_changed, partners[:, None], own[:, None]))
    start = raw.numbers[own]
    steps = rng.uniform(*_STEPS, (len(own), 1))
    moves = is_continuous & is_changed[:, : start.shape[1]] & ~np.isnan(start)
    between = start * (1 - steps) + mixed.numbers * steps
    return replace(mixed, numbers=np.where(moves, between, mixed.numbers))


def _neighbours(features: Features, rng: np.random.Generator) -> np.ndarray:
    """Nearly each row's nearest: those within a leaf of a random projection tree."""
    places = features.numbers - features.numbers.mean(axis=0)
    levels = [rng.normal(0, 0.4, (int(c.max()) + 1, _LEVEL_AXES))[c] for c in features.codes.T]
    points = np.hstack([places / (places.std(axis=0) + 1e-9), *levels], dtype=np.float32)
    found = np.empty((len(points), _NEIGHBOURS), np.intp)
    waiting = [np.arange(len(points))]
    while waiting:
        rows = waiting.pop()
        own = points[rows]
        if len(rows) > _LEAF_ROWS:  # halve them along the line through two of them
            first, second = own[rng.integers(len(rows), size=2)]
            along = own @ (first - second)
            waiting += np.array_split(rows[np.argsort(along)], 2)
            continue
        distances = np.square(own).sum(axis=1) - 2 * own @ own.T
        np.fill_diagonal(distances, np.inf)
        nearest = np.argpartition(distances, min(_NEIGHBOURS, len(rows) - 1))
        found[rows] = rows[nearest.take(np.arange(_NEIGHBOURS), axis=1, mode="wrap")]
    return found
