"""Exact, fast kernel methods for mixed tables. Exports load on first use: `--help` stays quick."""

from importlib import import_module
from typing import Any

from hetk_cli.persistence.earlier_pickles import install_finder

__version__ = "0.4.0"

install_finder()

_EXPORTS = {
    "data.frames": ["read_table"],
    "estimators.transformer": ["HeterogeneousKernel"],
    "estimators.kernel_models": [
        "KernelSVC",
        "KernelSVR",
        "KernelRidge",
        "KernelRidgeClassifier",
        "KernelLogisticRegression",
        "KernelKNeighborsClassifier",
        "KernelKNeighborsRegressor",
    ],
    "estimators.auto": ["AutoKernelClassifier", "AutoKernelRegressor"],
    "estimators.survival": ["AutoKernelSurvival"],
    "estimators.saving": ["load_model", "save_model"],
    "export.saving": ["export_model"],
    "notebook": ["gridsearch"],
    "evaluation.results": ["evaluate"],
    "explanation.results": ["explain"],
    "monitoring.results": ["drift"],
    "kernels.base": ["Kernel"],
    "kernels.elementary": ["Linear", "Polynomial", "RBF", "Laplace", "Delta"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hetk_cli' has no attribute '{name}'")
    return getattr(import_module(f"hetk_cli.{_HOMES[name]}"), name)


def _blank_estimator(name: str) -> Any:
    """Pickles name this function and an export, so that they depend on no module's name."""
    return object.__new__(__getattr__(name))


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
