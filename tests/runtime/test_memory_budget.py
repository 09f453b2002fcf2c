from types import SimpleNamespace

import psutil
import pytest

from hetk_cli.errors import InputError
from hetk_cli.runtime import machine

FREE = 10**6


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("", {}, FREE),
        ("0::/", {"memory.max": "max", "memory.current": 5}, FREE),
        ("0::/", {"memory.max": 900, "memory.current": 200}, 700),
        ("0::/", {"memory.max": 900, "memory.current": 950}, 0),
        ("0::/not/mounted", {"memory.max": 900, "memory.current": 200}, 700),
        (
            "0::/",
            {"memory.max": 900, "memory.current": 800, "memory.stat": "anon 1\ninactive_file 300"},
            400,
        ),
        (
            "0::/pod/app",
            {
                "pod/app/memory.max": 900,
                "pod/app/memory.current": 100,
                "pod/memory.max": 1000,
                "pod/memory.current": 700,
            },
            300,
        ),
        (
            "5:cpu,cpuacct:/other\n4:blkio,memory:/job",
            {
                "memory/job/memory.limit_in_bytes": 900,
                "memory/job/memory.usage_in_bytes": 800,
                "memory/job/memory.stat": "inactive_file 1\ntotal_inactive_file 300",
            },
            400,
        ),
    ],
    ids=["none", "unlimited", "limit", "over", "container", "file cache", "parent", "version 1"],
)
def test_control_groups_limit_the_memory(tmp_path, monkeypatch, membership, files, expected):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=FREE))
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n" if text else "")
    assert machine.available_memory(tmp_path) == expected


@pytest.mark.parametrize(
    ("wanted", "count"),
    [("512MB", 512e6), (" 1.5 gb", 1.5e9), ("2GiB", 2**31), ("4k", 4000), (2e9, 2e9), (None, 600)],
)
def test_sizes_are_read_as_people_write_them(monkeypatch, wanted, count):
    monkeypatch.setattr(machine, "available_memory", lambda: 1000)
    assert machine.memory_budget(wanted) == count


@pytest.mark.parametrize("wanted", ["lots", "", "0MB", "-1GB", "1,5GB", "5iB", float("inf")])
def test_other_sizes_are_refused(wanted):
    with pytest.raises(InputError, match="Write it like 512MB"):
        machine.memory_budget(wanted)


def test_sizes_are_written_briefly():
    written = [machine.format_bytes(count) for count in (0, 999, 6.13e9, 256e6, 999.9e6)]
    assert written == ["0 B", "999 B", "6.1 GB", "256.0 MB", "999.9 MB"]
