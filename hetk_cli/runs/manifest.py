"""The manifest of a folder: which files hetk wrote there, and what they held.

A file is hetk's while it has a checksum that the manifest lists for it. One that the user has
since changed, or saved under the same name, is theirs, whatever its header or suffix says.
"""

import hashlib
import json
import logging
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import filelock

from hetk_cli.errors import InputError
from hetk_cli.files import replacing, write_text
from hetk_cli.runs import ownership

log = logging.getLogger(__name__)

MANIFEST = ".hetk-files.json"
FORMAT_VERSION = 1
_LOCK = ".hetk-files.lock"
_LOCK_SECONDS = 20  # far longer than a living process holds it

Checksums = dict[str, list[str]]  # by a file's name, relative to the folder


class Manifest:
    """The entries of one `writer`, which is a command or the name of a page."""

    def __init__(self, folder: Path, writer: str) -> None:
        self.folder = folder
        self._writer = writer

    def entries(self) -> Checksums:
        listed = self._read().get(self._writer, {})
        return {name: checksums for name, checksums in listed.items() if _is_inside(name)}

    def unchanged(self, names: Iterable[str]) -> set[str]:
        """Those of these files that are as the writer left them."""
        entries = self.entries()
        listed = entries.keys() & set(names)
        return {name for name in listed if checksum(self.folder / name) in entries[name]}

    def update(self, changes: Mapping[str, Sequence[str]]) -> None:
        """List these checksums for these files. A file with none, or that is gone, is struck off.

        The work is done by now, so a manifest that cannot be written is no reason to fail.
        """
        try:
            with self._locked():
                writers = self._read()
                kept = {
                    name: checksums
                    for name, checksums in writers.get(self._writer, {}).items()
                    if name not in changes and (self.folder / name).exists()
                }
                changed = {name: list(listed) for name, listed in changes.items() if listed}
                writers[self._writer] = kept | changed
                document = {"version": FORMAT_VERSION, "pages": writers}
                write_text(json.dumps(document, indent=1), self.folder / MANIFEST)
        except PermissionError:
            log.warning(
                f"Cannot write {self.folder / MANIFEST}, so hetk will not replace this output "
                "later. Remove the output before you repeat the command."
            )

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Commands may write into one folder at once. A soft lock leaves no file behind."""
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = filelock.SoftFileLock(self.folder / _LOCK)
        try:
            lock.acquire(timeout=_LOCK_SECONDS)
        except filelock.Timeout:  # its holder was killed
            Path(lock.lock_file).unlink(missing_ok=True)
            lock.acquire(timeout=_LOCK_SECONDS)
        try:
            yield
        finally:
            lock.release()

    def _read(self) -> dict[str, Checksums]:
        file = self.folder / MANIFEST
        try:
            document = json.loads(file.read_bytes())
            if document["version"] <= FORMAT_VERSION:
                return {writer: dict(files) for writer, files in document["pages"].items()}
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return {}
        except (ValueError, LookupError, TypeError, AttributeError):
            raise InputError(f"{file} is damaged. Remove it, or choose another --out.") from None
        raise InputError(f"{self.folder} was written by a newer hetk. Upgrade hetk.")


class OutputFolder:
    """The files of one `page`: itself, its plots, and the `tables` with these leading columns."""

    def __init__(self, page: Path, tables: Mapping[str, Sequence[str]]) -> None:
        self.page = page
        self.path = page.parent
        self._tables = tables
        self._manifest = Manifest(self.path, writer=page.name)
        listed = self._manifest.entries()
        self._is_guessed = not listed
        own = self._unlisted() if self._is_guessed else self._manifest.unchanged(listed)
        self._own = {name: checksum(self.path / name) for name in own}

    def check(self, names: Iterable[str], inputs: Iterable[Path] = ()) -> None:
        """Refuse to write these files over a user's, or to replace or remove an input."""
        own = {self.path / name for name in self._own}
        wanted = {self.path / name for name in names}
        ownership.refuse_inputs(inputs, own | wanted)
        ownership.refuse_foreign({self.page, *wanted}, own)

    def replace_with(self, source: Path) -> None:
        """Copy in all files under `source`, and remove those of an earlier call."""
        files = (file for file in source.rglob("*") if file.is_file())
        new = {file.relative_to(source).as_posix(): checksum(file) for file in files}
        self.check(new)
        if self._is_guessed and (tables := self._own.keys() & self._tables.keys()):
            shelf = ownership.shelve(self.path, [self.path / name for name in tables])
            log.info(f"The tables that were in {self.path} are now in {shelf}.")
        # Old and new are both listed meanwhile, so that an interrupted call can be repeated.
        self._manifest.update(
            {name: [self._own.get(name, ""), new.get(name, "")] for name in self._own | new}
        )
        for name in new:
            with replacing(self.path / name) as scratch:
                shutil.copyfile(source / name, scratch)
        for name in self._own.keys() - new.keys():
            (self.path / name).unlink(missing_ok=True)
        self._manifest.update({name: [own] for name, own in new.items()})

    def _unlisted(self) -> list[str]:
        """What a release without manifests seems to have written. Its page shows that it did."""
        if not ownership.is_our_page(self.page):
            return []
        files = [self.page, *filter(ownership.is_our_picture, self.page.with_suffix("").glob("*"))]
        for name, columns in self._tables.items():
            if ownership.column_names(self.path / name)[: len(columns)] == list(columns):
                files.append(self.path / name)
        return [file.relative_to(self.path).as_posix() for file in files]


def checksum(file: Path) -> str:
    """The SHA-256 of a file's content, or a word that equals none."""
    if not file.is_file():
        return "absent"
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def _is_inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts
