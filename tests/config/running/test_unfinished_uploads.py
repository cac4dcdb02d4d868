import os
import time

import pytest

pytestmark = [pytest.mark.server, pytest.mark.one_stack]


def test_web_removes_what_a_killed_process_left_and_spares_what_another_is_receiving(new_server):
    server = new_server()
    incoming = server.data_dir / "incoming"
    incoming.mkdir(parents=True)
    for name, age in (("abandoned", 7200), ("arriving", 60)):
        (incoming / name).touch()
        os.utime(incoming / name, (time.time() - age,) * 2)

    server.start(command="web")

    assert [each.name for each in incoming.iterdir()] == ["arriving"]
