"""Logs say what failed and where, and quote nothing: paths hold link tokens, and the text of an
exception may hold a trace."""

import json
import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from celery import current_task
from celery.beat import SchedulingError
from django.core.exceptions import DisallowedHost, ImproperlyConfigured
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest

# These describe the installation, not anyone's data, and an operator needs their words.
QUOTABLE = (
    OSError,
    ImportError,
    AttributeError,
    NameError,
    ImproperlyConfigured,
    InterfaceError,
    OperationalError,
)
# These come again and again while their cause lasts, and a traceback adds nothing.
ROUTINE = (DisallowedHost, SchedulingError)

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


class DiscreetFormatter(logging.Formatter):
    def __init__(self, *, quotes_all: bool = False) -> None:
        super().__init__()
        self.quotes_all = quotes_all

    def fields(self, record: logging.LogRecord) -> dict[str, Any]:
        """Of a record's `extra`, only `fields` is shown: libraries put arguments there."""
        error = record.exc_info[1] if record.exc_info else None
        summary = None if self.quotes_all else _summary(record, error)
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "process": record.processName,
            "logger": record.name,
            "message": summary or record.getMessage(),
            "request_id": request_id.get(),
            "task": current_task.name if current_task else None,
            **getattr(record, "fields", {}),
        }
        if error and not isinstance(error, ROUTINE):
            fields["exception"] = "\nwhich led to:\n".join(map(self._traceback, _chain(error)))
        return {name: value for name, value in fields.items() if value is not None}

    def _traceback(self, error: BaseException) -> str:
        frames = "".join(traceback.format_tb(error.__traceback__))
        words = f": {error}" if self.quotes_all or isinstance(error, QUOTABLE) else ""
        return f"Traceback (most recent call last):\n{frames}{type(error).__qualname__}{words}"


class JsonFormatter(DiscreetFormatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(self.fields(record), default=str)


class TextFormatter(DiscreetFormatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = self.fields(record)
        line = "{time} {level} {process} {logger}: {message}".format_map(fields)
        if "request_id" in fields:
            line += f" [{fields['request_id']}]"
        return f"{line}\n{fields['exception']}" if "exception" in fields else line


def route_of(request: HttpRequest) -> str:
    return f"/{request.resolver_match.route}" if request.resolver_match else "(no route)"


def _summary(record: logging.LogRecord, error: BaseException | None) -> str | None:
    """What to say in place of a library's message that quotes a path or an exception."""
    if isinstance(error, DisallowedHost):
        return (
            "Refused a request for a host that is not in TRACEJURY_BASE_URL "
            "or TRACEJURY_ALLOWED_HOSTS."
        )
    if isinstance(request := getattr(record, "request", None), HttpRequest):
        status = getattr(record, "status_code", "an error")
        return f"{request.method} {route_of(request)} answered {status}."
    if record.name == "celery.app.trace" and error:
        return f"The task {getattr(record, 'data', {}).get('name')} failed."
    if isinstance(error, SchedulingError):
        # Its own message holds a whole stack.
        return str(error)
    if record.name == "gunicorn.error" and error:
        return "A request or a web process failed."
    return None


def _chain(last: BaseException) -> list[BaseException]:
    """The first cause first."""
    chain: list[BaseException] = []
    error: BaseException | None = last
    while error and error not in chain:
        chain.append(error)
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return chain[::-1]
