"""Files that a repeated run writes again, of which none may be lost if the user has edited it."""

import logging
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from hetk_cli.errors import InputError
from hetk_cli.runs.manifest import Manifest, checksum
from hetk_cli.runs.ownership import unused_shelf

log = logging.getLogger(__name__)

_REPLACED = "replaced"
_TEXT = (".csv", ".md", ".tex", ".yaml")


class RewrittenFiles:
    """`release` files before writing them, and `seal` them afterwards.

    The caller knows from its own record, such as `run.json`, that it once wrote a file. The
    manifest adds whether the file is still as it was. Where it cannot say, because the run was
    killed or copied or is older than manifests, a table that comes out differently is kept in
    `replaced/N`.
    """

    def __init__(self, folder: Path, writer: str) -> None:
        self._folder = folder
        self._manifest = Manifest(folder, writer)
        self._released: set[str] = set()
        self._unverified: dict[str, int] = {}  # the inode of each, which a rewrite changes
        self._copies: dict[str, Path] = {}
        self._shelf: Path | None = None

    def refuse_edited(self, files: Iterable[Path]) -> None:
        names = {self._name(file) for file in files if file.is_file() and file.stat().st_size}
        listed = names & self._manifest.entries().keys()
        if edited := sorted(listed - self._manifest.unchanged(listed)):
            raise InputError(
                f"{self._folder / edited[0]} is in the way: it was changed after hetk wrote it. "
                "Move or remove it, or use another folder."
            )

    def release(self, files: Iterable[Path]) -> None:
        """Make ready to write these files."""
        names = {self._name(file) for file in files} - self._released
        self.refuse_edited(self._folder / name for name in names)
        listed = names & self._manifest.entries().keys()
        for name in names - listed:
            if (file := self._folder / name).is_file():
                self._unverified[name] = file.stat().st_ino
                self._keep_copy(name)
        if listed:
            self._manifest.update(dict.fromkeys(listed, ()))
        self._released |= names

    def seal(self) -> None:
        """Record what the released files hold."""
        if not self._released:
            return
        checksums = {name: checksum(self._folder / name) for name in self._released}
        verified = [name for name in self._released if not self._is_still_unverified(name)]
        self._manifest.update({name: [checksums[name]] for name in verified})
        self._released = set()
        self._unverified = {}
        self._drop_equal_copies(checksums)

    def _is_still_unverified(self, name: str) -> bool:
        file = self._folder / name
        return not file.is_file() or file.stat().st_ino == self._unverified.get(name)

    def _drop_equal_copies(self, checksums: Mapping[str, str]) -> None:
        differing = []
        for name, copy in self._copies.items():
            if checksum(copy) == checksums[name]:
                copy.unlink()
                self._remove_empty_folders(copy.parent)
            else:
                differing.append(copy)
        self._copies = {}
        if differing:
            others = f", with {len(differing) - 1} more" if len(differing) > 1 else ""
            log.info(f"The earlier {differing[0].name} is kept in {differing[0].parent}{others}.")

    def _keep_copy(self, name: str) -> None:
        file = self._folder / name
        if file.suffix not in _TEXT:
            return
        self._shelf = self._shelf or unused_shelf(self._folder / _REPLACED)
        copy = self._shelf / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(file, copy)
        self._copies[name] = copy

    def _remove_empty_folders(self, folder: Path) -> None:
        with suppress(OSError):  # one of them holds something
            while folder != self._folder:
                folder.rmdir()
                folder = folder.parent

    def _name(self, file: Path) -> str:
        return file.relative_to(self._folder).as_posix()
