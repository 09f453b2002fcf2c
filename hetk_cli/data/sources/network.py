"""Talking to servers without ever waiting for good."""

import io
import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from functools import cache
from typing import TypeVar
from urllib.parse import urlsplit

from tqdm import tqdm

from hetk_cli.errors import InputError, WorkError

T = TypeVar("T")

SLOWEST_BYTES_PER_SECOND = 2_000


class Unreachable(WorkError):
    """The server is down or silent, so asking it for another table would waste time."""


def patience() -> float:
    """The seconds for which a server may be silent."""
    text = os.environ.get("HETK_FETCH_TIMEOUT") or "10"
    try:
        if 0 < float(text) < math.inf:
            return min(float(text), 86_400)
    except ValueError:
        pass
    raise InputError(f"HETK_FETCH_TIMEOUT must be a positive number of seconds, not '{text}'.")


def server(variable: str, default: str) -> str:
    url = os.environ.get(variable) or default
    if not url.startswith(("http://", "https://")):
        raise InputError(f"{variable} must be an address such as {default}, not '{url}'.")
    return url.rstrip("/")


def in_background(work: Callable[[], T]) -> Future[T]:
    """Unlike an executor's, this thread can be abandoned: it does not hold up exit or Ctrl-C."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


@cache
def knock(url: str) -> None:
    """Raise unless something answers at `url`. What it says does not matter."""
    import requests

    seconds = patience()
    with translated(url):
        in_background(lambda: requests.head(url, timeout=seconds)).result(seconds)


def get(url: str, label: str) -> bytes:
    """The body at `url`. Each byte earns a little more time, so a trickle ends as silence does."""
    import requests

    body, seconds, start = io.BytesIO(), patience(), time.monotonic()
    bar = tqdm(desc=label, unit="B", unit_scale=True, leave=False, disable=None, delay=0.3)

    def receive() -> None:
        with requests.get(url, stream=True, timeout=seconds) as reply:
            if not reply.ok:
                raise WorkError(f"{url} answered HTTP {reply.status_code} {reply.reason}.")
            length = reply.headers.get("Content-Length", "")
            if length.isdecimal() and "Content-Encoding" not in reply.headers:
                bar.total = int(length)
            for chunk in reply.iter_content(8192):
                bar.update(body.write(chunk))

    transfer = in_background(receive)
    with bar, translated(url):
        while (
            left := start + seconds + body.tell() / SLOWEST_BYTES_PER_SECOND - time.monotonic()
        ) > 0:
            if wait([transfer], left).done:
                break
        transfer.result(timeout=0)
    return body.getvalue()


@contextmanager
def translated(url: str) -> Iterator[None]:
    """Put the failures of a connection to `url` into plain words."""
    from requests import exceptions
    from urllib3.exceptions import ProtocolError, ReadTimeoutError

    host = urlsplit(url).netloc
    try:
        yield
    except (TimeoutError, exceptions.RequestException) as error:
        cause = error.args[0] if error.args else None  # requests wraps what urllib3 raised
        if isinstance(error, TimeoutError | exceptions.Timeout) or isinstance(
            cause, ReadTimeoutError
        ):
            raise Unreachable(
                f"{host} did not answer in time. Try later, or raise HETK_FETCH_TIMEOUT "
                f"(now {patience():g} seconds)."
            ) from error
        if isinstance(error, exceptions.SSLError):
            raise Unreachable(
                f"{host} offers no secure connection; its certificate may have expired. Try later."
            ) from error
        if isinstance(cause, ProtocolError):
            raise WorkError(f"{host} cut the connection. Try again.") from error
        if isinstance(error, exceptions.ConnectionError):
            raise Unreachable(f"Cannot connect to {host}. Check the network.") from error
        raise WorkError(f"Cannot download {url}: {error}") from error
