from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import access_project, require_admin
from accounts.api.base import TenantAPIView
from operations.deletion.api import TAGS
from operations.models.deletion import FEWEST_DAYS, MOST_DAYS
from operations.retention import policies


def _days(**options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=FEWEST_DAYS, max_value=MOST_DAYS, **options)


class RetentionSerializer(serializers.Serializer):
    days = _days(allow_null=True, help_text="Null keeps traces for ever.")


class RetentionPreviewSerializer(serializers.Serializer):
    days = _days()
    arrived_before = serializers.DateTimeField(read_only=True)
    would_go = serializers.IntegerField(read_only=True)
    would_stay = serializers.IntegerField(read_only=True, help_text="Old enough, but in use.")


class RetentionView(TenantAPIView):
    serializer_class = RetentionSerializer

    @extend_schema(summary="Read how long a project keeps unused traces", tags=TAGS)
    def get(self, request: Request, project_id: UUID) -> Response:
        days = policies.retention_days(self.actor, access_project(self.actor, project_id))
        return Response({"days": days})

    @extend_schema(summary="Set how long a project keeps unused traces", tags=TAGS)
    def put(self, request: Request, project_id: UUID) -> Response:
        project = access_project(self.actor, project_id)
        require_admin(self.actor)
        policies.set_retention(self.actor, project, **self.validated(self.serializer_class))
        return self.get(request, project_id)


class RetentionPreviewView(TenantAPIView):
    serializer_class = RetentionPreviewSerializer

    @extend_schema(summary="Count the traces that a retention would delete now", tags=TAGS)
    def post(self, request: Request, project_id: UUID) -> Response:
        project = access_project(self.actor, project_id)
        require_admin(self.actor)
        sent = self.validated(self.serializer_class)
        preview = policies.preview_retention(self.actor, project, **sent)
        return Response(self.get_serializer(preview).data)
