"""Datadog's API client, pointed at a server on loopback."""

import warnings
from contextlib import ExitStack, contextmanager

import pytest

from tests.support.clients import ApiClient


class KeyPairClient(ApiClient):
    """Plain requests in-process, for what Datadog's client would not send. Give whole paths."""

    def __init__(self, ingest_key, token):
        super().__init__()
        self.defaults |= {"HTTP_DD_API_KEY": ingest_key, "HTTP_DD_APPLICATION_KEY": token}


@contextmanager
def datadog_client(url, ingest_key, token):
    # Importing these takes seconds, which other tests need not wait for.
    from datadog_api_client import ApiClient, Configuration  # noqa: PLC0415
    from datadog_api_client.v2.api.agent_observability_api import (  # noqa: PLC0415
        AgentObservabilityApi,
    )

    configuration = Configuration(host=url, api_key={"apiKeyAuth": ingest_key, "appKeyAuth": token})
    for operation in configuration.unstable_operations.values:
        configuration.unstable_operations[operation.partition(".")[2]] = True
    with ApiClient(configuration) as client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Using unstable operation")
        yield AgentObservabilityApi(client)


@pytest.fixture
def datadog(live_server, ingest_secret):
    """`datadog(person)` is the real client, with their token and the ingest key of `project`."""
    with ExitStack() as stack:
        yield lambda person: stack.enter_context(
            datadog_client(live_server.url, ingest_secret, person.token)
        )


@pytest.fixture
def keyed(ingest_secret):
    """`keyed(person)` is a KeyPairClient with the same keys."""
    return lambda person: KeyPairClient(ingest_secret, person.token)
