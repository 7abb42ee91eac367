"""Blocking HTTP requests to a service, with its error replies raised as Runband's exceptions."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any, TypeVar
from urllib.parse import urlencode, urlsplit

import urllib3
from urllib3.exceptions import ConnectTimeoutError, HTTPError, NewConnectionError

from runband.backends.network import network_settings
from runband.backends.urls import is_url
from runband.errors import ConflictError, InputError, NotFoundError, RunbandError
from runband.limits import MIB
from runband.logs import log

T = TypeVar("T")

RETRY_TIMEOUT, RETRY_INTERVAL = 300, 0.5
# A service answers a job only once it has read the whole dataset.
REQUEST_TIMEOUT = urllib3.Timeout(connect=10, read=900)


class UnavailableError(RunbandError):
    """The service did not answer, and may later."""


class AccessError(InputError):
    """The API key is missing, revoked or of too narrow a scope."""


_ERROR_OF_STATUS: dict[int, type[RunbandError]] = {
    401: AccessError,
    403: AccessError,
    404: NotFoundError,
    409: ConflictError,
    503: UnavailableError,
}


class Transport:
    """The connections to one service. Any thread may use it, also after `close`."""

    def __init__(self, url: str, key: str | None) -> None:
        if not is_url(url) or "@" in urlsplit(url).netloc:
            raise InputError("A service's URL must be like http://127.0.0.1:8000, with no user.")
        if key and not (key.isascii() and key.isprintable()):
            raise InputError("The API key has a character that no key has. Copy it again.")
        self.url = url.rstrip("/")
        self._reached = False
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        proxy, tls = network_settings(url)
        options: dict[str, Any] = {"timeout": REQUEST_TIMEOUT, "retries": False, "blocksize": MIB}
        self._pool = urllib3.PoolManager(ssl_context=tls, **options)
        if proxy:
            login = urllib3.make_headers(proxy_basic_auth=urllib3.util.parse_url(proxy).auth)
            self._pool = urllib3.ProxyManager(
                proxy, proxy_headers=login, ssl_context=tls, **options
            )

    @contextmanager
    def open(
        self,
        method: str,
        path: str,
        query: Mapping[str, object] | None = None,
        body: bytes | IO[bytes] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Iterator[urllib3.BaseHTTPResponse]:
        """Send a request, and yield its successful response. Redirects are never followed."""
        given = {name: value for name, value in (query or {}).items() if value is not None}
        url = f"{self.url}{path}?{urlencode(given, errors='replace')}".removesuffix("?")
        sent = {**self._headers, **(headers or {})}
        try:
            with self._pool.urlopen(
                method, url, redirect=False, body=body, headers=sent, preload_content=False
            ) as reply:
                if reply.status >= 300:
                    raise self._error_of(reply)
                self._reached = True
                yield reply
        except (NewConnectionError, ConnectTimeoutError) as error:
            cause = getattr(error.__cause__, "strerror", None) or "no connection"
            raise UnavailableError(
                f"Cannot reach {self.url} ({cause}). Check RUNBAND_SERVER, and that 'runband "
                "serve' is running there."
            ) from None
        except HTTPError as error:
            raise UnavailableError(f"The connection to {self.url} failed: {error}") from None

    def with_retries(self, call: Callable[..., T], *arguments: object) -> T:
        """Retry a call until the service is back. One that has never answered fails at once."""
        if not self._reached:
            with self.open("GET", "/healthz") as reply:
                reply.read()
        deadline = None
        while True:
            try:
                return call(*arguments)
            except UnavailableError:
                if deadline is None:
                    log.warning("%s is not answering. Waiting for it to come back.", self.url)
                    deadline = time.monotonic() + RETRY_TIMEOUT
                elif time.monotonic() > deadline:
                    raise
            time.sleep(RETRY_INTERVAL)

    def close(self) -> None:
        self._pool.clear()

    def _error_of(self, reply: urllib3.BaseHTTPResponse) -> RunbandError:
        status = reply.status
        try:
            problem = json.loads(reply.read(MIB))
            detail, field = str(problem["detail"]), problem["field"]
        except (ValueError, KeyError, TypeError):  # a proxy, or some other service
            kind = UnavailableError if status in (429, 502, 503, 504) else RunbandError
            return kind(f"{self.url} answered {status}, and not as Runband does. Check the URL.")
        if status in _ERROR_OF_STATUS:
            return _ERROR_OF_STATUS[status](detail)
        return InputError(detail, field or "") if status < 500 else RunbandError(detail)


def lines(reply: urllib3.BaseHTTPResponse) -> Iterator[bytes]:
    """Yield each line of a response as soon as it is whole. A response that is cut short raises."""
    pending = bytearray()
    while chunk := reply.read1(MIB):
        pending += chunk
        if b"\n" in chunk:
            *whole, pending = pending.split(b"\n")
            yield from map(bytes, whole)
