"""The keys of a fit's config."""

from typing import Any, Literal

from hetk_cli.config.base import EncodingName, ModelName, RunConfig
from hetk_cli.models.postprocessing.options import Threshold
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


class FitConfig(RunConfig):
    model: ModelName = "svm"
    encoding: EncodingName = "hetero"
    kernel: Any = "rbf"
    params: dict[str, Any] = {}
    time_limit: Positive | None = None
    scheduler: str | None = None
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
