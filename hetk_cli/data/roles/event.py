"""The column that says whether each row's event was seen, or its follow-up ended first."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from hetk_cli.data.checks.common import listed
from hetk_cli.data.columns.cells import Cells
from hetk_cli.data.columns.levels import spell
from hetk_cli.data.roles.positive import KNOWN_PAIRS, plain_label
from hetk_cli.data.table import Event
from hetk_cli.errors import InputError

_SEEN = {positive for _, positive in KNOWN_PAIRS} | {"dead", "died", "death", "event", "failed"}
_CENSORED = {negative for negative, _ in KNOWN_PAIRS} | {"alive", "censored"}


class Events(NamedTuple):
    """For each row, 1 if its event was seen, 0 if not, and NaN if its cell is empty."""

    values: np.ndarray
    column: Event


def read_events(column: pd.Series, seen: str | None, *, way_to_name: str) -> Events:
    """`seen` is the value that means so. Without it, the values must say so themselves.

    `way_to_name` is the advice for where they do not.
    """
    name = str(column.name)
    cells = Cells(column)
    is_filled = cells.by_row(cells.filled)
    spelt = cells.category(as_written=True).map(spell, na_action="ignore").astype(object)
    codes, labels = pd.factorize(spelt.where(is_filled).map(plain_label, na_action="ignore"))
    written = [spelt.iloc[(codes == code).argmax()] for code in range(min(len(labels), 4))]
    if len(labels) > 2:
        raise InputError(
            f"'{name}' has {len(labels):,} values, such as {listed(written, 3)}, and an event is "
            "either seen or not. Make a column with 1 for the event of interest, and else 0."
        )
    meant = None if seen is None else plain_label(seen)
    if meant is not None and (meant in labels or (len(labels) < 2 and meant not in _SEEN)):
        are_seen = [label == meant for label in labels]
    elif meant in (None, *_SEEN) and _speak_for_themselves(list(labels)):
        are_seen = [label in _SEEN for label in labels]
    elif len(labels) < 2 and meant is not None:
        are_seen = [False]
    else:
        raise InputError(
            f"'{name}' holds {listed(written)}: which means that the event was seen? {way_to_name}"
        )
    of_seen = next(
        (text for text, is_seen in zip(written, are_seen, strict=False) if is_seen), seen
    )
    return Events(np.append(are_seen, np.nan)[codes], Event(name, seen=of_seen or "1"))


def require_some_seen(events: Events) -> None:
    """Stop at events from which no model could learn."""
    name = events.column.name
    if not (events.values == 1).any():
        raise InputError(
            f"No row of '{name}' has an event, so there is nothing to learn. "
            f"It takes rows with '{events.column.seen}' there."
        )
    if np.isnan(events.values).any() and not (events.values == 0).any():
        raise InputError(
            f"'{name}' is either '{events.column.seen}' or empty. If empty means that the event "
            "was not seen, put 0 there. Otherwise remove those rows."
        )


def _speak_for_themselves(labels: list[str]) -> bool:
    kinds = [(label in _SEEN) - (label in _CENSORED) for label in labels]
    return all(kinds) and len(set(kinds)) == len(kinds)
