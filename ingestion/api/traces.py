from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import access_project, require_admin
from accounts.api.base import TenantAPIView
from accounts.models import Project
from accounts.projects import rename_project
from ingestion.api.serializers import (
    ProjectDetailSerializer,
    TraceDetailSerializer,
    TraceRowSerializer,
)
from ingestion.explorer.api import SearchParameters, SearchView
from ingestion.query.search import Mode
from ingestion.traces.access import access_trace
from ingestion.traces.tallies import totals


class ProjectView(TenantAPIView):
    serializer_class = ProjectDetailSerializer

    @extend_schema(summary="Get a project, with its counts")
    def get(self, request: Request, project_id: UUID) -> Response:
        return self._described(access_project(self.actor, project_id))

    @extend_schema(summary="Rename a project")
    def patch(self, request: Request, project_id: UUID) -> Response:
        project = access_project(self.actor, project_id)
        require_admin(self.actor)
        name = self.validated(ProjectDetailSerializer, partial=True).get("name", project.name)
        return self._described(rename_project(self.actor, project, name=name))

    def _described(self, project: Project) -> Response:
        found = totals(project)
        counts = {"trace_count": found.traces, "span_count": found.spans}
        return Response(self.get_serializer(vars(project) | counts).data)


class TraceListView(SearchView):
    serializer_class = TraceRowSerializer

    @extend_schema(
        operation_id="projects_traces_list",
        summary="Search a project's traces, newest first",
        parameters=[SearchParameters],
        responses=TraceRowSerializer(many=True),
    )
    def get(self, request: Request, project_id: UUID) -> Response:
        traces = self.state(project_id, Mode.TRACES).sorted_matches()
        return self.paginated(TraceRowSerializer.prepare(traces))


@extend_schema(tags=["traces"])
class TraceView(TenantAPIView):
    serializer_class = TraceDetailSerializer

    @extend_schema(summary="Get a trace with its spans, steps, evaluations and feedback")
    def get(self, request: Request, project_id: UUID, trace_id: str) -> Response:
        return Response(self.get_serializer(access_trace(self.actor, project_id, trace_id)).data)
