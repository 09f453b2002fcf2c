"""The keys of a search's config."""

from typing import Annotated, Any, Generic, Literal

import numpy as np
from pydantic import BeforeValidator, Field, field_serializer, field_validator, model_validator

from hetk_cli.config.base import Many, RunConfig, Strict, T, listed
from hetk_cli.encoding.encoder import EncodingName
from hetk_cli.errors import InputError, suggestion
from hetk_cli.kernels.specs import KERNELS, from_spec
from hetk_cli.models.learners import LEARNERS
from hetk_cli.models.metrics import CLASS_METRICS, REGRESSION_METRICS

MOST_CANDIDATES = 100_000


def _values(given: Any) -> Any:
    """One value, a list, or `{logspace: [first exponent, last, count]}`; `linspace` likewise."""
    if not isinstance(given, dict):
        return listed(given)
    match list(given.items()):
        case [
            ("logspace" | "linspace" as kind, [int() | float() as a, int() | float() as b, int(n)])
        ]:
            if not 1 <= n <= MOST_CANDIDATES:
                raise InputError(f"{kind} takes from 1 to {MOST_CANDIDATES:,} values, not {n:,}.")
            with np.errstate(over="ignore"):
                return getattr(np, kind)(a, b, n).tolist()
    raise InputError("Write a range as {logspace: [-2, 3, 5]} or {linspace: [0, 35, 8]}.")


def _one_of(what: str, names: Any) -> BeforeValidator:
    def check(name: Any) -> Any:
        if not isinstance(name, str) or name not in names:
            raise InputError(f"Unknown {what} '{name}'. {suggestion(name, names)}")
        return name

    return BeforeValidator(check)


def _kernel(spec: Any) -> Any:
    from_spec(spec)
    return spec


Values = Annotated[list[T], BeforeValidator(_values), Field(min_length=1)]
Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]
Count = Annotated[int, Field(ge=1, le=10**9)]
ModelName = Annotated[str, _one_of("model", LEARNERS)]


class GridEntry(Strict):
    """Every combination of these values, in the order written, the last key changing fastest."""

    model: Many[ModelName] | None = None
    kernel: Many[Annotated[Any, BeforeValidator(_kernel)]] | None = None
    C: Values[Positive] | None = None
    alpha: Values[Positive] | None = None
    k: Values[Count | Literal["all"]] | None = None
    trees: Values[Count] | None = None
    gamma: Values[Positive] | None = None
    gamma_scale: Values[Positive] | None = None
    degree: Values[Annotated[int, Field(ge=1, le=100)]] | None = None
    coef0: Values[NotNegative] | None = None
    cat_weight: Values[NotNegative] | None = None
    weights: dict[str, Values[NotNegative]] | None = None
    columns: Many[str] | None = None
    smoothing: Values[NotNegative] | None = None
    epsilon: Values[NotNegative] | None = None
    centres: Values[Count] | None = None
    learning_rate: Values[Positive] | None = None
    leaves: Values[Annotated[int, Field(ge=2)]] | None = None

    @model_validator(mode="wrap")
    @classmethod
    def _in_written_order(cls, given: Any, validate: Any) -> "GridEntry":
        entry = validate(given)
        if entry.gamma and entry.gamma_scale:
            raise InputError("Give gamma or gamma_scale, not both.")
        for key in given if isinstance(given, dict) else ():
            vars(entry)[key] = vars(entry).pop(key)
        return entry

    @property
    def given(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if value is not None}

    def serves(self, model: str) -> bool:
        """Without a `model`, an entry serves the models whose C, alpha, k or trees it gives."""
        if self.model:
            return model in self.model
        paths = {learner.path for learner in LEARNERS.values()} & self.given.keys()
        return LEARNERS[model].path in paths if paths else model != "boosting"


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
    kernels: Many[Annotated[str, _one_of("kernel", KERNELS)]] | None = None
    grid: Many[GridEntry] | None = None
    metric: ByTask[Annotated[str, _one_of("metric", CLASS_METRICS + REGRESSION_METRICS)]] = ByTask()
    folds: int = Field(5, ge=2, le=1000)
    repeats: int = Field(1, ge=1, le=1000)
    smoothing: Values[NotNegative] = [10.0]
    cross_fit: bool = True
    class_weight: Literal["balanced"] | dict[str, Positive] | None = None
    fit_intercept: bool = True
    standardize_target: bool = True
    centres: Count | None = None
    scheduler: str | None = None

    @field_validator("encodings")
    @classmethod
    def _each_once(cls, encodings: list[str]) -> list[str]:
        return list(dict.fromkeys(encodings))

    @field_serializer("grid")
    def _as_written(self, grid: list[GridEntry] | None) -> Any:
        return grid and [entry.given for entry in grid]
