import pytest

from accounts.first_account import first_account_url
from accounts.models import Organization, User
from tests.accounts.steps import make_token, signed_in_as
from tests.support.cast import PASSWORD
from tests.support.clients import PageClient, text_of
from tests.support.threads import at_once

pytestmark = pytest.mark.django_db


def details(**changes):
    given = {"name": "Ada", "email": "Ada@Example.com", "password": PASSWORD, "organization": "Lab"}
    return given | changes


def test_the_link_makes_an_owner_and_lands_on_a_project(client):
    landing = client.post(first_account_url(), details()).url

    assert client.get(landing).status_code == 200
    assert signed_in_as(client) == "ada@example.com"
    api = make_token(client, Organization.objects.get().id)
    me = api.get("/me").json()
    assert (me["role"], me["email_confirmed"], me["organization"]["name"]) == ("owner", True, "Lab")
    (project,) = api.all("/projects")
    assert landing == f"/projects/{project['id']}/traces"
    assert not User.objects.get().is_superuser


def test_the_link_survives_a_restart_and_works_once(client):
    link = first_account_url()
    assert first_account_url() == link
    client.post(link, details())

    assert first_account_url() is None
    assert PageClient().post(link, details(email="eve@example.com")).status_code == 404
    assert User.objects.count() == 1


def test_the_link_ends_when_an_account_is_made_another_way(client):
    link = first_account_url()
    User.objects.create_user("someone@example.com")
    assert client.post(link, details()).status_code == 404


def test_a_wrong_secret_makes_nothing(client):
    assert client.post(first_account_url() + "é", details()).status_code == 404
    assert not User.objects.exists()


@pytest.mark.parametrize(
    ("password", "fault"),
    [
        ("tiny one", "too short"),
        ("1q2w3e4r5t", "too common"),
        ("830175529104", "entirely numeric"),
        ("ada@example.com", "too similar"),
    ],
)
def test_a_weak_password_is_named_and_keeps_the_link(client, password, fault):
    link = first_account_url()
    assert fault in text_of(client.post(link, details(password=password)))
    assert first_account_url() == link


@pytest.mark.django_db(transaction=True)
def test_simultaneous_uses_make_one_account():
    link = first_account_url()

    def use(number):
        return lambda: PageClient().post(link, details(email=f"n{number}@example.com")).status_code

    assert sorted(at_once(*map(use, range(4)))) == [302, 404, 404, 404]
    assert (User.objects.count(), Organization.objects.count()) == (1, 1)
