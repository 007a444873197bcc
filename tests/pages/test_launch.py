import os
import subprocess
import sys

import pytest
from streamlit.web import cli

from pages.command import launch


@pytest.fixture
def flags(monkeypatch):
    """Runs the command up to the point of starting Streamlit, and returns what Streamlit would be told."""
    calls = []
    monkeypatch.setattr(cli, "main", lambda arguments, name: calls.append(arguments))
    monkeypatch.setenv("ARRAYLAB_DATA_DIR", "")
    return lambda *arguments: (launch.main(list(arguments)), calls[-1])[1]


def test_by_default_only_this_machine_is_served(flags):
    assert flags()[2:] == ["--server.allowedHosts=localhost", "--server.allowedHosts=127.0.0.1"]


def test_share_listens_everywhere_and_prints_the_address(flags, monkeypatch, capsys):
    monkeypatch.setattr(launch, "network_addresses", lambda: ["192.0.2.7"])
    assert {"--server.address=0.0.0.0", "--server.allowedHosts=192.0.2.7"} <= set(flags("--share", "--port", "9000"))
    assert "http://192.0.2.7:9000" in capsys.readouterr().out


def test_the_data_folder_must_exist(flags, tmp_path):
    flags("--data-dir", str(tmp_path))
    assert os.environ["ARRAYLAB_DATA_DIR"] == str(tmp_path.resolve())
    with pytest.raises(SystemExit):
        flags("--data-dir", str(tmp_path / "absent"))


def test_the_memory_budget_must_be_positive(flags, monkeypatch):
    monkeypatch.setenv("ARRAYLAB_MEMORY_GB", "")
    flags("--memory", "1.5")
    assert os.environ["ARRAYLAB_MEMORY_GB"] == "1.5"
    with pytest.raises(SystemExit):
        flags("--memory", "0")


def test_the_server_can_answer_before_the_engine_is_imported():
    check = "import sys, app; sys.exit('pandas' in sys.modules or 'engine' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], cwd=launch.APP.parent).returncode == 0
