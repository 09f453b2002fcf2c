"""A parameter is declared once: as a field of an encoding, a learner or a kernel.

The field's annotation says which values are allowed, and may carry marks from `Use`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from enum import Enum, auto
from functools import cache, cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from hetk_cli.errors import InputError

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NotNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Count = Annotated[int, Field(ge=1, le=10**9)]


class Use(Enum):
    CLASSIFICATION = auto()  # it means nothing in a regression
    REGRESSION = auto()
    UNSEARCHED = auto()  # it has one value for a whole search, and is no key of a grid


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Any
    default: Any

    def has(self, use: Use) -> bool:
        return use in getattr(self.kind, "__metadata__", ())

    def suits(self, classifies: bool | None) -> bool:
        return classifies is None or not self.has(
            Use.REGRESSION if classifies else Use.CLASSIFICATION
        )

    def checked(self, value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        try:
            valid = self._adapter.validate_python(value)
        except ValidationError as error:
            rules = dict.fromkeys(each["msg"].split(" should ")[-1] for each in error.errors())
            rule = " or ".join(rules)
            raise InputError(f"The '{self.name}' parameter should {rule}, not {value!r}.") from None
        return value if type(value) is int and type(valid) is float else valid  # keys hash it

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.kind)


def parameters_of(kind: Any) -> Mapping[str, Parameter]:
    return _declared(kind)


@cache
def _declared(kind: Any) -> Mapping[str, Parameter]:
    return {field.name: Parameter(field.name, field.type, field.default) for field in fields(kind)}


def changed_parameters(part: Any) -> dict[str, Any]:
    """The values that differ from their defaults."""
    declared = parameters_of(type(part)).values()
    return {p.name: value for p in declared if (value := getattr(part, p.name)) != p.default}


class Checked:
    """A frozen dataclass that holds its fields to their annotations."""

    def __post_init__(self) -> None:
        for name, parameter in parameters_of(type(self)).items():
            if (value := getattr(self, name)) is not parameter.default:
                object.__setattr__(self, name, parameter.checked(value))
