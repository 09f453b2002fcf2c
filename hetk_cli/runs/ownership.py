"""Which files `hetk` wrote. It replaces or moves no other."""

import gzip
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from hetk_cli.errors import InputError

PAGE, EXPORTS = "report.html", "report"
_SEARCH_TABLES = ("splits.csv", "cv.csv", "holdout.csv", "best.csv")
_HEADERS = (  # how each table begins
    dict.fromkeys(_SEARCH_TABLES, b"dataset,repeat,")
    | dict.fromkeys(["compare.csv", "runtime-tables.csv"], b"dataset,kernel,route,")
    | dict.fromkeys(["memory.csv", "runtime.csv"], b"case,kernel,rows,")
    | dict.fromkeys(["fit.csv", "search.csv"], b"case,dataset,")
    | {"accuracy.csv": b"dataset,split,library,", "accuracy-tables.csv": b"dataset,train_rows,"}
)
_EXPORT_SUFFIXES = (".png", ".svg", ".md", ".tex", ".yaml")


def in_the_way(folder: Path, command: str) -> Iterator[Path]:
    """What stands under a name that `command`, or a report of its run, would write."""
    if command == "gridsearch":
        patterns = [*_SEARCH_TABLES, "recipes.json", "overview.png"]
    else:
        word = command.split()[-1]
        patterns = [word + end for end in (".csv", "-tables.csv", ".md", ".png", "-*.png")]
    for pattern in (*patterns, PAGE):
        yield from folder.glob(pattern)
    if (exports := folder / EXPORTS).is_file() or not (folder / "run.json").exists():
        yield from [exports] if exports.is_file() else folder.glob(f"{EXPORTS}/*")


def written_by(record: dict[str, Any], folder: Path) -> set[Path]:
    """The files of the run in `folder`, and of its report, that are still there."""
    files = {folder / Path(name).name for name in record["files"]}
    files |= {folder / EXPORTS / Path(name).name for name in record.get("exports", ())}
    if is_our_page(folder / PAGE):
        files.add(folder / PAGE)
        if "exports" not in record:  # the first release kept no list of them
            files |= {f for f in folder.glob(f"{EXPORTS}/*") if f.suffix in _EXPORT_SUFFIXES}
    return {file for file in files if file.is_file() and not _was_replaced(file)}


def refuse_foreign(wanted: Iterable[Path], own: set[Path]) -> None:
    if foreign := sorted(path for path in wanted if path.exists() and path not in own):
        raise InputError(
            f"{foreign[0]} is in the way: hetk did not write it, or it was changed since. "
            "Move it, or use another folder."
        )


def refuse_inputs(inputs: Iterable[Path], own: set[Path]) -> None:
    """A result of an earlier run may be the input of the next, which must then leave it be."""
    for path in inputs:
        if path.is_file() and any(file.exists() and path.samefile(file) for file in own):
            raise InputError(f"This run would replace its own input {path}. Choose another --out.")


def shelve(folder: Path, files: Iterable[Path]) -> Path:
    """Move these files of `folder` to a new `earlier/N`, which is returned."""
    shelf = unused_shelf(folder / "earlier")
    for file in files:
        os.renames(file, shelf / file.relative_to(folder))
    return shelf


def unused_shelf(folder: Path) -> Path:
    """The first of `folder/1`, `folder/2` and so on that does not exist."""
    shelves = (folder / str(number) for number in count(1))
    return next(shelf for shelf in shelves if not shelf.exists())


def column_names(table: Path) -> list[str]:
    """Those of a table in a format that `hetk` writes. Any other file has none."""
    suffix = table.suffix.lower()
    with (
        suppress(OSError, EOFError, ValueError, zlib.error),
        gzip.open(table) if suffix == ".gz" else table.open("rb") as file,
    ):
        if suffix in (".parquet", ".pq"):
            import pyarrow.parquet as pq

            return pq.read_schema(file).names
        return re.findall(r'[^,"\t\r\n]+', file.readline(2**20).decode())
    return []


def is_our_page(file: Path) -> bool:
    return b"<title>hetk " in _start(file)


def is_our_picture(file: Path) -> bool:
    """The first release signed none. Each came as a PNG and an SVG that, unusually, has no date."""
    if re.search(rb"(Software\0|<dc:title>)hetk, with ", _start(file)):
        return True
    svg = _start(file.with_suffix(".svg"))
    is_undated = b"<dc:title>Matplotlib v" in svg and b"<dc:date>" not in svg
    return is_undated and b"Matplotlib v" in _start(file)


def _was_replaced(file: Path) -> bool:
    """Users' own tables go by these names too. One of ours may be cut short, even to nothing."""
    header = _HEADERS.get(file.name, b"")
    return not header.startswith(_start(file)[: len(header)])


def _start(file: Path) -> bytes:
    if not file.is_file():
        return b""
    with file.open("rb") as opened:
        return opened.read(1000)
