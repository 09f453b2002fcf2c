"""ARFF, dense or sparse, as Weka reads it.

liac-arff and SciPy refuse comments at the end of a line, and undeclared levels. The first has no
dates, and the second no strings or sparse rows.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa

from hetk_cli.data.columns.cells import Cells
from hetk_cli.data.readers.raw import Kind, RawTable, Row, batched, column_names, text_frame
from hetk_cli.errors import InputError

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_UP_TO_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*+")
_FIELD = re.compile(rf"\s*+((?:\d++\s++)?(?:{_QUOTED})|[^,]*+)\s*+,")
_WORD = re.compile(rf"{_QUOTED}|[^\s,]+")
_SPACED_ROW = re.compile(rf"(?:(?>{_WORD.pattern})\s*+)++")
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*\}}|\w+)\s*(.*)")
_KINDS: dict[str, Kind] = {
    "numeric": "numeric",
    "real": "numeric",
    "integer": "numeric",
    "string": "categorical",
    "date": "date",
}
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_STRPTIME = {  # Java's date patterns, which ARFF uses
    "yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d",
    "d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "SSS": "%f",
    "a": "%p", "EEE": "%a", "EEEE": "%A", "Z": "%z", "X": "%z", "XXX": "%z", "z": "%Z",
}  # fmt: skip


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: Kind
    omitted: str  # its value in a sparse row that leaves it out
    date_pattern: str = ""


def begins(head: list[str]) -> bool:
    """Whether these are the first lines of an ARFF file, whose comments may be long."""
    first = next((text for line in head if (text := line.strip()) and text[0] != "%"), None)
    return bool(re.match("(?i)@(relation|attribute)", first)) if first else "%" in "".join(head)


def read(lines: Iterator[str], rows: int) -> Iterator[RawTable]:
    statements = _statements(lines)
    attributes = _header(statements)
    names = column_names([attribute.name for attribute in attributes])
    by_name = dict(zip(names, attributes, strict=True))
    declared = {name: attribute.kind for name, attribute in by_name.items()}
    for numbers, cells in batched(_rows(statements, attributes), rows, len(names)):
        frame = text_frame(pa.array(cells, pa.large_string()), names, numbers)
        for name, attribute in by_name.items():
            if attribute.date_pattern:
                frame[name] = _dates(frame[name], attribute.date_pattern)
        yield RawTable(frame, declared, decimal=".")


def _statements(lines: Iterator[str]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines, 1):
        if "%" in line and (code := _UP_TO_COMMENT.match(line)):
            line = code[0]
        if line := line.strip():
            yield number, line


def _header(statements: Iterator[tuple[int, str]]) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, line in statements:
        if line.lower() == "@data" and attributes:
            return attributes
        if line.lower().startswith("@relation"):
            continue
        while "{" in line and "}" not in line and (more := next(statements, None)):
            line += " " + more[1]  # a list of levels may go on over several lines
        match = _ATTRIBUTE.fullmatch(line)
        if not match or not (match[2][0] == "{" or match[2].lower() in _KINDS):
            raise InputError(
                f"Row {number}: expected @data, or @attribute with a name and a type (numeric, "
                f"string, date or {{levels}}), but found {line[:60]!r}. Correct the row."
            )
        name, kind, rest = _unquote(match[1]), match[2], match[3]
        if kind[0] == "{":
            attributes.append(_Attribute(name, "categorical", _unquote(_split(kind[1:-1])[0])))
        elif kind.lower() == "date":
            attributes.append(_Attribute(name, "date", "?", _unquote(rest)))
        else:
            omitted = "?" if kind.lower() == "string" else "0"
            attributes.append(_Attribute(name, _KINDS[kind.lower()], omitted))
    raise InputError("The ARFF file has no @data section. Check that it was saved in full.")


def _rows(statements: Iterator[tuple[int, str]], attributes: list[_Attribute]) -> Iterator[Row]:
    omitted = [attribute.omitted for attribute in attributes]
    for number, line in statements:
        is_sparse = line[0] == "{"
        cells = _sparse_row(line, omitted, number) if is_sparse else _dense_row(line, len(omitted))
        if len(cells) == len(omitted) + 1 and not cells[-1]:
            cells.pop()
        if len(cells) != len(omitted):
            raise InputError(
                f"Row {number} has {len(cells)} value(s), but there are {len(omitted)} "
                "attributes. Correct or delete the row."
            )
        yield number, cells


def _sparse_row(line: str, omitted: list[str], number: int) -> list[str]:
    cells = omitted.copy()
    for field in filter(None, _split(line[1:-1])):
        entry = re.fullmatch(r"(\d{1,9})\s+(.+)", field)
        if not entry or int(entry[1]) >= len(cells) or line[-1] != "}":
            raise InputError(
                f"Row {number}: a sparse row reads {{index value, …}}, with indexes from 0 to "
                f"{len(cells) - 1}. Correct or delete the row."
            )
        cells[int(entry[1])] = _unquote(entry[2])
    return cells


def _dense_row(line: str, width: int) -> list[str]:
    is_spaced = width > 1 and _SPACED_ROW.fullmatch(line)  # Weka needs no commas
    if "'" in line or '"' in line:
        return [_unquote(field) for field in (_WORD.findall if is_spaced else _split)(line)]
    fields = [field.strip() for field in line.split("," if "," in line else "\t")]
    return line.split() if is_spaced and len(fields) != width else fields


def _split(text: str) -> list[str]:
    return [field.rstrip() for field in _FIELD.findall(text + ",")]


def _unquote(field: str) -> str:
    if len(field) < 2 or field[0] not in "'\"" or field[-1] != field[0]:
        return field
    if "\\" not in field:
        return field[1:-1]
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), field[1:-1])


def _dates(text: pd.Series, pattern: str) -> pd.Series:
    def directive(match: re.Match[str]) -> str:
        return match[1] or _STRPTIME.get(match[0], match[0])

    layout = re.sub(r"'([^']+)'|([a-zA-Z])\2*", directive, pattern)
    dates = pd.to_datetime(text, format=layout, errors="coerce", utc=True)
    cells = Cells(text)
    if (unread := cells.by_row(cells.filled) & dates.isna().to_numpy()).any():
        raise cells.error(unread, f"does not fit the date format {pattern}. Correct one of them.")
    return dates.dt.tz_convert(None)
