"""The probability above which a row is called positive."""

import math
from typing import Any

import numpy as np

from hetk_cli.targets.metrics import ranked
from hetk_cli.targets.scores import probabilities
from hetk_cli.targets.targets import Targets


def checked_threshold(given: Any) -> float | str | None:
    """A number, or the text of a rule."""
    if given is None:
        return None
    try:
        rule, value = _parsed(given)
    except ValueError:
        rule, value = "", math.nan
    if not rule and 0 < value < 1:
        return value
    if rule == "f1" and math.isnan(value):
        return rule
    if (rule == "recall" and 0 < value <= 1) or (rule == "cost" and 0 < value < 1e15):
        return f"{rule}={value:.15g}"
    raise ValueError(
        "The threshold should be a probability such as 0.2, or one of f1, recall=0.8 and cost=5"
    )


def by_rule(threshold: str, scores: np.ndarray, targets: Targets) -> float:
    """The probability that `threshold` asks for, given calibrated, held-out log-odds."""
    rule, value = _parsed(threshold)
    if rule == "cost":  # there, a miss and a false alarm are expected to cost the same
        return 1 / (1 + value)
    distinct, hits, alarms = ranked(scores[:, 0], targets.values == 1, targets.row_weights)
    found, false = hits.cumsum(), alarms.cumsum()
    if rule == "f1":
        last = np.argmax(found / (found + false + found[-1]))
    else:
        last = found.searchsorted(value * found[-1] * (1 - 1e-12))
    chances = np.append(probabilities(distinct[:, None])[:, 1], 0)
    return float(chances[last : last + 2].mean())


def _parsed(given: Any) -> tuple[str, float]:
    if (text := str(given).replace(" ", "").lower()) == "f1":
        return text, math.nan
    rule, _, number = text.rpartition("=")
    return rule, float(number)
