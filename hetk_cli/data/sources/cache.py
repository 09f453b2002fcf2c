"""Fetched tables on disk: one Parquet file each, so that one rename stores all or nothing."""

import logging
import os
from pathlib import Path
from typing import Literal, NamedTuple

import platformdirs
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from hetk_cli.data.readers import RawTable
from hetk_cli.data.sources.catalog import Roles
from hetk_cli.files import replacing

log = logging.getLogger(__name__)

FORMAT_VERSION = 1


class Published(NamedTuple):
    """A table as its publisher gives it. The roles of a catalog table stay in the catalog."""

    raw: RawTable
    roles: Roles = Roles()
    cautions: tuple[str, ...] = ()  # warnings to give whenever the table is used


class _Metadata(BaseModel):
    declared: dict[str, Literal["numeric", "categorical", "date"]]
    decimal: Literal[".", ","] | None
    roles: Roles
    cautions: tuple[str, ...] | None = None  # absent from the first release's files


def folder() -> Path:
    home = os.environ.get("HETK_HOME") or platformdirs.user_cache_dir("hetk")
    return Path(home).expanduser() / "tables" / f"v{FORMAT_VERSION}"


def path_of(name: str) -> Path:
    return folder() / f"{name.replace(':', '-')}.parquet"


def write(name: str, table: Published) -> None:
    raw, roles, cautions = table
    cells = pa.Table.from_pandas(raw.cells, preserve_index=False)
    metadata = _Metadata(
        declared=dict(raw.declared), decimal=raw.decimal, roles=roles, cautions=cautions
    )
    with replacing(path_of(name)) as scratch:
        labelled = cells.replace_schema_metadata({"hetk": metadata.model_dump_json()})
        pq.write_table(labelled, scratch, write_page_checksum=True)


def read(name: str) -> Published | None:
    """The cached table, or `None` if it is absent or damaged and so has to be fetched."""
    path = path_of(name)
    if not path.is_file():
        return None
    content = pa.BufferReader(path.read_bytes())  # from here on, an error means damage
    try:
        cells = pq.ParquetFile(content, page_checksum_verification=True).read(use_threads=False)
        metadata = _Metadata.model_validate_json((cells.schema.metadata or {})[b"hetk"])
    except (OSError, KeyError, ValueError, pa.ArrowException):
        log.warning("The cached copy of %s is damaged and is ignored: %s", name, path)
        return None
    frame = cells.to_pandas(use_threads=False)
    frame.index += 1  # messages count rows from 1
    raw, cautions = RawTable(frame, metadata.declared, metadata.decimal), metadata.cautions
    if cautions is None and name.startswith("uci:"):
        cautions = (
            f"{name} was cached by an earlier hetk, which took the columns that UCI marks "
            "'Other' for features. They can give the target away. To leave them out, run: "
            f"hetk fetch {name} --force",
        )
    return Published(raw, metadata.roles, cautions or ())
