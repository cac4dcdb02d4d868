from operations.deletion import urls as deletion

app_name = "operations"
urlpatterns = [*deletion.pages]
