"""Real one-hot matrices and kernels on them. Nothing here uses our encoders or kernels."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

_SCALERS = {"standard": StandardScaler, "minmax": MinMaxScaler, "none": lambda: "passthrough"}
_UNSEEN = -2  # pandas gives missing values the code -1


def one_hot(features: pd.DataFrame, train: np.ndarray, scaling: str) -> Any:
    """Every row as a CSR matrix, by what the `train` rows teach. Unseen levels get an axis."""
    parts = [sparse.csr_matrix((len(features), 0))]
    numbers = features.select_dtypes(exclude="category").apply(_as_number)
    numbers = numbers.loc[:, numbers.iloc[train].notna().any()].to_numpy(np.float64)
    if numbers.size:
        scaler = make_pipeline(_SCALERS[scaling](), SimpleImputer()).fit(numbers[train])
        parts.append(sparse.csr_matrix(scaler.transform(numbers)))
    for _, column in features.select_dtypes("category").items():
        codes = column.cat.codes.to_numpy(np.int64)
        seen = np.unique(codes[train])
        known = np.where(np.isin(codes, seen), codes, _UNSEEN)
        parts.append(OneHotEncoder(categories=[[_UNSEEN, *seen]]).fit_transform(known[:, None]))
    return sparse.hstack(parts, format="csr")


def numpy_kernel(a: Any, b: Any, kernel: str, gamma: float, degree: int, coef0: float) -> Any:
    """The kernel between the rows of two matrices, worked out in place in the one result."""
    values = (a @ b.T).toarray() if sparse.issparse(a) else a @ b.T.copy()
    if kernel == "poly":
        values *= gamma
        values += coef0
        values **= degree
    elif kernel == "rbf":
        values *= 2
        values -= _squared_norms(a)[:, None]
        values -= _squared_norms(b)
        values *= gamma
        np.exp(values, out=values)
    return values


def _squared_norms(matrix: Any) -> np.ndarray:
    if sparse.issparse(matrix):
        return np.ravel(matrix.power(2).sum(axis=1))
    return np.einsum("ij,ij->i", matrix, matrix)


def _as_number(column: pd.Series) -> pd.Series:
    if column.dtype.kind != "M":
        return column
    return (column - pd.Timestamp(0).as_unit("s")).dt.total_seconds() / 86_400
