from django.urls import URLResolver

app_name = "operations"
urlpatterns: list[URLResolver] = []
