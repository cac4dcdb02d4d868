import pytest
import time_machine
from django.utils import timezone


@pytest.fixture
def clock():
    """It runs on by itself, and `clock.shift()` lets more time pass."""
    with time_machine.travel(timezone.now()) as clock:
        yield clock


@pytest.fixture
def midday():
    """For what is counted by the day, so that a test does not straddle midnight."""
    with time_machine.travel(timezone.now().replace(hour=12)):
        yield


def stop(clock):
    """From here on only `shift()` moves it. For delays of seconds, which a slow step outlasts."""
    clock.move_to(timezone.now(), tick=False)
