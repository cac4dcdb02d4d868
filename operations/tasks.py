from core.background import sweep
from operations.monitoring import heartbeats


@sweep(every=10)
def hear_beat() -> None:
    """That this runs shows that beat does, and that its messages reach a worker."""
    heartbeats.record_heartbeat(heartbeats.BEAT)
