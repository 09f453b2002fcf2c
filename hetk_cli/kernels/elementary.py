"""The kernels of one formula. With p categorical columns, m of them equal between two rows:

dot = x·x' + m, and the categorical part of a distance is 2(p − m), as after one-hot encoding.
"""

from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import scipy
from pydantic import Field

from hetk_cli.encoding.rows import Rows
from hetk_cli.kernels.forms import ABSOLUTE, DECAY, DOT, IDENTITY, IS_ZERO, POWER, SQUARED, Form
from hetk_cli.kernels.fused import FusedKernel
from hetk_cli.parameters import NotNegative, Positive

_HIGHEST_DEGREE = 100  # the loops multiply that many times, and cannot be interrupted meanwhile
Gamma = Positive | Literal["scale"]


@dataclass(frozen=True)
class Linear(FusedKernel):
    """x·x' + m, for rows with the numbers x and x' and with m categories in common.

    Parameters
    ----------
    columns : list of str, default=None
        The columns that it reads. By default, all.
    weights : dict, default=()
        A factor on the term of each column that it names.
    cat_weight : float, default=1.0
        The factor on each other categorical column.
    """

    @property
    def form(self) -> Form:
        return Form(DOT, IDENTITY)

    def diagonal(self, a: Rows) -> np.ndarray:
        a, runs = self.weighted(a)
        return a.number_norms + a.onehot_norms + runs[:, 0] @ runs[:, 1]

    def features(self, rows: Rows) -> Any:
        rows, runs = self.weighted(rows)
        parts = [scipy.sparse.csr_array(rows.numbers)]
        if rows.onehot is not None:
            parts.append(rows.onehot)
        elif len(runs):
            widths = rows.codes.max(axis=0).astype(np.int64) + 1
            columns = (rows.codes + (np.cumsum(widths) - widths)).ravel()
            values = np.tile(np.sqrt(runs[:, 1]).repeat(runs[:, 0].astype(int)), len(rows))
            starts = np.arange(len(rows) + 1) * len(widths)
            parts.append(scipy.sparse.csr_array((values, columns, starts)))
        features = scipy.sparse.hstack(parts, format="csr")
        return features[:, np.unique(features.indices)]


@dataclass(frozen=True)
class Polynomial(FusedKernel):
    """(gamma·dot + coef0)^degree, where dot is the `Linear` kernel.

    Parameters
    ----------
    degree : int, default=3
        The power.
    gamma : float or "scale", default=1.0
        The factor on the dot product.
    coef0 : float, default=0.0
        The constant.
    columns : list of str, default=None
        The columns that it reads. By default, all.
    weights : dict, default=()
        A factor on the term of each column that it names.
    cat_weight : float, default=1.0
        The factor on each other categorical column.
    """

    degree: Annotated[int, Field(ge=1, le=_HIGHEST_DEGREE)] = 3
    gamma: Gamma = 1.0
    coef0: NotNegative = 0.0

    def scaled_to(self, rows: Rows, gamma_scale: float = 1.0) -> "Polynomial":
        return replace(self, gamma=_scikit_learn_gamma(rows)) if self.gamma == "scale" else self

    @property
    def form(self) -> Form:
        return Form(DOT, POWER, float(self.gamma), float(self.coef0), int(self.degree))

    @property
    def dot(self) -> Linear:
        return Linear(columns=self.columns, weights=self.weights, cat_weight=self.cat_weight)

    def diagonal(self, a: Rows) -> np.ndarray:
        with np.errstate(over="ignore"):
            return (self.form.gamma * self.dot.diagonal(a) + self.coef0) ** self.degree

    def features(self, rows: Rows) -> Any | None:
        if self.degree > 1:
            return None
        constant = scipy.sparse.csr_array(np.full((len(rows), 1), np.sqrt(self.coef0)))
        return scipy.sparse.hstack(
            [self.dot.features(rows) * np.sqrt(self.form.gamma), constant], "csr"
        )


@dataclass(frozen=True)
class Radial(FusedKernel):
    """exp(−gamma·distance). Left open, gamma becomes one over the mean distance between rows."""

    measure: ClassVar[int]
    gamma: Gamma | None = None

    @property
    def form(self) -> Form:
        return Form(self.measure, DECAY, float(self.gamma or 1.0))

    def diagonal(self, a: Rows) -> np.ndarray:
        return np.ones(len(a))

    def distance(self, a: Rows, b: Rows) -> np.ndarray:
        """The matrix of distances, before gamma."""
        return self._block(Form(self.measure, IDENTITY), a, b, np.float64)

    def scaled_to(self, rows: Rows, gamma_scale: float = 1.0) -> "Radial":
        if self.gamma == "scale":
            return replace(self, gamma=_scikit_learn_gamma(rows))
        if self.gamma is not None:
            return self
        return replace(self, gamma=gamma_scale / (self.mean_distance(rows) or 1.0))

    def mean_distance(self, rows: Rows) -> float:
        """Over all pairs of rows, each row with itself included, in O(n log n)."""
        repeats = rows.row_weights
        rows, runs = self.weighted(rows)
        count, numbers = len(rows) if repeats is None else repeats.sum(), rows.numbers
        if self.measure == SQUARED and repeats is None:
            half = numbers.var(axis=0).sum()
        elif self.measure == SQUARED:
            half = (repeats @ np.square(numbers - repeats @ numbers / count)).sum() / count
        elif repeats is None:
            ranks = 2 * np.arange(count) - count + 1
            half = (ranks @ np.sort(numbers, axis=0)).sum() / count**2
        else:  # each gap between neighbours lies between all rows below it and all above
            below = np.cumsum(repeats[np.argsort(numbers, axis=0)[:-1]], axis=0) / count
            half = (np.diff(np.sort(numbers, axis=0), axis=0) * below * (1 - below)).sum()
        weights = runs[:, 1].repeat(runs[:, 0].astype(int))
        for weight, codes in zip(weights, rows.codes.T, strict=True):
            half += weight * (1 - np.square(np.bincount(codes, repeats) / count).sum())
        if rows.onehot is not None:
            means = rows.onehot.mean(axis=0) if repeats is None else repeats @ rows.onehot / count
            half += np.average(rows.onehot_norms, weights=repeats) - np.square(means).sum()
        return float(2 * half) if half > 1e-14 else 0.0


@dataclass(frozen=True)
class RBF(Radial):
    """exp(−gamma·(‖x − x'‖² + 2d)), for rows that differ in d categorical columns.

    Parameters
    ----------
    gamma : float or "scale", default=None
        By default, one over the mean distance between training rows.
    columns : list of str, default=None
        The columns that it reads. By default, all.
    weights : dict, default=()
        A factor on the term of each column that it names.
    cat_weight : float, default=1.0
        The factor on each other categorical column.
    """

    measure = SQUARED


@dataclass(frozen=True)
class Laplace(Radial):
    """exp(−gamma·(‖x − x'‖₁ + 2d)), for rows that differ in d categorical columns.

    Parameters
    ----------
    gamma : float or "scale", default=None
        By default, one over the mean distance between training rows.
    columns : list of str, default=None
        The columns that it reads. By default, all.
    weights : dict, default=()
        A factor on the term of each column that it names.
    cat_weight : float, default=1.0
        The factor on each other categorical column.
    """

    measure = ABSOLUTE


@dataclass(frozen=True)
class Delta(FusedKernel):
    """1 where two rows are equal in all of the kernel's columns, and else 0.

    Parameters
    ----------
    columns : list of str, default=None
        The columns that it reads. By default, all.
    weights : dict, default=()
        A factor on the term of each column that it names.
    cat_weight : float, default=1.0
        The factor on each other categorical column.
    """

    @property
    def form(self) -> Form:
        return Form(ABSOLUTE, IS_ZERO)

    def weighted(self, rows: Rows) -> tuple[Rows, np.ndarray]:
        """Weights only choose columns here. Their rounding would set equal one-hot rows apart."""
        chosen = {name: float(weight > 0) for name, weight in dict(self.weights).items()}
        plain = replace(self, weights=chosen, cat_weight=float(self.cat_weight > 0))
        return FusedKernel.weighted(plain, rows if rows.for_matching is None else rows.for_matching)

    def diagonal(self, a: Rows) -> np.ndarray:
        return np.ones(len(a))


def _scikit_learn_gamma(rows: Rows) -> float:
    """1 / (columns · variance of all entries) of the one-hot matrix, without building it."""
    repeats = np.ones(len(rows)) if rows.row_weights is None else rows.row_weights
    count, by_row = repeats.sum(), repeats[:, None]
    ones = count * (rows.codes.size + (0 if rows.onehot is None else rows.onehot.nnz)) / len(rows)
    axes = sum(len(np.unique(codes)) for codes in rows.codes.T)
    axes += 0 if rows.onehot is None else len(np.unique(rows.onehot.indices))
    entries = count * (rows.numbers.shape[1] + axes)
    mean = ((by_row * rows.numbers).sum() + ones) / entries
    zeros = entries - count * rows.numbers.shape[1] - ones
    squares = (by_row * np.square(rows.numbers - mean)).sum()
    squares = squares + ones * (1 - mean) ** 2 + zeros * mean**2
    return float(count / squares) if squares else 1.0
