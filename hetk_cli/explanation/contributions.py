"""What each column adds to one row's answer: Shapley values, from random orders of the columns.

Start from a background row, and put in the explained row's cells one at a time. Each step's change
goes to its column, so the steps add up exactly, whatever the order. Every order is also run
backwards, which makes the result exact for effects of one or two columns.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from hetk_cli.encoding.rows import Rows
from hetk_cli.evaluation.cases import Cases
from hetk_cli.explanation.model_output import ModelOutput
from hetk_cli.explanation.screening import differs, worth_probing
from hetk_cli.targets.scores import predicted_classes

_SECONDS = 1
_FEWEST_ROWS, _MOST_ROWS = 50, 1000
_CELLS_AT_ONCE = 2_000_000


class Contributions(NamedTuple):
    """`shares` add up to `answer` less `baseline`, the mean answer for the background rows."""

    output: str
    shares: pd.Series
    baseline: float
    answer: float


def background_of(cases: Cases, rng: np.random.Generator) -> pd.DataFrame:
    """Rows spread evenly over the ranks of the target, so that even a few have about its mean."""
    affordable = ModelOutput(cases.model).affordable(_SECONDS) / (2 * cases.cells.shape[1] + 2)
    count = min(int(np.clip(affordable, _FEWEST_ROWS, _MOST_ROWS)), len(cases))
    by_target = np.lexsort([rng.random(len(cases)), cases.truth])
    return cases.cells.iloc[by_target[(2 * np.arange(count) + 1) * len(cases) // (2 * count)]]


def contributions(
    outputs: ModelOutput, row: pd.DataFrame, background: pd.DataFrame, rng: np.random.Generator
) -> Contributions:
    """With more than two classes, those to the class that is predicted."""
    pool = pd.concat([background, row], ignore_index=True)
    raw, count = outputs.raw(pool), len(background)
    own = outputs.of_scores(scores := outputs.model.scores(raw[count:]))[0]
    output = int(predicted_classes(scores, outputs.model.cut)[0]) if len(own) > 1 else 0
    names = worth_probing(outputs, raw[count:], raw[:count], 2 * count, rng)
    players = pd.Index(names).get_indexer(pool.columns)  # all others share the last place
    if others := len(players) - len(names):
        names.append(f"({others:,} other columns)")
    width = len(names)
    turns = rng.permuted(np.tile(np.arange(width), (count, 1)), axis=1)  # when each goes in
    turns, starts = np.vstack([turns, width - 1 - turns]), np.tile(np.arange(count), 2)
    moves = np.transpose([differs(*_sides(raw, name)) for name in pool.columns])

    def walked(walks: np.ndarray) -> np.ndarray:
        """A step that changes no cell needs no new answer."""
        when = turns[walks][:, players]
        is_new = np.zeros((len(walks), width + 1), bool)
        walk, column = np.nonzero(moves[starts[walks]])
        is_new[walk, 1 + when[walk, column]] = is_new[:, 0] = True
        walk, step = np.nonzero(is_new)
        probes = raw.mixed(np.where(when[walk] < step[:, None], count, starts[walks][walk, None]))
        return outputs(probes)[is_new.cumsum() - 1, output].reshape(is_new.shape)

    parts = min(len(turns), 1 + turns.size * len(players) // _CELLS_AT_ONCE)
    paths = np.vstack([walked(walks) for walks in np.array_split(np.arange(len(turns)), parts)])
    shares = np.take_along_axis(np.diff(paths), turns, axis=1).mean(axis=0)
    return Contributions(
        outputs.names[output], pd.Series(shares, names), paths[:, 0].mean(), own[output]
    )


def _sides(pool: Rows, name: str) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """A column of the background rows, and of the explained one."""
    cells = pool.column(name)
    return [each[:-1] for each in cells], [each[-1:] for each in cells]
