"""The kind of target that is several targets at once. Each is a number or has classes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from hetk_cli.targets.kinds import ScoreReading, TargetKind
from hetk_cli.targets.registry import kind_of
from hetk_cli.targets.scores import probabilities

if TYPE_CHECKING:
    from hetk_cli.targets.targets import Targets


class Part(NamedTuple):
    """One of several targets: the `rows` in which it was measured, and its targets in those."""

    rows: np.ndarray
    targets: Targets


@dataclass(frozen=True)
class Several(TargetKind):
    """The values have a column for each of the `kinds`, with NaN where one was not measured.

    A row's scores are those of each target in turn. A reading has one of its `parts` for each.
    """

    name = problem = "several"
    task = "regression"
    noun = "several targets"
    likelihood = "gaussian"
    is_plain = False
    metrics = summary_metrics = ("r2",)
    default_metric = ranking_metric = "r2"

    names: tuple[str, ...]
    kinds: tuple[TargetKind, ...]

    @classmethod
    def of(cls, class_counts: Mapping[str, int]) -> Several:
        """From each target's name and how many classes it has. A number has none."""
        return cls(tuple(class_counts), tuple(map(kind_of, class_counts.values())))

    @property
    def outputs(self) -> int:
        return sum(kind.outputs for kind in self.kinds)

    @property
    def spans(self) -> list[slice]:
        """Where each target's scores lie among all."""
        ends = accumulate((kind.outputs for kind in self.kinds), initial=0)
        return [slice(start, stop) for start, stop in pairwise(ends)]

    def parts(self, targets: Targets) -> Iterator[Part]:
        for kind, values in zip(self.kinds, targets.values.T, strict=True):
            rows = np.flatnonzero(~np.isnan(values))
            own = values[rows].astype(np.intp) if kind.has_classes else values[rows]
            yield Part(rows, replace(targets[rows], values=own, kind=kind))

    def measure(
        self, targets: Targets, scores: np.ndarray, reading: ScoreReading
    ) -> dict[str, np.ndarray]:
        """The mean of the targets' R². That of classes is of their probabilities."""
        found = [
            _share_explained(own, scores[rows][..., span])
            for (rows, own), span in zip(self.parts(targets), self.spans, strict=True)
            if len(np.unique(own.values)) > 1
        ]
        return {"r2": np.mean(found, axis=0) if found else np.full(scores.shape[1], np.nan)}

    def constant_scores(self, targets: Targets, reading: ScoreReading) -> np.ndarray:
        pairs = zip(self.parts(targets), reading.parts, strict=True)
        return np.hstack([own.kind.constant_scores(own, read) for (_, own), read in pairs])

    def predictions(self, scores: np.ndarray, reading: ScoreReading) -> np.ndarray:
        """Of shape (rows, targets). Labels and numbers together make an array of objects."""
        columns = [
            kind.predictions(scores[:, span], own)
            for kind, span, own in zip(self.kinds, self.spans, reading.parts, strict=True)
        ]
        are_numbers = all(column.dtype.kind in "iuf" for column in columns)
        are_alike = len({column.dtype for column in columns}) == 1
        return np.stack(columns, axis=1, dtype=None if are_numbers or are_alike else object)

    def answers(self, scores: np.ndarray, reading: ScoreReading) -> np.ndarray:
        each = zip(self.kinds, self.spans, reading.parts, strict=True)
        return np.hstack([kind.answers(scores[:, span], own) for kind, span, own in each])

    def output_columns(self, scores: np.ndarray, reading: ScoreReading) -> dict[str, np.ndarray]:
        columns: dict[str, np.ndarray] = {}
        for name, kind, span, own in zip(
            self.names, self.kinds, self.spans, reading.parts, strict=True
        ):
            columns |= of_target(name, kind.output_columns(scores[:, span], own))
        return columns


def overall(values: np.ndarray) -> np.ndarray:
    """One number for each row: the mean rank of its targets. Rows alike in all are alike in it."""
    if values.ndim == 1:
        return values
    ranks = pd.DataFrame(values).rank(pct=True)
    return ranks.mean(axis=1).to_numpy()


def of_target(target: str, columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """With the target's name after the first word of each: `probability_<target>_<label>`."""
    named = {}
    for name, values in columns.items():
        word, joint, label = name.partition("_")
        named[f"{word}_{target}{joint}{label}"] = values
    return named


def _share_explained(targets: Targets, scores: np.ndarray) -> np.ndarray:
    """By point, for scores of shape (rows, points, outputs)."""
    truth = targets.columns
    if targets.kind.has_classes:
        scores = probabilities(scores)[..., -targets.outputs :]
    missed = targets.average(np.square(scores - truth[:, None]).sum(axis=-1))
    return 1 - missed / targets.average(np.square(truth - targets.average(truth))).sum()
