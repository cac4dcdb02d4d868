import sys

from config.settings.environment import env

_FORMATTERS = {"json": "config.logs.JsonFormatter", "text": "config.logs.TextFormatter"}

_format = env.str("TRACEJURY_LOG_FORMAT", "") or ("text" if sys.stderr.isatty() else "json")
if _format not in _FORMATTERS:
    raise SystemExit("TRACEJURY_LOG_FORMAT must be json or text.")

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "discreet": {"()": _FORMATTERS[_format], "quotes_all": env.bool("TRACEJURY_DEBUG", False)}
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "discreet"}},
    # There is no setting for this: below warnings, libraries quote URLs and what they send.
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "tracejury.requests": {
            "level": "INFO" if env.bool("TRACEJURY_LOG_REQUESTS", False) else "WARNING"
        },
        "django": {"handlers": [], "level": "WARNING"},
        # Below errors these report what visitors got wrong, quoting what they sent.
        "django.request": {"level": "ERROR"},
        "gunicorn.error": {"level": "ERROR"},
        "gunicorn.access": {"level": "ERROR"},
    },
}

TRACEJURY_METRICS_TOKEN = env.str("TRACEJURY_METRICS_TOKEN", "")
