"""Streaming a file through a saved model."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from hetk_cli.data.batches import read_batches
from hetk_cli.data.spec import ReadOptions
from hetk_cli.deployment.answers import Answers
from hetk_cli.deployment.chosen_columns import chosen_from
from hetk_cli.errors import InputError
from hetk_cli.fitting.validation.columns import InputValidator

log = logging.getLogger(__name__)

_BATCH_ROWS = 20_000
_SCORES = 500_000  # in one batch, however many classes there are


def predictions(
    answers: Answers,
    path: Path,
    options: ReadOptions,
    keep: Sequence[str],
    chosen: Sequence[str] = (),
) -> Iterator[pd.DataFrame]:
    """Batch by batch, in the file's order: the `keep` columns, and the `chosen` answers or all."""
    model = answers.model
    validator = InputValidator(model.inputs)
    rows = min(_BATCH_ROWS, 1 + _SCORES // model.kind.outputs)
    within_history = 0
    with tqdm(desc="Predicting", unit=" rows", disable=None) as progress:
        for features, kept in read_batches(path, model.inputs.columns, options, keep, rows):
            _, raw = validator.from_file(features)
            within_history += model.past.count_within(raw) if model.past else 0
            frame = answers.of(raw)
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
    if within_history and model.predictor.reads_past:
        log.info(
            f"{within_history:,} row(s) lie within their series' history, so each is forecast from "
            "the period before it."
        )
