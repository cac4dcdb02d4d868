from django.urls import include, path

from exports.datasets.pages import urls as datasets
from exports.experiments import views as experiments
from exports.files import views as files
from exports.writeback import urls as write_back

app_name = "exports"
urlpatterns = [
    path("", include(files)),
    path("", include(datasets)),
    path("", include(experiments)),
    path("", include(write_back.pages)),
]
