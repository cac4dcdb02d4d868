"""What a role may see and do. What it may not see is missing (404); the rest is refused (403)."""

from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404

from accounts.models import Membership, Project, Role


def visible_projects(actor: Membership) -> QuerySet[Project]:
    projects = Project.objects.filter(deleted_at=None)
    return projects.none() if actor.is_outside_expert else projects


def access_project(actor: Membership, project_id: UUID) -> Project:
    return get_object_or_404(visible_projects(actor), id=project_id)


def require_admin(actor: Membership) -> None:
    if not actor.is_admin:
        raise PermissionDenied("Only the organization's owners and admins may do this.")


def visible_members(actor: Membership) -> QuerySet[Membership]:
    members = Membership.objects.select_related("user")
    return members.filter(id=actor.id) if actor.is_outside_expert else members


def access_member(actor: Membership, membership_id: UUID) -> Membership:
    return get_object_or_404(visible_members(actor), id=membership_id)


def manageable_roles(actor: Membership) -> list[Role]:
    """The roles that the actor may give and take away."""
    if not actor.is_admin:
        return []
    return [role for role in Role if role != Role.OWNER or actor.role == Role.OWNER]


def require_may_manage(actor: Membership, role: str) -> None:
    require_admin(actor)
    if role not in manageable_roles(actor):
        raise PermissionDenied("Only an owner may add, change or remove an owner.")
