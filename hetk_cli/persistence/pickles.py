"""What a pickle holds of a model: the document and the arrays of its model file, not zipped.

So a pickle names none of the classes inside a model, and opens in later releases as the file does.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from hetk_cli import __version__
from hetk_cli.errors import InputError
from hetk_cli.kernels.base import Kernel
from hetk_cli.kernels.elementary import Linear
from hetk_cli.models.recipe import Recipe
from hetk_cli.persistence.archive import FORMAT_VERSION
from hetk_cli.persistence.packing import Packer, unpack


class _PicklePacker(Packer):
    """What a model file cannot hold, such as a kernel of the user's own, is left to pickle."""

    def labels(self, value: np.ndarray, path: str) -> Any:
        return self.set_aside(value, path)  # so that they keep their dtype

    def kernel(self, value: Kernel, path: str) -> Any:
        try:
            return super().kernel(value, path)
        except InputError:
            return self.set_aside(value, path)

    def parameters_of(self, recipe: Recipe) -> dict[str, Any]:
        try:
            return recipe.parameters
        except InputError:  # its kernel has no spec, so it is given as the object that it is
            return replace(recipe, kernel=Linear()).parameters | {"kernel": recipe.kernel}

    def unknown(self, value: Any, path: str) -> Any:
        return self.set_aside(value, path)


def to_document(parts: dict[str, Any]) -> dict[str, Any]:
    """Some named parts of a model, as plain values and arrays."""
    packer = _PicklePacker()
    trees = {name: packer.pack(part, name) for name, part in parts.items()}
    return {
        "version": FORMAT_VERSION,
        "written_by": __version__,
        "parts": trees,
        "arrays": packer.arrays,
    }


def from_document(document: dict[str, Any]) -> dict[str, Any]:
    """The parts that `to_document` was given, in this release or an earlier one."""
    if document["version"] > FORMAT_VERSION:
        raise InputError(
            f"This pickle has model format {document['version']}, and this hetk reads up to "
            f"{FORMAT_VERSION}. Upgrade hetk to {document['written_by']} or newer."
        )
    return {name: unpack(tree, document["arrays"]) for name, tree in document["parts"].items()}
