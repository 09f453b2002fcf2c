"""Opens the pickles of hetk 0.1.0, which name each class by the module that it was in then.

Pickle imports that module and asks it for the class. So each of them exists as an empty module,
which answers from the table of tags. Importing `hetk_cli` installs the finder of those modules.
"""

import dataclasses
import sys
from collections.abc import Callable
from functools import cache
from importlib.machinery import ModuleSpec
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

import hetk_cli

# The modules that no longer exist. Their submodules count too.
_EARLIER_MODULES = (
    *("learnt", "encoding.targets", "encoding.units", "kernels.combined", "kernels.cpu.learnt"),
    *("models.compact", "models.distribution", "models.estimators", "models.examples"),
    *("models.features", "models.final_fit", "models.fitted", "models.network", "models.ngrams"),
    *("models.postprocessing", "models.training", "models.validation", "solvers.limits"),
)
# The classes that those pickles hold besides the parts of a model file, and where they are now.
_OTHER_CLASSES = {
    "Auto": "auto.learner",
    "Learnt": "auto.gp.encoding",
    "Postprocessing": "models.postprocessing_options",
    "Multiple": "kernels.base",
    "Product": "kernels.base",
    "Sum": "kernels.base",
    # An estimator whose intervals were still to be learnt took its training rows along.
    "Deferred": "estimators.deferred",
    "FinalFit": "fitting.final_fit",
    "TrainingSet": "fitting.training",
    "Targets": "targets.targets",
    "Split": "targets.units",
    "Deadline": "runtime.limits",
}
_CACHES = ("Points", "Repeats", "Terms", "Units")  # of cached properties, which refill on use


class _Discarded:
    def __new__(cls, *fields: Any) -> "_Discarded":
        return super().__new__(cls)


class _Finder:
    """A finder and a loader, as `importlib` describes them."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if any(f"{name}.".startswith(f"hetk_cli.{module}.") for module in _EARLIER_MODULES):
            return ModuleSpec(name, loader=self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        module.__getattr__ = _class_named  # type: ignore[method-assign]


def install_finder() -> None:
    """It comes last, so it is asked only for a module that does not exist."""
    sys.meta_path.append(_Finder())


@cache
def _class_named(name: str) -> type:
    """The class that pickle is to make an object of, and to give the object's earlier state."""
    from hetk_cli.persistence.tags import TAGS

    if name in _CACHES:
        return _Discarded
    if name in hetk_cli.__all__:
        return _becoming(getattr(hetk_cli, name), _restore_estimator)
    if name in _OTHER_CLASSES:
        cls = resolve_name(f"hetk_cli.{_OTHER_CLASSES[name]}:{name}")
    elif name in TAGS:
        cls = TAGS[name]
    else:
        raise AttributeError(name)
    if issubclass(cls, tuple):  # which is made from its items, and has no state
        return cls
    return _becoming(cls, _RESTORERS.get(name, _restore_fields))


def _becoming(cls: type, restore: Callable[[Any, dict[str, Any]], None]) -> type:
    """A subclass whose objects turn into ones of `cls` when they are given their state."""

    def set_state(self: Any, state: dict[str, Any]) -> None:
        object.__setattr__(self, "__class__", cls)  # a frozen dataclass refuses the plain way
        restore(self, state)

    return type(cls.__name__, (cls,), {"__setstate__": set_state})


def _restore_fields(part: Any, state: dict[str, Any]) -> None:
    """Build the part anew, so that it gets the defaults of new fields and no stale cache."""
    names = {field.name for field in dataclasses.fields(part) if field.init}
    vars(part).update(vars(type(part)(**{name: state[name] for name in names & state.keys()})))


def _restore_targets(targets: Any, state: dict[str, Any]) -> None:
    from hetk_cli.targets.registry import kind_of

    _restore_fields(targets, state | {"kind": kind_of(state["classes"], state["likelihood"])})


def _restore_estimator(estimator: Any, state: dict[str, Any]) -> None:
    """Models then kept their training rows' cells. Today's `keep_rows` says so for them."""
    if hasattr(estimator, "keep_rows"):
        state["keep_rows"] = "fitted_" in state and state["fitted_"].has_cells
    if "feature_names_in_" in state:
        state.setdefault("_names", list(state["feature_names_in_"]))
    vars(estimator).update({"_names": None} | state)


_RESTORERS: dict[str, Callable[[Any, dict[str, Any]], None]] = {
    "Targets": _restore_targets,
    "Deadline": lambda deadline, state: deadline.__init__(state["_seconds"]),
    "Deferred": lambda deferred, state: deferred.__init__(state["_final_fit"], state["_rows"]),
}
