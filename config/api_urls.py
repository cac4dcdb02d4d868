from csp.constants import UNSAFE_INLINE
from csp.decorators import csp_update
from django.urls import include, path, re_path
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

from core.api.errors import unknown_route

# Swagger UI styles its elements inline. The page shows the schema, which holds no user's text.
reference = csp_update({"style-src": [UNSAFE_INLINE]})(
    SpectacularSwaggerSplitView.as_view(url_name="api:schema")
)

app_name = "api"
urlpatterns = [
    path("", include("accounts.api.urls")),
    path("", include("ingestion.api.urls")),
    path("", include("annotation.api.urls")),
    path("", include("exports.api.urls")),
    path("", include("operations.api.urls")),
    path("openapi.json", SpectacularJSONAPIView.as_view(), name="schema"),
    path("docs", reference, name="reference"),
    re_path("", unknown_route, name="unknown"),
]
