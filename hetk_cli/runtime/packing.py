"""Pickles between processes that both hold some `shared` objects, which then need not travel."""

import io
import pickle
from collections.abc import Sequence
from typing import Any


def packed(value: Any, shared: Sequence[Any]) -> bytes:
    """A pickle in which each of the `shared` objects is only its position."""
    positions = {id(part): position for position, part in enumerate(shared)}

    class Pickler(pickle.Pickler):
        def persistent_id(self, part: Any) -> int | None:
            return positions.get(id(part))

    file = io.BytesIO()
    Pickler(file, pickle.HIGHEST_PROTOCOL).dump(value)
    return file.getvalue()


def unpacked(content: bytes, shared: Sequence[Any]) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, position: int) -> Any:
            return shared[position]

    return Unpickler(io.BytesIO(content)).load()
