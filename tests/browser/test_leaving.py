import sys
import time

from playwright.sync_api import expect

from benchmarks.app.browser import STREAMLIT, serving

# Streamlit, with a short wait for visitors who have left, and a file that appears when an upload's data is freed.
WATCHED = """
import os, pathlib, weakref
from streamlit.web import cli
from pages.ui import state

def use_own_data(self, data, upload, use=state.Visitor.use_own_data):
    weakref.finalize(data, pathlib.Path(os.environ["FREED"]).touch)
    use(self, data, upload)

state._GRACE, state.Visitor.use_own_data = 1, use_own_data
cli.main()
"""


def test_an_upload_is_freed_when_the_last_visitor_leaves(visit, mirror, tmp_path):
    file, freed = tmp_path / "GSE9_series_matrix.txt.gz", tmp_path / "freed"
    file.write_bytes(mirror.files[mirror.add_series("GSE9")])
    with serving((sys.executable, "-c", WATCHED, *STREAMLIT[3:]), env={"FREED": str(freed)}) as server:
        user = visit(server).open()
        user.page.locator("input[type=file]").set_input_files(file)
        expect(user.metric("Samples")).to_have_text("12")
        user.go("Comparison").go("Save and share")
        assert not freed.exists()
        user.page.close()
        deadline = time.monotonic() + 30
        while not freed.exists() and time.monotonic() < deadline:
            time.sleep(0.2)
        assert freed.exists()
