"""Writing a file whole, wherever its path leads."""

import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hetk_cli.files import replacing

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="POSIX links, pipes and modes")

KILLED_WHILE_WRITING = """
import os, sys, pathlib, hetk_cli.files
with hetk_cli.files.replacing(pathlib.Path(sys.argv[1])) as scratch:
    scratch.write_text("half")
    os.kill(os.getpid(), 9)
"""


def write(path, text="new"):
    with replacing(path) as scratch:
        scratch.write_text(text)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("dangling", [False, True])
def test_a_link_is_written_through(tmp_path, dangling):
    link, real = tmp_path / "latest.csv", tmp_path / "kept" / "real.csv"
    if not dangling:
        write(real, "old")
    link.symlink_to("kept/real.csv")
    write(link)
    assert link.is_symlink() and real.read_text() == "new"


def test_a_pipe_is_written_into(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor(1) as pool:
        written = pool.submit(write, pipe)
        assert pipe.read_text() == "new"
        written.result()
    assert pipe.is_fifo()


def test_a_descriptor_that_appends_to_a_file_still_does(tmp_path):
    with (log := tmp_path / "log").open("a") as file:
        print("old", end=" ", file=file, flush=True)
        write(Path(f"/dev/fd/{file.fileno()}"))
    assert log.read_text() == "old new"


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_permissions_stay_and_are_no_wider_meanwhile(tmp_path, mode):
    write(path := tmp_path / "out.csv", "old")
    path.chmod(mode)
    with replacing(path) as scratch:
        assert not scratch.stat().st_mode & 0o077
    assert stat.S_IMODE(path.stat().st_mode) == mode


def test_a_new_file_of_the_longest_name_has_the_usual_permissions(tmp_path):
    (usual := tmp_path / "usual").touch()
    write(path := tmp_path / ("x" * 255))
    assert path.stat().st_mode == usual.stat().st_mode


def test_what_a_killed_command_left_goes_at_the_next_write(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, tmp_path / "a.csv"])
    (tmp_path / ".partial-0123abcd-b.csv").touch()  # as the first release named them
    (tmp_path / ".partial-notes").touch()
    assert len(names(tmp_path)) == 3
    write(tmp_path / "c.csv")
    assert names(tmp_path) == [".partial-notes", "c.csv"]


def test_a_writer_at_work_is_left_alone(tmp_path):
    with replacing(tmp_path / "slow.csv") as scratch:
        scratch.write_text("slow")
        write(tmp_path / "quick.csv")
    assert (tmp_path / "slow.csv").read_text() == "slow"


def test_another_machines_scratch_file_is_kept_for_a_day(tmp_path):
    (theirs := tmp_path / ".partial-0123abcd-999999999@00000000-a.csv").touch()
    write(tmp_path / "b.csv")
    assert theirs.exists()
    os.utime(theirs, (0, 0))
    write(tmp_path / "b.csv")
    assert not theirs.exists()
