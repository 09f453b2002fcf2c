import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hetk_cli.data.load import load_table, load_tables
from hetk_cli.data.sources import cache
from hetk_cli.data.sources.fetching import download_all
from hetk_cli.data.spec import TableSpec
from hetk_cli.errors import InputError

DESCRIPTION, ARFF, ZIP = "/api/v1/xml/data/7", "/download/7", "/static/public/9/fever.zip"
STEPS = [("plants", DESCRIPTION), ("plants", ARFF), ("fever", ZIP)]


def statuses(result):
    return dict(line.split() for line in result.stdout.splitlines()[2:])


def cached_files():
    return sorted(path.name for path in cache.folder().glob("*"))


def test_the_catalog_is_fetched_once(server, run):
    result = run("fetch")
    assert result.exit_code == 0
    assert statuses(result) == dict.fromkeys(["plants", "weeds", "fever"], "fetched") | {
        "locked": "skipped"
    }
    assert "It needs an account." in result.stderr

    server.requests.clear()
    assert statuses(run("fetch"))["plants"] == "cached"
    fever = load_table(TableSpec(path="fever"))
    assert fever.features["temperature"][:2].tolist() == [35.5, 36.5]
    assert server.requests == []


def test_any_openml_id_brings_its_target_and_unused_columns(server, files):
    server.offer_openml(
        70,
        files["plants.arff"].replace(b"clay", "lœss".encode()),
        "<oml:default_target_attribute>kind</oml:default_target_attribute>"
        "<oml:ignore_attribute>id,plot</oml:ignore_attribute>",
    )
    table = load_table(TableSpec(path="openml:70"))
    assert (table.target_name, list(table.features)) == ("kind", ["height", "soil"])
    assert set(table.features["soil"]) == {"lœss", "sand"}


def test_long_identifiers_survive_the_cache(server):
    rows = "".join(f"{2**60 + row},{'ab'[row % 2]}\n" for row in range(10))
    header = "@relation keys\n@attribute key numeric\n@attribute y {a,b}\n@data\n"
    server.offer_openml(71, (header + rows).encode())
    table = load_table(TableSpec(path="openml:71", target="y", categorical=["key"]))
    assert table.features["key"].nunique() == 10


def test_a_recorded_openml_reply_is_understood(server, shared_data):
    replies = shared_data / "openml-replies"
    before, _, rest = (replies / "data-2-description.xml").read_text().partition("<oml:url>")
    description = f"{before}<oml:url>{server.url}/anneal{rest[rest.index('</oml:url>') :]}"
    server.replies["/api/v1/xml/data/2"] = 200, description.encode()
    server.replies["/anneal"] = 200, (replies / "data-2-anneal.arff").read_bytes()
    table = load_table(TableSpec(path="openml:2"))
    assert (len(table.target), table.target_name) == (898, "class")


def test_any_uci_id_brings_its_roles_and_types(server):
    labels = ["low", "high", "low.", "high."] * 5
    server.offer_uci(
        "key,zone,size,pay\n" + "".join(f"{i},{i % 3},{i / 2},{y}\n" for i, y in enumerate(labels)),
        target_col=["pay"],
        variables=[{"name": "key", "role": "ID"}, {"name": "zone", "type": "Categorical"}],
    )
    table = load_table(TableSpec(path="uci:5"))
    assert {each.name: each.kind for each in table.columns} == {
        "zone": "categorical",
        "size": "numeric",
    }
    assert set(table.classes) == {"low", "high"}


def test_among_several_targets_the_user_chooses_and_the_others_go(server):
    rows = "".join(f"{i / 2},{i * 1.1},{i * 1.3}\n" for i in range(30))
    server.offer_uci("x,a,b\n" + rows, target_col=["a", "b"])
    with pytest.raises(InputError, match=r"several targets: a, b.*--target"):
        load_table(TableSpec(path="uci:5"))
    assert list(load_table(TableSpec(path="uci:5", target="b")).features) == ["x"]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ({"status": 404, "message": "not found"}, "UCI has no data set 5"),
        ({"status": 200, "data": {"data_url": None}}, "no standard CSV"),
        ("<html>", "error page"),
    ],
)
def test_uci_refusals(server, run, reply, message):
    server.replies["/api/dataset?id=5"] = 200, json.dumps(reply).encode()
    result = run("fetch", "uci:5")
    assert (result.exit_code, cached_files()) == (1, [])
    assert message in result.stderr


@pytest.mark.parametrize(
    ("code", "message"), [(111, "no data set 99"), (112, "private"), (107, "code 107")]
)
def test_openml_refusals_do_not_stop_other_tables(server, run, code, message):
    error = f"<oml:error><oml:code>{code}</oml:code><oml:message>No</oml:message></oml:error>"
    server.replies["/api/v1/xml/data/99"] = 412, error.encode()
    result = run("fetch", "openml:99", "plants")
    assert (result.exit_code, cached_files()) == (1, ["plants.parquet"])
    assert message in result.stderr


def test_the_old_uci_site_stands_in_for_a_missing_zip(server, run, files):
    del server.replies[ZIP]
    server.replies["/ml/machine-learning-databases/old/fever.data"] = 200, files["fever.data"]
    assert statuses(run("fetch", "fever")) == {"fever": "fetched"}


def test_a_file_must_match_the_servers_checksum_and_the_catalogs(server, run, files):
    server.offer_openml(8, files["plants.arff"], checksum="0" * 32)
    server.offer_openml(7, files["plants.arff"].replace(b"clay", b"loam"))
    result = run("fetch", "plants", "weeds")
    assert (result.exit_code, cached_files()) == (1, [])
    assert result.stderr.count("wrong checksum") == 2


def test_with_no_known_checksum_the_shape_is_checked(server, run, files):
    server.offer_openml(8, files["plants.arff"] + b"24,1,1,clay,fern\n")
    result = run("fetch", "weeds")
    assert (result.exit_code, cached_files()) == (1, [])
    assert "25 rows and 5 columns, not 24 and 5" in result.stderr


@pytest.mark.parametrize(("name", "path"), STEPS)
@pytest.mark.parametrize("status", [200, 502])
@pytest.mark.parametrize("page", [b"<html><p>Down</p></html>", b"<html><br>Down"])
def test_an_error_page_is_never_cached(server, run, name, path, status, page):
    server.replies[path] = status, page
    result = run("fetch", name)
    assert (result.exit_code, cached_files()) == (1, [])
    assert server.url in result.stderr


@pytest.mark.parametrize(("name", "path"), STEPS)
@pytest.mark.parametrize("fault", ["cut", "hang_up"])
def test_a_cut_connection_leaves_the_cached_copy(server, run, name, path, fault):
    run("fetch", name)
    before = cache.path_of(name).read_bytes()
    server.replies[path] = getattr(server, fault)
    result = run("fetch", name, "--force")
    assert (result.exit_code, cache.path_of(name).read_bytes()) == (1, before)
    assert "cut the connection" in result.stderr


@pytest.mark.parametrize(("name", "path"), STEPS)
@pytest.mark.parametrize("fault", ["silence", "stall", "trickle"])
def test_a_slow_server_meets_the_deadline(server, run, monkeypatch, name, path, fault):
    monkeypatch.setenv("HETK_FETCH_TIMEOUT", "0.3")
    server.replies[path] = getattr(server, fault)
    result = run("fetch", name)
    assert (result.exit_code, cached_files()) == (1, [])
    assert "did not answer in time" in result.stderr


def test_a_steady_download_may_outlast_the_timeout(server, run, monkeypatch, files):
    padding = b"% padding\n" * 1000

    def steadily(handler):
        handler.begin(200, 10 * len(padding) + len(files["plants.arff"]))
        for _ in range(10):
            handler.wfile.write(padding)
            time.sleep(0.15)
        handler.wfile.write(files["plants.arff"])

    server.offer_openml(8, padding * 10 + files["plants.arff"])
    server.replies["/download/8"] = steadily
    monkeypatch.setenv("HETK_FETCH_TIMEOUT", "1")
    assert statuses(run("fetch", "weeds")) == {"weeds": "fetched"}


def test_a_silent_server_is_asked_once(server, monkeypatch):
    monkeypatch.setenv("HETK_FETCH_TIMEOUT", "1")
    server.replies[DESCRIPTION] = server.silence
    tables, missing = load_tables(TableSpec(path=name) for name in ["plants", "weeds", "fever"])
    assert [table.name for table in tables] == ["fever"]
    assert [message.partition(":")[0] for message in missing] == ["plants", "weeds"]
    assert "/api/v1/xml/data/8" not in server.requests


def test_parallel_fetches_never_show_half_a_file(server):
    def fetch_and_read(_):
        download_all(["fever"])
        return cache.read("fever").raw.cells.shape

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(fetch_and_read, range(40))) == {(20, 3)}
    assert cached_files() == ["fever.parquet"]


def test_an_interrupted_write_leaves_the_cached_copy(server, run, monkeypatch):
    def interrupt(table, path, **options):
        path.write_bytes(b"PAR1")
        raise KeyboardInterrupt

    run("fetch", "fever")
    monkeypatch.setattr(cache.pq, "write_table", interrupt)
    assert run("fetch", "fever", "--force").exit_code == 130
    assert cached_files() == ["fever.parquet"]
    assert cache.read("fever").raw.cells.shape == (20, 3)


def test_a_damaged_cache_file_is_fetched_again(server, run):
    run("fetch", "fever")
    path = cache.path_of("fever")
    path.write_bytes(path.read_bytes()[:100])
    result = run("fetch", "fever")
    assert statuses(result) == {"fever": "fetched"}
    assert "damaged" in result.stderr


@pytest.mark.parametrize(
    ("variable", "value"), [("HETK_FETCH_TIMEOUT", "soon"), ("HETK_UCI_SERVER", "nowhere")]
)
def test_a_bad_setting_is_named(server, run, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    result = run("fetch", "fever")
    assert result.exit_code == 2
    assert variable in result.stderr
