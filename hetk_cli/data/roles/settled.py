"""The choices that a stored run made about a table, which outrank the defaults."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self


@dataclass(frozen=True)
class Settled:
    """A flag still outranks each of them."""

    positive: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # each feature's kind; ids may be some
    finds_groups: bool = True  # of copies and of subjects
    checksum: str | None = None  # of the table that these choices gave

    @classmethod
    def from_record(cls, about: Mapping[str, Any]) -> Self:
        """`about` is a table's entry in `run.json`."""
        classes = about["classes"]
        return cls(
            positive=classes[1] if len(classes) == 2 else None,
            columns=about["columns"],
            finds_groups=about.get("finds_groups", False),
            checksum=about["checksum"],
        )


NOTHING_SETTLED = Settled()
