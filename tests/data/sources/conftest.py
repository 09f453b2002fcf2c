"""A loopback server that plays OpenML and UCI, and a small catalog for it to serve."""

import hashlib
import io
import json
import logging
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from zipfile import ZipFile

import pytest
from click.testing import CliRunner

from hetk_cli.cli.main import hetk
from hetk_cli.data.sources import network
from hetk_cli.data.sources.catalog import CatalogEntry, catalog

PLANTS = b"""@relation plants
@attribute id numeric
@attribute height numeric
@attribute plot numeric
@attribute soil {clay,sand}
@attribute kind {fern,moss,reed}
@data
""" + "".join(
    f"{row},{row * 1.5},{row % 4},{['clay', 'sand'][row % 2]},{kind}\n"
    for row, kind in enumerate(["fern", "moss", "fern", "reed"] * 6)
).encode()
FEVER = "".join(f"3{5 + row % 5},5\t{'ny'[row % 2]}\t{'ab'[row % 3 > 0]}\r\n" for row in range(20))
FILES = {"plants.arff": PLANTS, "fever.data": FEVER.encode("utf-16")}


def md5(content):
    return hashlib.md5(content).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        reply = self.server.replies.get(self.path, (404, b"Not found"))
        if isinstance(reply, list):  # one after another, and the last for good
            reply = reply.pop(0) if len(reply) > 1 else reply[0]
        if callable(reply):
            reply(self)
        else:
            self.begin(reply[0], len(reply[1]))
            self.wfile.write(reply[1])

    def begin(self, status, length):
        self.send_response(status)
        self.send_header("Content-Length", str(length))
        self.end_headers()

    def log_message(self, *args):
        pass


class Publisher(ThreadingHTTPServer):
    """`replies` maps a path to a status and a body, to a misbehaviour below, or to a list."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies, self.requests, self.closing = {}, [], threading.Event()

    def offer_openml(self, number, arff, extra="", checksum=None):
        self.replies[f"/download/{number}"] = 200, arff
        description = f"""<oml:data_set_description xmlns:oml="http://openml.org/openml">
            <oml:id>{number}</oml:id><oml:name>plants</oml:name><oml:version>1</oml:version>
            <oml:format>ARFF</oml:format><oml:url>{self.url}/download/{number}</oml:url>
            <oml:parquet_url>{self.url}/bucket/{number}.pq</oml:parquet_url>
            <oml:md5_checksum>{checksum or md5(arff)}</oml:md5_checksum>{extra}
            </oml:data_set_description>"""
        self.replies[f"/api/v1/xml/data/{number}"] = 200, description.encode()

    def offer_uci(self, csv, **record):
        data = {"data_url": f"{self.url}/static/public/5/data.csv"} | record
        self.replies["/api/dataset?id=5"] = 200, json.dumps({"status": 200, "data": data}).encode()
        self.replies["/static/public/5/data.csv"] = 200, csv.encode()

    def offer_zip(self, path, members):
        content = io.BytesIO()
        with ZipFile(content, "w") as archive:
            for name, member in members.items():
                archive.writestr(name, member)
        self.replies[path] = 200, content.getvalue()

    def silence(self, handler):
        self.closing.wait()

    def hang_up(self, handler):
        pass

    def cut(self, handler):
        handler.begin(200, 10_000)
        handler.wfile.write(b"half a body")

    def stall(self, handler):
        self.cut(handler)
        self.closing.wait()

    def trickle(self, handler):
        handler.begin(200, 10_000)
        while not self.closing.wait(0.02):
            handler.wfile.write(b" ")


@pytest.fixture
def files():
    return dict(FILES)


@pytest.fixture
def small_catalog():
    common = {"credit": "nobody", "licence": "none"}
    plants = common | {"shape": (24, 5), "target": "kind", "drop": ["id"]}
    entries = [
        CatalogEntry(
            name="plants",
            source="openml:7",
            files={"plants.arff": f"md5:{md5(PLANTS)}"},
            categorical=["plot"],
            binarize=True,
            **plants,
        ),
        CatalogEntry(name="weeds", source="openml:8", files={"weeds.arff": None}, **plants),
        CatalogEntry(
            name="fever",
            source="uci:9",
            files={"fever.data": None},
            archive={"zip": "fever.zip", "legacy_folder": "old"},
            shape=(20, 3),
            layout={
                "columns": ["temperature", "cough", "illness"],
                "separator": "\t",
                "decimal": ",",
                "charset": "utf-16",
            },
            target="illness",
            **common,
        ),
        CatalogEntry(
            name="locked",
            source="kaggle:locked",
            files={"locked.arff": None},
            by_hand="It needs an account.",
            **plants,
        ),
    ]
    catalog().clear()
    catalog().update({entry.name: entry for entry in entries})
    yield
    catalog.cache_clear()


@pytest.fixture
def server(small_catalog, monkeypatch):
    with Publisher() as publisher:
        threading.Thread(target=publisher.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("HETK_OPENML_SERVER", f"{publisher.url}/api/v1/xml")
        monkeypatch.setenv("HETK_UCI_SERVER", publisher.url)
        monkeypatch.setattr(network, "FIRST_PAUSE", 0)
        publisher.offer_openml(7, PLANTS)
        publisher.offer_openml(8, PLANTS)
        publisher.offer_zip("/static/public/9/fever.zip", {"fever.data": FILES["fever.data"]})
        yield publisher
        publisher.closing.set()
        publisher.shutdown()


@pytest.fixture
def run(monkeypatch):
    """Run `hetk` in this process, and afterwards undo what it did to its logger."""
    logger = logging.getLogger("hetk_cli")
    monkeypatch.setattr(logger, "handlers", [])
    monkeypatch.setattr(logger, "propagate", True)
    return lambda *args: CliRunner().invoke(hetk, list(map(str, args)), catch_exceptions=False)
