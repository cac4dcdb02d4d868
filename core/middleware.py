from collections.abc import Callable
from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, QueryDict
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRedirect

from core.errors import ConflictError
from core.text import clean_text


class StorableInputMiddleware(MiddlewareMixin):
    """Replace the characters that databases refuse, before any view meets them."""

    def process_view(
        self, request: HttpRequest, view: Callable, args: Any, kwargs: dict[str, Any]
    ) -> None:
        kwargs |= {key: clean_text(text) for key, text in kwargs.items() if isinstance(text, str)}
        request.GET = _cleaned(request.GET)
        # Exempt views read their own bodies; for the rest the CSRF check has parsed the form.
        if request.method == "POST" and not getattr(view, "csrf_exempt", False):
            request.POST = _cleaned(request.POST)


def _cleaned(parameters: QueryDict) -> Any:
    cleaned = QueryDict(mutable=True)
    for key, values in parameters.lists():
        cleaned.setlist(clean_text(key), [clean_text(value) for value in values])
    return cleaned


class HtmxRedirectMiddleware(MiddlewareMixin):
    """Make a redirect move the browser. htmx would put the new page inside the old one."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if "HX-Request" in request.headers and isinstance(response, HttpResponseRedirect):
            redirect = HttpResponseClientRedirect(response.url)
            redirect.cookies = response.cookies
            return redirect
        return response


class RefusalMiddleware(MiddlewareMixin):
    """Give a page's refusal its reason, where the view has no form to show it in."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, ConflictError):
            return render(request, "refused.html", {"reason": str(error)}, status=error.status)
        if isinstance(error, ValidationError):
            return render(request, "refused.html", {"reason": " ".join(error.messages)}, status=400)
        return None
