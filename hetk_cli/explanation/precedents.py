"""The training rows that are most like a row, by the model's own kernel."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from hetk_cli.encoding.rows import Rows
from hetk_cli.evaluation.cases import Cases
from hetk_cli.kernels.base import Kernel
from hetk_cli.kernels.elementary import Radial

COUNT = 5


class Precedents(NamedTuple):
    """The most alike first. `positions` are those in the training table."""

    cases: Cases
    positions: np.ndarray
    similarities: np.ndarray


def precedents(training: Cases, rows: pd.DataFrame) -> list[Precedents]:
    model = training.model
    kernel = model.kernel
    assert model.examples is not None and kernel is not None
    known, new = (
        model.encoded(model.inputs.schema.rows(cells)) for cells in (training.cells, rows)
    )
    found = []
    for k in range(len(new)):
        similarities, remoteness = _alike(kernel, new[k : k + 1], known)
        best = np.argsort(remoteness, kind="stable")[:COUNT]
        found.append(Precedents(training[best], model.examples.positions[best], similarities[best]))
    return found


def _alike(kernel: Kernel, row: Rows, others: Rows) -> tuple[np.ndarray, np.ndarray]:
    """The kernel's cosine, which is 1 for equal rows; and a key that sorts the nearest first."""
    values = kernel.block(row, others)[0]
    if isinstance(kernel, Radial):  # far from all rows, its values would all round to zero
        return values, kernel.distance(row, others)[0]
    lengths = np.sqrt(kernel.diagonal(row) * kernel.diagonal(others))
    cosines = np.divide(values, lengths, out=np.zeros_like(values), where=lengths > 0)
    return cosines, -cosines
