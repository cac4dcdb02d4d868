"""When cycles are collected. Python counts objects, which says little about our memory.

A batch of spans makes tens of thousands of objects, none in a cycle. A page leaves a few hundred,
but all that it read hangs on them, since requests, contexts and serializers refer to themselves.
"""

import gc
from time import monotonic

FULL_EVERY_SECONDS = 5

_last_full_at = 0.0


def collect_less_often() -> None:
    """Once the code is loaded, which no collection need walk again."""
    gc.freeze()
    gc.set_threshold(50_000, 1, 1)


def collect_after_request(*, was_read: bool) -> None:
    """Only a full collection frees what was in use during another thread's young one."""
    global _last_full_at
    if monotonic() - _last_full_at > FULL_EVERY_SECONDS:
        _last_full_at = monotonic()
        gc.collect()
    elif was_read:
        gc.collect(generation=1)
