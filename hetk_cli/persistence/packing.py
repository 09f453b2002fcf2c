"""A tree of storable objects as JSON, with its arrays set aside under their paths in the tree.

Whatever JSON has no form for becomes an object whose `is` says what it is.
"""

import math
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd
import scipy

from hetk_cli.data.table import Column
from hetk_cli.encoding.rows import Rows
from hetk_cli.errors import InputError
from hetk_cli.fitting import final_fit  # noqa: F401  (any model may hold what that adds)
from hetk_cli.kernels.base import Kernel
from hetk_cli.kernels.specs import from_spec, to_spec
from hetk_cli.models.recipe import Recipe
from hetk_cli.solvers.solution import Report
from hetk_cli.storable import STORABLE, UNSTORED, storable

storable(Column)
storable(Report)
_COLLECTIONS = {"tuple": tuple, "frozenset": frozenset}
_WORTH_COMPARING = 10_000  # bytes


def pack(value: Any, path: str, arrays: dict[str, np.ndarray]) -> Any:
    def tagged(tag: str, **parts: Any) -> dict[str, Any]:
        return {"is": tag} | {k: pack(part, f"{path}/{k}", arrays) for k, part in parts.items()}

    match value:
        case np.generic():
            return pack(value.item(), path, arrays)
        case float() if not math.isfinite(value):
            return tagged("float", text=str(value))
        case None | bool() | int() | float() | str():
            return value
        case _ if STORABLE.get(type(value).__name__) is type(value):
            names = getattr(value, "_fields", None) or [
                f.name for f in fields(value) if f.init and f.metadata != UNSTORED
            ]
            return tagged(type(value).__name__, **{name: getattr(value, name) for name in names})
        case list():
            return [pack(item, f"{path}/{k}", arrays) for k, item in enumerate(value)]
        case tuple() | frozenset():
            items = list(value) if isinstance(value, tuple) else sorted(value)
            return tagged(type(value).__name__, items=items)
        case Mapping():  # JSON would turn its keys into text
            return tagged("dict", keys=list(value), values=list(value.values()))
        case pd.Index():
            return {"is": "levels", "items": value.tolist()}
        case np.ndarray() if value.dtype.kind in "OUT":
            return {"is": "labels", "items": value.tolist()}
        case np.ndarray():
            path = next((at for at, held in arrays.items() if _are_same(held, value)), path)
            arrays[path] = value
            return {"is": "array", "at": path}
        case scipy.sparse.csr_array():
            return tagged("csr", parts=(value.data, value.indices, value.indptr), shape=value.shape)
        case Kernel():
            return {"is": "kernel", "spec": to_spec(value)}
        case Recipe():
            return tagged("recipe", parameters=value.parameters)
    raise InputError(f"A model file cannot hold a {type(value).__name__}. Use pickle for that.")


def _are_same(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether one stored array can serve for both, as for rows that two parts have encoded."""
    if first is second:
        return True
    if first.nbytes < _WORTH_COMPARING or first.dtype != second.dtype:
        return False
    return first.strides == second.strides and np.array_equal(first, second)


def unpack(node: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    if isinstance(node, list):
        return [unpack(item, arrays) for item in node]
    if not isinstance(node, dict):
        return node
    if node["is"] == "kernel":
        return from_spec(node["spec"])
    # In order: a model's recipe comes first, and imports the classes that its parts need.
    parts = {name: unpack(part, arrays) for name, part in node.items() if name != "is"}
    match tag := node["is"]:
        case "float":
            return float(parts["text"])
        case "tuple" | "frozenset":
            return _COLLECTIONS[tag](parts["items"])
        case "dict":
            return dict(zip(parts["keys"], parts["values"], strict=True))
        case "levels":
            return pd.Index(parts["items"], dtype=str)
        case "labels":
            return np.array(parts["items"], object)
        case "array":
            return arrays[parts["at"]]
        case "csr":
            return scipy.sparse.csr_array(parts["parts"], parts["shape"])
        case "recipe":
            return Recipe.of(parts["parameters"])
        case "Rows":
            return checked(Rows(**parts))
    return STORABLE[tag](**parts)


def checked(rows: Rows) -> Rows:
    """The compiled loops check no bounds."""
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
