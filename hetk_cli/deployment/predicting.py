"""Streaming a file through a saved model."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from tqdm import tqdm

from hetk_cli.data.batches import read_batches
from hetk_cli.data.spec import ReadOptions
from hetk_cli.deployment.chosen_columns import chosen_from
from hetk_cli.encoding.rows import Rows
from hetk_cli.errors import InputError
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.fitting.validation.columns import InputValidator

# The columns beside the prediction.
_ADDED = re.compile(
    r"lower|upper|std|q[\d.e-]+|score|(score|probability)_.*|(reason|contribution)_\d+", re.S
)
_BATCH_ROWS = 20_000
_SCORES = 500_000  # in one batch, however many classes there are


class Spread(NamedTuple):
    """What is asked of the distribution: quantiles by the names of their columns, and `std`."""

    levels: dict[str, float]
    std: bool

    @classmethod
    def of(
        cls, model: Fitted, interval: float | None, quantiles: str | None, std: bool
    ) -> "Spread | None":
        if interval is None and quantiles is None and not std:
            return None
        distribution = model.require_distribution()
        levels: dict[str, float] = {}
        if interval is not None:
            levels |= dict(zip(["lower", "upper"], distribution.ends_of(interval), strict=True))
        if quantiles is not None:
            levels |= {f"q{each:.15g}": each for each in distribution.checked(quantiles.split(","))}
        return cls(levels, std)

    def columns(self, model: Fitted, raw: Rows, scores: np.ndarray) -> dict[str, np.ndarray]:
        found = model.quantiles(raw, scores, [*self.levels.values()]).T if self.levels else ()
        columns = dict(zip(self.levels, found, strict=True))
        return columns | ({"std": model.std(raw, scores)} if self.std else {})


def predictions(
    model: Fitted,
    path: Path,
    options: ReadOptions,
    keep: Sequence[str],
    spread: Spread | None = None,
    name: str = "prediction",
    reasons: Callable[[Rows, np.ndarray], pd.DataFrame] | None = None,
    chosen: Sequence[str] = (),
) -> Iterator[pd.DataFrame]:
    """Batch by batch, in the file's order: the `keep` columns, the prediction, and any scores.

    `reasons` adds columns, from raw rows and their scores. Any `chosen` replace all but `keep`.
    """
    if not name.strip() or _ADDED.fullmatch(name):
        raise InputError(f"The output cannot call its predictions '{name}'. Choose another --name.")
    validator = InputValidator(model.inputs)
    rows = min(_BATCH_ROWS, 1 + _SCORES // model.kind.outputs)
    with tqdm(desc="Predicting", unit=" rows", disable=None) as progress:
        for features, kept in read_batches(path, model.inputs.columns, options, keep, rows):
            _, raw = validator.from_file(features)
            scores = model.scores(raw)
            frame = pd.DataFrame(model.output_columns(scores)).rename(columns={"prediction": name})
            if spread:
                frame = frame.assign(**spread.columns(model, raw, scores))
            if reasons:
                frame = frame.join(reasons(raw, scores))
            if chosen:
                frame = chosen_from(frame, chosen)
            if len(clashes := kept.columns.intersection(frame.columns)):
                naming = "name in --column" if chosen else "--name"
                raise InputError(
                    f"The output has its own column '{clashes[0]}'. "
                    f"Do not --keep it, or choose another {naming}."
                )
            yield kept.reset_index(drop=True).join(frame)
            progress.update(len(features))
    validator.log()
