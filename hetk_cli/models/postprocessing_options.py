"""The parameters that say which answers a model gives."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import PlainValidator

from hetk_cli.errors import InputError
from hetk_cli.parameters import Checked, Use


class ThresholdRule(NamedTuple):
    """A threshold as the user wrote it: `f1`, `recall=0.8`, `cost=5`, or `0.2` with no `name`."""

    name: str
    value: float

    @classmethod
    def parse(cls, given: Any) -> "ThresholdRule":
        text = str(given).replace(" ", "").lower()
        if text == "f1":
            return cls(name=text, value=math.nan)
        name, _, number = text.rpartition("=")
        return cls(name=name, value=float(number))


def checked_threshold(given: Any) -> float | str | None:
    """A probability, or the text of a rule in its usual spelling."""
    if given is None:
        return None
    try:
        name, value = ThresholdRule.parse(given)
    except ValueError:
        name, value = ThresholdRule(name="", value=math.nan)
    if not name and 0 < value < 1:
        return value
    if name == "f1" and math.isnan(value):
        return name
    if (name == "recall" and 0 < value <= 1) or (name == "cost" and 0 < value < 1e15):
        return f"{name}={value:.15g}"
    raise ValueError(
        "The threshold should be a probability such as 0.2, or one of f1, recall=0.8 and cost=5"
    )


Threshold = Annotated[float | str | None, PlainValidator(checked_threshold)]


@dataclass(frozen=True)
class Postprocessing(Checked):
    """What is done with a learner's model: calibrate it, cut it, give it intervals, compress it."""

    calibrate: Annotated[bool, Use.CLASSIFICATION] = False
    threshold: Annotated[Threshold, Use.CLASSIFICATION] = None
    intervals: Annotated[bool, Use.REGRESSION] = True
    compact: bool = False
    monotone: dict[str, Literal["up", "down"]] | None = None

    @property
    def is_compact(self) -> bool:
        return self.compact or bool(self.monotone)

    @property
    def has_threshold_rule(self) -> bool:
        """Whether the threshold is to be learnt from held-out rows, and is no fixed probability."""
        return isinstance(self.threshold, str)

    def require_room_for_rows(self, keep_rows: bool) -> None:
        if keep_rows and self.is_compact:
            raise InputError(
                "A compact or monotone model holds no training row, so it cannot keep their cells. "
                "Leave out --keep-rows (keep_rows in Python)."
            )

    def calibrates(self, has_probabilities: bool) -> bool:
        """Whether to calibrate a learner that `has_probabilities`, or one that has none.

        A threshold cuts a probability, and a rule for one needs that probability to be true.
        """
        if self.threshold is None:
            return self.calibrate
        return self.calibrate or self.has_threshold_rule or not has_probabilities
