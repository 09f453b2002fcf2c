"""The one file that a command writes, over nothing but its own earlier output."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from hetk_cli.data.output import write_in_format
from hetk_cli.errors import InputError
from hetk_cli.files import is_stream, replacing
from hetk_cli.runs.manifest import Manifest, checksum


class OutputFile:
    """The file or stream at `path`, to which `command` writes."""

    def __init__(self, path: Path, command: str) -> None:
        self.path = path
        self._command = command
        self._file = Path(os.path.realpath(path))  # a link is written through
        self._manifest = Manifest(self._file.parent, writer=command)

    def is_free(self) -> bool:
        """Whether writing would lose nothing: no file, an empty one, or this command's own."""
        if is_stream(self.path):
            return True
        listed = self._listed()
        if not self._file.exists() or not self._file.stat().st_size:
            return True
        return bool(listed) and checksum(self._file) in listed

    def check(self) -> None:
        if self.is_free():
            return
        if self._listed():
            why = "was changed after hetk wrote it"
        else:
            why = f"is not on record as an output of hetk {self._command}"
        raise InputError(
            f"{self.path} is there already, and {why}. Move it, or choose another name."
        )

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """Yield a scratch path whose content, if the block succeeds, becomes the file's."""
        if is_stream(self.path):
            with replacing(self.path) as scratch:
                yield scratch
            return
        with replacing(self.path) as scratch:
            yield scratch
            self.check()  # the work may have taken long enough for an edit
            written = checksum(scratch)
            if listed := self._listed():
                # Old and new are both listed meanwhile, so that a stopped command can be repeated.
                self._manifest.update({self._file.name: [*listed, written]})
        self._manifest.update({self._file.name: [written]})

    def write_table(self, frames: Iterable[pd.DataFrame]) -> int:
        """Write the rows in the format that the suffix names. Returns their number."""
        with self.replacing() as scratch:
            return write_in_format(frames, scratch, like=self.path)

    def _listed(self) -> list[str]:
        name = self._file.name
        # A manifest may also list the output of `predict --column` under its own name.
        as_page = Manifest(self._file.parent, writer=name).entries()
        own = self._manifest.entries()
        return own.get(name, []) + (as_page[name] if [*as_page] == [name] else [])
