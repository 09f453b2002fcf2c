"""A kernel's formula as plain data, and in plain NumPy: for a few rows, no compiler need load."""

from typing import NamedTuple

import numpy as np

from hetk_cli.encoding.rows import Rows
from hetk_cli.runtime.one_off import is_little_work

DOT, SQUARED, ABSOLUTE = range(3)
IDENTITY, POWER, DECAY, IS_ZERO = range(4)


class Form(NamedTuple):
    """A kernel as the loops see it: a `profile` applied to a `measure` of two rows."""

    measure: int
    profile: int
    gamma: float = 1.0
    coef0: float = 0.0
    degree: int = 1


def suits_numpy(a: Rows, b: Rows) -> bool:
    return is_little_work(len(a), len(a) * len(b) * len(a.layout.names))


def numpy_block(form: Form, runs: np.ndarray, a: Rows, b: Rows) -> np.ndarray:
    """`runs` has a line (length, weight) for each run of code columns that share a weight."""
    weights, out = runs[:, 1].repeat(runs[:, 0].astype(int)), np.empty((len(a), len(b)))
    with np.errstate(all="ignore"):
        for i, (numbers, codes) in enumerate(zip(a.numbers, a.codes, strict=True)):
            if form.measure == DOT:
                out[i] = b.numbers @ numbers + (b.codes == codes) @ weights
            else:
                gaps = np.abs(b.numbers - numbers) ** (2 if form.measure == SQUARED else 1)
                out[i] = gaps.sum(axis=1) + 2 * ((b.codes != codes) @ weights)
        if a.onehot is not None:
            dots = (a.onehot @ b.onehot.T).toarray()
            distances = np.maximum(a.onehot_norms[:, None] + b.onehot_norms - 2 * dots, 0)
            out += dots if form.measure == DOT else distances
        return _profile(form, out)


def _profile(form: Form, measured: np.ndarray) -> np.ndarray:
    if form.profile == DECAY:
        return np.exp(-form.gamma * measured)
    if form.profile == POWER:
        return (form.gamma * measured + form.coef0) ** form.degree
    if form.profile == IS_ZERO:
        return np.where(measured > 0, 0.0, 1.0)
    return measured
