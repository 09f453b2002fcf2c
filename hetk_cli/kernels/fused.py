"""What the elementary kernels share: choosing and weighting columns, and driving the loops.

The loops are imported on first use, since loading them takes longer than predicting a few rows.
"""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy as np
import scipy

from hetk_cli.encoding.rows import Layout, Rows
from hetk_cli.errors import InputError, suggestion
from hetk_cli.kernels.base import Kernel
from hetk_cli.kernels.forms import ABSOLUTE, DECAY, DOT, Form, numpy_block, suits_numpy
from hetk_cli.kernels.tiling import BandProducts
from hetk_cli.parameters import Checked, NotNegative
from hetk_cli.runtime.threads import spread

_WIDE = 40  # numeric columns from which BLAS beats the fused loop
_MOST_FUSED_VECTORS = 16  # for more, BLAS is quicker on tiles of the matrix
_PER_VECTOR = 0.06  # nanoseconds that each adds to a value
_LONGEST_RUN = 30_000  # unequal codes are counted in 16 bits


@dataclass(frozen=True, kw_only=True)
class FusedKernel(Checked, Kernel):
    """A profile applied to a dot product or a distance, over `columns` (by default, all).

    A column's term is multiplied by its entry in `weights`; without one, by `cat_weight` if the
    column is categorical.
    """

    columns: Sequence[str] | None = None
    weights: Mapping[str, NotNegative] | Sequence[tuple[str, NotNegative]] = ()
    cat_weight: NotNegative = 1.0

    def __post_init__(self) -> None:
        weights = {str(name): weight for name, weight in dict(self.weights).items()}
        object.__setattr__(self, "weights", tuple(sorted(weights.items())))
        if self.columns is not None:
            columns = [self.columns] if isinstance(self.columns, str) else self.columns
            object.__setattr__(self, "columns", tuple(map(str, columns)))
        super().__post_init__()

    @property
    @abstractmethod
    def form(self) -> Form: ...

    def block(self, a: Rows, b: Rows, dtype: Any = np.float64) -> np.ndarray:
        return self._block(self.form, a, b, dtype)

    def product(self, a: Rows, b: Rows, v: np.ndarray, dtype: Any = np.float64) -> np.ndarray:
        if len(v) != len(b):
            raise ValueError(f"Expected {len(b)} coefficients, one for each row, got {len(v)}.")
        if suits_numpy(a, b):
            return self.block(a, b) @ v
        if not self._fuses(a, v):
            return super().product(a, b, v, dtype)
        from hetk_cli.kernels.cpu.products import Products, as_lines

        (a, runs), (b, _) = self.weighted(a), self.weighted(b)
        products, vectors = Products(self.form, runs, a, b, dtype), as_lines(v, dtype)
        out = np.empty((len(a), len(vectors)))

        def run(part: slice) -> None:
            out[part] = products.at(part, vectors).T

        spread(run, len(a), len(b) * (self.cost(a) + _PER_VECTOR * len(vectors)))
        return out.reshape(len(a), *v.shape[1:])

    def band_products(self, rows: Rows, v: np.ndarray, dtype: Any) -> BandProducts:
        if not self._fuses(rows, v):
            return super().band_products(rows, v, dtype)
        from hetk_cli.kernels.cpu.products import Products, as_lines

        rows, runs = self.weighted(rows)
        products, vectors = Products(self.form, runs, rows, rows, dtype), as_lines(v, dtype)
        return lambda band: products.from_band(band, vectors).T

    def cost(self, rows: Rows) -> float:
        per_number = 0.07 if self._is_wide(rows) else 0.12
        cost = 0.5 + per_number * rows.numbers.shape[1] + 0.05 * rows.codes.shape[1]
        if rows.onehot is not None:
            cost += 0.12 * len(rows.layout.categorical)
        return cost + 1.5 * (self.form.profile == DECAY)

    def weighted(self, rows: Rows) -> tuple[Rows, np.ndarray]:
        """The rows with weights folded into numbers and one-hot columns, and the codes' runs."""
        numbers, codes, onehot, runs = _column_weights(self, rows.layout)
        if self.columns is None and not self.weights and self.cat_weight == 1:
            return rows, runs
        factors = numbers if self.form.measure == ABSOLUTE else np.sqrt(numbers)
        scaled = rows.numbers.compress(numbers > 0, axis=1) * factors[numbers > 0]
        chosen = rows.codes.compress(codes > 0, axis=1)
        hot = None if rows.onehot is None else rows.onehot @ scipy.sparse.diags_array(onehot**0.5)
        return replace(rows, numbers=scaled, codes=chosen, onehot=hot), runs

    def _fuses(self, rows: Rows, v: np.ndarray) -> bool:
        return math.prod(v.shape[1:]) <= _MOST_FUSED_VECTORS and not self._is_wide(rows)

    def _is_wide(self, rows: Rows) -> bool:
        return rows.numbers.shape[1] >= _WIDE and self.form.measure != ABSOLUTE

    def _block(self, form: Form, a: Rows, b: Rows, dtype: Any) -> np.ndarray:
        (a, runs), (b, _) = self.weighted(a), self.weighted(b)
        if a.widths == b.widths and suits_numpy(a, b):
            return numpy_block(form, runs, a, b).astype(dtype, copy=False)
        from hetk_cli.kernels.cpu.blocks import compiled_block

        by_blas = self._is_wide(a) and _expands_safely(form, a, b)
        return compiled_block(form, runs, a, b, dtype, by_blas, self.cost(a))


@lru_cache(maxsize=256)
def _column_weights(kernel: FusedKernel, layout: Layout) -> tuple[np.ndarray, ...]:
    given = dict(kernel.weights)
    for name in (*given, *(kernel.columns or ())):
        if name not in layout.names:
            hint = suggestion(name, layout.names)
            raise InputError(f"The kernel names a column '{name}' that the table lacks. {hint}")
    weight = dict.fromkeys(layout.names, 0.0)
    for name in layout.names if kernel.columns is None else kernel.columns:
        weight[name] = given.get(name, kernel.cat_weight if name in layout.categorical else 1.0)
    numbers, codes, onehot = (
        np.array([weight[name] for name in names])
        for names in (layout.numbers, layout.codes, layout.onehot)
    )
    runs = []
    for shared, run in groupby(codes[codes > 0]):
        length = len(list(run))
        runs += [(min(_LONGEST_RUN, left), shared) for left in range(length, 0, -_LONGEST_RUN)]
    return numbers, codes, onehot, np.array(runs, np.float64).reshape(-1, 2)


def _expands_safely(form: Form, a: Rows, b: Rows) -> bool:
    """Whether ‖a‖² + ‖b‖² − 2a·b, which BLAS needs, cancels too little to matter."""
    if form.measure == DOT:
        return True
    size = a.number_norms.max(initial=0) + b.number_norms.max(initial=0)
    return form.profile == DECAY and form.gamma * size < 1000
