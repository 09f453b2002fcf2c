"""The columns that `hetk predict` writes about each row."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hetk_cli.encoding.rows import Rows
from hetk_cli.errors import InputError
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.fitting.spread import Spread
from hetk_cli.targets.follow_up import survival_at
from hetk_cli.targets.several import of_target
from hetk_cli.targets.survival import checked_times

log = logging.getLogger(__name__)

Reasons = Callable[[Rows, np.ndarray], pd.DataFrame]  # from raw rows and their scores

# The columns beside the prediction.
_ADDED = re.compile(
    r"lower|upper|std|q[\d.e-]+|score|median_time|(score|probability)_.*"
    r"|(reason|contribution|risk)_\d.*",
    re.S,
)


@dataclass(frozen=True, kw_only=True)
class Answers:
    """The prediction under its `name`, any scores, and whatever else was asked for.

    `reasons` is empty, or has one for each target. The chance of an event is given by the `times`.
    """

    model: Fitted
    name: str = "prediction"
    spread: Spread | None = None
    reasons: Sequence[Reasons] = ()
    times: Sequence[float] = ()

    def __post_init__(self) -> None:
        if not self.name.strip() or _ADDED.fullmatch(self.name):
            raise InputError(
                f"The output cannot call its predictions '{self.name}'. Choose another --name."
            )

    def of(self, raw: Rows) -> pd.DataFrame:
        model = self.model
        scores = model.scores(raw)
        columns: dict[str, Any] = {}
        for at, (own, span) in enumerate(zip(model.by_target, model.spans, strict=True)):
            found = self._of_one_target(own, at, raw, scores[:, span])
            if model.parts:
                found = of_target(str(own.inputs.target), found)
            first = next(iter(found))
            named = {self.name + first.removeprefix("prediction"): found.pop(first)} | found
            if clashes := named.keys() & columns.keys():
                raise InputError(
                    f"Two targets would share '{min(clashes)}'. Rename one, and refit."
                )
            columns |= named
        return pd.DataFrame(columns)

    def _of_one_target(
        self, model: Fitted, at: int, raw: Rows, scores: np.ndarray
    ) -> dict[str, Any]:
        columns: dict[str, Any] = model.output_columns(scores)
        if self.spread and model.kind.is_number:
            columns |= self.spread.columns(model, raw, scores)
        if self.times and (knots := model.reading.knots) is not None:
            risks = 1 - survival_at(scores, knots, np.array(self.times))
            columns |= zip((f"risk_{time:.15g}" for time in self.times), risks.T, strict=True)
        if self.reasons:
            columns |= self.reasons[at](raw, scores).items()
        return columns


def times_asked(model: Fitted, given: str | None) -> list[float]:
    """Those of `--at`, which has commas between them."""
    if given is None:
        return []
    if (knots := model.reading.knots) is None:
        raise InputError(
            "--at is for a time to an event. Fit a model with --event, or leave it out."
        )
    times, warning = checked_times(given.split(","), longest=knots[-1])
    if warning:
        log.warning(warning)
    return times.tolist()
