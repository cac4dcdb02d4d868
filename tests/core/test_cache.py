import os

import pytest
from django.core.cache import cache

from core.cache import RedisWithStandby
from tests.accounts.steps import is_signed_in, sign_in
from tests.support.clients import text_of
from tests.support.server import fresh_redis


@pytest.fixture
def use_redis(settings, tmp_path, monkeypatch):
    monkeypatch.setattr(RedisWithStandby, "_resting_until", 0)

    def use(url, machine="first"):
        backend = {"BACKEND": "core.cache.RedisWithStandby", "STANDBY": tmp_path / machine}
        settings.CACHES = {"default": backend | {"LOCATION": url}}

    return use


def test_while_redis_is_down_people_sign_in_and_guessing_is_still_paused(
    use_redis, closed_port, member, admin
):
    use_redis(f"redis://127.0.0.1:{closed_port}/0")

    assert is_signed_in(sign_in(admin.email))
    for _ in range(5):
        sign_in(member.email, "wrong")
    assert "Too many failed attempts" in text_of(sign_in(member.email).reply)


@pytest.mark.skipif(not os.environ.get("REDIS_URL"), reason="REDIS_URL is not set")
def test_machines_share_through_redis_and_remember_without_it(use_redis, closed_port):
    with fresh_redis(os.environ["REDIS_URL"]) as url:
        use_redis(url)
        assert cache.add("used code", 1)
        use_redis(url, machine="second")
        assert (cache.get("used code"), cache.add("used code", 2)) == (1, False)

    use_redis(f"redis://127.0.0.1:{closed_port}/0")
    assert (cache.get("used code"), cache.add("used code", 2)) == (1, False)
