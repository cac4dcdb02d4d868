from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from accounts.access import access_project
from accounts.models import Project
from accounts.tenancy import TenantRequest, tenant_view
from core.dialogs import dialog_form, render_dialog
from core.forms import GuardedForm
from operations.deletion.actions import visible_deletions
from operations.models import Deletion
from operations.models.deletion import FEWEST_DAYS, MOST_DAYS
from operations.retention import policies

DELETIONS_SHOWN = 10


class RetentionForm(GuardedForm):
    days = forms.IntegerField(
        label="Days to keep unused traces",
        required=False,
        min_value=FEWEST_DAYS,
        max_value=MOST_DAYS,
        help_text="Leave it empty to keep every trace for ever.",
    )

    def __init__(self, *args: Any, days: int | None, **options: Any) -> None:
        super().__init__(*args, saved=days, initial={"days": days}, **options)


@tenant_view(Project)
def data_page(request: TenantRequest, project_id: UUID) -> HttpResponse:
    project = access_project(request.actor, project_id)
    days = policies.retention_days(request.actor, project)
    deletions = visible_deletions(request.actor).filter(project=project)
    deletions = deletions.exclude(kind=Deletion.Kind.RETENTION, trace_count=0)
    context = {
        "project": project,
        "days": days,
        "form": RetentionForm(days=days),
        "deletions": deletions[:DELETIONS_SHOWN],
    }
    return render(request, "operations/data/page.html", context)


@require_POST
@tenant_view(Project)
def change_retention(request: TenantRequest, project_id: UUID) -> HttpResponse:
    """A dialog that shows what would go, before anything is saved."""
    project = access_project(request.actor, project_id)
    wanted = RetentionForm(request.POST, days=policies.retention_days(request.actor, project))
    if not wanted.is_valid():
        faults = [fault for faults in wanted.errors.values() for fault in faults]
        return render(request, "operations/data/not_saved.html", {"faults": faults})
    days, form = wanted.cleaned_data["days"], dialog_form(request, forms.Form)
    if form.is_valid() or days is None:
        policies.set_retention(request.actor, project, days=days)
        kept = f"Unused traces are kept for {days:,} days." if days else "Traces are kept for ever."
        messages.success(request, kept)
        return redirect("operations:project_data", project.id)
    preview = policies.preview_retention(request.actor, project, days=days)
    return render_dialog(request, "operations/data/retention.html", form, preview=preview)
