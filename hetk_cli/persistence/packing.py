"""A tree of a model's parts as JSON, with its arrays set aside under their paths in the tree.

Whatever JSON has no form for becomes an object whose `is` says what it is.
"""

import math
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd
import scipy

from hetk_cli.encoding.rows import Rows
from hetk_cli.errors import InputError
from hetk_cli.kernels.base import Kernel
from hetk_cli.kernels.specs import from_spec, to_spec
from hetk_cli.models.recipe import Recipe
from hetk_cli.persistence.tags import TAGS, UNSTORED_FIELDS

_WORTH_COMPARING = 10_000  # bytes


class Packer:
    """Turns values into trees, and gathers their `arrays`."""

    def __init__(self) -> None:
        self.arrays: dict[str, Any] = {}

    def pack(self, value: Any, path: str) -> Any:
        """The tree of a value that lies at this path."""
        match value:
            case np.generic():
                return self.pack(value.item(), path)
            case float() if not math.isfinite(value):
                return {"is": "float", "text": str(value)}
            case None | bool() | int() | float() | str():
                return value
            case _ if tag := TAGS.name_of(value):
                return self._tagged(tag, path, **_stored_fields(value, tag))
            case list():
                return [self.pack(item, f"{path}/{k}") for k, item in enumerate(value)]
            case tuple():
                return self._tagged("tuple", path, items=list(value))
            case frozenset():
                return self._tagged("frozenset", path, items=sorted(value))
            case Mapping():  # JSON would turn its keys into text
                return self._tagged("dict", path, keys=list(value), values=list(value.values()))
            case pd.Index():
                return {"is": "levels", "items": value.tolist()}
            case np.ndarray() if value.dtype.kind in "OUT":
                return self.labels(value, path)
            case np.ndarray():
                path = next((at for at, held in self.arrays.items() if _same(held, value)), path)
                return self.set_aside(value, path)
            case scipy.sparse.csr_array():
                parts = value.data, value.indices, value.indptr
                return self._tagged("csr", path, parts=parts, shape=value.shape)
            case Kernel():
                return self.kernel(value, path)
            case Recipe():
                return self._tagged("recipe", path, parameters=self.parameters_of(value))
        return self.unknown(value, path)

    def labels(self, value: np.ndarray, path: str) -> Any:
        return {"is": "labels", "items": value.tolist()}

    def kernel(self, value: Kernel, path: str) -> Any:
        return {"is": "kernel", "spec": to_spec(value)}

    def parameters_of(self, recipe: Recipe) -> dict[str, Any]:
        return recipe.parameters

    def unknown(self, value: Any, path: str) -> Any:
        raise InputError(f"A model file cannot hold a {type(value).__name__}. Use pickle for that.")

    def set_aside(self, value: Any, path: str) -> Any:
        """Keep the value as it is among the `arrays`, and point to it."""
        self.arrays[path] = value
        return {"is": "array", "at": path}

    def _tagged(self, tag: str, path: str, /, **parts: Any) -> dict[str, Any]:
        packed = {name: self.pack(part, f"{path}/{name}") for name, part in parts.items()}
        return {"is": tag} | packed


def _stored_fields(part: Any, tag: str) -> dict[str, Any]:
    """The fields of a dataclass or a named tuple."""
    names = part._fields if isinstance(part, tuple) else [f.name for f in fields(part) if f.init]  # type: ignore[attr-defined]
    return {name: getattr(part, name) for name in names if name not in UNSTORED_FIELDS.get(tag, ())}


def _same(held: Any, array: np.ndarray) -> bool:
    """Whether one stored array can serve for both, as for rows that two parts have encoded."""
    if held is array:
        return True
    if array.nbytes < _WORTH_COMPARING or not isinstance(held, np.ndarray):
        return False
    is_alike = held.dtype == array.dtype and held.strides == array.strides
    return is_alike and np.array_equal(held, array)


def unpack(node: Any, arrays: Mapping[str, Any]) -> Any:
    """The value that a `Packer` made this tree and these arrays of."""
    if isinstance(node, list):
        return [unpack(item, arrays) for item in node]
    if not isinstance(node, dict):
        return node
    tag = node["is"]
    if tag == "kernel":
        return from_spec(node["spec"])
    parts = {name: unpack(part, arrays) for name, part in node.items() if name != "is"}
    match tag:
        case "float":
            return float(parts["text"])
        case "tuple":
            return tuple(parts["items"])
        case "frozenset":
            return frozenset(parts["items"])
        case "dict":
            return dict(zip(parts["keys"], parts["values"], strict=True))
        case "levels":
            return pd.Index(parts["items"], dtype=str)
        case "labels":
            return np.array(parts["items"], object)
        case "array":
            return arrays[parts["at"]]
        case "csr":
            return scipy.sparse.csr_array(parts["parts"], shape=parts["shape"])
        case "recipe":
            return Recipe.of(parts["parameters"])
        case "Rows":
            return checked(Rows(**parts))
    return TAGS[tag](**parts)


def checked(rows: Rows) -> Rows:
    """The rows, if their arrays fit together. The compiled loops check no bounds."""
    counts = {len(rows.numbers), len(rows.codes)}
    if rows.onehot is not None:
        rows.onehot.check_format(full_check=True)
        counts.add(rows.onehot.shape[0])
    if rows.for_matching is not None:
        counts.add(len(rows.for_matching))
    is_typed = rows.numbers.dtype == np.float64 and rows.codes.dtype in (np.uint16, np.uint32)
    is_ordered = rows.numbers.flags.c_contiguous and rows.codes.flags.c_contiguous
    if len(counts) > 1 or not (is_typed and is_ordered):
        raise ValueError("The stored rows do not fit together.")
    return rows
