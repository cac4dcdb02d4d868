from django.urls import include, path

from ingestion import converters  # noqa: F401
from operations.deletion import api as deletion
from operations.retention import api as retention

_project_routes = [
    path("traces/<text:trace_id>", deletion.TraceView.as_view(), name="trace"),
    path("deletions", deletion.ProjectDeletionsView.as_view(), name="deletions"),
    path("deletions/preview", deletion.DeletionPreviewView.as_view(), name="preview_deletion"),
    path("retention", retention.RetentionView.as_view(), name="retention"),
    path("retention/preview", retention.RetentionPreviewView.as_view(), name="preview_retention"),
]

urlpatterns = [
    path("organization", deletion.OrganizationView.as_view(), name="organization"),
    path("projects/<uuid:project_id>", deletion.ProjectView.as_view(), name="project"),
    path("projects/<uuid:project_id>/", include(_project_routes)),
    path("deletions/<uuid:deletion_id>", deletion.DeletionView.as_view(), name="deletion"),
]
