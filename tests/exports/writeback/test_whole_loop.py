from itertools import count
from threading import Event

import pytest

from tests.support.processes import kill_parts
from tests.support.server import eventually
from tests.support.stand_ins.connecting import connection_to
from tests.support.stand_ins.loopback import Answer

pytestmark = pytest.mark.server

LABELS = [
    {"name": "outcome", "type": "categorical", "options": ["success", "partial", "failure"]},
    {"name": "failure_mode", "type": "categorical", "options": ["wrong_tool", "made_it_up"]},
    {"name": "first_wrong_step", "type": "steps"},
]
SETTINGS = {"TRACEJURY_OUTBOUND_TIMEOUT_SECONDS": "4", "TRACEJURY_POLL_LEASE_SECONDS": "10"}


def caller(server, account):
    def call(method, path, body=None):
        reply = server.request(method, f"/api/v1{path}", account["api_token"], json=body)
        return reply.raise_for_status().content and reply.json()

    return call


def test_from_a_poll_to_scores_despite_faults_and_a_killed_worker(new_server, langfuse, ago):
    trace_id = langfuse.add_trace(ago(minutes=1))
    writes, stored, killed = count(1), Event(), Event()
    rate_limited = Answer({"message": "Rate limit exceeded"}, 429, {"Retry-After": 1})

    def misbehave(request):
        match request.method == "POST" and next(writes):
            case 1:
                return rate_limited
            case 2:
                # It is stored, yet the reply is an error.
                langfuse.answer(request)
                return Answer(status=500)
            case 3:
                # It is stored, and the worker dies before it hears so.
                reply = langfuse.answer(request)
                stored.set()
                killed.wait(60)
                return reply
        return None

    langfuse.intercept = misbehave
    server = new_server(SETTINGS | {"TRACEJURY_ALLOWED_OUTBOUND_HOSTS": langfuse.host}).start()
    account = server.bootstrap()
    owner = caller(server, account)
    member = caller(server, server.bootstrap(org=account["org"], role="member"))
    project = f"/projects/{account['project_id']}"

    settings = {"name": "Agent steps", "labels": LABELS, "reviewers_per_item": 2}
    queue_id = owner("POST", f"{project}/queues", settings)["id"]
    queue = f"/queues/{queue_id}"
    owner("PATCH", f"{queue}/write-back", {"enabled": True})
    owner("POST", f"{project}/rules", {"name": "Everything", "queue_id": queue_id})
    body = connection_to(langfuse, import_from=ago(hours=1).isoformat())
    connection = f"/connections/{owner('POST', f'{project}/connections', body)['id']}"
    eventually(lambda: owner("GET", f"{queue}/items")["results"])
    step = owner("GET", f"{project}/traces/{trace_id}")["steps"][-1]["id"]

    for person, outcome in ((owner, "failure"), (member, "partial")):
        item = person("POST", f"{queue}/next")
        assert "failure" not in str(item["reviews"])
        values = {"outcome": outcome, "failure_mode": "made_it_up", "first_wrong_step": step}
        answers = {name: {"value": value} for name, value in values.items()}
        person("PUT", f"/items/{item['id']}/review", {"answers": answers, "submit": True})

    assert stored.wait(90)
    kill_parts(server)
    killed.set()

    def counts():
        return owner("GET", f"{queue}/write-back")["counts"]

    eventually(lambda: counts() == {"sent": 2, "held": 1, "pending": 0, "failed": 0}, seconds=120)
    agreed = [
        (trace_id, "", "review.failure_mode", "made_it_up"),
        (trace_id, f"call-{trace_id}", "review.first_wrong_step", "wrong"),
    ]
    assert langfuse.written() == agreed

    owner("PUT", f"/items/{item['id']}/verdict", {"answers": {"outcome": {"value": "failure"}}})
    eventually(lambda: counts() == {"sent": 3, "held": 0, "pending": 0, "failed": 0})
    assert langfuse.written() == sorted([*agreed, (trace_id, "", "review.outcome", "failure")])
    assert langfuse.scores[-1]["comment"] == "2 reviewers, 0% of pairs agree, adjudicated"

    langfuse.add_score(trace_id, ago(seconds=0), "correct", 1)
    owner("POST", f"{connection}/poll")
    found = eventually(lambda: owner("GET", f"{project}/traces/{trace_id}")["evaluations"])
    assert [each["label"] for each in found] == ["correct"]
