"""Nothing here can connect to anything but the test's own servers: see `network`."""

import gzip
import socket
import ssl
import time
import tracemalloc
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from types import SimpleNamespace

import httpx
import pytest
import time_machine
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from core import outbound
from tests.support.stand_ins.loopback import Answer, Loopback

SECRETS = {"Authorization": "Bearer secret", "X-API-Key": "secret"}


@pytest.fixture(autouse=True)
def network(monkeypatch, settings):
    """Names resolve from `names` alone, and a connection goes through only to a port in `own`."""
    settings.TRACEJURY_ALLOWED_OUTBOUND_HOSTS = []
    state = SimpleNamespace(names={}, own=set(), attempts=[])
    look_up, connect = socket.getaddrinfo, socket.create_connection

    def getaddrinfo(host, port, *_, **__):
        name = host.decode() if isinstance(host, bytes) else host
        return [
            entry
            for address in state.names.get(name, [name])
            for entry in look_up(address, port, 0, socket.SOCK_STREAM, 0, socket.AI_NUMERICHOST)
        ]

    def create_connection(address, *arguments, **options):
        state.attempts.append(address)
        if address not in state.own:
            raise ConnectionRefusedError("not one of the test's servers")
        return connect(address, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    monkeypatch.setattr(socket, "create_connection", create_connection)
    return state


@pytest.fixture
def serve(network, settings):
    def start(intercept=None, *, listed=True, tls=None):
        server = stack.enter_context(Loopback(intercept, tls))
        network.own.add(("127.0.0.1", server.port))
        if listed:
            settings.TRACEJURY_ALLOWED_OUTBOUND_HOSTS += [server.host]
        return server

    with ExitStack() as stack:
        yield start


def redirect(location, status=302):
    moved = Answer(status=status, headers={"Location": location})
    return lambda request: moved if request.path == "/" else None


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.169.254"),
        *("100.100.100.200", "192.0.0.192", "198.18.0.1", "224.0.0.1", "255.255.255.255"),
        *("168.63.129.16", "::", "::1", "fe80::1", "fd00:ec2::254", "fec0::1", "ff0e::1"),
        *("::ffff:127.0.0.1", "::ffff:100.64.0.1", "::10.0.0.1", "::ffff:0:10.0.0.1"),
        *("64:ff9b::169.254.169.254", "64:ff9b:1::1", "2002:7f00:1::", "2001::1", "2001:db8::1"),
    ],
)
def test_addresses_that_are_not_public(address):
    assert not outbound.is_public(ip_address(address))


@pytest.mark.parametrize(
    "address", ["8.8.8.8", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::8.8.8.8"]
)
def test_public_addresses(address):
    assert outbound.is_public(ip_address(address))


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]", "inner.test", "mixed.test"]
)
def test_loopback_is_refused_however_it_is_spelled(host, serve, network):
    server = serve(listed=False)
    network.names = {"inner.test": ["127.0.0.1"], "mixed.test": ["8.8.8.8", "127.0.0.1"]}
    with pytest.raises(outbound.RefusedError, match="TRACEJURY_ALLOWED_OUTBOUND_HOSTS"):
        outbound.send("GET", f"http://{host}:{server.port}")
    assert network.attempts == []


@pytest.mark.parametrize(
    "url",
    ["file:///a", "a.test", "http://", "http://a:b@a.test", "http://a.test:99999", "http://\0"],
)
def test_unsound_urls_are_refused(url):
    with pytest.raises(outbound.RefusedError, match="The address"):
        outbound.send("GET", url)


def test_it_connects_to_the_number_that_it_checked(network):
    network.names = {"public.test": ["8.8.8.8"]}
    with pytest.raises(outbound.OutboundError, match="Could not connect to public"):
        outbound.send("GET", "https://public.test")
    assert network.attempts == [("8.8.8.8", 443)]


def test_a_listed_name_is_reached_at_whichever_address_answers(serve, network, settings):
    server = serve(listed=False)
    network.names = {"inner.test": ["::1", "127.0.0.1"]}
    settings.TRACEJURY_ALLOWED_OUTBOUND_HOSTS = [" Inner.test"]
    assert outbound.send("POST", f"http://inner.test:{server.port}/?a=1", json=[1]).ok
    [request] = server.requests
    assert request.headers["Host"] == f"inner.test:{server.port}"
    assert (request.query, request.json) == ({"a": "1"}, [1])


def test_a_redirect_is_checked_like_the_first_address(serve):
    inner = serve(listed=False)
    with pytest.raises(outbound.RefusedError):
        outbound.send("GET", serve(redirect(inner.url)).url)
    assert inner.requests == []


def test_credentials_follow_a_redirect_within_the_origin_only(serve):
    same, other = serve(redirect("/moved")), serve()
    outbound.send("GET", same.url, headers=SECRETS)
    outbound.send("GET", serve(redirect(other.url)).url, headers=SECRETS)
    assert same.requests_to("/moved")[0].headers["X-API-Key"] == "secret"
    assert "secret" not in str(other.requests[0].headers)


@pytest.mark.parametrize("status", [302, 307])
def test_a_body_never_goes_to_another_origin(serve, status):
    other = serve()
    reply = outbound.send("POST", serve(redirect(other.url, status)).url, json={})
    assert (reply.status, reply.ok, other.requests) == (status, False, [])


def test_redirects_end(serve):
    with pytest.raises(outbound.OutboundError, match="more than 5 times"):
        outbound.send("GET", serve(redirect("/")).url)


def test_proxy_variables_are_ignored(serve, network, monkeypatch):
    proxy, server = serve(), serve()
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, proxy.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    outbound.send("GET", server.url)
    assert network.attempts == [("127.0.0.1", server.port)]


@pytest.mark.parametrize("start", [b"HTTP/1.0 200 OK\r\nX-Slow: ", b"HTTP/1.0 200 OK\r\n\r\n"])
def test_a_dripping_server_is_cut_off(serve, start):
    def drip():
        yield start
        while True:
            time.sleep(0.02)
            yield b"a"

    with pytest.raises(outbound.TimedOutError):
        outbound.send("GET", serve(lambda _: Answer(raw=drip())).url, seconds=0.2)


@pytest.mark.parametrize("encoding", ["identity", "gzip"])
def test_the_size_cap_is_exact(serve, encoding):
    body = gzip.compress(b"a" * 1000) if encoding == "gzip" else b"a" * 1000
    server = serve(lambda _: Answer(body, headers={"Content-Encoding": encoding}))
    assert outbound.send("GET", server.url, max_bytes=1000).body == b"a" * 1000
    with pytest.raises(outbound.TooLargeError, match="999 bytes"):
        outbound.send("GET", server.url, max_bytes=999)


def test_a_compressed_reply_is_not_unpacked_past_the_cap(serve):
    packed = Answer(gzip.compress(bytes(40_000_000)), headers={"Content-Encoding": "gzip"})
    server = serve(lambda _: packed)
    tracemalloc.start()
    with pytest.raises(outbound.TooLargeError):
        outbound.send("GET", server.url, max_bytes=100_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000


def test_the_certificate_must_name_the_host(serve, network, settings, tmp_path, monkeypatch):
    pem = tmp_path / "inner.pem"
    pem.write_bytes(self_signed("inner.test"))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    monkeypatch.setattr(outbound, "_tls_context", lambda: ssl.create_default_context(cafile=pem))
    port = serve(tls=tls).port
    network.names = {"inner.test": ["127.0.0.1"], "other.test": ["127.0.0.1"]}
    settings.TRACEJURY_ALLOWED_OUTBOUND_HOSTS = list(network.names)
    assert outbound.send("GET", f"https://inner.test:{port}").ok
    with pytest.raises(outbound.OutboundError, match="certificate is not valid for"):
        outbound.send("GET", f"https://other.test:{port}")


def self_signed(host):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string(f"CN={host}")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return certificate.public_bytes(pem) + private


@time_machine.travel("2026-12-01 09:00 +0000", tick=False)
@pytest.mark.parametrize(
    ("stated", "seconds"),
    [("23", 23), ("0", 1), ("9" * 400, 86400), ("Tue, 01 Dec 2026 09:02:00 GMT", 120), ("x", None)],
    ids=["seconds", "zero", "huge", "date", "nonsense"],
)
def test_retry_after(stated, seconds):
    reply = outbound.Reply(httpx.URL(), 429, httpx.Headers({"Retry-After": stated}), b"")
    assert reply.retry_after == (seconds and timedelta(seconds=seconds))


def test_a_refused_connection_is_told_in_words(closed_port, network, settings):
    network.own.add(("127.0.0.1", closed_port))
    settings.TRACEJURY_ALLOWED_OUTBOUND_HOSTS = [f"127.0.0.1:{closed_port}"]
    with pytest.raises(outbound.OutboundError) as refusal:
        outbound.send("GET", f"http://127.0.0.1:{closed_port}")
    assert str(refusal.value) == "Could not connect to 127.0.0.1: Connection refused."
