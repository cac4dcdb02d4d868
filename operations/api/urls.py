from operations.deletion import urls as deletion

urlpatterns = [*deletion.routes]
