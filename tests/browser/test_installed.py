"""The package as users install it, run from a folder that is not the checkout."""

import os
import subprocess
import sys

import psutil
import pytest
from playwright.sync_api import expect

from benchmarks.app.browser import ROOT, serving


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_command_and_the_engine_work_when_installed(source, visit, tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("installs the last commit, so it needs a git checkout")
    wanted, site = f"git+{ROOT.as_uri()}", tmp_path / "site"
    if source == "wheel":
        run("git", "clone", ROOT, tmp_path / "clone")
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, tmp_path / "clone")
        (wanted,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", site, wanted)
    env = {"PYTHONPATH": str(site)}

    code = "from arraylab.engine import load_dataset, make_model; print(load_dataset('brain').values.shape)"
    assert run(sys.executable, "-c", code, cwd=tmp_path, env=os.environ | env).strip() == "(42, 5597)"
    assert {path.name for path in site.iterdir() if "dist-info" not in path.name} == {"arraylab", "bin"}

    with serving([sys.executable, str(site / "bin" / "arraylab")], env=env, cwd=tmp_path) as server:
        user = visit(server, color_scheme="dark").open("spectral_vq")
        expect(user.charts).to_have_count(2)
        expect(user.page.get_by_test_id("stApp")).to_have_css("background-color", "rgb(17, 22, 28)")
        assert {socket.laddr.ip for socket in psutil.Process(server.pid).net_connections()} == {"127.0.0.1"}
