"""A config's grid becomes the list of candidates for one table."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import Any

from hetk_cli.config.base import find_config, load_config
from hetk_cli.config.grid import ESTIMATOR, MOST_CANDIDATES, GridEntry, dotted_path, serves
from hetk_cli.config.search import SearchConfig
from hetk_cli.data.table import Table
from hetk_cli.errors import InputError
from hetk_cli.kernels.specs import is_dotted
from hetk_cli.models.recipe import is_radial, kernel_parameters
from hetk_cli.parameters import parameters_of
from hetk_cli.parts import ENCODINGS, LEARNERS
from hetk_cli.search.own_code import first_estimator, suits
from hetk_cli.targets.metrics import PROBABILITY_METRICS, SERIES_METRIC
from hetk_cli.targets.registry import likelihood_with

Candidate = dict[str, Any]  # one value for each grid key that applies to it


@cache
def default_search() -> SearchConfig:
    return load_config(SearchConfig, find_config(None, "table.yaml"), {})


def candidates(config: SearchConfig, table: Table) -> list[Candidate]:
    """In grid order, within each encoding and model."""
    classifies = table.kind.has_classes
    blocks = [
        _axes(config, entry, {"encoding": encoding, "model": model, "kernel": kernel}, classifies)
        for model in models_for(config, table)
        for encoding in dict.fromkeys([*_encodings(config, model, table), *ENCODINGS])
        for entry, kernel in _entries(config, model)
        if encoding in entry.get("encoding", _encodings(config, model, table))
    ]
    blocks += _of_estimators(config, table)
    if not blocks:
        raise InputError(
            f"No estimator in the grid suits {table.name}, which is a {table.kind.task}. Add one."
        )
    if (size := sum(math.prod(map(len, axes.values())) for axes in blocks)) > MOST_CANDIDATES:
        raise InputError(
            f"The grid has {size:,} candidates for {table.name}; the limit is {MOST_CANDIDATES:,}. "
            "Search coarsely first, then around the winner."
        )
    every = (candidate for axes in blocks for candidate in _combinations(axes))
    return list({identity(candidate): candidate for candidate in every}.values())


def path_of(model: str) -> str | None:
    """The parameter that one of its fits sweeps, if there is one."""
    return LEARNERS[model].path if model in LEARNERS else None


def identity(candidate: Candidate) -> str:
    """A text that equal candidates share. Objects go by their id, as a repr may be cut short."""

    def of(value: Any) -> Any:
        if isinstance(value, dict):
            return sorted((repr(key), of(each)) for key, each in value.items())
        if isinstance(value, list):
            return [of(each) for each in value]
        return value if isinstance(value, str | int | float | None) else id(value)

    return repr(of(candidate))


def models_for(config: SearchConfig, table: Table) -> list[str]:
    """Those asked for; else those that the grid names, or else implies by C, alpha, k or trees."""
    classifies = table.kind.has_classes
    if not table.kind.is_plain:
        return _models_of_every_kind(config, table)
    if not (models := config.models.choose(classifies)):
        ours = [entry for entry in config.grid or () if "estimator" not in entry]
        if config.grid and not ours:
            return []
        by_path = {learner.path: name for name, learner in reversed([*LEARNERS.items()])}
        models = [
            model
            for entry in ours
            for model in entry.get("model")
            or [by_path[k] for k in entry if k in by_path]
            or ["svm"]
        ]
    limits = config.max_rows if models else default_search().max_rows | config.max_rows
    models = list(dict.fromkeys(models or default_search().models.choose(classifies) or ()))
    able = [name for name in models if classifies or LEARNERS[name].regresses]
    if not able:
        raise InputError(
            f"{table.name} is a regression, which {models[0]} cannot do. Choose another --model, "
            "or pass --task classification."
        )
    return [name for name in able if len(table.target) <= limits.get(name, math.inf)] or able


def _models_of_every_kind(config: SearchConfig, table: Table) -> list[str]:
    """For a target that not every model can learn. Those that cannot are left out."""
    able = [name for name, learner in LEARNERS.items() if learner.learns_every_kind]
    asked = config.models.choose(classifies=False)
    if not asked and config.grid:
        asked = [
            model
            for entry in config.grid
            for model in entry.get("model", [ESTIMATOR if "estimator" in entry else "svm"])
        ]
    if asked and not set(asked) & set(able):
        table.require_plain(asked[0], way_out=f"Use --model {able[0]}")
    return able


def metric_for(config: SearchConfig, table: Table) -> str:
    """The metric that chooses the table's winner, or an error if it cannot be had."""
    kind = table.kind
    is_forecast = table.timeline and table.timeline.is_declared and kind.is_default
    metric = config.metric.choose(kind.has_classes)
    metric = metric or (SERIES_METRIC if is_forecast else kind.default_metric)
    if metric == SERIES_METRIC and not table.timeline:
        raise InputError(f"{metric} is for regular series. Name them with --time and --series.")
    if metric not in (*kind.metrics, SERIES_METRIC):
        if not kind.has_classes and (likelihood := likelihood_with(metric)):
            raise InputError(f"{metric} needs --likelihood {likelihood}. Add it.")
        valid = ", ".join(kind.metrics)
        raise InputError(f"{metric} does not suit {table.name}. Choose from: {valid}.")
    able = [name for name, learner in LEARNERS.items() if learner.has_probabilities]
    unable = [model for model in models_for(config, table) if model not in able]
    if metric in PROBABILITY_METRICS:
        estimators = (first_estimator(entry) for entry in _estimator_entries(config, table))
        unable += [type(each).__name__ for each in estimators if not hasattr(each, "predict_proba")]
    if metric in PROBABILITY_METRICS and unable:
        raise InputError(
            f"{metric} needs probabilities, which {unable[0]} does not give. "
            f"Use another metric, or one of these as --model: {', '.join(able)}."
        )
    return metric


def _estimator_entries(config: SearchConfig, table: Table) -> list[GridEntry]:
    entries = [entry for entry in config.grid or () if "estimator" in entry and table.kind.is_plain]
    return [entry for entry in entries if suits(first_estimator(entry), table.kind.has_classes)]


def _of_estimators(config: SearchConfig, table: Table) -> Iterator[dict[Any, list[Any]]]:
    """The axes of each entry with an estimator, under each encoding. Its `hetero` is one-hot."""
    for entry in _estimator_entries(config, table):
        asked = entry.get("encoding") or _usual_encodings(config, table)
        for encoding in dict.fromkeys("ohe" if name == "hetero" else name for name in asked):
            if encoding == "learnt":
                continue
            name = entry.get("name") or dotted_path(entry["estimator"]).rpartition(".")[2]
            fixed = {"encoding": encoding, "model": ESTIMATOR, "name": name}
            axes: dict[Any, list[Any]] = {key: [value] for key, value in fixed.items()}
            axes["estimator"] = [entry["estimator"]]
            if encoding == "target":
                axes["smoothing"] = entry.get("smoothing", config.smoothing)
            yield axes | {("params", key): each for key, each in entry.get("params", {}).items()}


def _encodings(config: SearchConfig, model: str, table: Table) -> list[str]:
    if own := LEARNERS[model].own_encoding:
        return [own]
    return _usual_encodings(config, table)


def _usual_encodings(config: SearchConfig, table: Table) -> list[str]:
    has_levels = any(column.kind == "categorical" for column in table.columns)
    is_chosen = "encodings" in config.model_fields_set
    return config.encodings if has_levels or is_chosen else ["hetero"]  # all would be one model


def _entries(config: SearchConfig, model: str) -> list[tuple[GridEntry, Any]]:
    """The entries for `model`, kernel by kernel. The default grid, or defaults, fill any gaps."""
    own, default = (
        [(e, kernel) for e in grid or () if serves(e, model) for kernel in e.get("kernel", ["rbf"])]
        for grid in (config.grid, default_search().grid)
    )
    learner = LEARNERS[model]
    if learner.own_encoding:
        return [(entry, None) for entry, _ in own or default or [({}, None)]]
    if learner.needs_distance:
        own = [(entry, kernel) for entry, kernel in own if "model" in entry or is_radial(kernel)]
    if wanted := config.kernels or (None if own else default_search().kernels):
        own = [pair for pair in own if pair[1] in wanted]
        bare: list[tuple[GridEntry, Any]] = [({}, name) for name in wanted]
        for others in (default, bare):
            covered = [kernel for _, kernel in own]
            own += [pair for pair in others if pair[1] in wanted and pair[1] not in covered]
    if learner.needs_distance and not all(is_radial(kernel) for _, kernel in own):
        raise InputError(f"{model} needs a distance. Use the rbf or the laplace kernel.")
    return own


def _axes(
    config: SearchConfig, entry: GridEntry, fixed: dict[str, Any], classifies: bool
) -> dict[Any, list[Any]]:
    """The values of each parameter that applies. Those within a mapping are keyed by a pair."""
    learner, kernel = LEARNERS[fixed["model"]], fixed["kernel"]
    declared = parameters_of(learner)
    applies = {name for name, each in declared.items() if each.suits(classifies)}
    shown: dict[str, Any] = {learner.path: [declared[learner.path].default]} if learner.path else {}
    if kernel:
        applies |= {*parameters_of(ENCODINGS[fixed["encoding"]]), *kernel_parameters(kernel)}
        shown |= {"smoothing": config.smoothing}
        shown |= {} if is_dotted(kernel) else {"degree": [3], "coef0": [0.0]}
        shown |= {"centres": [config.centres]} if config.centres else {}
        shown |= {"gamma_scale": [1.0]} if is_radial(kernel) and "gamma" not in entry else {}
    if config.effort and "effort" in applies:
        shown |= {"effort": [config.effort]}
    given = entry | {key: values for key, values in shown.items() if key not in entry}
    if "centres" in given and "centres" not in applies:
        raise InputError(
            f"Nyström centres suit ridge and logistic, not {fixed['model']}. Change --model."
        )

    axes: dict[Any, list[Any]] = {key: [value] for key, value in fixed.items() if value}
    for key in (key for key in given if key in applies):
        if key in ("weights", "params"):
            axes |= {(key, name): values for name, values in given[key].items()}
        else:
            axes[key] = [given[key]] if key == "columns" else given[key]
    return axes | ({"name": [entry["name"]]} if "name" in entry else {})


def _combinations(axes: dict[Any, list[Any]]) -> Iterator[Candidate]:
    nested = [key for key in axes if isinstance(key, tuple)]
    for values in product(*axes.values()):
        parameters = dict(zip(axes, values, strict=True))
        for mapping, name in nested:
            parameters.setdefault(mapping, {})[name] = parameters.pop((mapping, name))
        yield parameters
