import re
import signal
import socket
import stat
from urllib.parse import urlsplit

import pytest

from tests.support.processes import family_of, kill_parts, living, parts_of
from tests.support.server import eventually

pytestmark = pytest.mark.server


def whole_family(server):
    """Web, three workers and beat, and the web server's own processes, once all are there."""

    def complete():
        parts, family = parts_of(server), family_of(server)
        assert len(parts) == 5
        assert len(family) >= 7
        return family

    return eventually(complete)


def test_a_first_start_is_quiet_private_and_offers_the_first_account(new_server):
    server = new_server(like=None)
    server.data_dir.mkdir()
    server.data_dir.chmod(0o755)
    for name in ("config", "core", "operations", "exports", "accounts", "ingestion", "annotation"):
        (server.folder / name).mkdir()
        (server.folder / name / "__init__.py").write_text("raise SystemExit('shadowed')")
    (server.folder / "gunicorn.conf.py").write_text("raise SystemExit('shadowed')")
    server.start()

    link = re.search(rf"^ +({server.url}/\S+)$", server.output, re.MULTILINE)[1]
    assert 'type="password"' in server.get(link).text
    assert server.get("/readyz").text == "ok\n"
    family = whole_family(server)
    server.process.send_signal(signal.SIGINT)

    assert server.process.wait(30) == 0
    assert not living(family)
    assert [line.strip() for line in server.output.splitlines() if line] == [
        "Preparing the database...",
        f"TraceJury is running at {server.url}",
        f"Data folder: {server.data_dir}",
        "Press Ctrl-C to stop.",
        "Create the first account at this link. It works once:",
        link,
        "TraceJury has stopped.",
    ]
    paths = [server.data_dir, *server.data_dir.rglob("*")]
    assert server.data_dir / "secret_key" in paths
    assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_killed_parts_come_back_and_a_killed_server_leaves_nothing_behind(start_server):
    server = start_server()
    token = server.bootstrap()["api_token"]
    whole_family(server)
    kill_parts(server)

    second_family = whole_family(server)
    assert server.get("/readyz").status_code == 200
    assert server.output.count("Starting it again") == 5

    server.process.kill()
    eventually(lambda: not living(second_family))

    secret_key = (server.data_dir / "secret_key").read_text()
    server.start("--port", str(urlsplit(server.url).port))
    assert "first account" not in server.output
    assert token not in server.output
    assert (server.data_dir / "secret_key").read_text() == secret_key
    third_family = whole_family(server)
    server.stop()
    assert server.process.returncode == 0
    assert not living(third_family)


def test_a_second_server_on_one_folder_names_the_first(server):
    refused = server.run("serve", "--port", "0", check=False)

    assert refused.returncode == 1
    assert (
        f"already running on {server.data_dir}, as process {server.process.pid}." in refused.stderr
    )
    assert server.get("/readyz").status_code == 200


def test_a_port_in_use_is_named(new_server):
    with socket.create_server(("127.0.0.1", 0)) as other_program:
        port = other_program.getsockname()[1]
        refused = new_server().run("serve", "--port", port, check=False)

    assert refused.returncode == 1
    assert refused.stderr.startswith(f"Port {port} is in use")


def test_listening_everywhere_accepts_this_machines_names_and_no_others(new_server):
    server = new_server().start("--host", "0.0.0.0", command="web")
    announced = urlsplit(re.search(r"running at (\S+),", server.output)[1])

    def status(host):
        return server.get("/api/v1/docs", headers={"Host": host}).status_code

    assert announced.hostname != "0.0.0.0"
    assert [status(announced.netloc), status(socket.gethostname()), status("localhost")] == [
        200
    ] * 3
    assert status("elsewhere.example") == 400
    assert "TRACEJURY_ALLOWED_HOSTS" in server.output


@pytest.mark.one_stack
def test_behind_an_https_proxy(new_server):
    server = new_server({"TRACEJURY_BASE_URL": "https://reviews.example.com/"}, like=None).start(
        command="web"
    )
    proxied = {"Host": "reviews.example.com", "X-Forwarded-Proto": "https"}

    with server.client() as client:
        assert client.get("/healthz", headers={"Host": "10.1.2.3"}).status_code == 200
        unmigrated = client.get("/readyz")
        assert (unmigrated.status_code, "migrate" in unmigrated.text) == (503, True)
        server.run("migrate")
        assert client.get("/readyz").status_code == 200

        assert client.get("/?a=1").headers["Location"] == "https://reviews.example.com/?a=1"
        assert client.post("/api/v1/nothing").status_code == 404
        login = client.get("/accounts/login/", headers=proxied)
    assert login.status_code == 200
    assert "Secure" in login.headers["Set-Cookie"]
    assert login.headers["Strict-Transport-Security"].startswith("max-age=")
