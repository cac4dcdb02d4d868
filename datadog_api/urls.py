from django.urls import URLPattern, URLResolver, include, path, re_path

from datadog_api.base import unsupported_route

stable: list[URLPattern | URLResolver] = []
unstable: list[URLPattern | URLResolver] = []

app_name = "datadog"
urlpatterns = [
    path("api/v2/llm-obs/v1/", include(stable)),
    path("api/unstable/llm-obs/v1/", include(unstable)),
    re_path("^api/v2/llm-obs/", unsupported_route, name="unsupported"),
    re_path("^api/unstable/llm-obs/", unsupported_route, name="unsupported"),
]
