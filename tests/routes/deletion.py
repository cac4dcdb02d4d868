from operations.deletion.actions import Choice, delete_traces
from tests.annotation.fixtures import confirmed
from tests.routes.table import LOGIN, Route


def page(method, name, ok, body=None):
    return Route(method, f"operations:{name}", (ok, ok, 403, 404, 404, LOGIN), body)


def api(method, name, ok, body=None, arguments=None):
    return Route(method, f"api:{name}", (ok, ok, 403, 404, 404, 401), body, arguments or {})


def deleted(owner, project):
    return {"deletion_id": delete_traces(owner.actor, Choice.by_ids(project, ["gone"])).id}


SOMEONE = {"user_id": "someone"}

ROUTES = [
    page("GET", "project_data", 200),
    page("POST", "retention", 302, {"days": 30} | confirmed()),
    page("POST", "delete_traces", 302, SOMEONE | confirmed()),
    page("POST", "delete_project", 302, confirmed(name="Support bot")),
    Route("POST", "operations:delete_organization", (200, 403, 403, 403, 404, LOGIN)),
    api("GET", "deletions", 200),
    api("POST", "deletions", 202, SOMEONE),
    api("POST", "preview_deletion", 200, SOMEONE),
    Route("GET", "api:deletion", (200, 200, 403, 403, 404, 401), None, deleted),
    api("DELETE", "trace", 202, None, lambda trace: {"trace_id": trace.trace_id}),
    api("DELETE", "project", 202),
    Route("DELETE", "api:organization", (400, 403, 403, 403, 400, 401)),
    api("GET", "retention", 200),
    api("PUT", "retention", 200, {"days": 30}),
    api("POST", "preview_retention", 200, {"days": 30}),
]
