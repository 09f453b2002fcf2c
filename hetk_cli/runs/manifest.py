"""A folder that `evaluate` and `explain` share with their user. A manifest says what is ours."""

import hashlib
import json
import logging
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from hetk_cli.errors import InputError
from hetk_cli.files import replacing, write_text
from hetk_cli.runs import ownership

log = logging.getLogger(__name__)

MANIFEST, FORMAT_VERSION = ".hetk-files.json", 1


class OutputFolder:
    """The files of one `page`: itself, its plots, and the `tables` with these leading columns.

    A file is ours while it has a checksum that the manifest lists for it. So one that the user has
    since changed, or saved under the same name, is theirs.
    """

    def __init__(self, page: Path, tables: Mapping[str, Sequence[str]]) -> None:
        self.page, self.path, self._tables = page, page.parent, tables
        listed = self._read().get(page.name)
        self._is_guessed = listed is None
        found = self._unlisted() if listed is None else filter(_is_inside, listed)
        self._own = {file: _checksum(self.path / file) for file in found}
        if listed is not None:
            self._own = {file: sum_ for file, sum_ in self._own.items() if sum_ in listed[file]}

    def check(self, names: Iterable[str], inputs: Iterable[Path] = ()) -> None:
        """Refuse to write these files over a user's, or to replace or remove an input."""
        own, wanted = {self.path / name for name in self._own}, {self.path / n for n in names}
        ownership.refuse_inputs(inputs, own | wanted)
        ownership.refuse_foreign({self.page, *wanted}, own)

    def replace_with(self, source: Path) -> None:
        """Copy in all files under `source`, and remove those of an earlier call."""
        files = (file for file in source.rglob("*") if file.is_file())
        new = {file.relative_to(source).as_posix(): _checksum(file) for file in files}
        self.check(new)
        if self._is_guessed and (tables := self._own.keys() & self._tables.keys()):
            shelf = ownership.shelve(self.path, [self.path / name for name in tables])
            log.info(f"The tables that were in {self.path} are now in {shelf}.")
        # Old and new are both listed meanwhile, so that an interrupted call can be repeated.
        self._write(
            {name: [self._own.get(name, ""), new.get(name, "")] for name in self._own | new}
        )
        for name in new:
            with replacing(self.path / name) as scratch:
                shutil.copyfile(source / name, scratch)
        for name in self._own.keys() - new.keys():
            (self.path / name).unlink(missing_ok=True)
        self._write({name: [checksum] for name, checksum in new.items()})

    def _unlisted(self) -> list[str]:
        """What a release without manifests seems to have written. Its page shows that it did."""
        if not ownership.is_our_page(self.page):
            return []
        files = [self.page, *filter(ownership.is_our_picture, self.page.with_suffix("").glob("*"))]
        for name, columns in self._tables.items():
            if ownership.column_names(self.path / name)[: len(columns)] == list(columns):
                files.append(self.path / name)
        return [file.relative_to(self.path).as_posix() for file in files]

    def _read(self) -> dict[str, dict[str, list[str]]]:
        if not (file := self.path / MANIFEST).exists():
            return {}
        try:
            document = json.loads(file.read_bytes())
            if document["version"] <= FORMAT_VERSION:
                return {page: dict(files) for page, files in document["pages"].items()}
        except (ValueError, LookupError, TypeError, AttributeError):
            raise InputError(f"{file} is damaged. Remove it, or choose another --out.") from None
        raise InputError(f"{self.path} was written by a newer hetk. Upgrade hetk.")

    def _write(self, files: dict[str, list[str]]) -> None:
        document = {"version": FORMAT_VERSION, "pages": self._read() | {self.page.name: files}}
        write_text(json.dumps(document, indent=1), self.path / MANIFEST)


def _checksum(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else "absent"


def _is_inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts
