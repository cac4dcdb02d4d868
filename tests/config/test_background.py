"""Real workers and beat, on the broker that REDIS_URL chooses."""

import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from core import background
from tests.support.server import eventually

pytestmark = pytest.mark.server

# `tracejury`, with tasks that show what the workers do: each leaves a file in the current folder.
PROGRAM = f"""#!{sys.executable}
import time
from pathlib import Path

from config.cli import main
from core.background import LONG, OUTBOUND, sweep, task


@task()
def touch(name):
    Path(name).touch()


@task(queue=LONG)
def hold(name):
    touch(name)
    while not Path("released").exists():
        time.sleep(0.1)


@task(queue=OUTBOUND)
def call_out(name):
    touch(name)


@task()
def fail():
    raise ValueError("trace content".upper())


@sweep(every=3600)
def hourly():
    touch("swept")


main()
"""


@pytest.fixture
def with_tasks(new_server, tmp_path):
    program = tmp_path / "tracejury"
    program.write_text(PROGRAM)
    program.chmod(0o700)
    return lambda env=None: new_server(env, program=program)


def wake(server, *calls):
    code = f"from core.background import wake\nfor name, *rest in {calls!r}: "
    code += "wake(f'__main__.{name}', *rest)"
    return server.run("shell", "--no-imports", "--command", code)


def test_quick_tasks_and_sweeps_run_while_long_tasks_fill_their_worker(with_tasks):
    server = with_tasks().start()
    eventually((server.folder / "swept").exists)

    wake(
        server,
        *[("hold", f"held-{n}") for n in range(20)],
        ("fail",),
        ("touch", "quick"),
        ("call_out", "outbound"),
    )

    eventually((server.folder / "quick").exists)
    eventually((server.folder / "outbound").exists)
    eventually(lambda: len(list(server.folder.glob("held-*"))) == 4)
    eventually(lambda: "The task __main__.fail failed." in server.output)
    assert "ValueError" in server.output
    assert "TRACE CONTENT" not in server.output
    # The held tasks never end by themselves.
    server.stop()
    assert server.process.returncode == 0


def test_worker_and_beat_run_alone_and_survive_torn_messages(with_tasks):
    server = with_tasks({"REDIS_URL": ""})
    server.run("migrate")
    wake(server, ("touch", "whole"))
    [message] = (server.data_dir / "broker").iterdir()
    message.with_name("0_torn.quick.msg").write_bytes(message.read_bytes()[:100])
    message.with_name("0_empty.quick.msg").touch()

    server.launch("worker", "--queue", "quick")
    with subprocess.Popen([server.program, "beat"], env=server.env, cwd=server.folder) as beat:
        try:
            eventually((server.folder / "whole").exists)
            eventually((server.folder / "swept").exists)
        finally:
            beat.terminate()

    assert server.output.count("Dropped a torn message") == 2
    assert "Starting it again" not in server.output


def test_waking_survives_a_redis_that_refuses(with_tasks, closed_port):
    server = with_tasks({"REDIS_URL": f"redis://127.0.0.1:{closed_port}/0"})

    assert wake(server, ("touch", "a")).stderr.count("waits for its sweep") == 1


def test_waking_tries_a_redis_that_hangs_only_once(with_tasks):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        server = with_tasks({"REDIS_URL": f"redis://127.0.0.1:{silent.getsockname()[1]}/0"})

        done = wake(server, *[("touch", "a")] * 50)

        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()
    assert done.stderr.count("waits for its sweep") == 1


def test_a_slow_sweep_has_one_run_going_and_one_waiting(monkeypatch):
    monkeypatch.setattr(background, "SWEEPS", {})
    monkeypatch.setattr(background, "QUEUES", {})
    started, finish, runs = Event(), Event(), []

    @background.sweep(every=1)
    def slow():
        runs.append("run")
        started.set()
        finish.wait(60)

    with ThreadPoolExecutor(8) as pool:
        pool.submit(slow.run)
        started.wait(60)
        later = [pool.submit(slow.run) for _ in range(7)]
        eventually(lambda: sum(call.done() for call in later) == 6)
        finish.set()

    assert len(runs) == 2
