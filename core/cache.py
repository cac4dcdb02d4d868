"""A cache that outlasts Redis, since signing in counts its attempts there."""

import logging
from time import monotonic
from typing import Any

from django.core.cache.backends.base import DEFAULT_TIMEOUT, BaseCache
from django.core.cache.backends.filebased import FileBasedCache
from django.core.cache.backends.redis import RedisCache
from redis import RedisError

logger = logging.getLogger(__name__)

REST_SECONDS = 5


class RedisWithStandby(BaseCache):
    """Everything is also written to files in `STANDBY`, which answer while Redis does not.
    So a limit holds through an outage, though each machine then counts for itself."""

    # Of the class, as each thread has its own cache. A Redis that hangs costs one timeout.
    _resting_until = 0.0

    def __init__(self, location: str, params: dict[str, Any]) -> None:
        super().__init__(params)
        self._redis = RedisCache(location, params)
        self._standby = FileBasedCache(params["STANDBY"], {"OPTIONS": {"MAX_ENTRIES": 10_000}})

    def get(self, key: Any, default: Any = None, version: int | None = None) -> Any:
        missing = object()
        value = self._ask_redis("get", key, missing, version, otherwise=missing)
        # Also when Redis has come back empty.
        return self._standby.get(key, default, version) if value is missing else value

    def add(
        self, key: Any, value: Any, timeout: Any = DEFAULT_TIMEOUT, version: int | None = None
    ) -> bool:
        if self._standby.has_key(key, version):
            return False
        if not self._ask_redis("add", key, value, timeout, version, otherwise=True):
            return False
        return self._standby.add(key, value, timeout, version)

    def set(
        self, key: Any, value: Any, timeout: Any = DEFAULT_TIMEOUT, version: int | None = None
    ) -> None:
        self._on_both("set", key, value, timeout, version)

    def touch(self, key: Any, timeout: Any = DEFAULT_TIMEOUT, version: int | None = None) -> bool:
        return self._on_both("touch", key, timeout, version)

    def delete(self, key: Any, version: int | None = None) -> bool:
        return self._on_both("delete", key, version)

    def clear(self) -> None:
        self._on_both("clear")

    def _on_both(self, method: str, *arguments: Any) -> bool:
        in_standby = getattr(self._standby, method)(*arguments)
        return bool(self._ask_redis(method, *arguments, otherwise=False) or in_standby)

    def _ask_redis(self, method: str, *arguments: Any, otherwise: Any) -> Any:
        if monotonic() < RedisWithStandby._resting_until:
            return otherwise
        try:
            return getattr(self._redis, method)(*arguments)
        except RedisError:
            RedisWithStandby._resting_until = monotonic() + REST_SECONDS
            logger.warning("Redis is unavailable, so the cache is this machine's own.")
            return otherwise
