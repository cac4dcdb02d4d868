from django.apps import AppConfig


class DatadogApiConfig(AppConfig):
    name = "datadog_api"
