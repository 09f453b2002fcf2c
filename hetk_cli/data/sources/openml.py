"""OpenML. Its client finds a data set; the file comes through `network.get`.

The client's own download has no timeout and no progress, and prefers Parquet, which has no
checksum, to ARFF, which has.
"""

import logging
import threading
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from multiprocessing.pool import ThreadPool
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from hetk_cli.data.readers import RawTable
from hetk_cli.data.sources import contents, network
from hetk_cli.data.sources.cache import Published
from hetk_cli.data.sources.catalog import CatalogEntry, Roles
from hetk_cli.errors import WorkError

log = logging.getLogger(__name__)

_DATABASE_BUSY = 107
_settings_lock = threading.Lock()  # the client's settings are the whole process's


def download_entry(entry: CatalogEntry, number: int) -> Published:
    (filename,) = entry.files
    description = _describe(number)
    try:
        raw = contents.assemble(entry, {filename: _arff(description, entry.name)})
        return Published(raw, cautions=_cautions(description))
    except network.Refused as error:
        raw = contents.as_catalogued(entry, _parquet_instead(description, entry.name, error))
    caution = (
        f"{entry.name} came from OpenML's Parquet copy, which has no checksum, so results may "
        f"differ from published ones. To try its ARFF file again: hetk fetch {entry.name} --force"
    )
    return Published(raw, cautions=(caution, *_cautions(description)))


def download_id(number: int) -> Published:
    description, name = _describe(number), f"openml:{number}"
    try:
        raw = contents.parse(f"openml-{number}.arff", _arff(description, name))
    except network.Refused as error:
        raw = _parquet_instead(description, name, error)

    def columns(tag: str) -> tuple[str, ...]:
        """OpenML lists columns as several elements, or with commas in one."""
        items = [_text(element, ".") for element in description.findall(f"{{*}}{tag}")]
        names = (
            name for item in items for name in ([item] if item in raw.cells else item.split(","))
        )
        return tuple(bare for name in names if (bare := name.strip(" \"'")) in raw.cells)

    unused = columns("row_id_attribute") + columns("ignore_attribute")
    roles = Roles.of_publisher(columns("default_target_attribute"), unused)
    return Published(raw, roles, _cautions(description))


def _cautions(description: Element) -> tuple[str, ...]:
    if _text(description, "{*}status") != "deactivated":
        return ()
    number = _text(description, "{*}id")
    return (
        f"OpenML has deactivated data set {number}, which often means that it has a fault. "
        f"Look for a newer version at https://www.openml.org/d/{number}",
    )


def _arff(description: Element, label: str) -> bytes:
    url, md5 = _text(description, "{*}url"), _text(description, "{*}md5_checksum")
    content = network.get(url, label)
    contents.verify(url, content, f"md5:{md5}" if md5 else None)
    return content


def _parquet_instead(description: Element, label: str, refusal: network.Refused) -> RawTable:
    """The table whose ARFF file met with `refusal`, which is raised if there is no other copy."""
    url, number = _text(description, "{*}parquet_url"), _text(description, "{*}id")
    if not url:
        raise refusal
    log.info(f"{refusal} Trying the Parquet copy.")
    try:
        content = network.get(url, label)
    except WorkError as error:  # the copy is on another host, which says nothing of this one
        raise type(refusal)(f"{refusal} {error}") from error
    if not content.startswith(b"PAR1"):
        raise WorkError(f"{url} sent an error page, not a Parquet file. Try later.")
    raw = contents.parse(f"openml-{number}.parquet", content)
    declared = dict(raw.declared)
    # The copy holds numbered categories as plain numbers. The list of features tells them apart.
    with suppress(network.Refused, ElementTree.ParseError):
        features = network.get(f"{_server()}/data/features/{number}", label)
        for feature in ElementTree.fromstring(features):
            name = _text(feature, "{*}name")
            if name in raw.cells and _text(feature, "{*}data_type") == "nominal":
                declared[name] = "categorical"
    return replace(raw, declared=declared)


def _text(element: Element, path: str) -> str:
    return element.findtext(path, "").strip()


def _server() -> str:
    url = network.server("HETK_OPENML_SERVER", "https://www.openml.org")
    return url if urlsplit(url).path else f"{url}/api/v1/xml"


def _describe(number: int) -> Element:
    import requests

    with network.translated(_server()):  # the client takes seconds to import: spare them if offline
        requests.head(_server(), timeout=network.patience())
    return network.retrying(lambda: _ask_client(number))


def _ask_client(number: int) -> Element:
    """The client has no timeout, so it runs in a thread that can be abandoned."""
    url = _server()
    with _client(url) as openml, network.translated(url), ThreadPool(1) as thread:
        errors = openml.exceptions
        reply = thread.apply_async(openml.datasets.get_dataset, [number])
        reply.wait(network.patience())
        if not reply.ready():
            raise TimeoutError
        try:
            reply.get()
        except errors.OpenMLServerNoResult as error:
            raise WorkError(f"OpenML has no data set {number}. Check the id.") from error
        except errors.OpenMLPrivateDatasetError as error:
            raise WorkError(
                f"OpenML's data set {number} is private. Download it and pass it as --dataset FILE."
            ) from error
        except errors.OpenMLServerException as error:
            message = f"OpenML says: {error.message} (code {error.code})."
            if (pause := _asked_pause(error)) or error.code == _DATABASE_BUSY:
                raise network.Busy(message, pause) from error
            raise network.Refused(message) from error
        except OSError:
            raise
        except Exception as error:  # on a page that is not its XML, the client may raise anything
            raise network.Busy(
                f"{url} sent an error page, not a description. Try later.", _asked_pause(error)
            ) from error
        # The client's object leaves out the status, which is only in the reply that it saved.
        (saved,) = Path(openml.config.get_cache_directory()).rglob("description.xml")
        return ElementTree.fromstring(saved.read_text(encoding="utf-8"))


def _asked_pause(error: Exception) -> float:
    """The client's errors leave out the server's reply, but the call that raised one holds it."""
    import requests

    for frame, _ in traceback.walk_tb(error.__traceback__):
        for value in frame.f_locals.values():
            if isinstance(value, requests.Response):
                return network.asked_pause(value)
    return 0.0


@contextmanager
def _client(url: str) -> Iterator[Any]:
    """The `openml` module, set to ask `url` once, quietly, and to keep nothing."""
    import openml

    quiet = logging.NullHandler()  # without one, the client gives the root logger a loud one
    # The client's cache is not safe for parallel processes, so each call has one of its own.
    with _settings_lock, TemporaryDirectory(prefix="hetk-", ignore_cleanup_errors=True) as scratch:
        # The client's own `overwrite_config_context` restores nothing after an error.
        users_settings = openml.config.get_config_as_dict()
        own_settings = {
            "server": url,
            "apikey": "",  # public data needs none, and the client would send it to any host
            "retry_policy": "human",
            "connection_n_retries": 1,
            "cachedir": scratch,
        }
        logging.root.addHandler(quiet)
        try:
            _configure(openml.config, own_settings)
            yield openml
        finally:
            _configure(openml.config, users_settings)
            logging.root.removeHandler(quiet)


def _configure(config: Any, settings: Mapping[str, Any]) -> None:
    config.server = settings["server"]
    config.apikey = settings["apikey"]
    config.retry_policy = settings["retry_policy"]
    config.connection_n_retries = settings["connection_n_retries"]
    config.set_root_cache_directory(settings["cachedir"])
