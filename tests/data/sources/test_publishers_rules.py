"""What OpenML and UCI mean by their roles, statuses and errors."""

import pandas as pd
import pytest

from hetk_cli.data.load import load_table
from hetk_cli.data.sources import cache, network
from hetk_cli.data.spec import TableSpec

DESCRIPTION, ARFF, ZIP = "/api/v1/xml/data/7", "/download/7", "/static/public/9/fever.zip"
BUSY = b"<oml:error><oml:code>107</oml:code><oml:message>Busy</oml:message></oml:error>"
FEATURES = b"""<oml:data_features xmlns:oml="http://openml.org/openml">
<oml:feature><oml:name>plot</oml:name><oml:data_type>nominal</oml:data_type></oml:feature>
<oml:feature><oml:name>id</oml:name><oml:data_type>numeric</oml:data_type></oml:feature>
</oml:data_features>"""


def test_only_ucis_features_are_features(server, run):
    rows = "".join(f"{i * 7 % 12 / 2},{i * 5},{i * i},{i * 5 + i * i}\n" for i in range(30))
    roles = {"size": "Feature", "walked": "Other", "rode": "Other", "trips": "Target"}
    variables = [{"name": name, "role": role} for name, role in roles.items()]
    server.offer_uci("size,walked,rode,trips\n" + rows, target_col=["trips"], variables=variables)
    assert list(load_table(TableSpec(path="uci:5")).features) == ["size"]
    assert list(load_table(TableSpec(path="uci:5", numeric=["rode"])).features) == ["size", "rode"]
    assert load_table(TableSpec(path="uci:5", target="rode")).target_name == "rode"
    assert "Warning" not in run("inspect", "uci:5").stderr


@pytest.mark.parametrize(
    ("name", "path", "fault"),
    [
        ("plants", DESCRIPTION, (412, BUSY)),
        ("plants", DESCRIPTION, (502, b"<html><p>Down</p></html>")),
        ("plants", DESCRIPTION, (503, b"")),
        ("plants", ARFF, (500, b"")),
        ("fever", ZIP, (429, b"")),
    ],
)
def test_a_busy_server_is_asked_again(server, run, name, path, fault):
    server.replies[path] = [fault, fault, server.replies[path]]
    assert run("fetch", name).exit_code == 0
    assert server.requests.count(path) == 3


def test_a_refusal_is_final(server, run):
    server.replies[DESCRIPTION] = 412, BUSY.replace(b"107", b"111")
    assert run("fetch", "plants").exit_code == 1
    assert server.requests == [DESCRIPTION]


def test_a_server_that_stays_busy_for_three_tables_is_left_alone(server, run):
    server.replies |= {f"/api/v1/xml/data/{number}": (412, BUSY) for number in range(1, 6)}
    result = run("fetch", *(f"openml:{number}" for number in range(1, 6)))
    assert "Could not fetch 5 of 5" in result.stderr
    assert len(server.requests) == 3 * network.ATTEMPTS


@pytest.fixture
def only_parquet(server):
    plants = pd.DataFrame(
        {
            "id": range(24),
            "height": [row * 1.5 for row in range(24)],
            "plot": [row % 4 for row in range(24)],
            "soil": pd.Categorical(["clay", "sand"] * 12),
            "kind": pd.Categorical(["fern", "moss", "fern", "reed"] * 6),
        }
    )
    del server.replies[ARFF]
    server.replies["/bucket/7.pq"] = 200, plants.to_parquet()
    server.replies["/api/v1/xml/data/features/7"] = 200, FEATURES
    return plants


def test_parquet_stands_in_for_a_missing_arff_with_its_numbered_categories(only_parquet):
    table = load_table(TableSpec(path="openml:7", target="kind", drop=["id"]))
    assert [column.kind for column in table.columns] == ["numeric", "categorical", "categorical"]
    assert table.features["height"].tolist() == only_parquet["height"].tolist()


def test_a_catalog_table_from_parquet_is_the_same_but_says_it_is_unchecked(
    server, run, only_parquet, files
):
    assert "no checksum" in run("fetch", "plants").stderr
    copy = load_table(TableSpec(path="plants"))
    server.replies[ARFF] = 200, files["plants.arff"]
    assert "no checksum" not in run("fetch", "plants", "--force").stderr
    assert load_table(TableSpec(path="plants")).checksum == copy.checksum


def test_a_bad_parquet_copy_is_not_cached(server, run, only_parquet):
    for name, body, message in [
        ("plants", only_parquet[:20].to_parquet(), "20 rows"),
        ("openml:7", only_parquet.to_parquet()[:200], "damaged"),
        ("openml:7", b"Down,sorry\ntry,later\n", "error page"),
    ]:
        server.replies["/bucket/7.pq"] = 200, body
        assert message in run("fetch", name).stderr
        assert cache.read(name) is None


def test_a_silent_parquet_host_does_not_stop_other_tables(server, run, only_parquet, monkeypatch):
    monkeypatch.setenv("HETK_FETCH_TIMEOUT", "1")
    server.replies["/bucket/7.pq"] = server.silence
    messages = run("fetch", "plants", "weeds").stderr
    assert "HTTP 404" in messages and "did not answer" in messages
    assert cache.read("weeds") and not cache.read("plants")


@pytest.mark.parametrize("name", ["plants", "openml:7"])
@pytest.mark.parametrize(("status", "warnings"), [("deactivated", 1), ("active", 0)])
def test_deactivation_draws_a_warning_on_every_use(server, run, files, name, status, warnings):
    server.offer_openml(7, files["plants.arff"], f"<oml:status>{status}</oml:status>")
    for command in (["fetch"], ["fetch"], ["inspect", "--target", "kind"]):
        assert run(*command, name).stderr.count("deactivated") == warnings
