"""What the elementary kernels share: choosing and weighting columns, and driving the loops."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy as np
from scipy import sparse

from hetk_cli.encoding.rows import Layout, Rows
from hetk_cli.errors import InputError, suggestion
from hetk_cli.kernels import loops
from hetk_cli.kernels.base import Kernel
from hetk_cli.kernels.loops import ABSOLUTE, DECAY, DOT, Form
from hetk_cli.kernels.simd import LANES, aligned, padded
from hetk_cli.kernels.threads import spread

_WIDE = 40  # numeric columns from which BLAS beats the fused loop
_LONGEST_RUN = 30_000  # unequal codes are counted in 16 bits


@dataclass(frozen=True, kw_only=True)
class FusedKernel(Kernel):
    """A profile applied to a dot product or a distance, over `columns` (by default, all).

    A column's term is multiplied by its entry in `weights`; without one, by `cat_weight` if the
    column is categorical.
    """

    columns: Sequence[str] | None = None
    weights: Mapping[str, float] | Sequence[tuple[str, float]] = ()
    cat_weight: float = 1.0

    def __post_init__(self) -> None:
        weights = {str(name): float(weight) for name, weight in dict(self.weights).items()}
        if not all(0 <= weight < np.inf for weight in (self.cat_weight, *weights.values())):
            raise InputError("Column weights and cat_weight must be finite, and zero or more.")
        object.__setattr__(self, "weights", tuple(sorted(weights.items())))
        if self.columns is not None:
            columns = [self.columns] if isinstance(self.columns, str) else self.columns
            object.__setattr__(self, "columns", tuple(map(str, columns)))

    @property
    @abstractmethod
    def form(self) -> Form: ...

    def block(self, a: Rows, b: Rows, dtype: Any = np.float64) -> np.ndarray:
        return self._block(self.form, a, b, dtype)

    def product(self, a: Rows, b: Rows, v: np.ndarray, dtype: Any = np.float64) -> np.ndarray:
        if len(v) != len(b):
            raise ValueError(f"Expected {len(b)} coefficients, one for each row, got {len(v)}.")
        if v.ndim == 2 and v.shape[1] == 1:
            return self.product(a, b, v[:, 0], dtype)[:, None]
        if v.ndim == 2 or a.onehot is not None or self._is_wide(a):
            return super().product(a, b, v, dtype)
        form, (a, runs), (b, _) = self.form, self.weighted(a), self.weighted(b)
        a_codes, b_codes = _common_codes(a, b)
        b_numbers, v = b.numbers.astype(dtype, copy=False), np.ascontiguousarray(v, dtype)
        out = np.empty(padded(len(a)))

        def run(i: slice) -> None:
            sides = a.numbers[i], a_codes[i], b_numbers, b_codes
            loops.fill_product(form, runs, *sides, v, *_panels(1, b_numbers, b_codes), out[i])

        spread(run, len(a), len(b) * self.cost(a))
        return out[: len(a)]

    def cost(self, rows: Rows) -> float:
        per_number = 0.07 if self._is_wide(rows) else 0.12
        cost = 0.5 + per_number * rows.numbers.shape[1] + 0.05 * rows.codes.shape[1]
        if rows.onehot is not None:
            is_sparse = sparse.issparse(rows.onehot)
            cost += 3 + (len(rows.layout.categorical) if is_sparse else 0.07 * rows.onehot.shape[1])
        return cost + 1.5 * (self.form.profile == DECAY)

    def weighted(self, rows: Rows) -> tuple[Rows, np.ndarray]:
        """The rows with weights folded into numbers and one-hot columns, and the codes' runs."""
        numbers, codes, onehot, runs = _column_weights(self, rows.layout)
        if self.columns is None and not self.weights and self.cat_weight == 1:
            return rows, runs
        factors = numbers if self.form.measure == ABSOLUTE else np.sqrt(numbers)
        return replace(
            rows,
            numbers=rows.numbers.compress(numbers > 0, axis=1) * factors[numbers > 0],
            codes=rows.codes.compress(codes > 0, axis=1),
            onehot=None if rows.onehot is None else _scale_columns(rows.onehot, np.sqrt(onehot)),
        ), runs

    def _is_wide(self, rows: Rows) -> bool:
        return rows.numbers.shape[1] >= _WIDE and self.form.measure != ABSOLUTE

    def _block(self, form: Form, a: Rows, b: Rows, dtype: Any) -> np.ndarray:
        (a, runs), (b, _) = self.weighted(a), self.weighted(b)
        out = aligned((len(a), len(b)), dtype)
        a_numbers, b_numbers = a.numbers, b.numbers
        a_norms, b_norms = a.onehot_norms, b.onehot_norms
        pairs = [] if a.onehot is None else [(a.onehot, b.onehot)]
        if self._is_wide(a) and _expands_safely(form, a, b):
            pairs.append((a_numbers, b_numbers))
            a_numbers, b_numbers = a_numbers[:, :0].copy(), b_numbers[:, :0].copy()
            a_norms, b_norms = a_norms + a.number_norms, b_norms + b.number_norms
        if pairs:
            _multiply(pairs, out)
            a_norms, b_norms = a_norms.astype(dtype), np.pad(b_norms.astype(dtype), (0, LANES))
        else:
            a_norms = b_norms = np.empty(0, dtype)
        a_numbers = a_numbers.astype(dtype, copy=False)
        a_codes, b_codes = _common_codes(a, b)

        def run(i: slice) -> None:
            sides = a_numbers[i], a_codes[i], b_numbers, b_codes, a_norms[i], b_norms
            panels = _panels(padded(len(b)) // LANES, a_numbers, a_codes)
            loops.fill_block(form, runs, *sides, *panels, np.zeros(LANES, dtype), out[i])

        spread(run, len(a), len(b) * self.cost(a))
        return out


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


def _multiply(pairs: list[tuple[Any, Any]], out: np.ndarray) -> None:
    """out = Σ a·bᵀ."""
    for count, (a, b) in enumerate(pairs):
        a, b = a.astype(out.dtype, copy=False), b.astype(out.dtype, copy=False)
        if sparse.issparse(a):  # always the first pair
            (short, long), into = ((b, a), out) if len(out) >= out.shape[1] else ((a, b), out.T)
            step = max(1, min(256, 2**21 // a.shape[1]))
            for left in range(0, short.shape[0], step):
                into[:, left : left + step] = long @ short[left : left + step].T.toarray(order="C")
        elif count:
            out += a @ b.T
        else:
            np.matmul(a, b.T, out=out)


def _scale_columns(matrix: Any, factors: np.ndarray) -> Any:
    return matrix @ sparse.diags_array(factors) if sparse.issparse(matrix) else matrix * factors


def _common_codes(a: Rows, b: Rows) -> tuple[np.ndarray, np.ndarray]:
    if a.numbers.shape[1] != b.numbers.shape[1] or a.codes.shape[1] != b.codes.shape[1]:
        shapes = [(rows.numbers.shape[1], rows.codes.shape[1]) for rows in (a, b)]
        raise ValueError(f"Expected equal (number, code) widths, got {shapes[0]} and {shapes[1]}.")
    dtype = np.promote_types(a.codes.dtype, b.codes.dtype)
    return a.codes.astype(dtype, copy=False), b.codes.astype(dtype, copy=False)


def _panels(count: int, *sides: np.ndarray) -> list[np.ndarray]:
    return [aligned((count, side.shape[1], LANES), side.dtype) for side in sides]
