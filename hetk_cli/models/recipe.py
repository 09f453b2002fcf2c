"""What a model is, before it has seen a row."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from hetk_cli.encoding.base import Encoding, Native
from hetk_cli.encoding.rows import Rows
from hetk_cli.errors import InputError
from hetk_cli.kernels.base import Kernel, elementary_parts
from hetk_cli.kernels.elementary import Delta, Laplace, Radial
from hetk_cli.kernels.specs import from_spec, to_spec
from hetk_cli.models.learners.base import Learner
from hetk_cli.models.postprocessing_options import Postprocessing
from hetk_cli.parameters import Parameter, Positive, changed_parameters, parameters_of
from hetk_cli.parts import ENCODINGS, KERNELS, LEARNERS

GAMMA_SCALE = Parameter("gamma_scale", Positive, 1.0)
ALIASES = {"n_neighbors": "k", "random_state": "seed"}  # scikit-learn's names for ours
_SEED = Parameter("random_state", Annotated[int, Field(ge=0, lt=2**32)], 0)


@dataclass(frozen=True)
class Recipe:
    """A grid's candidate, an estimator's parameters and `--param` all become one of these.

    `gamma_scale` multiplies any gamma that the kernel leaves open.
    """

    encoding: Encoding
    learner: Learner
    kernel: Any  # a `Kernel`, or `None` for a learner with its `own_encoding`
    gamma_scale: float = 1.0
    seed: int = 0
    postprocessing: Postprocessing = field(default_factory=Postprocessing)

    @classmethod
    def of(cls, given: Mapping[str, Any], classifies: bool | None = None) -> "Recipe":
        """From parameters by name. Each part takes those that it declares, and no others.

        Given `classifies`, parameters that mean nothing for that task are left at their defaults.
        """
        given = {ALIASES.get(name, name): value for name, value in given.items()}
        model = LEARNERS.known(given.get("model", "svm"))
        learner = _built(LEARNERS[model], given, classifies)
        seed = _SEED.checked(given.get("seed", 0))
        postprocessing = _built(Postprocessing, given, classifies)
        if classifies is False and not learner.regresses:
            raise InputError(f"{model} cannot do a regression. Choose another --model.")
        if learner.own_encoding:
            return cls(Native(), learner, None, seed=seed, postprocessing=postprocessing)
        kind = ENCODINGS[ENCODINGS.known(given.get("encoding", "hetero"))]
        encoding, kernel = _built(kind, given, classifies), _kernel(given, classifies)
        if learner.needs_distance and not isinstance(kernel, Radial):
            raise InputError(f"{model} needs a distance. Use the rbf or the laplace kernel.")
        if not any(isinstance(part, Laplace) for part in elementary_parts(kernel)):
            encoding = encoding.for_squares()
        if any(isinstance(part, Delta) for part in elementary_parts(kernel)):
            encoding = encoding.for_matching()
        gamma_scale = GAMMA_SCALE.checked(given.get("gamma_scale", 1))
        return cls(encoding, learner, kernel, gamma_scale, seed, postprocessing)

    @property
    def model(self) -> str:
        return LEARNERS.name_of(self.learner) or type(self.learner).__name__

    @property
    def encoding_name(self) -> str:
        return self.learner.own_encoding or str(ENCODINGS.name_of(self.encoding))

    @property
    def method(self) -> str:
        return f"{self.model} · {self.encoding_name}"

    @property
    def revision(self) -> int:
        """Rises with each change to how this recipe is fitted."""
        return self.learner.revision + self.encoding.revision

    def cautions(self, raw: Rows) -> list[str]:
        """Warnings about whatever its parts will overlook in these rows."""
        return [*self.encoding.cautions(raw), *self.learner.cautions(raw)]

    def ignored(self, names: Iterable[str]) -> list[str]:
        """Those of these parameters that none of its parts declares."""
        used = {*parameters_of(type(self.learner)), *parameters_of(type(self.encoding))}
        used |= set() if self.learner.own_encoding else {"encoding", "kernel"}
        return [name for name in names if name not in used]

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """What `of` needs to make this recipe again, as plain data and without defaults."""
        own = {"model": self.model} | changed_parameters(self.learner) | {"seed": self.seed}
        own |= changed_parameters(self.postprocessing)
        if self.learner.own_encoding:
            return own
        spec = to_spec(self.kernel)
        own |= spec if KERNELS.name_of(self.kernel) else {"kernel": spec}
        own |= {"encoding": self.encoding_name} | changed_parameters(self.encoding)
        return own | ({"gamma_scale": self.gamma_scale} if self.gamma_scale != 1 else {})

    def __str__(self) -> str:
        shown = {"model": self.model, "encoding": self.encoding_name} | self.parameters
        return ", ".join(f"{name}={value}" for name, value in shown.items() if value is not None)

    def settled(self, rows: Rows, weights: np.ndarray | None = None) -> "Recipe":
        """With any open gamma taken from the spread of these encoded rows."""
        if (kernel := self.kernel) is None:
            return self
        if self.encoding.sets_gamma and isinstance(kernel, Radial) and kernel.gamma is None:
            kernel = replace(kernel, gamma=self.gamma_scale)
        kernel = kernel.scaled_to(replace(rows, row_weights=weights), self.gamma_scale)
        return replace(self, kernel=kernel, gamma_scale=1.0)


def all_parameters() -> dict[str, Parameter]:
    """Every parameter that some encoding, learner or kernel declares."""
    kinds = (*LEARNERS.values(), *KERNELS.values(), *ENCODINGS.values())
    declared = {name: each for kind in kinds for name, each in parameters_of(kind).items()}
    return declared | {GAMMA_SCALE.name: GAMMA_SCALE}


def parameters_of_kernels() -> list[str]:
    return list(dict.fromkeys(name for kind in KERNELS.values() for name in parameters_of(kind)))


def kernel_parameters(kernel: Any) -> list[str]:
    """Those that may stand beside a kernel's name or spec."""
    if not isinstance(kernel, str):
        return [GAMMA_SCALE.name]
    if kernel not in KERNELS:  # the user's own, whose parameters are not known until it is imported
        return [*parameters_of_kernels(), GAMMA_SCALE.name, "params"]
    own = list(parameters_of(KERNELS[kernel]))
    return [*own, GAMMA_SCALE.name] if is_radial(kernel) else own


def is_radial(kernel: Any) -> bool:
    return isinstance(kernel, str) and kernel in KERNELS and issubclass(KERNELS[kernel], Radial)


def _built(kind: Any, given: Mapping[str, Any], classifies: bool | None) -> Any:
    suited = (name for name, each in parameters_of(kind).items() if each.suits(classifies))
    return kind(**{name: given[name] for name in suited if given.get(name) is not None})


def _kernel(given: Mapping[str, Any], classifies: bool | None) -> Kernel:
    """A `Kernel` or a spec brings its own parameters."""
    kernel = given.get("kernel", "rbf")
    if isinstance(kernel, str):
        return _built(KERNELS[KERNELS.known(kernel)], given, classifies)
    return kernel if isinstance(kernel, Kernel) else from_spec(kernel)
