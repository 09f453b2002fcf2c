"""Talking to servers without ever waiting for good."""

import io
import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from tqdm import tqdm

from hetk_cli.errors import InputError, WorkError

SLOWEST_BYTES_PER_SECOND = 2_000


class Unreachable(WorkError):
    """The server is down or silent, so asking it for another table would waste time."""


def patience() -> float:
    """The seconds for which a server may be silent."""
    text = os.environ.get("HETK_FETCH_TIMEOUT") or "10"
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return min(float(text), 86_400)
    raise InputError(f"HETK_FETCH_TIMEOUT must be a positive number of seconds, not '{text}'.")


def server(variable: str, default: str) -> str:
    url = os.environ.get(variable) or default
    if not url.startswith(("http://", "https://")):
        raise InputError(f"{variable} must be an address such as {default}, not '{url}'.")
    return url.rstrip("/")


def get(url: str, label: str) -> bytes:
    """The body at `url`. Each byte earns a little more time, so a trickle ends as silence does."""
    import requests

    body, seconds, start = io.BytesIO(), patience(), time.monotonic()
    with translated(url), requests.get(url, stream=True, timeout=seconds) as reply:
        if not reply.ok:
            raise WorkError(f"{url} answered HTTP {reply.status_code} {reply.reason}.")
        size = reply.raw.length_remaining
        with tqdm(
            desc=label, total=size, unit="B", unit_scale=True, leave=False, disable=None
        ) as bar:
            while chunk := reply.raw.read1(2**16, decode_content=True):
                body.write(chunk)
                bar.update(reply.raw.tell() - bar.n)
                if time.monotonic() - start > seconds + body.tell() / SLOWEST_BYTES_PER_SECOND:
                    raise TimeoutError
    return body.getvalue()


@contextmanager
def translated(url: str) -> Iterator[None]:
    """Put the failures of a connection to `url` into plain words."""
    import requests
    from urllib3.exceptions import HTTPError, ProtocolError, ReadTimeoutError

    host = urlsplit(url).netloc
    try:
        yield
    except (TimeoutError, requests.Timeout, ReadTimeoutError) as error:
        raise Unreachable(
            f"{host} did not answer in time. Try later, or raise HETK_FETCH_TIMEOUT "
            f"(now {patience():g} seconds)."
        ) from error
    except requests.exceptions.SSLError as error:
        raise Unreachable(
            f"{host} offers no secure connection; its certificate may have expired. Try later."
        ) from error
    except (requests.RequestException, HTTPError) as error:
        if any(isinstance(each, ProtocolError) for each in (error, *error.args)):
            raise WorkError(f"{host} cut the connection. Try again.") from error
        if isinstance(error, requests.ConnectionError):
            raise Unreachable(f"Cannot connect to {host}. Check the network.") from error
        raise WorkError(f"Cannot download {url}: {error}") from error
