"""Talking to servers without ever waiting for good.

requests times each read alone, so without a deadline a server that trickles would hold it for good.
"""

import io
import logging
import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

from tqdm import tqdm

from hetk_cli.errors import InputError, WorkError

if TYPE_CHECKING:
    import requests

log = logging.getLogger(__name__)

T = TypeVar("T")

SLOWEST_BYTES_PER_SECOND = 2_000
ATTEMPTS = 4
FIRST_PAUSE = 0.5  # seconds; each later one is twice as long
LONGEST_PAUSE = 60  # seconds; a server that asks for more is given up


class Unreachable(WorkError):
    """The server is down or silent, so asking it for another table would waste time."""


class Refused(WorkError):
    """The server answered, with an error."""


class Busy(Refused):
    """An error that may pass. The server may have asked for a `pause`, in seconds."""

    def __init__(self, message: str, pause: float = 0.0) -> None:
        super().__init__(message)
        self.pause = pause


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


def retrying(ask: Callable[[], T]) -> T:
    """The answer to `ask`, which is repeated a few times while it raises `Busy`.

    A server is never asked again, for this or any other table, sooner than it said.
    """
    import tenacity

    backoff = tenacity.wait_exponential(FIRST_PAUSE)

    def is_worth_repeating(error: BaseException) -> bool:
        return isinstance(error, Busy) and error.pause <= LONGEST_PAUSE

    def pause(state: Any) -> float:
        return max(backoff(state), state.outcome.exception().pause)

    def announce(state: Any) -> None:
        log.info(f"The server is busy. Trying again in {state.next_action.sleep:.2g} s.")

    try:
        return tenacity.Retrying(
            retry=tenacity.retry_if_exception(is_worth_repeating),
            stop=tenacity.stop_after_attempt(ATTEMPTS),
            wait=pause,
            before_sleep=announce,
            reraise=True,
        )(ask)
    except Busy as error:
        if error.pause:
            raise Unreachable(
                f"{error} The server asks for a pause of {error.pause:,.0f} s. Try again after it."
            ) from error
        raise


def asked_pause(reply: "requests.Response") -> float:
    """The seconds that `Retry-After` asks for, as a number or a date (RFC 9110, 10.2.3); or 0."""
    from urllib3.exceptions import InvalidHeader
    from urllib3.util import Retry

    with suppress(InvalidHeader, ValueError, OverflowError):
        return Retry().parse_retry_after(reply.headers.get("Retry-After", "0"))
    return 0.0


def get(url: str, label: str) -> bytes:
    """The body at `url`, with a progress bar called `label`."""
    return retrying(lambda: _get_once(url, label))


def _get_once(url: str, label: str) -> bytes:
    """Each byte earns a little more time, so a trickle ends as silence does."""
    import requests

    body, seconds, start = io.BytesIO(), patience(), time.monotonic()
    with translated(url), requests.get(url, stream=True, timeout=seconds) as reply:
        if not reply.ok:
            message = f"{url} answered HTTP {reply.status_code} {reply.reason}."
            if reply.status_code >= 500 or reply.status_code == 429:
                raise Busy(message, pause=asked_pause(reply))
            raise Refused(message)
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
