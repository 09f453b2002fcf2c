"""What the user asks for: which table, how to read it, and the role of its columns."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, NonNegativeInt


class ReadOptions(BaseModel):
    """Settles what a file leaves ambiguous. `None` means: work it out from the file."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    charset: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    header_row: NonNegativeInt | None = None  # from 1; 0 if the file has no header
    sheet: str | None = None


class TableSpec(ReadOptions):
    """An entry of `datasets`. `path` is a file, a catalog name, `demo`, `openml:ID` or `uci:ID`."""

    path: str
    name: str | None = None
    target: str | None = None
    task: Literal["classification", "binary", "multiclass", "regression"] | None = None
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    group: str | None = None
    binarize: bool | None = None
