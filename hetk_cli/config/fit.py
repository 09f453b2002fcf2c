"""The keys of a fit's config."""

from typing import Any

from hetk_cli.config.base import EncodingName, ModelName, RunConfig


class FitConfig(RunConfig):
    model: ModelName = "svm"
    encoding: EncodingName = "hetero"
    kernel: Any = "rbf"
    params: dict[str, Any] = {}
