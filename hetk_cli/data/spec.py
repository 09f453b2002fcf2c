"""What the user asks for: which table, how to read it, and the role of its columns."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    NonNegativeInt,
    PositiveInt,
    field_validator,
)

from hetk_cli.parts import LIKELIHOODS

LikelihoodName = Annotated[str, AfterValidator(LIKELIHOODS.known)]


class ReadOptions(BaseModel):
    """Settles what a file leaves ambiguous. `None` means: work it out from the file."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    charset: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    header_row: NonNegativeInt | None = None  # from 1; 0 if the file has no header
    skip_rows: NonNegativeInt | None = None  # under the header
    sheet: str | None = None
    missing: tuple[str, ...] = ()  # further marks for a missing value

    @field_validator(
        "missing",
        "categorical",
        "numeric",
        "date",
        "text",
        "drop",
        "series",
        mode="before",
        check_fields=False,
    )
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        return given if isinstance(given, list | tuple | set) else [given]


class TableSpec(ReadOptions):
    """An entry of `datasets`. `path` is a file, a catalog name, `demo`, `openml:ID` or `uci:ID`."""

    path: str
    name: str | None = None
    target: str | tuple[str, ...] | None = None
    event: str | None = None  # says whether the target, a time, ended in the event
    task: Literal["classification", "binary", "multiclass", "regression"] | None = None
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    date: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    group: str | None = None
    group_copies: bool | None = None
    time: str | None = None
    series: tuple[str, ...] = ()
    horizon: PositiveInt | None = None  # the periods ahead that are validated
    holidays: str | None = None
    test: str | None = None  # a file of labelled rows, in place of a search's holdout
    weight: str | None = None
    binarize: bool | None = None
    positive: str | None = None
    log_target: bool | None = None
    likelihood: LikelihoodName | None = None
    exposure: str | None = None

    @field_validator("target")
    @classmethod
    def _alone_if_one(cls, given: str | tuple[str, ...] | None) -> str | tuple[str, ...] | None:
        if isinstance(given, tuple) and len(given) < 2:
            return next(iter(given), None)
        return given

    @property
    def targets(self) -> tuple[str, ...]:
        """The names in `target`: none, one or several."""
        return (self.target,) if isinstance(self.target, str) else self.target or ()

    @property
    def stem(self) -> str:
        """What a file's table is called."""
        stem = "stdin" if self.path == "-" else Path(self.path.removesuffix(".gz")).stem
        return os.fsencode(stem or "table").decode(errors="replace")  # a name may be any bytes
