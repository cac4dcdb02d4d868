from django.urls import include, path

from exports.datasets.api import urls as datasets
from exports.experiments import api as experiments
from exports.files import api as files
from exports.writeback import urls as write_back

urlpatterns = [
    path("", include(files)),
    path("", include(datasets)),
    path("", include(experiments)),
    path("", include(write_back.routes)),
]
