"""What all estimators share: the way from a DataFrame to encoded rows and a kernel."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, ClassVar, get_args

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from hetk_cli.data.table import Column
from hetk_cli.encoding.encoder import Encoding, EncodingName
from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.scaling import Scaling
from hetk_cli.encoding.schema import Schema
from hetk_cli.encoding.targets import Targets
from hetk_cli.errors import InputError
from hetk_cli.kernels.base import Kernel
from hetk_cli.kernels.cpu.threads import limit_threads
from hetk_cli.kernels.specs import KERNELS, from_spec, parameters_of
from hetk_cli.models.inputs import as_frame, as_vector, column_names, has_names

POSITIVE = Interval(Real, 0, None, closed="neither")
NOT_NEGATIVE = Interval(Real, 0, None, closed="left")
COUNT = Interval(Integral, 1, None, closed="left")


@dataclass(kw_only=True, eq=False, repr=False)
class KernelEstimator(BaseEstimator):
    """The parameters of the kernel and the encoding.

    kernel: `linear`, `poly`, `rbf`, `laplace` or `delta`; or a `Kernel` or its spec, which brings
        its own parameters.
    gamma: by default 1 for `poly`, and one over the mean distance for `rbf` and `laplace`.
    weights, cat_weight: a weight for named columns, and for the other categorical ones.
    encoding: `hetero`, `ohe` or `target`. `smoothing` and `cross_fit` apply to the last.
    scaling: of numbers: `standard`, `minmax` or `none`.
    categorical: columns that are categories although their dtype is numeric.
    n_jobs: threads; by default, every core.
    """

    kernel: str | Kernel | Mapping[str, Any] = "rbf"
    gamma: float | str | None = None
    degree: int = 3
    coef0: float = 0.0
    weights: Mapping[str, float] | None = None
    cat_weight: float = 1.0
    encoding: EncodingName = "hetero"
    scaling: Scaling = "standard"
    smoothing: float = 10.0
    cross_fit: bool = True
    categorical: Any = None
    n_jobs: int | None = None
    random_state: Any = 0

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "kernel": [StrOptions(set(KERNELS)), Kernel, dict],
        "gamma": [POSITIVE, StrOptions({"scale"}), None],
        "degree": [COUNT],
        "coef0": [NOT_NEGATIVE],
        "weights": [dict, None],
        "cat_weight": [NOT_NEGATIVE],
        "encoding": [StrOptions(set(get_args(EncodingName)))],
        "scaling": [StrOptions(set(get_args(Scaling)))],
        "smoothing": [NOT_NEGATIVE],
        "cross_fit": ["boolean"],
        "categorical": ["array-like", str, None],
        "n_jobs": [Integral, None],
        "random_state": ["random_state"],
    }

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _targets(self, y: np.ndarray) -> Targets:
        raise NotImplementedError

    def _learn_encoding(self, X: Any, y: Any, groups: Any) -> tuple[Rows, Targets]:
        frame = as_frame(X)
        targets = Targets(np.zeros(len(frame)))
        if y is not None:
            targets = self._targets(as_vector(y, "y", len(frame)))
        if groups is not None:
            _, members = np.unique(as_vector(groups, "groups", len(frame)), return_inverse=True)
            targets = replace(targets, groups=members)
        self.n_features_in_ = frame.shape[1]
        if has_names(X):
            self.feature_names_in_ = np.asarray(frame.columns, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        self.columns_: tuple[Column, ...] = ()  # how a file's columns were typed, if it was one
        self.schema_ = Schema.of(frame, column_names(self.categorical, frame))
        encoding = Encoding(
            self.encoding, self.scaling, self.smoothing, self.cross_fit, self._seed()
        )
        self.encoder_, rows = encoding.fit(self.schema_.rows(frame), targets)
        self.kernel_ = self._chosen_kernel().scaled_to(rows)
        return rows, targets

    def _encode(self, X: Any) -> Rows:
        check_is_fitted(self)
        frame, names = as_frame(X), getattr(self, "feature_names_in_", None)
        if names is None or not has_names(X):
            if frame.shape[1] != self.n_features_in_:
                raise InputError(
                    f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                    f"{self.n_features_in_} features as input."
                )
            positions = [f"x{k}" for k in range(frame.shape[1])]
            frame = frame.set_axis(positions if names is None else names, axis=1)
        if self.columns_:
            from hetk_cli.data.batches import typed_frame

            frame = typed_frame(frame, self.columns_)
        return self.encoder_.transform(self.schema_.rows(frame))

    def _chosen_kernel(self) -> Kernel:
        if isinstance(self.kernel, Kernel):
            return self.kernel
        if not isinstance(self.kernel, str):
            return from_spec(self.kernel)
        given = {name: getattr(self, name, None) for name in parameters_of(self.kernel)}
        return KERNELS[self.kernel](**{k: v for k, v in given.items() if v not in (None, "scale")})

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _threads(self) -> AbstractContextManager[None]:
        return limit_threads(self.n_jobs) if self.n_jobs and self.n_jobs > 0 else nullcontext()
