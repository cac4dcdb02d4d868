import pytest

from accounts.credentials import find_ingest_key
from accounts.models import ApiToken, IngestKey
from tests.accounts.steps import copied_link, join
from tests.support.clients import ApiClient, errors_of, html, text_of


def current_organization(browser):
    return html(browser.get("/me")).select_one(".sidebar summary").text.strip()


def test_an_admin_founds_another_organization_and_switches_back(admin, organization):
    admin.pages.post("/organizations/new", {"name": "Lab", "project_name": "Bot"}, follow=True)
    assert current_organization(admin.pages) == "Lab"

    menu = html(admin.pages.get("/me")).select(".sidebar .menu a")
    admin.pages.get(next(link["href"] for link in menu if "Example Org" in link.text))
    assert current_organization(admin.pages) == "Example Org"


def test_a_token_stays_in_its_own_organization(admin, project):
    created = admin.api.post("/organizations", {"name": "Lab"}).json()
    assert [row["id"] for row in admin.api.all("/projects")] == [str(project.id)]
    there = ApiClient(created["api_token"])
    assert [row["id"] for row in there.all("/projects")] == [created["project_id"]]
    assert admin.api.get(f"/projects/{created['project_id']}/keys").status_code == 404


def test_project_names_are_unique_within_an_organization(admin, stranger, project):
    assert (
        "already a project"
        in errors_of(admin.api.post("/projects", {"name": str(project)}))["name"]
    )
    assert stranger.api.post("/projects", {"name": project.name}).status_code == 201

    other = admin.api.post("/projects", {"name": "Other"}).json()
    page = admin.pages.post(f"/projects/{other['id']}/settings", {"name": project.name})
    assert "already a project" in text_of(page)
    assert [row["name"] for row in admin.api.all("/projects")] == ["Other", project.name]


def test_a_new_project_opens_on_its_traces(admin, organization):
    landing = admin.pages.post(f"/organizations/{organization.id}/projects/new", {"name": "Bot"})
    assert landing.url == f"/projects/{admin.api.all('/projects')[0]['id']}/traces"


def test_names_stay_text(admin, organization, project):
    name = "<script>a\x00</script>"
    admin.api.patch("/organization", {"name": name})
    admin.api.patch("/me", {"name": name})
    admin.pages.post(f"/projects/{project.id}/settings", {"name": name})
    admin.api.post("/tokens", {"name": name})
    base = f"/organizations/{organization.id}"
    urls = [f"{base}/{page}" for page in ("members", "tokens", "audit-log", "settings")]
    for url in [*urls, f"/members/{admin.actor.id}/role", copied_link(admin, "new@example.com")]:
        page = admin.pages.get(url)
        assert "<script>a" not in page.text
        assert "<script>a\ufffd</script>" in text_of(page)


class TestCredentials:
    def test_a_key_is_shown_once_and_works_until_revoked(self, admin, project, rf):
        url = f"/projects/{project.id}/settings/keys"
        reply = admin.pages.post(url, {"name": "Production"})
        secret = html(reply).select_one("[data-secret] pre").text
        sending = rf.post("/", headers={"Authorization": f"Bearer {secret}"})

        assert "no-store" in reply["Cache-Control"]
        assert secret not in admin.pages.get(url).text
        assert secret not in str([*IngestKey.objects.values(), *admin.api.all("/audit-log")])
        assert find_ingest_key(sending).project == project
        assert ApiClient(secret).get("/me").status_code == 401

        (listed,) = admin.api.all(f"/projects/{project.id}/keys")
        assert listed["last_characters"] == secret[-4:]
        admin.pages.post(f"{url}/{listed['id']}/revoke")
        assert find_ingest_key(sending) is None
        assert admin.api.all(f"/projects/{project.id}/keys") == []

    @pytest.mark.parametrize("revoker", ["member", "admin"])
    def test_a_token_works_until_its_owner_or_an_admin_revokes_it(self, member, request, revoker):
        made = member.api.post("/tokens", {"name": "Notebook"}).json()
        assert ApiClient(made["secret"]).get("/me").json()["email"] == member.email
        assert made["secret"] not in str(ApiToken.objects.values())

        request.getfixturevalue(revoker).api.delete(f"/tokens/{made['id']}")
        assert ApiClient(made["secret"]).get("/me").status_code == 401

    def test_members_see_only_their_own_tokens(self, member, admin):
        assert {row["email"] for row in member.api.all("/tokens")} == {member.email}
        assert {row["email"] for row in admin.api.all("/tokens")} == {member.email, admin.email}
        assert {row["email"] for row in member.api.all("/tokens")} == {member.email}


class TestAuditLog:
    def test_it_follows_a_person_from_invitation_to_removal(self, admin, stranger):
        join(copied_link(admin, "new@example.com"))
        member = admin.api.all("/members")[-1]
        admin.api.patch(f"/members/{member['id']}", {"role": "reviewer"})
        admin.api.delete(f"/members/{member['id']}")

        events = admin.api.all("/audit-log", {"q": "NEW@example", "limit": 1})
        assert [(event["actor_email"], event["summary"]) for event in events] == [
            (admin.email, "Removed new@example.com"),
            (admin.email, "Changed new@example.com from member to reviewer"),
            ("new@example.com", "Joined as member, invited by admin@example.com"),
            (admin.email, "Invited new@example.com as member"),
        ]
        assert stranger.api.all("/audit-log", {"q": "new@example"}) == []

    def test_a_refused_change_leaves_no_event(self, admin, project):
        admin.api.post("/projects", {"name": project.name})
        assert admin.api.all("/audit-log", {"q": "project"}) == []

    def test_an_endless_search_is_refused(self, admin):
        assert "at most 300" in errors_of(admin.api.get("/audit-log", {"q": "a " * 2000}))["q"]
