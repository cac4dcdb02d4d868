"""The wheel, away from the checkout."""

import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

pytestmark = [pytest.mark.server, pytest.mark.one_stack]

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture
def installed(tmp_path):
    """The wheel's `tracejury`, in an environment that sees our dependencies but not our source."""
    uv = shutil.which("uv") or CHECKOUT / ".tools/bin/uv"
    python = tmp_path / "venv/bin/python"
    subprocess.run([uv, "build", "-q", "--wheel", "--out-dir", tmp_path, CHECKOUT], check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    [wheel] = tmp_path.glob("*.whl")
    subprocess.run([uv, "pip", "install", "-q", "--python", python, "--no-deps", wheel], check=True)
    # Python reads no .pth files in a folder added this way, so the editable install stays out.
    [packages] = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return python.with_name("tracejury")


def test_the_wheel_serves_pages_and_their_files_from_any_folder(installed, new_server):
    server = new_server(like=None, program=installed)
    (server.folder / "config").mkdir()
    (server.folder / "config/__init__.py").write_text("raise SystemExit('shadowed')")
    server.start()
    where = server.run("shell", "--no-imports", "-c", "import core; print(core.__file__)").stdout
    assert where.startswith(str(installed.parents[1]))

    with server.client(follow_redirects=True) as client:
        pages = [client.get(path).raise_for_status().text for path in ("/", "/api/v1/docs")]
        files = set(re.findall(r'"(/static/[^"]+)"', "".join(pages)))
        assert {".css", ".js", ".svg"} <= {Path(file).suffix for file in files}
        assert {client.get(file).status_code for file in files} == {200}
        token = {"Authorization": f"Bearer {server.bootstrap()['api_token']}"}
        sample = client.post("/api/v1/sample-project", headers=token).json()
        project = client.get(f"/api/v1/projects/{sample['project_id']}", headers=token).json()
        assert project["trace_count"] > 24
