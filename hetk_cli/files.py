"""Where the bundled files are, and how to write a file without ever leaving half of it.

A result must also arrive through a link or a pipe, and keep the old file's permissions.
"""

import os
import platform
import re
import secrets
import shutil
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

STANDARD_OUTPUT = Path("-")
_DESCRIPTOR = re.compile(r"/dev/std(out|err)|/(dev|proc/\w+)/fd/\d+")  # it may lead to a plain file

# A scratch file names its writer, so that a later one can tell whether it was abandoned.
_SCRATCH = re.compile(r"\.partial-[0-9a-f]{8}-(?:(?P<pid>\d{1,9})@(?P<host>[0-9a-f]{8})-)?")
_HOST = f"{zlib.crc32(os.fsencode(platform.node())):08x}"
_ABANDONED_AFTER = 86_400  # seconds without a write


def bundled(name: str) -> Path:
    """`datasets.yaml` or a file in `configs/`: inside the wheel, or at the top of a checkout."""
    package = Path(__file__).parent
    return (package / "bundled" if (package / "bundled").is_dir() else package.parent) / name


def is_stream(path: Path) -> bool:
    """Whether `path` is `-`, a pipe or a device: something to write into, never to replace."""
    if path == STANDARD_OUTPUT or _DESCRIPTOR.fullmatch(str(path)):
        return True
    return path.exists() and not (path.is_file() or path.is_dir())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path whose content goes to `path` if, and only if, the block succeeds."""
    try:
        with _pouring(path) if is_stream(path) else _renaming(path) as scratch:
            yield scratch
    except OSError as error:
        if error.filename is None or _SCRATCH.match(Path(str(error.filename)).name):
            error.filename = str(path)
        raise


def write_text(text: str, path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, "utf-8", "backslashreplace")  # a path need not be valid text


@contextmanager
def _pouring(stream: Path) -> Iterator[Path]:
    with TemporaryDirectory(prefix="hetk-") as folder:
        yield (scratch := Path(folder, stream.name))
        with scratch.open("rb") as content:
            if stream == STANDARD_OUTPUT:
                shutil.copyfileobj(content, sys.stdout.buffer)
                sys.stdout.buffer.flush()
            else:
                with stream.open("ab") as end:
                    shutil.copyfileobj(content, end)


@contextmanager
def _renaming(path: Path) -> Iterator[Path]:
    path = Path(os.path.realpath(path))  # a link stays, and leads to the new content
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(path.parent)
    writer = f"{secrets.token_hex(4)}-{os.getpid()}@{_HOST}"
    scratch = path.with_name(f".partial-{writer}-{path.name[-50:]}")
    old = path.stat() if path.exists() else None
    scratch.touch(0o600 if old else 0o666)  # what was private stays so meanwhile
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if old:
            with suppress(OSError, AttributeError):  # not every user or system may set these
                os.chown(scratch, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
            with suppress(OSError):
                scratch.chmod(old.st_mode)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def _remove_abandoned(folder: Path) -> None:
    """Remove the scratch files of commands that were killed."""
    for file in folder.glob(".partial-*"):
        if not (writer := _SCRATCH.match(file.name)):
            continue
        import psutil

        may_live = writer["pid"] and (
            writer["host"] != _HOST or psutil.pid_exists(int(writer["pid"]))
        )
        with suppress(OSError):  # it may be another user's, or gone already
            if not may_live or time.time() - file.stat().st_mtime > _ABANDONED_AFTER:
                file.unlink()
