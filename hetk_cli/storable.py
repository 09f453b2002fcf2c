"""The classes that a model file may hold. Opening a file builds no other."""

from typing import Any, TypeVar

Kind = TypeVar("Kind", bound=type)
STORABLE: dict[str, Any] = {}
UNSTORED = {"stored": False}  # the metadata of a field that a model file leaves out


def storable(kind: Kind) -> Kind:
    """Mark a dataclass. Its name and fields become part of the format: new fields need defaults."""
    STORABLE[kind.__name__] = kind
    return kind
