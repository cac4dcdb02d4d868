from django.urls import URLPattern, URLResolver, include, path, re_path

from datadog_api.base import unsupported_route
from datadog_api.datasets import urls as datasets
from datadog_api.experiments import urls as experiments
from datadog_api.spans.views import ListSpans, SearchSpans

stable: list[URLPattern | URLResolver] = [
    path("", include("datadog_api.queues.urls")),
    path("spans/events", ListSpans.as_view(), name="spans"),
    path("spans/events/search", SearchSpans.as_view(), name="search_spans"),
    *datasets.stable,
    *experiments.stable,
]

app_name = "datadog"
urlpatterns = [
    path("api/v2/llm-obs/v1/", include(stable)),
    path("api/v2/llm-obs/v2/", include([*datasets.second_version, *experiments.second_version])),
    path("api/v2/llm-obs/v3/", include(experiments.third_version)),
    path("api/unstable/llm-obs/v1/", include([*datasets.unstable, *experiments.unstable])),
    re_path("^api/v2/llm-obs/", unsupported_route, name="unsupported"),
    re_path("^api/unstable/llm-obs/", unsupported_route, name="unsupported"),
]
