from importlib import import_module

from django.apps import AppConfig

from core.slots import fill_slot


class OperationsConfig(AppConfig):
    name = "operations"

    def ready(self) -> None:
        fill_slot("banner", "operations/faults.html")
        import_module("operations.deletion.registration")
