from django.apps import AppConfig


class ExportsConfig(AppConfig):
    name = "exports"

    def ready(self) -> None:
        # It needs the models, which cannot be imported before this point.
        from exports.datasets import registration  # noqa: F401, PLC0415
        from exports.experiments import registration as experiments  # noqa: F401, PLC0415
        from exports.files import registration as files  # noqa: F401, PLC0415
        from exports.writeback import registration as write_back  # noqa: F401, PLC0415
