"""Whatever a page can do, the native API can do. The tables are known to list every route."""

from tests.routes.counterparts import COUNTERPARTS, Because
from tests.routes.test_routes import ROUTES

API = {(route.method, route.name[4:]) for route in ROUTES if route.name.startswith("api:")}
PAGES = [
    route
    for route in ROUTES
    # What refuses even a signed-in owner with 401 takes a key, and is no page.
    if not route.name.startswith(("api:", "datadog:")) and route.statuses[0] != 401
]


def has_namesake(page):
    """A page that changes something needs an API route that does."""
    methods = {method for method, name in API if name == page.name.rpartition(":")[2]}
    return bool(methods if page.method == "GET" else methods - {"GET"})


def test_every_page_has_a_counterpart_in_the_api_or_a_reason():
    alone = [
        str(page) for page in PAGES if page.name not in COUNTERPARTS and not has_namesake(page)
    ]

    assert alone == [], "Add an API route of that name, or a line to counterparts.py."


def test_the_counterparts_name_pages_and_api_routes_that_exist():
    named = {
        tuple(request.split())
        for requests in COUNTERPARTS.values()
        if not isinstance(requests, Because)
        for request in requests.split(",")
    }

    assert named - API == set()
    assert COUNTERPARTS.keys() - {page.name for page in PAGES} == set()
