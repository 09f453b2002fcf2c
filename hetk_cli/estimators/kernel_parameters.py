"""The parameters of the estimators whose kernel the user chooses."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hetk_cli.kernels.base import Kernel


@dataclass(kw_only=True, eq=False, repr=False)
class KernelParameters:
    """Parameters of the kernel.

    kernel : str, Kernel or dict, default="rbf"
        "linear", "poly", "rbf", "laplace" or "delta"; or a `Kernel` or its spec, which brings its
        own parameters.
    gamma : float or "scale", default=None
        By default 1 for "poly"; for "rbf" and "laplace", `gamma_scale` over the mean distance
        between rows. "scale" is scikit-learn's value for the one-hot matrix.
    gamma_scale : float, default=1.0
        Multiplies a `gamma` that is left open.
    degree : int, default=3
        The power of "poly".
    coef0 : float, default=0.0
        The constant of "poly".
    weights : dict, default=None
        A weight for each column that it names.
    cat_weight : float, default=1.0
        The weight of the other categorical columns.
    encoding : str, default="hetero"
        "hetero", "ohe", "target" or "learnt".
    scaling : str, default="standard"
        Of numbers: "standard", "minmax" or "none".
    smoothing : float, default=10.0
        In target encoding, the rows' worth of the overall mean that joins each level.
    cross_fit : bool, default=True
        In target encoding, encode the training rows out of fold.
    """

    kernel: str | Kernel | Mapping[str, Any] = "rbf"
    gamma: float | str | None = None
    gamma_scale: float = 1.0
    degree: int = 3
    coef0: float = 0.0
    weights: Mapping[str, float] | None = None
    cat_weight: float = 1.0
    encoding: str = "hetero"
    scaling: str = "standard"
    smoothing: float = 10.0
    cross_fit: bool = True
