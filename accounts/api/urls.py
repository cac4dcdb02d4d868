from django.urls import path

from accounts.api import credentials, organizations, people

urlpatterns = [
    path("me", people.MeView.as_view(), name="me"),
    path("members", people.MembersView.as_view(), name="members"),
    path("members/<uuid:membership_id>", people.MemberView.as_view(), name="member"),
    path("invitations", people.InvitationsView.as_view(), name="invitations"),
    path("invitations/<uuid:invitation_id>", people.InvitationView.as_view(), name="invitation"),
    path("organizations", organizations.OrganizationsView.as_view(), name="organizations"),
    path("audit-log", organizations.AuditLogView.as_view(), name="audit_log"),
    path("projects", organizations.ProjectsView.as_view(), name="projects"),
    path("projects/<uuid:project_id>/keys", credentials.KeysView.as_view(), name="keys"),
    path(
        "projects/<uuid:project_id>/keys/<uuid:key_id>", credentials.KeyView.as_view(), name="key"
    ),
    path("tokens", credentials.TokensView.as_view(), name="tokens"),
    path("tokens/<uuid:token_id>", credentials.TokenView.as_view(), name="token"),
]
