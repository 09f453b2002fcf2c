"""Rewrites the tree of the second model format as today's. Its arrays stay where they are."""

from collections.abc import Mapping
from typing import Any

import numpy as np

# For each tag that was renamed, or whose fields were: the tag now, and those fields' names.
_RENAMED: dict[str, tuple[str, dict[str, str]]] = {
    "Fitted": ("Fitted", {"tilt": "logit_offset", "intervals": "distribution"}),
    "Inputs": ("Inputs", {"usual": "statistics"}),
    "Usual": ("TrainingStatistics", {}),
    "LearntEncoder": ("LearntEncoder", {"maker": "feature_map", "metric": "component"}),
    "FeatureMaker": ("FeatureMap", {"spellers": "tfidfs", "rulers": "knots"}),
    "Features": ("Features", {"positions": "numbers", "texts": "ngrams"}),
    "Ruler": ("QuantileKnots", {}),
    "Metric": ("Component", {}),
    "Speller": ("TfIdf", {}),
    "Spellings": ("NGrams", {}),
}


def upgraded(node: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    if isinstance(node, list):
        return [upgraded(item, arrays) for item in node]
    if not isinstance(node, dict) or node["is"] == "kernel":
        return node
    tag, fields = _RENAMED.get(node["is"], (node["is"], {}))
    node = {fields.get(name, name): upgraded(part, arrays) for name, part in node.items()}
    if tag == "Calibrated":
        curve = {name: node.pop(name) for name in ("knots", "heights", "bias")}
        node["calibration"] = _of("Calibration", **curve)
    if tag == "Intervals":
        ratios, shares, floor = (node.pop(name) for name in ("ratios", "shares", "floor"))
        family = _of("Symmetric", scale=node | {"is": "RidgeScale"}, ratios=ratios, shares=shares)
        return _of("Distribution", family=family, rows=len(arrays[ratios["at"]]), floor=floor)
    if tag == "Fitted" and node.pop("likeness", None):
        _restack(node, arrays)
    return node | {"is": tag}


def _restack(fitted: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    """`auto` kept its features, members and links in one `Blend`, and had no kernel."""
    holder = fitted
    while holder["predictor"]["is"] != "Blend":
        holder = holder["predictor"]
    blend = holder["predictor"]
    training = blend["training"] | {"layout": blend["maker"]["layout"]}
    weights = blend["weights"]
    members = []
    components = []
    parts = blend["members"]["items"], blend["links"]["items"], arrays[weights["at"]]
    for old, link, weight in zip(*parts, strict=True):
        kernel = _of("LearntKernel", components=old["metrics"])
        prior = _of("Prior", kernel=kernel, training=training, noise=None, centres=None)
        solution = {name: old[name] for name in ("tree", "bases", "coefficients")}
        members.append(
            _of("LinkedMean", posterior=_of("Posterior", prior=prior, **solution), link=link)
        )
        components += [c | {"amplitude": c["amplitude"] * weight} for c in old["metrics"]["items"]]
    holder["predictor"] = _of(
        "Stack",
        members=_of("tuple", items=members),
        weights=weights,
        bias=blend["bias"],
        is_calibrated=fitted["classes"] is not None,
    )
    kernel = _of("LearntKernel", components=_of("tuple", items=components))
    fitted |= {"encoder": blend["maker"], "kernel": kernel}


def _of(tag: str, **parts: Any) -> dict[str, Any]:
    return {"is": tag, **parts}
