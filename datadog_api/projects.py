"""Projects, and what the routes of their datasets and experiments share."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.conf import settings
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import access_project, visible_projects
from accounts.models import Project
from accounts.projects import rename_project
from core.paging import Page, paginate
from datadog_api.base import DatadogView, Json, reply, resource

# What ddtrace asks for when its user names no project.
DEFAULT_PROJECT = "default-project"


class ProjectView(DatadogView):
    default_limit = 100

    @property
    def is_sdk(self) -> bool:
        return "/api/unstable/" in self.request.path

    def status(self, documented: int) -> int:
        """ddtrace takes nothing but 200 for success."""
        return 200 if self.is_sdk else documented

    def own_project(self) -> Project:
        return access_project(self.actor, self.key_project.id)

    def other_project_refusal(self, named: object) -> ValidationError:
        return ValidationError(
            f"Spans sent with this DD-API-KEY land in the project '{self.own_project()}', so it "
            f"cannot be used with '{named}'. Leave the project's name unset or "
            f"'{DEFAULT_PROJECT}', or make that project in TraceJury and use its ingest key."
        )

    def parameter(self, name: str, field: serializers.Field) -> Any:
        """Checked, or None. Names such as `filter[id]` cannot be a serializer's fields."""
        query = self.request.query_params
        if not any(values := query.getlist(name)):
            return None
        try:
            is_list = isinstance(field, serializers.ListField)
            return field.run_validation(values if is_list else values[-1])
        except serializers.ValidationError as error:
            raise serializers.ValidationError({name: error.detail}) from None

    def ids(self, name: str) -> list[UUID] | None:
        found: list[UUID] | None = self.parameter(name, id_list())
        return found

    def text(self, name: str) -> str:
        return self.parameter(name, serializers.CharField()) or ""

    def page(self, rows: QuerySet[Any], *, cursor: str | None = None) -> Page[Any]:
        limit = self.parameter("page[limit]", serializers.IntegerField(min_value=1))
        limit = min(limit or self.default_limit, settings.TRACEJURY_MAX_PAGE_SIZE)
        return paginate(rows, cursor=cursor or self.text("page[cursor]"), limit=limit)

    def listed(self, rows: QuerySet[Any], describe: Callable[[Any], Json]) -> Response:
        """Newest first."""
        if ids := self.ids("filter[id]"):
            rows = rows.filter(id__in=ids)
        page = self.page(rows.order_by("-id"))
        return reply([describe(row) for row in page.rows], meta={"after": page.next_cursor or ""})


def id_list() -> serializers.ListField:
    return serializers.ListField(child=serializers.UUIDField(), allow_empty=False, max_length=1000)


class ProjectSerializer(serializers.Serializer):
    name = serializers.CharField()
    description = serializers.CharField(required=False, allow_blank=True, allow_null=True)


def _project(project: Project) -> Json:
    times = {"created_at": project.created_at, "updated_at": project.created_at}
    return resource("projects", project.id, {"name": project.name, "description": None, **times})


class Projects(ProjectView):
    def get(self, request: Request) -> Response:
        projects = visible_projects(self.actor)
        if (name := self.text("filter[name]")) == DEFAULT_PROJECT:
            projects = projects.filter(id=self.key_project.id)
        elif name:
            projects = projects.filter(name=name)
        return self.listed(projects, _project)

    def post(self, request: Request) -> Response:
        """ddtrace looks a project up by asking for it to be made."""
        project, name = self.own_project(), self.attributes(ProjectSerializer)["name"]
        if name not in (DEFAULT_PROJECT, project.name):
            raise self.other_project_refusal(name[:200])
        return reply(_project(project))


class OneProject(ProjectView):
    def patch(self, request: Request, project_id: UUID) -> Response:
        project = access_project(self.actor, project_id)
        sent = self.attributes(ProjectSerializer, partial=True)
        if sent.get("description"):
            raise ValidationError({"description": "A project in TraceJury has none."})
        name = sent.get("name", project.name)
        return reply(_project(rename_project(self.actor, project, name=name)))


class DeleteProjects(ProjectView):
    def post(self, request: Request) -> Response:
        raise PermissionDenied(
            "A project in TraceJury also holds your traces and reviews, so a script that tidies "
            "up after an experiment may not delete it. An admin can, in the project's settings."
        )
