import json

import pytest
from datadog_api_client.exceptions import NotFoundException
from django.utils import timezone

from accounts.models import IngestKey
from tests.datadog_api.helpers import PREFIX, body, details
from tests.support.datadog import KeyPairClient

QUEUES = f"{PREFIX}/annotation-queues"


def test_a_route_that_we_lack_says_so_to_datadogs_client(datadog, member):
    with pytest.raises(NotFoundException, match="does not have this route"):
        datadog(member).list_llm_obs_patterns_configs()


def test_it_takes_both_keys_each_in_its_place(member, stranger, ingest_secret):
    def refusal(key, token):
        response = KeyPairClient(key, token).get(QUEUES)
        assert response.status_code == 403
        return details(response).split()[0]

    assert KeyPairClient(ingest_secret, member.token).get(QUEUES).json() == {"data": []}
    assert refusal("", member.token) == refusal(member.token, member.token) == "DD-API-KEY"
    for token in ("", ingest_secret, stranger.token):
        assert refusal(ingest_secret, token) == "DD-APPLICATION-KEY"
    IngestKey.objects.update(revoked_at=timezone.now())
    assert refusal(ingest_secret, member.token) == "DD-API-KEY"


def test_refusals_name_the_field_in_datadogs_shape(keyed, member, project):
    response = keyed(member).post(QUEUES, body("queues", project_id=project.id))

    error = {"status": "400", "title": "Bad Request", "detail": "name: This field is required."}
    assert (response.status_code, response.json()) == (400, {"errors": [error]})
    for sent in (None, [], {"data": []}, {"name": "No envelope"}):
        assert "The body must be" in details(keyed(member).post(QUEUES, sent))


def test_the_json_api_media_type_is_read(keyed, member, project):
    sent = json.dumps(body("queues", name="Weekly", project_id=str(project.id)))

    assert (
        keyed(member).generic("POST", QUEUES, sent, "application/vnd.api+json").status_code == 201
    )


def test_the_rate_limit_holds_and_tells_the_client_how_long_to_wait(keyed, member, settings):
    settings.TRACEJURY_MAX_REQUESTS_PER_MINUTE = 1

    first, *_, last = (keyed(member).get(QUEUES) for _ in range(3))

    assert (first.status_code, last.status_code) == (200, 429)
    assert int(last["X-RateLimit-Reset"]) == int(last["Retry-After"]) > 0
    assert "TRACEJURY_MAX_REQUESTS_PER_MINUTE" in details(last)
