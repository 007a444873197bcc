"""These fail when Streamlit or Starlette changes something that pages/serving/internals.py leans on."""

import asyncio
import inspect
import io
import re
import tempfile
import tomllib
from dataclasses import fields
from pathlib import Path

import pytest
import streamlit
from starlette.datastructures import Headers
from starlette.formparsers import MultiPartParser
from streamlit.runtime import Runtime
from streamlit.runtime.media_file_manager import MediaFileManager
from streamlit.runtime.memory_media_file_storage import MemoryMediaFileStorage
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import ScriptRunContext

from pages.serving import internals

ROOT = Path(__file__).parents[2]


def test_no_other_module_reaches_into_the_libraries():
    inner = re.compile(r"streamlit\.(runtime|proto|elements)|streamlit import runtime|starlette\.formparsers")
    sources = (ROOT / "app.py", *(ROOT / "pages").rglob("*.py"))
    assert [path.name for path in sources if inner.search(path.read_text("utf-8"))] == ["internals.py"]


@pytest.mark.parametrize("library", ["streamlit", "starlette"])
def test_the_libraries_have_an_upper_bound(library):
    assert re.search(rf"^{library}>=[\d.]+,<", (ROOT / "requirements.txt").read_text(), re.MULTILINE)


def test_the_names_in_use_are_still_there():
    assert {"session_id", "is_history_navigation", "uploaded_file_mgr"} <= {
        own.name for own in fields(ScriptRunContext)
    }
    assert list(inspect.signature(MemoryUploadedFileManager.remove_file).parameters)[1:] == ["session_id", "file_id"]
    assert all(hasattr(Runtime, name) for name in ("is_active_session", "close_session", "media_file_mgr"))


def test_every_option_of_the_configuration_still_exists():
    sections = tomllib.loads((ROOT / ".streamlit/config.toml").read_text())
    for section, options in sections.items():
        for name in (name for name, value in options.items() if not isinstance(value, dict)):
            streamlit.get_option(f"{section}.{name}")  # raises for one that is unknown
    assert "minCachedMessageSize" in sections["global"]


def test_a_large_upload_stays_off_the_disk(monkeypatch):
    async def body():
        yield b'--x\r\nContent-Disposition: form-data; name="f"; filename="f"\r\n\r\n%b\r\n--x--\r\n' % bytes(3 * 2**20)

    spooled = []
    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "rollover", spooled.append)
    monkeypatch.setattr(MultiPartParser, "spool_max_size", MultiPartParser.spool_max_size)
    internals.keep_uploads_off_disk()
    form = asyncio.run(MultiPartParser(Headers({"content-type": "multipart/form-data; boundary=x"}), body()).parse())
    with form["f"].file:
        assert form["f"].size == 3 * 2**20 and not spooled


def test_a_download_has_the_expected_address_until_it_is_withdrawn(monkeypatch):
    files = MediaFileManager(MemoryMediaFileStorage("/media"))
    monkeypatch.setattr("streamlit.runtime.media_file_manager._get_session_id", lambda: "tab")
    monkeypatch.setattr(Runtime, "_instance", type("Server", (), {"media_file_mgr": files}))
    button = files.add_deferred(lambda: io.BytesIO(b"private"), "text/csv", "place", "mine.csv")
    assert re.match(internals.DOWNLOAD_PATH, files.execute_deferred(button).encode())
    internals.withdraw_downloads(["tab"])
    with pytest.raises(Exception, match="not found"):
        files.execute_deferred(button)


def test_the_browser_still_checks_a_download_with_a_bare_fetch():
    scripts = (Path(streamlit.__file__).parent / "static/static/js").glob("index.*.js")
    check = re.compile(r"async checkSourceUrlResponse\((\w+).{0,80}?await fetch\(\1\)")
    assert any(check.search(script.read_text("utf-8")) for script in scripts)
