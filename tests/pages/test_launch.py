import os

import pytest
from streamlit.web import cli

from pages import launch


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
