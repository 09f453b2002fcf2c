"""The keys of a search's config."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Generic, Literal

from pydantic import BeforeValidator, Field, field_serializer, field_validator, model_validator

from hetk_cli.config.base import (
    EncodingName,
    KernelName,
    Many,
    ModelName,
    RunConfig,
    Strict,
    T,
    find_config,
    load_config,
)
from hetk_cli.config.grid import GridEntry, Values, as_plain_data, names_code
from hetk_cli.data.sources.catalog import is_catalog_name
from hetk_cli.errors import InputError, suggestion
from hetk_cli.models.recipe import all_parameters
from hetk_cli.parameters import Count, NotNegative, Positive, Use
from hetk_cli.parts import LEARNERS
from hetk_cli.targets.registry import METRICS


def _metric(name: Any) -> Any:
    if name not in METRICS:
        raise InputError(f"Unknown metric '{name}'. {suggestion(name, METRICS)}")
    return name


class ByTask(Strict, Generic[T]):
    """One value for all tables, or `{classification: …, regression: …}`."""

    classification: T | None = None
    regression: T | None = None

    @model_validator(mode="before")
    @classmethod
    def _for_both(cls, given: Any) -> Any:
        return given if isinstance(given, dict) else {"classification": given, "regression": given}

    def choose(self, classifies: bool) -> T | None:
        return self.classification if classifies else self.regression


class SearchConfig(RunConfig):
    encodings: Many[EncodingName] = ["hetero", "target"]
    models: ByTask[Many[ModelName]] = ByTask()
    max_rows: dict[ModelName, Count] = {}
    kernels: Many[KernelName] | None = None
    grid: Many[GridEntry] | None = None
    metric: ByTask[Annotated[str, BeforeValidator(_metric)]] = ByTask()
    folds: int = Field(5, ge=2, le=1000)
    repeats: int = Field(1, ge=1, le=1000)
    smoothing: Values[NotNegative] = [10.0]
    cross_fit: bool = True
    class_weight: Literal["balanced"] | dict[str, Positive] | None = None
    fit_intercept: bool = True
    standardize_target: bool = True
    centres: Count | None = None
    effort: Literal["standard", "best"] | None = None
    time_limit: Positive | None = None
    scheduler: str | None = None

    @field_validator("encodings")
    @classmethod
    def _each_once(cls, encodings: list[str]) -> list[str]:
        return list(dict.fromkeys(encodings))

    @field_serializer("grid", when_used="json")
    def _as_plain_data(self, grid: list[GridEntry] | None) -> Any:
        return as_plain_data(grid)

    @property
    def settings(self) -> dict[str, Any]:
        """The parameters that have one value for the whole search."""
        return self.model_dump(
            include={name for name, each in all_parameters().items() if each.has(Use.UNSEARCHED)}
        )


def search_config(
    path: Path | None, flags: Mapping[str, Any], table_flags: Mapping[str, Any]
) -> SearchConfig:
    """Without a `path`, the catalog's tables get the thesis's grid, and others the default."""
    default = "catalog.yaml" if all(map(is_catalog_name, flags["datasets"])) else "table.yaml"
    if flags.get("models"):  # a model that is asked for runs
        flags = {"max_rows": {}, **flags}
    config = load_config(SearchConfig, find_config(path, default), flags, table_flags)
    if names_code(config.grid):  # last on the path, so that no file of the user's hides a library
        folders = [*([path.parent] if path else []), Path.cwd()]
        sys.path += [name for each in folders if (name := str(each.resolve())) not in sys.path]
    if not config.datasets:
        raise InputError("No table was named. Name a file, or list `datasets` in the config.")
    return config if path else config.model_copy(update=_implied(config, flags))


def _implied(default: SearchConfig, flags: Mapping[str, Any]) -> dict[str, Any]:
    """What the flags say about the keys that they leave to the default search."""
    implied: dict[str, Any] = {}
    if flags.get("grid"):  # as in a config, a grid brings its own models and kernels
        implied = {"models": ByTask[Any](), "kernels": None, "max_rows": {}}
    elif flags.get("encodings") or flags.get("kernels"):  # a question about those alone
        free = [name for name, learner in LEARNERS.items() if not learner.own_encoding]
        by_task = {task: [m for m in models if m in free] for task, models in default.models}
        implied["models"] = ByTask[Any](**by_task)
    return {key: value for key, value in implied.items() if not flags.get(key)}
