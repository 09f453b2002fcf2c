"""The names under which fits are stored. A name that changed would lose users their stored fits."""

import hashlib
import json
from typing import Any

import numpy as np

from hetk_cli.fitting.training import TrainingSet
from hetk_cli.kernels.elementary import Linear
from hetk_cli.kernels.specs import to_spec
from hetk_cli.models.recipe import Recipe
from hetk_cli.parameters import changed_parameters
from hetk_cli.search.fingerprints import fingerprint
from hetk_cli.search.own_code import is_own

# Raise it when a change makes all stored results wrong. A learner or an encoding has a `revision`.
RESULTS_VERSION = 1

# The first release hashed these whatever their values. Any other parameter counts only where it
# differs from its default, so that a new one leaves stored fits valid.
_ENCODING = {"scaling": "standard", "smoothing": 10.0, "cross_fit": True}
_LEARNER: dict[str, Any] = {"class_weight": None, "centres": None, "epsilon": 0.1, "leaves": 31}
_LEARNER |= {"fit_intercept": True, "standardize_target": True, "learning_rate": 0.1}


def split_key(table_checksum: str, folds: np.ndarray) -> str:
    return _digest(table_checksum.encode() + folds.astype("<i4").tobytes())


def recipe_key(recipe: Recipe, training: TrainingSet) -> str:
    """For a recipe whose path parameter is at its default: the store keeps points apart."""
    encoding, learner = None, _LEARNER | changed_parameters(recipe.learner) | {"seed": recipe.seed}
    for name in "pickled", "schema":  # of a user's estimator, whose fingerprint stands for them
        learner.pop(name, None)
    if not recipe.learner.own_encoding:
        seed = recipe.seed if recipe.encoding.reads_targets else 0
        encoding = _ENCODING | changed_parameters(recipe.encoding)
        encoding |= {"name": recipe.encoding_name, "seed": seed}
    if isinstance(learner["class_weight"], dict):
        learner["class_weight"] = training.class_weights(learner["class_weight"])
    if recipe.gamma_scale != 1:
        learner["gamma_scale"] = recipe.gamma_scale
    learner |= {"revision": recipe.revision} if recipe.revision else {}
    kernel = recipe.kernel or Linear()  # the releases hashed this one in place of none
    kernel = fingerprint(kernel) if is_own(recipe) else to_spec(kernel)
    content = RESULTS_VERSION, encoding, recipe.model, kernel, learner
    return _digest(json.dumps(content, sort_keys=True).encode())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]
