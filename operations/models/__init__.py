from operations.models.deletion import Deletion, Retention

__all__ = ["Deletion", "Retention"]
