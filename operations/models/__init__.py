from operations.models.deletion import Deletion, Retention
from operations.models.monitoring import Heartbeat, KnownKey, Total

__all__ = ["Deletion", "Heartbeat", "KnownKey", "Retention", "Total"]
