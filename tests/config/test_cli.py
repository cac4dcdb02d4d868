import pytest

pytestmark = [pytest.mark.server, pytest.mark.one_stack]

NO_SERVICES = {"DATABASE_URL": "", "REDIS_URL": ""}


def test_help_lists_the_commands_and_creates_nothing(new_server):
    server = new_server(NO_SERVICES)

    words = server.run("--help").stdout

    assert all(word in words for word in ("serve", "bootstrap", "import", "DATABASE_URL"))
    assert "--port" in server.run("serve", "--help").stdout
    assert not server.data_dir.exists()


def test_bootstrap_sets_up_a_new_database_but_does_not_upgrade_an_old_one(new_server):
    server = new_server(like=None)
    assert server.bootstrap()["ingest_key"]

    server.run("migrate", "sessions", "zero")
    refused = server.run(
        "bootstrap", "--org=A", "--project=B", "--email=c@example.com", check=False
    )

    assert (refused.returncode, "tracejury migrate" in refused.stderr) == (1, True)


@pytest.mark.parametrize("url", ["reviews.example.com", "https://example.com/reviews"])
def test_a_base_url_that_cannot_work_is_refused(new_server, url):
    refused = new_server(NO_SERVICES).run("check", env={"TRACEJURY_BASE_URL": url}, check=False)

    assert refused.stderr.startswith("TRACEJURY_BASE_URL must be")


def test_a_folder_shared_with_other_users_is_refused_and_left_as_it_is(new_server):
    server = new_server(NO_SERVICES)
    server.data_dir.mkdir()
    server.data_dir.chmod(0o1777)

    refused = server.run("check", check=False)

    assert "Set TRACEJURY_DATA_DIR" in refused.stderr
    assert server.data_dir.stat().st_mode & 0o7777 == 0o1777
    assert list(server.data_dir.iterdir()) == []


def test_a_database_that_is_down_is_reported_without_its_password(new_server, closed_port):
    url = f"postgres://me:hunter2@127.0.0.1:{closed_port}/tracejury"

    refused = new_server({"DATABASE_URL": url}).run("serve", "--port", "0", check=False)

    assert refused.stderr.startswith("The database cannot be used")
    assert "hunter2" not in refused.stderr
