"""Whatever refuses a request, the reply has one shape."""

from django.urls import reverse

JSON = "application/json"


def summary(response):
    assert response["Content-Type"] == JSON
    [error] = response.json().pop("errors")
    assert response.json() == {}
    assert error.keys() == {"field", "code", "message"}
    assert error["message"]
    return response.status_code, error["field"], error["code"]


def test_each_kind_of_refusal(owner, member, stranger, client, project, queue, item, settings):
    settings.TRACEJURY_MAX_REQUEST_BYTES = 1000
    api, queues = owner.api, f"/api/v1/projects/{project.id}/queues"
    misspelt = {"name": "A", "labels": [{"name": "a", "type": "text", "requird": True}]}
    items, span = f"/queues/{queue.id}/items", {"trace_id": "a", "span_id": "a"}
    upload = f"/api/v1/projects/{project.id}/imports"

    refusals = [
        (api.post(queues, {}), 400, "name", "required"),
        (api.post(queues, misspelt), 400, "labels[0].requird", "unknown_field"),
        (api.post(items, {"spans": [span | {"id": "a"}]}), 400, "spans[0].id", "unknown_field"),
        (api.post(queues, []), 400, None, "invalid"),
        (api.generic("POST", queues, "{", JSON), 400, None, "parse_error"),
        (api.generic("POST", queues, b"\xff", JSON), 400, None, "parse_error"),
        (api.generic("POST", upload, "a", "multipart/form-data"), 400, None, "parse_error"),
        (api.get(queues, {"limit": 0}), 400, "limit", "min_value"),
        (api.get(queues, {"cursor": "mine"}), 400, "cursor", "invalid"),
        (api.get(queues, {"archived": "maybe"}), 400, "archived", "invalid"),
        (api.get(queues, headers={"Host": "elsewhere.invalid"}), 400, None, "bad_request"),
        (client.get(queues), 401, None, "not_authenticated"),
        (member.api.delete(f"/queues/{queue.id}"), 403, None, "permission_denied"),
        (stranger.api.get(queues), 404, None, "not_found"),
        (api.get("/queues/1"), 404, None, "not_found"),
        (api.post(f"{queues}/"), 404, None, "not_found"),
        (api.put(queues), 405, None, "method_not_allowed"),
        (api.post("/openapi.json"), 405, None, "method_not_allowed"),
        (api.post("/docs"), 405, None, "method_not_allowed"),
        (api.post(f"/items/{item.id}/review/undo"), 409, None, "conflict"),
        (api.post(queues, {"name": "a" * 1000}), 413, None, "too_large"),
        (api.generic("POST", queues, "a", "text/plain"), 415, None, "unsupported_media_type"),
    ]

    assert [summary(response) for response, *_ in refusals] == [each[1:] for each in refusals]


def test_a_fault_of_ours_has_the_shape_in_the_api_and_is_a_page_elsewhere(owner, monkeypatch):
    for name in ("accounts.api.people.update_profile", "accounts.views.personal.update_profile"):
        monkeypatch.setattr(name, lambda *_, **__: 1 / 0)
    owner.api.raise_request_exception = owner.pages.raise_request_exception = False

    assert summary(owner.api.patch("/me", {"name": "New"})) == (500, None, "server_error")
    page = owner.pages.post(reverse("accounts:profile"), {"name": "New"})
    assert (page.status_code, page["Content-Type"]) == (500, "text/html; charset=utf-8")


def test_options_lists_a_routes_methods(owner, item):
    response = owner.api.options(f"/api/v1/items/{item.id}/review")

    assert (response.status_code, response["Allow"]) == (200, "PUT, DELETE, OPTIONS")
