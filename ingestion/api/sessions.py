from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.base import TenantAPIView
from core.api.pagination import PageParameters
from ingestion.api.serializers import (
    SessionSerializer,
    SignalSerializer,
    StepSerializer,
    TraceSerializer,
)
from ingestion.explorer.api import SearchParameters, SearchView
from ingestion.query.search import Mode
from ingestion.records.signals import SignalKind
from ingestion.sessions.queries import Session, access_session, describe_sessions
from ingestion.sessions.turns import read_turns
from ingestion.signals.targets import signals_for_traces


class TurnSerializer(serializers.Serializer):
    trace = TraceSerializer()
    steps = StepSerializer(
        source="new_steps", many=True, help_text="Without the history that the trace repeats."
    )


class SessionDetailSerializer(SessionSerializer):
    """The signals are those of the session and of all its traces. `turns` come a page at a time."""

    evaluations = serializers.SerializerMethodField()
    feedback = serializers.SerializerMethodField()
    turns = serializers.SerializerMethodField()
    next = serializers.SerializerMethodField()

    @extend_schema_field(SignalSerializer(many=True))
    def get_evaluations(self, session: Session) -> Any:
        return _signals(session, SignalKind.EVALUATION)

    @extend_schema_field(SignalSerializer(many=True))
    def get_feedback(self, session: Session) -> Any:
        return _signals(session, SignalKind.FEEDBACK)

    @extend_schema_field(TurnSerializer(many=True))
    def get_turns(self, session: Session) -> Any:
        return TurnSerializer(read_turns(session.traces, self.context["traces"]), many=True).data

    def get_next(self, session: Session) -> str | None:
        next_url: str | None = self.context["next"]
        return next_url


def _signals(session: Session, kind: SignalKind) -> Any:
    signals = signals_for_traces(session.project.id, session.traces).filter(kind=kind)
    return SignalSerializer(signals, many=True).data


class SessionListView(SearchView):
    serializer_class = SessionSerializer

    @extend_schema(
        operation_id="projects_sessions_list",
        summary="Search a project's sessions, last active first",
        parameters=[SearchParameters],
        responses=SessionSerializer(many=True),
    )
    def get(self, request: Request, project_id: UUID) -> Response:
        state = self.state(project_id, Mode.SESSIONS)
        latest = self.paginate_queryset(
            state.sorted_matches().only("session_id", "started_at", "project")
        )
        sessions = describe_sessions(state.project, [trace.session_id for trace in latest or []])
        return self.get_paginated_response(self.get_serializer(sessions, many=True).data)


@extend_schema(tags=["traces"])
class SessionView(TenantAPIView):
    serializer_class = SessionDetailSerializer

    @extend_schema(
        summary="Get a session as one conversation",
        parameters=[PageParameters],
    )
    def get(self, request: Request, project_id: UUID, session_id: str) -> Response:
        session = access_session(self.actor, project_id, session_id)
        traces = self.paginate_queryset(session.traces)
        context = {"traces": traces, "next": self.get_paginated_response([]).data["next"]}
        return Response(SessionDetailSerializer(session, context=context).data)
