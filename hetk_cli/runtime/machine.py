"""What this machine really offers, container limits included, which psutil overlooks."""

import atexit
import gc
import multiprocessing
import os
import platform
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from hetk_cli.errors import InputError

DEFAULT_MEMORY_SHARE = 0.6
_NO_LIMIT = 2**62  # version 1 of control groups has a huge number in place of none


@cache
def available_cores() -> int:
    from joblib import cpu_count

    return cpu_count()


def allowed_threads() -> int:
    """The cores, or fewer if `OMP_NUM_THREADS` says so, as it does in joblib's workers."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    if not limit.isdecimal() or not int(limit):
        return available_cores()
    return min(int(limit), available_cores())


def available_memory(system: Path = Path("/")) -> int:
    """Bytes free for us: the least that the machine or any enclosing control group has left."""
    free = [limit - used for limit, used in _control_groups(system)]
    return max(min([psutil.virtual_memory().available, *free]), 0)


def idle_budget() -> int:
    """The default `memory_budget`, if nothing else were using the machine."""
    limits = [limit for limit, _ in _control_groups(Path("/"))]
    return int(DEFAULT_MEMORY_SHARE * min([psutil.virtual_memory().total, *limits]))


def _control_groups(system: Path) -> Iterator[tuple[int, int]]:
    """The limit of each enclosing control group, and how much of it is in use, in bytes."""
    for limit_file, usage_file, statistics_file in _limited_groups(system):
        limit = _text(limit_file).strip()
        used = _text(usage_file).strip()
        if limit.isdigit() and used.isdigit():
            # The kernel gives idle file cache back on demand. Version 1 lists it twice, and the
            # larger figure is the one that includes inner groups, as `used` does.
            idle = re.findall(r"inactive_file (\d+)", _text(statistics_file))
            yield int(limit), int(used) - max(map(int, idle), default=0)


@cache
def _limited_groups(system: Path) -> list[list[Path]]:
    """The files of the enclosing groups that have a limit. Looking takes as long as a small fit."""
    groups = []
    for line in _text(system / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            root, names = "", ("memory.max", "memory.current")
        elif "memory" in controllers.split(","):
            root, names = "memory", ("memory.limit_in_bytes", "memory.usage_in_bytes")
        else:
            continue
        inner = Path(group.lstrip("/"))
        for level in (inner, *inner.parents):
            folder = system / "sys/fs/cgroup" / root / level
            limit = _text(folder / names[0]).strip()
            if limit.isdigit() and int(limit) < _NO_LIMIT:
                groups.append([folder / name for name in (*names, "memory.stat")])
    return groups


def memory_budget(wanted: int | float | str | None) -> int:
    """Bytes for a size such as `512MB`; for `None`, a share of what is available."""
    if wanted is None:
        return int(DEFAULT_MEMORY_SHARE * _own_share() * available_memory())
    from pydantic import ByteSize, TypeAdapter

    text = str(wanted).strip().upper().removesuffix("B") + "B"  # 4G and 4Gi are sizes too
    if ByteSize.byte_string_re.fullmatch(text):  # pydantic alone takes 1,5GB for one byte
        with suppress(ValueError):
            if count := TypeAdapter(ByteSize).validate_python(text):
                return int(count)
    raise InputError(f"'{wanted}' is not an amount of memory. Write it like 512MB or 4GB.")


def format_bytes(count: float) -> str:
    from pydantic import ByteSize

    return ByteSize(count).human_readable(decimal=True, separator=" ")


def collect_garbage_seldom() -> None:
    """For processes of our own. The numerical libraries make millions of objects and no garbage.

    Sweeping them again and again, and once more at exit, costs about a second.
    """
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def processor() -> str:
    model = re.search(r"model name\s*:\s*(.+)", _text(Path("/proc/cpuinfo")))
    return model[1] if model else platform.processor() or platform.machine()


def _own_share() -> float:
    """A joblib worker takes the same share of the memory as joblib gave it of the cores."""
    in_joblib = multiprocessing.current_process().name.startswith("LokyProcess")
    return allowed_threads() / available_cores() if in_joblib else 1.0


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
