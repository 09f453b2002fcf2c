"""Factors and inverses of positive definite float32 matrices, in place.

SciPy's own wrappers hold the interpreter's lock and copy any part of a matrix, so BLAS and LAPACK
are called directly. They read by columns: our lower triangle is their upper one.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np

_LEAF = 64
_LOWER = np.tri(_LEAF, dtype=np.float32)


def invert_root(matrix: np.ndarray) -> np.ndarray:
    """Overwrite LLᵀ, of which only the lower triangle is read, with the lower triangular L⁻¹.

    Halving the matrix turns nearly all work into matrix products: twice as fast as LAPACK's way.
    """
    size = len(matrix)
    if size <= _LEAF:
        _lapack("spotrf", b"U", size, matrix)
        _lapack("strtri", b"U", b"N", size, matrix)
        matrix *= _LOWER[:size, :size]
        return matrix
    half = (size + 31) // 32 * 16
    first, below, second = matrix[:half, :half], matrix[half:, :half], matrix[half:, half:]
    shape = half, size - half
    invert_root(first)
    _call("blas", "strmm", b"L", b"U", b"T", b"N", *shape, 1.0, first, below)
    _call("blas", "ssyrk", b"U", b"T", size - half, half, -1.0, below, 1.0, second)
    invert_root(second)
    _call("blas", "strmm", b"L", b"U", b"N", b"N", *shape, 1.0, first, below)
    _call("blas", "strmm", b"R", b"U", b"N", b"N", *shape, -1.0, second, below)
    matrix[:half, half:] = 0
    return matrix


def inverse(matrix: np.ndarray) -> np.ndarray:
    """The whole inverse. `matrix` is spoilt."""
    _lapack("slauum", b"U", len(matrix), invert_root(matrix))
    whole = matrix + matrix.T
    np.fill_diagonal(whole, matrix.diagonal())
    return whole


def cholesky(matrix: np.ndarray) -> np.ndarray:
    """Overwrite the lower triangle of LLᵀ with L."""
    _lapack("spotrf", b"U", len(matrix), matrix)
    return matrix


def solve_lower(lower: np.ndarray, matrix: np.ndarray, transposed: bool = False) -> np.ndarray:
    """Overwrite `matrix` with L⁻¹ or L⁻ᵀ times it."""
    if matrix.size:
        form = b"R", b"U", b"T" if transposed else b"N", b"N"
        _call("blas", "strsm", *form, *matrix.shape[::-1], 1.0, lower, matrix)
    return matrix


def subtract_square(matrix: np.ndarray, V: np.ndarray) -> None:
    """Subtract VVᵀ from the lower triangle."""
    if V.size:
        _call("blas", "ssyrk", b"U", b"T", *V.shape, -1.0, V, 1.0, matrix)


def _lapack(name: str, *arguments: Any) -> None:
    failure = ctypes.c_int()
    _call("lapack", name, *arguments, ctypes.byref(failure))
    if failure.value:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")


def _call(library: str, name: str, *arguments: Any) -> None:
    """A matrix stands for two arguments: its address, and the step from one row to the next."""
    pointers: list[Any] = []
    for each in arguments:
        if isinstance(each, np.ndarray):
            assert each.dtype == np.float32 and (each.shape[1] == 1 or each.strides[1] == 4)
            step = max(each.strides[0] // 4, each.shape[1])
            pointers += [each.ctypes.data, ctypes.byref(ctypes.c_int(step))]
        elif isinstance(each, int):
            pointers.append(ctypes.byref(ctypes.c_int(each)))
        elif isinstance(each, float):
            pointers.append(ctypes.byref(ctypes.c_float(each)))
        else:
            pointers.append(each)
    _routine(library, name, len(pointers))(*pointers)


@cache
def _routine(library: str, name: str, arguments: int) -> Any:
    from numba.extending import get_cython_function_address  # a prediction may need no compiler

    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)
