"""Every request to an address that a user chose. None can reach the operator's own network."""

import gzip
import io
import re
import socket
import ssl
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, timedelta
from email.utils import parsedate_to_datetime
from functools import cache
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address, ip_network
from threading import Timer
from typing import Any

import httpx
from django.conf import settings
from django.utils import timezone

CONNECT_SECONDS = 10
MAX_REDIRECTS = 5
MAX_RETRY_AFTER_SECONDS = 24 * 60 * 60

_OWN_HEADERS = {"User-Agent": "TraceJury", "Accept-Encoding": "gzip"}
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
# What `is_global` lets through, in some or all Python versions.
_NOT_PUBLIC = [
    ip_network("168.63.129.16/32"),  # Azure's host agent
    ip_network("192.0.0.0/24"),  # Protocol assignments
    ip_network("192.88.99.0/24"),  # 6to4 relays
    ip_network("2001::/23"),  # Protocol assignments, with Teredo tunnels
    ip_network("2002::/16"),  # 6to4 tunnels
    ip_network("3fff::/20"),  # Documentation
]


class OutboundError(Exception):
    """No reply came. The message is for users, and holds no path, query or header."""


class RefusedError(OutboundError):
    """We will not send to this URL, so trying again is no use."""


class TimedOutError(OutboundError):
    pass


class TooLargeError(OutboundError):
    pass


@dataclass(frozen=True)
class Reply:
    # Where the reply came from, after redirects.
    url: httpx.URL
    status: int
    headers: httpx.Headers
    body: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def retry_after(self) -> timedelta | None:
        stated = self.headers.get("Retry-After", "")
        try:
            if stated[:1].isdigit():
                seconds = float(stated)
            else:
                moment = parsedate_to_datetime(stated).replace(tzinfo=UTC)
                seconds = (moment - timezone.now()).total_seconds()
        except (ValueError, OverflowError):
            return None
        return timedelta(seconds=min(max(seconds, 1), MAX_RETRY_AFTER_SECONDS))


def send(
    method: str,
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    params: Mapping[str, Any] | None = None,
    json: Any = None,
    content: bytes | None = None,
    seconds: float | None = None,
    max_bytes: int | None = None,
) -> Reply:
    """A reply of any status, or `OutboundError`. Call it outside transactions.

    `seconds` covers the whole exchange. Only a GET follows a redirect to another origin, and it
    leaves `headers` behind. A redirect that is not followed is returned.
    """
    seconds = seconds or settings.TRACEJURY_OUTBOUND_TIMEOUT_SECONDS
    max_bytes = max_bytes or settings.TRACEJURY_MAX_OUTBOUND_REPLY_BYTES
    deadline = time.monotonic() + seconds
    target = parse_url(url)
    if params:
        target = target.copy_merge_params(params)
    for _ in range(MAX_REDIRECTS + 1):
        all_headers = {**_OWN_HEADERS, **(headers or {})}
        request = httpx.Request(method, target, headers=all_headers, json=json, content=content)
        reply = _exchange(request, deadline, max_bytes)
        followed = (301, 302, 303, 307, 308) if method == "GET" else (307, 308)
        if reply.status not in followed or "Location" not in reply.headers:
            return reply
        target = parse_url(reply.headers["Location"], base=target)
        if origin_of(target) != origin_of(reply.url):
            if method != "GET":
                return reply
            headers = None
    raise OutboundError(f"{target.host} redirected more than {MAX_REDIRECTS} times.")


def parse_url(text: str, *, base: httpx.URL | None = None) -> httpx.URL:
    """Raises `RefusedError`. Where the host leads is checked only when sending."""
    try:
        url = base.join(text) if base else httpx.URL(text)
        is_sound = url.scheme in ("http", "https") and url.host and 0 < _port_of(url) < 2**16
    except (httpx.InvalidURL, ValueError):
        is_sound = False
    if not is_sound:
        raise RefusedError("The address must be a URL that starts with https:// or http://.")
    if url.userinfo:
        raise RefusedError("The address may not hold a user name or a password.")
    return url


def origin_of(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        if address.ipv4_mapped or address in _NAT64:
            return is_public(IPv4Address(address.packed[-4:]))
        if address not in _GLOBAL_UNICAST:
            return False
    is_special = address.is_multicast or any(address in network for network in _NOT_PUBLIC)
    return address.is_global and not is_special


def _port_of(url: httpx.URL) -> int:
    return url.port if url.port is not None else 443 if url.scheme == "https" else 80


def _is_listed(url: httpx.URL) -> bool:
    listed = {each.strip().lower() for each in settings.TRACEJURY_ALLOWED_OUTBOUND_HOSTS}
    host = f"[{url.host}]" if ":" in url.host else url.host
    return not listed.isdisjoint({url.host, host, f"{host}:{_port_of(url)}"})


def _checked_addresses(url: httpx.URL) -> list[str]:
    try:
        found = socket.getaddrinfo(url.raw_host, _port_of(url), type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise OutboundError(f"No host named {url.host} was found.") from None
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if not _is_listed(url) and not all(is_public(ip_address(each)) for each in addresses):
        raise RefusedError(
            f"{url.host} is not a public address. Whoever runs this TraceJury can allow it "
            "by adding it to TRACEJURY_ALLOWED_OUTBOUND_HOSTS."
        )
    return addresses


def _exchange(request: httpx.Request, deadline: float, max_bytes: int) -> Reply:
    url = request.url
    too_slow = TimedOutError(f"{url.host} took too long to answer.")
    try:
        # A bare transport, because a client would take proxies from the environment.
        with (
            httpx.HTTPTransport(verify=_tls_context()) as transport,
            _cut_off_at(deadline) as watch,
            closing(_open(transport, request, deadline, watch)) as response,
        ):
            body = _read(response, url.host, max_bytes)
    except httpx.TransportError as error:
        if time.monotonic() >= deadline:
            raise too_slow from None
        if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
            cause = re.sub(r"^\[Errno -?\d+\] ", "", str(error))
            raise OutboundError(f"Could not connect to {url.host}: {cause}.") from None
        # The library's own message may quote a header.
        raise OutboundError(f"The exchange with {url.host} broke off.") from None
    # A reply without a stated length looks complete when it is cut off.
    if time.monotonic() >= deadline:
        raise too_slow
    return Reply(url, response.status_code, response.headers, body)


def _open(
    transport: httpx.HTTPTransport, request: httpx.Request, deadline: float, watch: Callable
) -> httpx.Response:
    """Connect by number, so that a second look-up cannot lead somewhere else."""
    url = request.url

    def attempt(address: str) -> httpx.Response:
        left = max(deadline - time.monotonic(), 0.001)
        request.url = url.copy_with(host=address)
        request.extensions = {
            # The certificate is checked against this name. The Host header holds it already.
            "sni_hostname": url.raw_host.decode(),
            "timeout": httpx.Timeout(left, connect=min(left, CONNECT_SECONDS)).as_dict(),
            "trace": watch,
        }
        return transport.handle_request(request)

    *earlier, last = _checked_addresses(url)
    for address in earlier:
        with suppress(httpx.ConnectError, httpx.ConnectTimeout):
            return attempt(address)
    return attempt(last)


@contextmanager
def _cut_off_at(deadline: float) -> Iterator[Callable[[str, dict[str, Any]], None]]:
    """httpx times each read, so a server that drips bytes could hold a worker for ever."""

    def cut_off(connection: socket.socket) -> None:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)

    def watch(event: str, details: dict[str, Any]) -> None:
        if event == "connection.connect_tcp.complete":
            # A copy, since starting TLS detaches the original.
            copy = stack.enter_context(details["return_value"].get_extra_info("socket").dup())
            timer = Timer(deadline - time.monotonic(), cut_off, [copy])
            timer.start()
            stack.callback(timer.join)
            stack.callback(timer.cancel)

    with ExitStack() as stack:
        yield watch


def _read(response: httpx.Response, host: str, max_bytes: int) -> bytes:
    too_large = TooLargeError(f"The reply from {host} is over the limit of {max_bytes:,} bytes.")
    received = io.BytesIO()
    for chunk in response.iter_raw():
        received.write(chunk)
        if received.tell() > max_bytes:
            raise too_large
    if response.headers.get("Content-Encoding", "").lower() != "gzip":
        return received.getvalue()
    received.seek(0)
    try:
        # httpx would unpack each chunk whole, however large it turns out.
        body = gzip.GzipFile(fileobj=received).read(max_bytes + 1)
    except (OSError, EOFError, zlib.error):
        raise OutboundError(f"The reply from {host} is damaged.") from None
    if len(body) > max_bytes:
        raise too_large
    return body


@cache
def _tls_context() -> ssl.SSLContext:
    """Trusts the usual authorities, or those in SSL_CERT_FILE."""
    return httpx.create_ssl_context()
