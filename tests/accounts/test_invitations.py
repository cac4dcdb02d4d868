from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from accounts.models import Invitation, User
from tests.accounts.steps import (
    copied_link,
    emails_of_members,
    join,
    link_in,
    signed_in_as,
)
from tests.support.cast import PASSWORD
from tests.support.clients import PageClient, errors_of, html, text_of
from tests.support.threads import at_once

NEW = "new@example.com"


def invite_by_page(person, emails, role="member"):
    url = f"/organizations/{person.actor.organization_id}/members/invite"
    return person.pages.post(url, {"emails": emails, "role": role})


def member_row(person, email):
    return next(row for row in person.api.all("/members") if row["email"] == email)


def test_the_mailed_link_makes_a_confirmed_member(admin, mail_to):
    invite_by_page(admin, NEW, "reviewer")
    (mail,) = mail_to(NEW)
    assert mail.subject == "Admin invited you to Example Org on TraceJury"

    browser = join(link_in(mail), name="Noor")

    assert signed_in_as(browser) == NEW
    row = member_row(admin, NEW)
    assert (row["name"], row["role"], row["email_confirmed"]) == ("Noor", "reviewer", True)


def test_the_copied_link_makes_an_unconfirmed_member(admin):
    join(html(invite_by_page(admin, NEW)).select_one(".code pre").text)
    assert member_row(admin, NEW)["email_confirmed"] is False


def test_the_address_cannot_be_changed_while_joining(admin, client):
    form = {"name": "N", "email": "other@example.com", "password": PASSWORD}
    client.post(copied_link(admin, NEW), form)
    assert signed_in_as(client) == NEW


@pytest.mark.parametrize(
    "pasted",
    [
        "a@example.com, b@example.com",
        "A@Example.com;b@example.com;",
        "a@example.com\r\n\r\nb@example.com\r\na@example.com",
        " a@example.com\u00a0b@example.com\t",
        '"Doe, Ann" <a@example.com>, Bo Li <b@example.com>',
        '"a@example.com" <a@example.com>; <b@example.com>',
    ],
)
def test_addresses_are_read_as_people_paste_them(admin, pasted):
    invite_by_page(admin, pasted)
    invited = sorted(row["email"] for row in admin.api.all("/invitations"))
    assert invited == ["a@example.com", "b@example.com"]


def test_a_bad_address_is_named_and_nothing_is_sent(admin):
    page = invite_by_page(admin, "a@example.com, b@example")
    assert "“b@example” is not an email address" in text_of(page)
    assert "a@example.com, b@example" in html(page).textarea.text
    refusal = admin.api.post("/invitations", {"emails": ["a@example.com", "b@example"]})
    assert list(errors_of(refusal)) == ["emails[1]"]
    assert admin.api.all("/invitations") == []


def test_members_are_skipped_and_keep_their_role(admin, member):
    reply = admin.api.post("/invitations", {"emails": [member.email.upper(), NEW], "role": "admin"})
    assert reply.json()["already_members"] == [member.email]
    assert [sent["email"] for sent in reply.json()["sent"]] == [NEW]
    assert member_row(admin, member.email)["role"] == "member"


def test_an_existing_account_signs_in_and_then_accepts(admin, stranger, client):
    link = copied_link(admin, stranger.email)
    to_login = html(client.get(link)).select_one(".card a")["href"]
    back = client.post(to_login, {"login": stranger.email, "password": PASSWORD}).url

    client.get(back)
    assert stranger.email not in emails_of_members(admin)
    home = client.post(back, follow=True)

    assert "You have joined Example Org" in text_of(home)
    assert stranger.email in emails_of_members(admin)


def test_using_either_link_ends_both(admin, mail_to):
    copied = copied_link(admin, NEW)
    mailed = link_in(mail_to(NEW)[0])
    join(copied)
    assert [PageClient().get(link).status_code for link in (copied, mailed)] == [404, 404]


def test_links_expire(admin, client):
    link = copied_link(admin, NEW)
    with time_machine.travel(timezone.now() + timedelta(days=6, hours=23)):
        assert client.get(link).status_code == 200
    with time_machine.travel(timezone.now() + timedelta(days=7, minutes=1)):
        assert "has expired" in text_of(join(link).reply)
    assert not User.objects.filter(email=NEW).exists()


def test_inviting_again_or_withdrawing_ends_the_links(admin, client):
    first, second = copied_link(admin, NEW), copied_link(admin, NEW)
    assert [client.get(link).status_code for link in (first, second)] == [404, 200]
    (row,) = admin.api.all("/invitations")
    admin.api.delete(f"/invitations/{row['id']}")
    assert client.get(second).status_code == 404


def test_an_admin_cannot_touch_an_invitation_to_be_owner(owner, admin, client):
    link = copied_link(owner, NEW, "owner")
    (row,) = admin.api.all("/invitations")
    assert admin.api.delete(f"/invitations/{row['id']}").status_code == 403
    assert admin.api.post("/invitations", {"emails": [NEW]}).status_code == 403
    assert client.get(link).status_code == 200


@pytest.mark.parametrize("fate", ["removed", "demoted", "deactivated"])
def test_a_former_admin_cannot_come_back_through_their_own_link(owner, admin, fate):
    link = copied_link(admin, "alias@example.com", "admin")
    if fate == "removed":
        owner.api.delete(f"/members/{admin.actor.id}")
    elif fate == "demoted":
        owner.api.patch(f"/members/{admin.actor.id}", {"role": "member"})
    else:
        User.objects.filter(id=admin.user.id).update(is_active=False)
    assert join(link).reply.status_code == 404


def test_the_database_holds_neither_link(admin, mail_to):
    links = [copied_link(admin, NEW), link_in(mail_to(NEW)[0])]
    stored = str([*Invitation.objects.values(), *admin.api.all("/audit-log")])
    assert not any(link.rpartition("/")[2] in stored for link in links)


def test_the_daily_limit_is_named(admin, settings):
    settings.TRACEJURY_MAX_INVITATIONS_PER_DAY = 2
    copied_link(admin, NEW)
    page = invite_by_page(admin, "a@example.com b@example.com")
    assert "TRACEJURY_MAX_INVITATIONS_PER_DAY" in text_of(page)
    assert len(admin.api.all("/invitations")) == 1


@pytest.mark.django_db(transaction=True)
def test_simultaneous_uses_admit_one(admin):
    link = copied_link(admin, NEW)
    statuses = at_once(*[lambda: join(link).reply.status_code] * 4)
    # A loser finds the link gone, or else the account there.
    assert [status for status in statuses if status not in (403, 404)] == [302]


def test_without_a_mail_server_the_page_says_so(admin, settings):
    assert "Mail is on its way" in text_of(invite_by_page(admin, NEW))
    settings.EMAIL_BACKEND = "django.core.mail.backends.filebased.EmailBackend"
    assert "No mail was sent" in text_of(invite_by_page(admin, NEW))
