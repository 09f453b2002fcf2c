"""Writes reference.md, beside this file, from the docstrings of what `hetk` exports."""

import inspect
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import hetk_cli
from hetk_cli.estimators.docstrings import shared_parameters

PAGE = Path(__file__).with_name("reference.md")

_INTRODUCTION = """# Python reference

This page is built from the docstrings, which `help()` shows too. [Python](python.md) is the guide.
Import every name from `hetk`. An estimator's parameters are all keywords."""

_FUNCTIONS = (
    *("read_table", "gridsearch", "evaluate", "explain", "drift"),
    *("save_model", "load_model", "export_model"),
)
_ESTIMATORS = [name for name in hetk_cli.__all__ if "Kernel" in name and name != "Kernel"]
_KERNELS = ("Linear", "Polynomial", "RBF", "Laplace", "Delta")
# Each method, with an estimator that has it, and all that do in words.
_METHODS = [
    ("AutoKernelClassifier", "Classifiers and regressors", ["fit"]),
    ("AutoKernelClassifier", "Classifiers", ["predict", "predict_proba", "decision_function"]),
    ("AutoKernelRegressor", "Regressors", ["predict", "predict_interval", "predict_quantiles"]),
    ("AutoKernelRegressor", "Forecasts", ["forecast"]),
    ("AutoKernelSurvival", "A time to an event", ["predict_survival"]),
    ("HeterogeneousKernel", "The kernel on its own", ["fit", "transform"]),
]


def page() -> str:
    """The whole reference, as Markdown."""
    return "\n\n".join([_INTRODUCTION, *_estimators(), *_methods(), *_others()]) + "\n"


def _estimators() -> Iterator[str]:
    """Parameters that several estimators share are described once."""
    yield "## Estimators"
    groups: dict[str, str] = {}
    for name in sorted(_ESTIMATORS):
        estimator = getattr(hetk_cli, name)
        docstring = inspect.getdoc(estimator) or ""
        shared = shared_parameters(estimator)
        for text in shared.values():
            docstring = docstring.replace(f"\n{text}", "")
        groups |= shared
        yield f"### {name}"
        yield from _sections(docstring)
        links = (f"[{title}](#{title.lower().replace(' ', '-')})" for title in shared)
        yield f"It shares: {', '.join(links)}."
    yield "## Shared parameters"
    for title, text in groups.items():
        yield f"### {title}"
        yield _table(text, heading="parameter")


def _methods() -> Iterator[str]:
    yield "## Methods"
    for estimator, title, names in _METHODS:
        yield f"### {title}"
        for name in names:
            method = getattr(getattr(hetk_cli, estimator), name)
            yield f"#### `{_call(name, method)}`"
            yield from _sections(inspect.getdoc(method) or "")


def _others() -> Iterator[str]:
    for title, names in ("Functions", _FUNCTIONS), ("Kernels", _KERNELS):
        yield f"## {title}"
        for name in names:
            export = getattr(hetk_cli, name)
            yield f"### `{_call(name, export)}`"
            yield from _sections(inspect.getdoc(export) or "")


def _call(name: str, function: Any) -> str:
    """The signature, without annotations and `self`."""
    given = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in given if each.name != "self"]
    return f"{name}{inspect.Signature(bare)}"


def _sections(docstring: str) -> Iterator[str]:
    """The summary of a docstring in NumPy's style, and then each section that has content."""
    summary, *rest = re.split(r"^(\w+)\n-{3,}$", docstring, flags=re.MULTILINE)
    yield summary.strip()
    for title, text in list(pairwise(rest))[::2]:
        if title == "Examples":
            yield f"```pycon\n{text.strip()}\n```"
        elif text.strip():
            yield _table(text, heading="parameter" if title == "Parameters" else "returns")


def _table(text: str, heading: str) -> str:
    """A line for each `name : type` and the indented description under it."""
    lines = [f"| {heading} | type | meaning |", "|---|---|---|"]
    for head, description in re.findall(r"^(\S.*)\n((?: +.*\n?)+)", text, flags=re.MULTILINE):
        name, _, kind = head.partition(" : ")
        lines.append(f"| `{name}` | {kind} | {' '.join(description.split())} |")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
