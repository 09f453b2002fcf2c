"""OpenML. Its client finds a data set; the file comes through `network.get`.

The client's own download has no timeout and no progress, and its Parquet route has no checksum.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.pool import ThreadPool
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from hetk_cli.data.sources import contents, network
from hetk_cli.data.sources.cache import Published
from hetk_cli.data.sources.catalog import CatalogEntry, Roles
from hetk_cli.errors import WorkError


def download_entry(entry: CatalogEntry, number: int) -> Published:
    (filename,) = entry.files
    content = _arff(_describe(number), entry.name)
    return Published(contents.assemble(entry, {filename: content}))


def download_id(number: int) -> Published:
    dataset = _describe(number)
    raw = contents.parse(f"openml-{number}.arff", _arff(dataset, f"openml:{number}"))

    def columns(listed: str | list[str] | None) -> tuple[str, ...]:
        """OpenML lists columns as several elements, or with commas in one."""
        items = [listed] if isinstance(listed, str) else listed or []
        names = (
            name for item in items for name in ([item] if item in raw.cells else item.split(","))
        )
        return tuple(bare for name in names if (bare := name.strip(" \"'")) in raw.cells)

    unused = columns(dataset.row_id_attribute) + columns(dataset.ignore_attribute)
    return Published(raw, Roles.of_publisher(columns(dataset.default_target_attribute), unused))


def _arff(dataset: Any, label: str) -> bytes:
    content = network.get(dataset.url, label)
    contents.verify(dataset.url, content, dataset.md5_checksum and f"md5:{dataset.md5_checksum}")
    return content


def _describe(number: int) -> Any:
    import requests

    url = network.server("HETK_OPENML_SERVER", "https://www.openml.org")
    url += "" if urlsplit(url).path else "/api/v1/xml"
    seconds = network.patience()
    with network.translated(url):  # the client takes seconds to import: spare them when offline
        requests.head(url, timeout=seconds)
    # The client has no timeout, so it runs in a thread that can be abandoned.
    with _client(url) as openml, network.translated(url), ThreadPool(1) as thread:
        errors = openml.exceptions
        reply = thread.apply_async(openml.datasets.get_dataset, [number])
        reply.wait(seconds)
        if not reply.ready():
            raise TimeoutError
        try:
            return reply.get()
        except errors.OpenMLServerNoResult as error:
            raise WorkError(f"OpenML has no data set {number}. Check the id.") from error
        except errors.OpenMLPrivateDatasetError as error:
            raise WorkError(
                f"OpenML's data set {number} is private. Download it and pass it as --dataset FILE."
            ) from error
        except errors.OpenMLServerException as error:
            raise WorkError(f"OpenML says: {error.message} (code {error.code}).") from error
        except OSError:
            raise
        except Exception as error:  # on a page that is not its XML, the client may raise anything
            raise WorkError(f"{url} sent an error page, not a description. Try later.") from error


@contextmanager
def _client(url: str) -> Iterator[Any]:
    """The `openml` module, set to ask `url` once, quietly, and to keep nothing."""
    import openml

    openml.config.server = url
    openml.config.apikey = ""  # public data needs none, and the client would send it to any host
    openml.config.set_retry_policy("human", 1)
    quiet = logging.NullHandler()  # without one, the client gives the root logger a loud one
    # The client's cache is not safe for parallel processes, so each call has one of its own.
    with TemporaryDirectory(prefix="hetk-", ignore_cleanup_errors=True) as scratch:
        openml.config.set_root_cache_directory(scratch)
        logging.root.addHandler(quiet)
        try:
            yield openml
        finally:
            logging.root.removeHandler(quiet)
