import gc
import tracemalloc
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone
from django_scopes import ScopeError, scopes_disabled

from accounts.models import Membership, Project
from accounts.tenancy import tenant_scope
from core.prepared import Prepared
from tests.support.clients import outside_any_scope


@Prepared
def members(user_ids, since, *, role):
    return Membership.objects.filter(
        user__in=user_ids, created_at__gte=since, role=role
    ).select_related("user")


@Prepared
def named(name):
    return Project.objects.filter(name=name).values_list("id", flat=True)


def test_each_call_has_its_own_values_and_rows(owner, member):
    past, future = (timezone.now() + timedelta(hours=hours) for hours in (-1, 1))

    [found] = members([owner.user.id], past, role="owner")

    assert (found, found.user.email, found.created_at) == (
        owner.actor,
        owner.email,
        owner.actor.created_at,
    )
    assert members([member.user.id], past, role="owner") == []
    assert members([owner.user.id], future, role="owner") == []
    assert members([member.user.id], past, role="member") == [member.actor]
    assert members([owner.user.id, member.user.id], past, role="member") == [member.actor]


def test_the_scope_of_each_call_binds_it(project, stranger):
    assert named(project.name) == [project.id]
    with tenant_scope(stranger.actor.organization_id):
        assert named(project.name) == []
        with scopes_disabled():
            assert named(project.name) == [project.id]
        assert named(project.name) == []
    with outside_any_scope(), pytest.raises(ScopeError):
        named(project.name)


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite's driver keeps every plan")
def test_postgresql_keeps_one_plan_that_sees_the_constants_and_none_of_the_values(project):
    odd = "100% '$1' \\ %s"
    Project.objects.create(name=odd)
    either = Prepared(lambda name: Project.objects.filter(name__in=[name, odd]).order_by("id"))

    for _ in range(10):
        assert [each.name for each in either(project.name)] == [project.name, odd]
        assert [each.name for each in either("' OR true --")] == [odd]

    with connection.cursor() as cursor:
        cursor.execute("SELECT statement FROM pg_prepared_statements WHERE statement ~ '100%'")
        [(statement,)] = cursor.fetchall()
    assert project.name not in statement
    assert str(project.organization_id) not in statement


def test_the_connection_keeps_no_other_statement(project):
    named(project.name)
    tracemalloc.start()
    for letter in "abcdefghij":
        assert not Project.objects.filter(name=letter * 10**6).exists()
    gc.collect()
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert kept < 5 * 10**6


def test_an_argument_that_would_be_frozen_into_the_sql_is_refused(project):
    with pytest.raises(TypeError, match="unchanged"):
        Prepared(lambda name: Project.objects.filter(name__startswith=name))("Support")
