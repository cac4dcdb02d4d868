from django.urls import include, path

from operations.deletion import views
from operations.retention import views as retention

_project_pages = [
    path("settings/data", retention.data_page, name="project_data"),
    path("settings/retention", retention.change_retention, name="retention"),
    path("delete-traces", views.delete_traces, name="delete_traces"),
    path("delete", views.delete_project, name="delete_project"),
]

app_name = "operations"
urlpatterns = [
    path("projects/<uuid:project_id>/", include(_project_pages)),
    path(
        "organizations/<uuid:organization_id>/delete",
        views.delete_organization,
        name="delete_organization",
    ),
]
