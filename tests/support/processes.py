"""The processes of a server that a test started."""

from contextlib import suppress

import psutil

from tests.support.server import eventually


def parts_of(server):
    return psutil.Process(server.process.pid).children()


def family_of(server):
    return psutil.Process(server.process.pid).children(recursive=True)


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def living(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def kill_parts(server):
    """Returns once the web server's own processes have gone too. Until `serve` has ended those,
    they still take requests, and drop them."""
    family = family_of(server)
    kill(parts_of(server))
    eventually(lambda: not living(family))
