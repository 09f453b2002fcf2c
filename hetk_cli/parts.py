"""The encodings, models, kernels and likelihoods, each listed once, under its users' name.

Configs, flags, result tables, model files and tests all read these lists. A part is imported when
it is first used, so `--help` stays quick.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from pkgutil import resolve_name
from typing import Any

from hetk_cli.errors import InputError, suggestion

_imported = cache(resolve_name)


class Parts(Mapping[str, Any]):
    """Classes by name. `homes` says where each one is, as `module:Class`."""

    def __init__(self, what: str, **homes: str) -> None:
        self.what = what
        self.homes = homes

    def __getitem__(self, name: str) -> Any:
        return _imported(self.homes[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self.homes)

    def __len__(self) -> int:
        return len(self.homes)

    def known(self, name: object) -> str:
        """`name`, or an error that offers the nearest."""
        if not isinstance(name, str) or name not in self.homes:
            raise InputError(f"Unknown {self.what} '{name}'. {suggestion(name, self)}")
        return name

    def name_of(self, part: object) -> str | None:
        """The name under which the part's class is listed, if it is."""
        home = f"{type(part).__module__}:{type(part).__qualname__}"
        return next((name for name, each in self.homes.items() if each == home), None)


ENCODINGS = Parts(
    "encoding",
    hetero="hetk_cli.encoding.base:Hetero",
    ohe="hetk_cli.encoding.one_hot:OneHot",
    target="hetk_cli.encoding.target_means:TargetMeans",
    learnt="hetk_cli.auto.gp.encoding:Learnt",
)
LEARNERS = Parts(
    "model",
    svm="hetk_cli.models.learners.svm:SVM",
    ridge="hetk_cli.models.learners.smooth:Ridge",
    logistic="hetk_cli.models.learners.smooth:Logistic",
    knn="hetk_cli.models.learners.neighbours:KNN",
    boosting="hetk_cli.models.learners.boosting:Boosting",
    auto="hetk_cli.auto.learner:Auto",
)
LIKELIHOODS = Parts(
    "likelihood",
    gaussian="hetk_cli.targets.numbers:Number",
    poisson="hetk_cli.targets.numbers:Count",
    tweedie="hetk_cli.targets.numbers:Amount",
    student="hetk_cli.targets.numbers:NumberWithOutliers",
)
KERNELS = Parts(
    "kernel",
    linear="hetk_cli.kernels.elementary:Linear",
    poly="hetk_cli.kernels.elementary:Polynomial",
    rbf="hetk_cli.kernels.elementary:RBF",
    laplace="hetk_cli.kernels.elementary:Laplace",
    delta="hetk_cli.kernels.elementary:Delta",
)
