"""A small file that would expand to gigabytes is refused before it does."""

import io
import tracemalloc
import zipfile

import numpy as np
import pytest
from references import mixed_frame, response

from hetk_cli import KernelRidge, load_model, save_model
from hetk_cli.errors import InputError
from hetk_cli.models.files import members

FRAME = mixed_frame(40)


def saved_with(path, name, content, stated=None):
    """A model whose member that ends in `name` is replaced, and may state another size."""
    save_model(KernelRidge().fit(FRAME, response(FRAME)), path)
    with zipfile.ZipFile(path) as archive:
        parts = {each: archive.read(each) for each in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for each, old in parts.items():
            archive.writestr(each, content if each.endswith(name) else old)
            if stated and each.endswith(name):
                archive.getinfo(each).file_size = stated
    return path


def header(shape):
    about = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(buffer := io.BytesIO(), about)
    return buffer.getvalue()


CASES = {
    "arrays": ("bias.npy", header((2**28,)), 2**31 + 128, "1,073,741,824 bytes when expanded"),
    "text": ("model.json", b"{}", 10**9, "100,000,000 bytes of text"),
    "values": ("model.json", b"[" + b"[]," * 3_000_000 + b"0]", None, "4,000,000 levels"),
    "an array's header": ("bias.npy", header((2**40,)), None, "damaged"),
    "more than it states": ("model.json", b" " * 60_000_000, 1000, "damaged"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_file_is_measured_before_it_is_expanded(tmp_path, case):
    *change, message = CASES[case]
    path = saved_with(tmp_path / "model.hetk", *change)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            load_model(path)
        assert tracemalloc.get_traced_memory()[1] < 40e6
    finally:
        tracemalloc.stop()


def test_a_model_that_could_not_be_opened_is_not_saved(tmp_path, monkeypatch):
    monkeypatch.setattr(members, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="limit for a model file of 1,000 bytes"):
        save_model(KernelRidge().fit(FRAME, response(FRAME)), tmp_path / "model.hetk")
    assert not list(tmp_path.iterdir())
