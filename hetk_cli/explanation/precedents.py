"""The training rows that are most like a row, by the model's own kernel."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from hetk_cli.encoding.rows import Rows
from hetk_cli.evaluation.cases import Cases, from_training
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.kernels.base import Kernel
from hetk_cli.kernels.elementary import Radial

COUNT = 5


class Precedents(NamedTuple):
    """The most alike first. `positions` are those in the training table.

    `targets` are numbers or labels. `cases` has the cells, if the model does.
    """

    positions: np.ndarray
    similarities: np.ndarray
    targets: np.ndarray
    cases: Cases | None


def precedents(model: Fitted, rows: pd.DataFrame) -> list[Precedents | None]:
    """Those of each of `rows`; or `None` for each, if the model has nothing to compare with."""
    kernel, examples = model.kernel, model.examples
    if kernel is None or examples is None:
        return [None] * len(rows)
    known = model.encoded_examples()
    new = model.encoded(model.inputs.schema.rows(rows))
    training = from_training(model)
    targets = model.labels[examples.targets] if model.kind.has_classes else examples.targets
    found: list[Precedents | None] = []
    for row in range(len(new)):
        similarities, remoteness = _alike(kernel, new[row : row + 1], known)
        nearest = np.argsort(remoteness, kind="stable")[:COUNT]
        found.append(
            Precedents(
                positions=examples.positions[nearest],
                similarities=similarities[nearest],
                targets=targets[nearest],
                cases=training[nearest] if training else None,
            )
        )
    return found


def _alike(kernel: Kernel, row: Rows, others: Rows) -> tuple[np.ndarray, np.ndarray]:
    """The kernel's cosine, which is 1 for equal rows; and a key that sorts the nearest first."""
    values = kernel.block(row, others)[0]
    if isinstance(kernel, Radial):  # far from all rows, its values would all round to zero
        return values, kernel.distance(row, others)[0]
    lengths = np.sqrt(kernel.diagonal(row) * kernel.diagonal(others))
    cosines = np.divide(values, lengths, out=np.zeros_like(values), where=lengths > 0)
    return cosines, -cosines
