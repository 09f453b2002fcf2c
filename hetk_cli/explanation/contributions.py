"""What each column adds to one row's answer: Shapley values, from random orders of the columns.

Start from a background row, and put in the explained row's cells one at a time. Each step's change
goes to its column, so the steps add up exactly, whatever the order. Every order is also run
backwards, which makes the result exact for effects of one or two columns.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from hetk_cli.evaluation.cases import Cases
from hetk_cli.explanation.model_output import ModelOutput
from hetk_cli.models.predictors import predicted_classes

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
    scores, (count, width) = outputs.scores(row), background.shape
    own = outputs.of_scores(scores)[0]
    output = int(predicted_classes(scores, outputs.model.cut)[0]) if len(own) > 1 else 0
    pool = pd.concat([background, row], ignore_index=True)
    pool = pool.astype(dict.fromkeys(background.select_dtypes("category"), "category"))
    turns = rng.permuted(np.tile(np.arange(width), (count, 1)), axis=1)  # when each column goes in
    turns, starts = np.vstack([turns, width - 1 - turns]), np.tile(np.arange(count), 2)

    def walked(walks: np.ndarray) -> np.ndarray:
        is_in = turns[walks, None, :] < np.arange(width + 1)[:, None]
        sources = np.where(is_in, count, starts[walks, None, None]).reshape(-1, width)
        probes = {name: pool[name].array.take(sources[:, k]) for k, name in enumerate(pool)}
        return outputs(pd.DataFrame(probes))[:, output].reshape(len(walks), width + 1)

    parts = min(len(turns), 1 + turns.size * width // _CELLS_AT_ONCE)
    paths = np.vstack([walked(walks) for walks in np.array_split(np.arange(len(turns)), parts)])
    shares = np.take_along_axis(np.diff(paths), turns, axis=1).mean(axis=0)
    baseline, answer = paths[:, 0].mean(), own[output]
    return Contributions(outputs.names[output], pd.Series(shares, pool.columns), baseline, answer)
