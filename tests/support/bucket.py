"""An S3 server on loopback. Nothing here can reach AWS: the endpoint and the keys are given."""

from contextlib import contextmanager
from uuid import uuid4

import httpx
import pytest


@contextmanager
def s3_server():
    # Importing it takes seconds, which only these tests should pay.
    from moto.server import ThreadedMotoServer  # noqa: PLC0415

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
        server.start()
        try:
            yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
        finally:
            server.stop()


def new_bucket(endpoint):
    name = uuid4().hex
    httpx.put(f"{endpoint}/{name}", trust_env=False, timeout=60).raise_for_status()
    return name
