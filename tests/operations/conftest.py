import pytest

from tests.operations.filling import fill


@pytest.fixture
def own_storage(settings, tmp_path):
    """Without the files that earlier tests have left."""
    settings.MEDIA_ROOT = tmp_path / "files"


@pytest.fixture
def filled(own_storage, project, owner, member, monkeypatch):
    # Outside a test's transaction, a task would run where it is woken.
    with monkeypatch.context() as patch:
        patch.setattr("celery.canvas.Signature.apply_async", lambda *_, **__: None)
        return fill(project, owner, member)
