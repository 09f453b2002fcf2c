"""The parameters that say which answers a model gives."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import PlainValidator

from hetk_cli.errors import InputError
from hetk_cli.parameters import Checked, Use
from hetk_cli.uncertainty.threshold import checked_threshold

Threshold = Annotated[float | str | None, PlainValidator(checked_threshold)]


@dataclass(frozen=True)
class Postprocessing(Checked):
    calibrate: Annotated[bool, Use.CLASSIFICATION] = False
    threshold: Annotated[Threshold, Use.CLASSIFICATION] = None
    intervals: Annotated[bool, Use.REGRESSION] = True
    compact: bool = False
    monotone: dict[str, Literal["up", "down"]] | None = None

    @property
    def is_compact(self) -> bool:
        return self.compact or bool(self.monotone)

    def require_room_for_rows(self, keep_rows: bool) -> None:
        if keep_rows and self.is_compact:
            raise InputError(
                "A compact or monotone model holds no training row, so it cannot keep their cells. "
                "Leave out --keep-rows (keep_rows in Python)."
            )

    def calibrates(self, has_probabilities: bool) -> bool:
        """A threshold cuts a probability, and a rule for one needs that to be true."""
        if self.threshold is None:
            return self.calibrate
        return self.calibrate or isinstance(self.threshold, str) or not has_probabilities
