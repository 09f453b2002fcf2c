"""A small file that expands beyond the limit is refused before it takes the memory."""

import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS, TEXT = 50_000, "x" * 32_000  # 1.6 GB in all
DELTA = {"use_dictionary": False, "column_encoding": {"text": "DELTA_BYTE_ARRAY"}}

# Prints what becomes of each file, with 1 GiB of memory and 30 s of processor time.
CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from hetk_cli import read_table
for path in sys.argv[1:]:
    try:
        print(read_table(path, drop=["text"]).shape)
    except ValueError as error:
        print(error)
"""


def parquet(path, text, **options):
    pq.write_table(pa.table({"text": text, "n": np.zeros(len(text))}), path, **options)
    return path


def repeated(value, kind=None):
    return pa.DictionaryArray.from_arrays(np.zeros(ROWS, np.int32), pa.array([value], kind))


def delta(path):
    """Each cell is stored as what it adds to the cell before: nothing."""
    text = pa.chunked_array([pa.array([TEXT] * 1000)] * 40)
    return parquet(path, text, **DELTA, write_statistics=False)


def workbook(path):
    """Every cell refers to one shared text."""
    openpyxl.Workbook().save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    rows = "".join(f'<row><c r="A{k}" t="s"><v>0</v></c></row>' for k in range(1, ROWS))
    parts["xl/worksheets/sheet1.xml"] = f"<worksheet><sheetData>{rows}</sheetData></worksheet>"
    parts["xl/sharedStrings.xml"] = f"<sst><si><t>{TEXT}</t></si></sst>"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps a process's memory")
def test_files_are_judged_by_their_expanded_size(tmp_path):
    lists = pa.ListArray.from_arrays(np.arange(ROWS + 1, dtype=np.int32), repeated(TEXT))
    plain = {"store_schema": False, "write_statistics": False}
    files = [
        parquet(tmp_path / "category.parquet", repeated(TEXT), write_statistics=False),
        parquet(tmp_path / "text.parquet", repeated(TEXT), **plain),
        parquet(tmp_path / "bytes.parquet", repeated(TEXT.encode()), **plain),
        delta(tmp_path / "delta.parquet"),
        workbook(tmp_path / "book.xlsx"),
        parquet(tmp_path / "lists.parquet", lists, **plain),
    ]
    assert max(file.stat().st_size for file in files) < 2**20
    command = [sys.executable, "-c", CAPPED, *files]
    done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300)
    *refusals, without_lists = done.stdout.splitlines()
    assert ["over the limit of 1,073,741,824 bytes" in line for line in refusals] == [True] * 5
    assert without_lists == f"({ROWS}, 1)"


def test_text_that_arrow_cannot_keep_packed_is_still_read(read, tmp_path):
    path = parquet(tmp_path / "delta.parquet", ["abc", "abd", None], **DELTA)
    assert read(path).text.tolist()[:2] == ["abc", "abd"]
