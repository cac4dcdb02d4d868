from tests.routes.table import Route

ROUTES = [
    Route("GET", "healthz", (200,) * 6),
    Route("GET", "readyz", (200,) * 6),
    Route("GET", "metrics", (404,) * 6),
]
