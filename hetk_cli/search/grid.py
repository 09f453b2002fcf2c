"""A config's grid becomes the list of candidates for one table."""

import json
import math
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import Any

from hetk_cli.config.base import find_config, load_config
from hetk_cli.config.search import MOST_CANDIDATES, GridEntry, SearchConfig
from hetk_cli.data.table import Table
from hetk_cli.errors import InputError
from hetk_cli.kernels.specs import KERNELS, parameters_of
from hetk_cli.models.learners import LEARNERS
from hetk_cli.models.metrics import CLASS_METRICS, PROBABILITY_METRICS, REGRESSION_METRICS

# The columns that describe a candidate in the result tables.
PARAMETERS = ("encoding", "model", *list(GridEntry.model_fields)[1:])
KERNEL_PARAMETERS = {name for kernel in KERNELS for name in parameters_of(kernel)}
_DISTANCES = ("rbf", "laplace")

Candidate = dict[str, Any]  # flat: a combined `kernel`, `weights` and `columns` are JSON text


@cache
def default_search() -> SearchConfig:
    return load_config(SearchConfig, find_config(None, "table.yaml"), {})


def candidates(config: SearchConfig, table: Table) -> list[Candidate]:
    """In grid order, within each encoding and model."""
    classifies = bool(table.classes)
    blocks = [
        _axes(config, entry, {"encoding": encoding, "model": model, "kernel": kernel}, classifies)
        for model in models_for(config, table)
        for encoding in (["native"] if model == "boosting" else config.encodings)
        for entry, kernel in _entries(config, model)
    ]
    if (size := sum(math.prod(map(len, axes.values())) for axes in blocks)) > MOST_CANDIDATES:
        raise InputError(
            f"The grid has {size:,} candidates for {table.name}; the limit is {MOST_CANDIDATES:,}. "
            "Search coarsely first, then around the winner."
        )
    distinct = {
        frozenset(candidate.items()): candidate
        for axes in blocks
        for candidate in _combinations(axes)
    }
    return list(distinct.values())


def models_for(config: SearchConfig, table: Table) -> list[str]:
    """Those asked for; else those that the grid names, or else implies by C, alpha, k or trees."""
    classifies = bool(table.classes)
    if not (models := config.models.choose(classifies)):
        by_path = {learner.path: name for name, learner in reversed(LEARNERS.items())}
        models = [
            model
            for entry in config.grid or ()
            for model in entry.model or [by_path[k] for k in entry.given if k in by_path] or ["svm"]
        ]
    limits = config.max_rows if models else default_search().max_rows | config.max_rows
    models = list(dict.fromkeys(models or default_search().models.choose(classifies) or ()))
    able = [name for name in models if classifies or LEARNERS[name].regressor_options is not None]
    if not able:
        raise InputError(
            f"{table.name} is a regression, which {models[0]} cannot do. Choose another --model, "
            "or pass --task classification."
        )
    return [name for name in able if len(table.target) <= limits.get(name, math.inf)] or able


def metric_for(config: SearchConfig, table: Table) -> str:
    valid = CLASS_METRICS if table.classes else REGRESSION_METRICS
    metric = config.metric.choose(bool(table.classes)) or ("auc" if table.classes else "r2")
    if metric not in valid:
        raise InputError(f"{metric} does not suit {table.name}. Choose from: {', '.join(valid)}.")
    for model in models_for(config, table):
        if metric in PROBABILITY_METRICS and not LEARNERS[model].has_probabilities:
            raise InputError(
                f"{metric} needs probabilities, which {model} does not give. "
                "Use --model logistic, knn or boosting, or another metric."
            )
    return metric


def _entries(config: SearchConfig, model: str) -> list[tuple[GridEntry, Any]]:
    """The entries for `model`, kernel by kernel. The default grid fills any gaps."""
    own, default = (
        [(e, kernel) for e in grid or () if e.serves(model) for kernel in e.kernel or ["rbf"]]
        for grid in (config.grid, default_search().grid)
    )
    if model == "boosting":
        return [(entry, None) for entry, _ in own or default]
    if model == "knn":
        own = [(entry, kernel) for entry, kernel in own if entry.model or kernel in _DISTANCES]
    if wanted := config.kernels or (None if own else default_search().kernels):
        lacking = [name for name in wanted if all(kernel != name for _, kernel in own)]
        own = [pair for pair in own if pair[1] in wanted] + [p for p in default if p[1] in lacking]
    if model == "knn" and (not own or any(kernel not in _DISTANCES for _, kernel in own)):
        raise InputError("k-NN needs a distance. Use the rbf or the laplace kernel.")
    return own


def _axes(
    config: SearchConfig, entry: GridEntry, fixed: dict[str, Any], classifies: bool
) -> dict[Any, list[Any]]:
    """The values of each parameter that applies. The weight of a column is keyed by a tuple."""
    model, kernel = fixed["model"], fixed["kernel"]
    learner = LEARNERS[model]
    defaults: dict[str, Any] = {learner.path: [learner.default]}
    if fixed["encoding"] == "target":
        defaults["smoothing"] = config.smoothing
    if config.centres and model != "boosting":
        defaults["centres"] = [config.centres]
    if kernel == "poly":
        defaults |= {"degree": [3], "coef0": [0.0]}
    if kernel in _DISTANCES and not entry.gamma:
        defaults["gamma_scale"] = [1.0]

    applies = {*defaults, *learner.options(classifies), *_kernel_keys(kernel)}
    given = entry.given | {key: value for key, value in defaults.items() if key not in entry.given}
    if "centres" in given and "centres" not in learner.options(classifies):
        raise InputError(f"Nyström centres suit ridge and logistic, not {model}. Change --model.")
    meant = {key for each in entry.kernel or ["rbf"] for key in _kernel_keys(each)}
    for key in (given.keys() & {*KERNEL_PARAMETERS, "gamma_scale"}) - meant:
        raise InputError(f"'{key}' does not apply to the kernel {kernel}. Remove it from the grid.")

    fixed = fixed | {"kernel": json.dumps(kernel) if isinstance(kernel, dict) else kernel}
    axes: dict[Any, list[Any]] = {key: [value] for key, value in fixed.items() if value}
    for key, values in given.items():
        if key == "weights" and key in applies:
            axes |= {(column,): weights for column, weights in values.items()}
        elif key in applies:
            axes[key] = [json.dumps(values)] if key == "columns" else values
    return axes


def _kernel_keys(kernel: Any) -> list[str]:
    scales = isinstance(kernel, dict) or kernel in _DISTANCES
    return ["gamma_scale"] * scales + (parameters_of(kernel) if isinstance(kernel, str) else [])


def _combinations(axes: dict[Any, list[Any]]) -> Iterator[Candidate]:
    weighted = [key for key in axes if isinstance(key, tuple)]
    for values in product(*axes.values()):
        parameters = dict(zip(axes, values, strict=True))
        if weighted:
            parameters["weights"] = json.dumps({key[0]: parameters.pop(key) for key in weighted})
        yield parameters


def edge_notes(winner: Candidate, searched: list[Candidate]) -> list[str]:
    """A phrase for each of the winner's values that is the least or greatest of three or more."""
    kin = [
        candidate
        for candidate in searched
        if all(candidate.get(key) == winner.get(key) for key in PARAMETERS[:3])
    ]
    notes = []
    for key in ("C", "alpha", "gamma", "gamma_scale", "k", "trees", "cat_weight"):
        values = {each[key] for each in kin if key in each}
        if len(values) >= 3:
            values = {math.inf if value == "all" else value for value in values}
            for side, edge in (("smallest", min(values)), ("largest", max(values))):
                if winner.get(key) == edge != 0:
                    notes.append(f"the {side} {key} ({edge:g})")
    return notes
