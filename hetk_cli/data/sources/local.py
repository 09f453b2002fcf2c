"""The catalog's files on disk, plain or gzipped, anywhere under a folder."""

import gzip
import itertools
import zlib
from collections import defaultdict
from pathlib import Path

from hetk_cli.data.sources import contents
from hetk_cli.data.sources.cache import Published
from hetk_cli.data.sources.catalog import CatalogEntry
from hetk_cli.errors import WorkError


class Folder:
    def __init__(self, root: Path) -> None:
        self._copies: dict[str, list[Path]] = defaultdict(list)
        for path in sorted(root.rglob("*")):
            self._copies[path.name.removesuffix(".gz")].append(path)

    def lacks(self, entry: CatalogEntry) -> list[str]:
        return [name for name in entry.files if not self._copies[name]]

    def read(self, entry: CatalogEntry) -> Published:
        """The first copy that passes the catalog's checks."""
        faults = []
        for paths in itertools.product(*(self._copies[name] for name in entry.files)):
            try:
                files = dict(zip(entry.files, map(_unpacked, paths), strict=True))
                return Published(contents.assemble(entry, files))
            except WorkError as error:
                faults.append(f"In {paths[0].parent}, {error}")
        raise WorkError(faults[0])


def _unpacked(path: Path) -> bytes:
    try:
        content = path.read_bytes()
        return gzip.decompress(content) if path.suffix == ".gz" else content
    except (OSError, EOFError, zlib.error) as error:
        raise WorkError(f"{path.name} cannot be read ({error}). Copy it again.") from error
