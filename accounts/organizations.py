from contextlib import suppress
from uuid import UUID

from django.conf import settings
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import Q

from accounts import audit
from accounts.access import require_admin
from accounts.models import Membership, Organization, Project, Role, User
from accounts.projects import create_project
from accounts.tenancy import memberships_of, tenant_scope

FIRST_PROJECT_NAME = "My project"


def may_create_organization(user: User, memberships: list[Membership]) -> bool:
    """An owner can invite anyone, so by default only those who already can may become one."""
    if any(membership.is_admin for membership in memberships):
        return True
    return settings.TRACEJURY_OPEN_SIGNUP and user.has_confirmed_address


def require_may_create_organization(user: User) -> None:
    if not may_create_organization(user, memberships_of(user)):
        raise PermissionDenied("Only owners and admins may create another organization.")


def create_organization(user: User, *, name: str, project_name: str) -> Project:
    require_may_create_organization(user)
    return found_organization(user, name=name, project_name=project_name)


@transaction.atomic
def found_organization(founder: User, *, name: str, project_name: str) -> Project:
    """Returns the new organization's first project. The caller has checked rights."""
    organization = Organization.objects.create(name=name)
    with tenant_scope(organization.id):
        owner = Membership.objects.create(user=founder, role=Role.OWNER)
        audit.record(owner, "organization.created", f"Created the organization {name}")
        return create_project(owner, name=project_name)


@transaction.atomic
def rename_organization(actor: Membership, *, name: str) -> Organization:
    require_admin(actor)
    organization: Organization = actor.organization
    if name != organization.name:
        summary = f"Renamed the organization {organization} to {name}"
        organization.name = name
        organization.save(update_fields=["name"])
        audit.record(actor, "organization.renamed", summary)
    return organization


def find_organization(name_or_id: str) -> Organization | None:
    """For commands. Names need not be unique, as that would tell one tenant about another."""
    named = Q(name=name_or_id)
    with suppress(ValueError):
        named |= Q(id=UUID(name_or_id))
    found = list(Organization.objects.filter(named, deleted_at=None).order_by("id"))
    if len(found) > 1:
        ids = ", ".join(str(each.id) for each in found)
        raise ValidationError(
            f"Several organizations are called “{name_or_id}”. Give one's id instead: {ids}."
        )
    return found[0] if found else None
