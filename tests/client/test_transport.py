"""The client's blocking HTTP, as programs use it: from threads, through proxies and at exit."""

import hashlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import tracemalloc
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import SimpleQueue
from urllib.parse import parse_qsl, urlsplit

import pytest
import urllib3

from runband.client import transport
from runband.client.transport import AccessError, Transport, UnavailableError, lines
from runband.errors import ConflictError, InputError, NotFoundError, RunbandError
from runband.limits import MIB

WAIT_TIMEOUT = 60


class Handler(BaseHTTPRequestHandler):
    """Answers each path by the method of that name."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):
            super().handle()
        self.server.ended.put(self.client_address[1])

    def do_GET(self):
        self.server.seen.append(self.headers)
        parts = urlsplit(self.path)
        getattr(self, parts.path.strip("/"))(**dict(parse_qsl(parts.query)))

    do_POST = do_GET

    def do_CONNECT(self):
        self.server.seen.append(self.headers)
        self.answer(b"", 407)

    def log_message(self, *_):
        pass

    def answer(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def chunk(self, data, first=False):
        if first:
            self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def port(self):
        self.answer(b"%d" % self.client_address[1], **{"Set-Cookie": "a=b"})

    def echo(self, **query):
        self.answer(json.dumps(query).encode())

    def status(self, code, body=""):
        self.answer(body.encode(), int(code), Location="/port")
        self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def digest(self):
        left, found = int(self.headers["Content-Length"]), hashlib.sha256()
        while left:
            found.update(data := self.rfile.read(min(left, MIB)))
            left -= len(data)
        self.answer(found.digest())

    def events(self, cut=""):
        self.chunk(b"one\ntw", first=True)
        self.server.go.wait(WAIT_TIMEOUT)
        if cut:
            self.close_connection = True
        else:
            self.chunk(b"o\n\n")
            self.chunk(b"")

    def large(self, lines, size):
        self.chunk(b"\n", first=True)
        for _ in range(int(lines)):
            self.chunk(b"a" * int(size) + b"\n")
        self.chunk(b"")

    def silent(self):
        self.server.waiting.set()
        self.rfile.read(1)

    def deaf(self):
        self.server.go.wait(WAIT_TIMEOUT)
        self.close_connection = True


@pytest.fixture
def server(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.seen = f"http://localhost:{server.server_port}", []
        server.ended, server.go, server.waiting = SimpleQueue(), *(threading.Event() for _ in "ab")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.go.set()
        server.shutdown()


@pytest.fixture
def http(server):
    return Transport(server.url, "the-key")


@pytest.fixture
def large_file(tmp_path):
    (path := tmp_path / "large.csv").write_bytes(os.urandom(MIB) * 40)
    with path.open("rb") as file:
        yield file, {"Content-Length": str(40 * MIB)}


@pytest.fixture
def peak_memory():
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()


def get(http, path, **query):
    with http.open("GET", path, query) as reply:
        return reply.read()


def program(server, body):
    script = f"""
import atexit, os, sys
atexit.register(lambda: at_exit())
from runband.client.transport import Transport, lines
http, at_exit = Transport({server.url!r}, None), int
def get(path):
    with http.open("GET", path) as reply:
        return reply.read()
{body}"""
    warnings = ["-W", "error", "-W", "ignore::ResourceWarning"]  # a socket left for exit to close
    command = [sys.executable, *warnings, "-c", script]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def output_of(process):
    with process:
        try:
            return process.communicate(timeout=WAIT_TIMEOUT)[0]
        finally:
            process.kill()


@pytest.mark.slow
@pytest.mark.parametrize("module", ["runband.client.client", "runband.embedded"])
def test_importing_a_client_does_not_import_aiohttp(module):
    script = f"import sys, {module}; print('aiohttp' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_one_connection_carries_the_key_and_no_cookie(http, server):
    assert get(http, "/port") == get(http, "/port")
    assert server.seen[1]["Authorization"] == "Bearer the-key"
    assert "Cookie" not in server.seen[1]


def test_a_query_arrives_as_it_was_given(http):
    text = "a+b &c=%41/é#?"
    assert json.loads(get(http, "/echo", q=text, none=None, on=True)) == {"q": text, "on": "True"}


def test_threads_share_a_transport(http):
    with ThreadPoolExecutor(4) as threads:
        replies = threads.map(lambda n: json.loads(get(http, "/echo", n=n))["n"], range(60))
        assert list(map(int, replies)) == list(range(60))


def test_closing_ends_the_connection_and_not_the_transport(http, server):
    port = get(http, "/port")
    http.close()
    http.close()
    assert server.ended.get(timeout=WAIT_TIMEOUT) == int(port)
    assert get(http, "/port") != port


def test_closing_lets_a_stream_finish(http, server):
    with http.open("GET", "/events") as reply:
        http.close()
        get(http, "/port")
        server.go.set()
        assert list(lines(reply)) == [b"one", b"two", b""]


def test_transports_that_are_never_closed_leave_no_connection(server):
    ports = {int(get(Transport(server.url, None), "/port")) for _ in range(10)}
    assert {server.ended.get(timeout=WAIT_TIMEOUT) for _ in ports} == ports


def test_a_program_exits_quietly_with_a_stream_open_and_may_upload_at_exit(server):
    body = """
def events():
    with http.open("GET", "/events") as reply:
        yield from lines(reply)
def at_exit():
    with open(os.devnull, "rb") as file:
        with http.open("POST", "/digest", None, file, {"Content-Length": "0"}) as reply:
            print(len(reply.read()))
print(next(unfinished := events()))"""
    assert output_of(program(server, body)) == "b'one'\n32\n"


def test_ctrl_c_abandons_a_request_and_not_the_transport(server):
    body = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # a run in the background ignores it
try:
    get("/silent")
except KeyboardInterrupt:
    print(get("/echo"))
    get("/events")"""
    process = program(server, body)
    assert server.waiting.wait(WAIT_TIMEOUT)
    process.send_signal(signal.SIGINT)
    server.ended.get(timeout=WAIT_TIMEOUT)  # while the program still runs
    server.go.set()
    assert output_of(process) == "b'{}'\n"


def test_a_line_comes_as_soon_as_it_is_whole_and_a_cut_stream_raises(http, server):
    with (
        pytest.raises(UnavailableError, match=r"connection to .* failed"),
        http.open("GET", "/events", {"cut": "yes"}) as reply,
    ):
        found = lines(reply)
        assert next(found) == b"one"
        server.go.set()
        next(found)


def test_an_abandoned_stream_is_never_taken_for_the_next_reply(http, server):
    with http.open("GET", "/events") as reply:
        next(lines(reply))
    server.go.set()
    assert get(http, "/echo") == b"{}"


def test_a_line_may_be_very_long(http):
    with http.open("GET", "/large", {"lines": 2, "size": 20 * MIB}) as reply:
        assert list(map(len, lines(reply))) == [0, 20 * MIB, 20 * MIB]


def test_a_download_is_never_held_whole(http, peak_memory):
    with http.open("GET", "/large", {"lines": 1000, "size": 60_000}) as reply:
        assert sum(map(len, lines(reply))) == 60_000_000
    assert peak_memory() < 15 * MIB


def test_an_upload_is_never_held_whole(http, large_file, peak_memory):
    with http.open("POST", "/digest", None, *large_file) as reply:
        digest = reply.read()
    assert peak_memory() < 15 * MIB
    large_file[0].seek(0)
    assert digest == hashlib.file_digest(large_file[0], "sha256").digest()


@pytest.mark.filterwarnings("error")
def test_a_large_document_is_sent_whole(http):
    with http.open("POST", "/digest", None, body := os.urandom(3 * MIB)) as reply:
        assert reply.read() == hashlib.sha256(body).digest()


def test_an_upload_that_is_refused_early_says_why(http, large_file):
    query = {"code": 413, "body": json.dumps({"detail": "Too large.", "field": None})}
    with (
        pytest.raises(InputError, match="Too large"),
        http.open("POST", "/status", query, *large_file),
    ):
        pass
    assert get(http, "/echo") == b"{}"


def test_a_service_that_stalls_times_out(server, large_file, monkeypatch):
    monkeypatch.setattr(transport, "REQUEST_TIMEOUT", urllib3.Timeout(connect=0.2, read=0.2))
    http = Transport(server.url, None)
    for request in [("GET", "/silent"), ("GET", "/events"), ("POST", "/deaf", None, *large_file)]:
        with pytest.raises(UnavailableError, match="timed out"), http.open(*request) as reply:
            reply.read()


@pytest.mark.parametrize(
    ("code", "ours", "foreign"),
    [
        (302, InputError, RunbandError),
        (401, AccessError, RunbandError),
        (404, NotFoundError, RunbandError),
        (409, ConflictError, RunbandError),
        (422, InputError, RunbandError),
        (500, RunbandError, RunbandError),
        (502, RunbandError, UnavailableError),
        (503, UnavailableError, UnavailableError),
    ],
)
def test_an_error_reply_is_raised_as_its_kind(http, code, ours, foreign):
    with pytest.raises(RunbandError, match=r"^No\.$") as caught:
        get(http, "/status", code=code, body=json.dumps({"detail": "No.", "field": "model"}))
    assert caught.type is ours
    with pytest.raises(RunbandError, match=f"answered {code}, and not as Runband") as caught:
        get(http, "/status", code=code, body="<html>")
    assert caught.type is foreign


def test_a_service_that_is_not_there_is_named(server):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(UnavailableError, match=rf"Cannot reach {url} \(Connection refused\)"):
            Transport(url, None).with_retries(int)


def test_a_proxy_gets_its_login_and_a_tunnel_hides_the_key(server, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", server.url.replace("//", "//ann:secret@"))
    assert get(Transport(server.url, None), "/echo") == b"{}"
    with pytest.raises(UnavailableError, match="failed") as caught:
        get(Transport(server.url.replace("http", "https"), "the-key"), "/echo")
    login = f"Basic {b64encode(b'ann:secret').decode()}"
    assert [seen["Proxy-Authorization"] for seen in server.seen] == [login, login]
    assert "the-key" not in str(server.seen[1]) and "secret" not in str(caught.value)
