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
    numeric = features.select_dtypes(exclude="category")
    days = {name: _days(numeric[name]) for name, own in numeric.dtypes.items() if own.kind == "M"}
    numbers = numeric.assign(**days).to_numpy(np.float64)
    numbers = numbers[:, ~np.isnan(numbers[train]).all(axis=0)]
    if numbers.size:
        scaler = make_pipeline(_SCALERS[scaling](), SimpleImputer()).fit(numbers[train])
        parts.append(sparse.csr_matrix(scaler.transform(numbers)))
    codes = [column.array.codes for _, column in features.select_dtypes("category").items()]
    if codes:
        seen = [np.unique(own[train]) for own in codes]
        known = [
            np.where(np.isin(own, met), own, _UNSEEN) for own, met in zip(codes, seen, strict=True)
        ]
        encoder = OneHotEncoder(categories=[[_UNSEEN, *met] for met in seen])
        parts.append(encoder.fit_transform(np.column_stack(known)))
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


def _days(column: pd.Series) -> pd.Series:
    return (column - pd.Timestamp(0).as_unit("s")).dt.total_seconds() / 86_400
