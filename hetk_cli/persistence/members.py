"""The members of a model's zip archive. Each is measured before it is expanded."""

import math
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

MAX_BYTES = 2**30  # of all members, expanded
MAX_DOCUMENT_BYTES = 100_000_000
MAX_DOCUMENT_VALUES = 4_000_000  # parsing makes an object of each, of up to 100 bytes
DOCUMENT = "model.json"


class TooLargeError(Exception):
    """Its text names the limit."""


class Members(Mapping[str, np.ndarray]):
    """The arrays by name, each read once."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._read: dict[str, np.ndarray] = {}
        members = archive.infolist()
        _require(sum(member.file_size for member in members), MAX_BYTES, "bytes when expanded")
        _require(archive.getinfo(DOCUMENT).file_size, MAX_DOCUMENT_BYTES, "bytes of text")
        if {each.compress_type for each in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
            raise ValueError("Other codecs expand without regard to the stated size.")

    def document(self) -> bytes:
        with self._archive.open(DOCUMENT) as member:
            text = member.read(self._archive.getinfo(DOCUMENT).file_size)
        _require(sum(map(text.count, b",[{")), MAX_DOCUMENT_VALUES, "levels and other values")
        return text

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._read:
            info = self._archive.getinfo(f"{name}.npy")
            with self._archive.open(info) as member:
                np.lib.format.read_magic(member)
                shape, _, dtype = np.lib.format.read_array_header_1_0(member)
                # NumPy trusts the header, and zip checks its sum only at a member's very end.
                if member.tell() + math.prod(shape) * dtype.itemsize != info.file_size:
                    raise ValueError("An array is not of the size that it states.")
                member.seek(0)
                self._read[name] = np.lib.format.read_array(member, allow_pickle=False)
        return self._read[name]

    def __iter__(self) -> Iterator[str]:
        return (name.removesuffix(".npy") for name in self._archive.namelist() if name != DOCUMENT)

    def __len__(self) -> int:
        return len(self._archive.namelist()) - 1


def is_model_file(path: Path) -> bool:
    return path.is_file() and zipfile.is_zipfile(path) and zipfile.Path(path, DOCUMENT).exists()


def _require(amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise TooLargeError(f"the limit for a model file of {limit:,} {unit}")
