"""Each request is counted, and logged by its route. Its path and query may hold secrets."""

import logging
import secrets
import time
from collections.abc import Callable

from django.http import HttpRequest, HttpResponseBase

from config.logs import request_id, route_of
from core import counters

logger = logging.getLogger("tracejury.requests")

Handler = Callable[[HttpRequest], HttpResponseBase]


def request_log_middleware(get_response: Handler) -> Handler:
    def answer(request: HttpRequest) -> HttpResponseBase:
        started, this_id = time.perf_counter(), secrets.token_hex(8)
        entered = request_id.set(this_id)
        try:
            response = get_response(request)
            response["X-Request-Id"] = this_id
            _note(request, response.status_code, time.perf_counter() - started)
        finally:
            request_id.reset(entered)
        return response

    return answer


def _note(request: HttpRequest, status: int, seconds: float) -> None:
    kind = _kind_of(request)
    counters.requests.labels(kind, status).inc()
    counters.request_seconds.labels(kind).observe(seconds)
    actor = getattr(request, "actor", None)
    fields = {
        "method": request.method,
        "route": route_of(request),
        "status": status,
        "duration_ms": round(seconds * 1000, 1),
        "kind": kind,
        "organization_id": actor and actor.organization_id,
        "user_id": actor and actor.user_id,
    }
    logger.info(
        "%(method)s %(route)s %(status)s in %(duration_ms)s ms", fields, extra={"fields": fields}
    )


def _kind_of(request: HttpRequest) -> str:
    view = request.resolver_match and request.resolver_match.func
    if getattr(view, "is_intake", False):
        return "intake"
    # Only what takes a token in place of a cookie is exempt.
    return "api" if getattr(view, "csrf_exempt", False) else "page"
