import logging

import pytest

from hetk_cli.data.build import build_features, build_table
from hetk_cli.data.readers import read_file
from hetk_cli.data.spec import TableSpec


@pytest.fixture(autouse=True)
def messages_reach_caplog(monkeypatch):
    """The command line, if an earlier test ran it, has kept the package's messages to itself."""
    logger = logging.getLogger("hetk_cli")
    monkeypatch.setattr(logger, "propagate", True)
    monkeypatch.setattr(logger, "handlers", [])


@pytest.fixture
def save(tmp_path):
    """Write text or bytes, exactly, and give the path."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(save):
    """Content or a path as a typed table, or with no target as a typed frame."""

    def typed(content, **flags):
        path = save(content) if isinstance(content, str | bytes) else content
        spec = TableSpec(path=str(path), **flags)
        raw = read_file(path, spec)
        return build_table(raw, spec) if spec.target else build_features(raw, spec)[0]

    return typed
