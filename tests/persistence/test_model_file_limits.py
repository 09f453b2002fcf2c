"""A small file that would expand to gigabytes is refused before it does."""

import io
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest
from references import mixed_frame, response

from hetk_cli import KernelRidge, save_model
from hetk_cli.errors import InputError
from hetk_cli.persistence import members

FRAME, PIECE = mixed_frame(40), 3 * 2**20

# Prints what becomes of each file, with 700 MB of memory and 30 s of processor time.
CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (7 * 10**8,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from hetk_cli.persistence.archive import read_model
for path in sys.argv[1:]:
    try:
        read_model(path)
    except ValueError as error:
        print(error)
"""


def deflated(data):
    """Such pieces may follow each other, so gigabytes take no time to make."""
    packer = zlib.compressobj(wbits=-15)
    return packer.compress(data) + packer.flush(zlib.Z_FULL_FLUSH)


def saved_with(path, name, head, filler, pieces, stated=None):
    """A model whose member that ends in `name` is `head` and then many `pieces` of `filler`."""
    save_model(KernelRidge(intervals=False).fit(FRAME, response(FRAME)), path)
    with zipfile.ZipFile(path) as archive:
        parts = {each: archive.read(each) for each in archive.namelist()}
    piece, checksum = filler * (PIECE // len(filler)), zlib.crc32(head)
    for _ in range(pieces if pieces < 100 else 0):  # a larger one is never read to its end
        checksum = zlib.crc32(piece, checksum)
    with zipfile.ZipFile(path, "w") as archive:
        for each, content in parts.items():
            if not each.endswith(name):
                archive.writestr(each, content)
                continue
            archive.writestr(each, deflated(head) + deflated(piece) * pieces + b"\3\0")
            info = archive.getinfo(each)
            info.compress_type, info.CRC = zipfile.ZIP_DEFLATED, checksum
            info.file_size = stated or len(head) + PIECE * pieces
    return path


def header(shape):
    about = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(buffer := io.BytesIO(), about)
    return buffer.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the cap")
def test_a_file_is_measured_before_it_is_expanded(tmp_path):
    cases = [
        ("1,073,741,824 bytes when", "bias.npy", header((PIECE * 100,)), b"\0", 800),
        ("100,000,000 bytes of text", "model.json", b"", b" ", 300),
        ("4,000,000 levels", "model.json", b"[", b"[],", 30),
        ("is damaged", "bias.npy", header((2**40,)), b"\0", 1),
        ("is damaged", "model.json", b"", b" ", 800, 1000),
    ]
    paths = [saved_with(tmp_path / f"{k}.hetk", *case[1:]) for k, case in enumerate(cases)]
    result = subprocess.run([sys.executable, "-c", CAPPED, *paths], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    for (message, *_), line in zip(cases, result.stdout.splitlines(), strict=True):
        assert message in line


def test_a_model_that_could_not_be_opened_is_not_saved(tmp_path, monkeypatch):
    monkeypatch.setattr(members, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="limit for a model file of 1,000 bytes"):
        save_model(KernelRidge().fit(FRAME, response(FRAME)), tmp_path / "model.hetk")
    assert not list(tmp_path.iterdir())
