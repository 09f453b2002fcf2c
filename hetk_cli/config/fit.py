"""The keys of a fit's config."""

import math
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field

from hetk_cli.config.base import EncodingName, ModelName, RunConfig, validated
from hetk_cli.models.postprocessing_options import Threshold
from hetk_cli.models.recipe import ALIASES
from hetk_cli.parameters import Count, Positive

FLAGGED = (
    "class_weight",
    "cross_fit",
    "centres",
    "effort",
    "calibrate",
    "threshold",
    "intervals",
    "compact",
    "monotone",
)
KERNEL_FLAGS = ("encoding", "kernel", "cross_fit", "centres")  # not every model has them
# `--param` takes any parameter of an estimator. These are no part of a recipe, but keys of ours.
SETTINGS = {
    "n_jobs": "jobs",
    "memory": "memory",
    "fit_timeout": "fit_timeout",
    "keep_rows": "keep_rows",
}


class FitConfig(RunConfig):
    model: ModelName | None = None  # auto, or the first model that takes all that is asked for
    encoding: EncodingName = "hetero"
    kernel: Any = "rbf"
    params: dict[str, Any] = {}
    time_limit: Positive | None = None
    # A cap makes the model depend on how busy the machine is, so there is none unless asked for.
    fit_timeout: float = Field(math.inf, gt=0, allow_inf_nan=True)
    scheduler: str | None = None
    keep_rows: bool = False
    # Parameters with a flag of their own. `None` leaves the default, or a run's value.
    class_weight: Literal["balanced"] | dict[str, Positive] | None = None
    cross_fit: bool | None = None
    centres: Count | None = None
    effort: Literal["standard", "best"] | None = None
    calibrate: bool | None = None
    threshold: Threshold = None
    intervals: bool | None = None
    compact: bool | None = None
    monotone: dict[str, Literal["up", "down"]] | None = None

    @property
    def asked(self) -> dict[str, Any]:
        """Every parameter that was set, under our names."""
        flagged = {key: value for key in FLAGGED if (value := getattr(self, key)) is not None}
        return {ALIASES.get(name, name): value for name, value in self.params.items()} | flagged

    def with_params(self, params: Mapping[str, Any]) -> "FitConfig":
        """With these over its own `params`, and any `SETTINGS` among them moved to their keys."""
        params = {**self.params, **params}
        settings = {key: params.pop(name) for name, key in SETTINGS.items() if name in params}
        if isinstance(settings.get("jobs"), int) and settings["jobs"] < 0:
            settings["jobs"] = None
        given = {key: getattr(self, key) for key in self.model_fields_set}
        return validated(FitConfig, given | settings | {"params": params}, "--param")
