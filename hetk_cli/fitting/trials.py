"""What `hetk suggest` needs to know of the training table, kept without any of its cells."""

from __future__ import annotations

import hashlib
import logging
from collections import deque
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hetk_cli.data.batches import typed_frame
from hetk_cli.data.columns.levels import level_text
from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.schema import UNSEEN
from hetk_cli.errors import InputError
from hetk_cli.fitting.examples import digests_of
from hetk_cli.fitting.validation.columns import Inputs, InputValidator
from hetk_cli.sampling import sample_positions

if TYPE_CHECKING:
    from hetk_cli.fitting.fitted import Fitted

log = logging.getLogger(__name__)

_LEADERS = 250  # rows at each end of the target, among which the best prediction is sought
_MOST_BELIEVED = 2000
_BITS = 40  # of a number, about twelve digits: 0.1 + 0.2 is the same setting as 0.3
_MOST_READINGS = 200  # of parts of the rows without a result, to get round unreadable cells


@dataclass(frozen=True, eq=False)
class Trials:
    """The fingerprints of the rows that were tried: `finished` with a result, or `failed` without.

    `lowest` and `highest` are the extreme predictions for the finished rows. With noise, the best
    row is the one that is believed best, not the luckiest. With several targets, `believed` has
    the scores of the finished rows in their place.
    """

    finished: np.ndarray
    failed: np.ndarray
    lowest: float
    highest: float
    believed: np.ndarray | None = None

    @classmethod
    def of(cls, model: Fitted, raw: Rows, targets: np.ndarray) -> Trials:
        """From the training rows of a regression."""
        # A row that is good in several ways need not lead in any, so others are taken too.
        leaders = sample_positions(len(raw), at_most=_MOST_BELIEVED if model.parts else 0)
        for values in targets.reshape(len(raw), -1).T:
            by_target = np.argsort(values)[: np.isfinite(values).sum()]
            leaders = np.unique([*leaders, *by_target[:_LEADERS], *by_target[-_LEADERS:]])
        predictions = model.scores(raw[leaders])
        return cls(
            finished=np.unique(fingerprints(raw)),
            failed=np.empty(0, np.uint64),
            lowest=float(predictions.min()),
            highest=float(predictions.max()),
            believed=predictions if model.parts else None,
        )


def with_trials(model: Fitted, raw: Rows, targets: np.ndarray) -> Fitted:
    """The model with a record of its training rows, if it is one that can suggest others."""
    if not any(own.kind.is_number for own in model.by_target) or model.recipe.model != "auto":
        return model
    return replace(model, trials=Trials.of(model, raw, targets))


def with_failed_trials(model: Fitted, cells: pd.DataFrame | None) -> Fitted:
    """Add the rows that gave no result. Their `cells` are untyped, as the file has them."""
    if model.trials is None or cells is None or cells.empty:
        return model
    failed = _readable_fingerprints(cells, model.inputs)
    if len(failed) < len(cells):
        log.info(
            f"{len(cells) - len(failed):,} of the rows without a result cannot be read like the "
            "others, so hetk suggest will not count them as tried."
        )
    return replace(model, trials=replace(model.trials, failed=np.unique(failed)))


def fingerprints(raw: Rows, features: pd.DataFrame | None = None) -> np.ndarray:
    """A 64-bit hash of each row, which is the same for rows with the same cells.

    `raw` has one code for all unseen levels. Give the `features` that it was made from to tell
    those apart.
    """
    codes = raw.codes.astype(np.uint64)
    if features is not None:
        for name, column in zip(raw.layout.codes, codes.T, strict=True):
            unseen = np.flatnonzero(column == UNSEEN)
            which, levels = pd.factorize(level_text(features[name].iloc[unseen]))
            column[unseen] = np.array([_code_of(level) for level in levels], np.uint64)[which]
    return digests_of(Rows(numbers=_rounded(raw.numbers), codes=codes, layout=raw.layout))


def _code_of(unseen_level: str) -> int:
    digest = hashlib.blake2b(unseen_level.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, "little")


def _rounded(numbers: np.ndarray) -> np.ndarray:
    """To `_BITS` significant bits."""
    fractions, exponents = np.frexp(numbers)
    return np.ldexp(np.round(fractions * 2.0**_BITS), exponents - _BITS)


def _readable_fingerprints(cells: pd.DataFrame, inputs: Inputs) -> np.ndarray:
    """Those of the rows that can be read as new rows are.

    A row without a target may as well be a total or a remark, which must not stop the fit. So a
    part that cannot be read is halved, until the rows at fault stand alone.
    """
    found = [np.empty(0, np.uint64)]
    parts = deque([cells])
    for _ in range(_MOST_READINGS):
        if not parts:
            break
        part = parts.popleft()
        try:
            typed = typed_frame(part, inputs.columns, warn=log.debug)
            features, raw = InputValidator(inputs).from_file(typed)
        except InputError:
            if middle := len(part) // 2:
                parts += [part.iloc[:middle], part.iloc[middle:]]
        else:
            found.append(fingerprints(raw, features))
    return np.concatenate(found)
