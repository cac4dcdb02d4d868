from tests.routes.table import Route

ROUTES = [
    Route("GET", "datadog:unsupported", (404,) * 6),
]
