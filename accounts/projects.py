from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from accounts import audit
from accounts.access import require_admin
from accounts.models import Membership, Project


@transaction.atomic
def create_project(actor: Membership, *, name: str) -> Project:
    require_admin(actor)
    project = _save_as(Project(), name)
    audit.record(actor, "project.created", f"Created the project {name}", project_id=project.id)
    return project


@transaction.atomic
def rename_project(actor: Membership, project: Project, *, name: str) -> Project:
    require_admin(actor)
    if name != project.name:
        summary = f"Renamed the project {project} to {name}"
        _save_as(project, name)
        audit.record(actor, "project.renamed", summary, project_id=project.id)
    return project


def lock_project(project_id: UUID) -> None:
    """Held while a queue or a dataset is made, and by whoever has to know them all."""
    Project.objects.filter(id=project_id).select_for_update(no_key=True).exists()


def _save_as(project: Project, name: str) -> Project:
    previous, project.name = project.name, name
    project.clean_fields(exclude=["organization"])
    try:
        project.save()
    except IntegrityError:
        project.name = previous
        raise ValidationError({"name": f"There is already a project called “{name}”."}) from None
    return project
