"""`fetch` does as a server asks, and leaves the `openml` client as it found it."""

import json
import time
from email.utils import formatdate

import pytest

from hetk_cli.data.sources import cache, uci

DESCRIPTION = "/api/v1/xml/data/7"
STEPS = [
    ("plants", DESCRIPTION),
    ("plants", "/download/7"),
    ("fever", "/static/public/9/fever.zip"),
]
TABLE = "x,y\n" + "".join(f"{row / 2},{row % 2}\n" for row in range(20))


def busy(retry_after, status=429):
    def reply(handler):
        handler.send_response(status)
        handler.send_header("Retry-After", retry_after)
        handler.send_header("Content-Length", "4")
        handler.end_headers()
        handler.wfile.write(b"Busy")

    return reply


@pytest.fixture
def pauses(monkeypatch):
    """The pauses of a second or more, which are not waited for."""
    asked, sleep = [], time.sleep
    monkeypatch.setattr(time, "sleep", lambda s: asked.append(s) if s >= 1 else sleep(s))
    return asked


@pytest.mark.parametrize(("name", "path"), STEPS)
@pytest.mark.parametrize(("status", "header", "expected"), [(429, "7", [7]), (503, "soon", [])])
def test_retry_after_sets_the_pause(server, run, pauses, name, path, status, header, expected):
    server.replies[path] = [busy(header, status), server.replies[path]]
    assert run("fetch", name).exit_code == 0
    assert pauses == expected


def test_retry_after_may_be_a_date(server, run, pauses):
    date = formatdate(time.time() + 55, usegmt=True)
    path = "/static/public/9/fever.zip"
    server.replies[path] = [busy(date), server.replies[path]]
    assert run("fetch", "fever").exit_code == 0
    (pause,) = pauses
    assert 1 < pause <= 55


@pytest.mark.parametrize(("name", "path"), STEPS)
def test_a_server_that_asks_for_an_hour_is_left_alone(server, run, pauses, name, path):
    server.replies[path] = busy("3600")
    result = run("fetch", name, "weeds" if name == "plants" else "uci:5")
    assert result.exit_code == 1
    assert "a pause of 3,600 s" in result.stderr
    assert server.requests[server.requests.index(path) :] == [path]
    assert not pauses


@pytest.mark.parametrize("start", ["server", "nothing", "home"])
def test_uci_s_table_comes_from_its_data_url(server, run, monkeypatch, start):
    monkeypatch.setattr(uci, "HOME", f"{server.url}/home")
    prefix = {"server": server.url, "nothing": "", "home": uci.HOME}[start]
    description = {"status": 200, "data": {"data_url": f"{prefix}/moved/table.csv"}}
    server.replies["/api/dataset?id=5"] = 200, json.dumps(description).encode()
    server.replies["/moved/table.csv"] = 200, TABLE.encode()
    assert run("fetch", "uci:5").exit_code == 0
    assert cache.read("uci:5").raw.cells.shape == (20, 2)


@pytest.mark.parametrize(("name", "status"), [("plants", 0), ("openml:99", 1)])
def test_the_user_s_openml_settings_are_restored(server, run, monkeypatch, tmp_path, name, status):
    from openml import config

    monkeypatch.setattr(config, "server", f"{server.url}/mine")
    monkeypatch.setattr(config, "apikey", "made-up-key")
    monkeypatch.setattr(config, "retry_policy", "robot")
    monkeypatch.setattr(config, "connection_n_retries", 12)
    monkeypatch.setattr(config, "_root_cache_directory", tmp_path)
    before = config.get_config_as_dict()
    assert run("fetch", name).exit_code == status
    assert config.get_config_as_dict() == before
    assert not any("made-up-key" in request for request in server.requests)
