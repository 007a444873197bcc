"""What a visitor finds on coming back, and what others cannot reach."""

import http.client
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from benchmarks.app.browser import ROOT, STREAMLIT, serving
from pages.ui.shell import MENUS

# Streamlit, whose reads last while the file `hold` exists, and which leaves a file for each event of interest.
WATCHED = """
import os, pathlib, tempfile, time, weakref
from streamlit.web import cli
from pages.serving import visitors

folder = pathlib.Path(os.environ["EVENTS"])

def read(*arguments, read=visitors.read_study, **options):
    (folder / "reading").touch()
    while (folder / "hold").exists():
        time.sleep(0.05)
    data, reading = read(*arguments, **options)
    weakref.finalize(data, (folder / "freed").touch)
    return data, reading

visitors.read_study = read
tempfile.SpooledTemporaryFile.rollover = lambda self: (folder / "spooled").touch()
cli.main()
"""


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    return tmp_path_factory.mktemp("events")


@pytest.fixture(scope="module")
def server(events):
    with serving((sys.executable, "-c", WATCHED, *STREAMLIT[3:]), env={"EVENTS": str(events)}) as running:
        yield running


@pytest.fixture
def upload(tmp_path):
    """Gives the main uploader a matrix of 12 samples."""

    def give(user, genes=200):
        table = pd.DataFrame(np.random.default_rng(0).normal(8, 1, (genes, 12)).round(3)).add_prefix("s")
        labels = pd.DataFrame([[*"ab"] * 6], ["class"], table.columns)
        pd.concat([labels, table.rename("g{}".format)]).to_csv(tmp_path / "mine.csv", index_label="gene")
        uploader = user.page.get_by_role("region", name="Your own files")
        uploader.locator("input[type=file]").set_input_files(tmp_path / "mine.csv")

    return give


def soon(path, user):
    deadline = time.monotonic() + 30
    while not path.exists() and time.monotonic() < deadline:
        user.page.wait_for_timeout(100)
    return path.exists()


def assert_that_a_download_is_refused_to_others(user, other):
    with user.click("tab", "Samples").page.expect_download() as started:
        user.page.get_by_test_id("stDownloadButton").get_by_role("button").first.click()
    address = started.value.url
    assert "s11" in started.value.path().read_text(encoding="utf-8-sig")
    assert other.page.request.get(address).status == 404
    assert status(user.url, urlsplit(address).path) == 404
    assert user.page.request.get(address).status == 200


def test_an_upload_outlasts_a_reload_and_back_in_its_own_browser_until_it_is_forgotten(visit, upload, events):
    user = visit().open()
    upload(user, genes=20_000)
    expect(user.metric("Genes")).to_have_text("20,000")
    assert not (events / "spooled").exists()
    user.go("Save and share").page.go_back()
    expect(user.page.locator("h1")).to_have_text("Data")
    user.page.reload()
    expect(user.metric("Genes")).to_have_text("20,000")
    assert "arraylab" not in user.page.evaluate("document.cookie")
    other = visit().open(user.page.url)
    expect(other.page.get_by_text("which a link does not share")).to_be_visible()
    assert_that_a_download_is_refused_to_others(user, other)

    (events / "freed").unlink(missing_ok=True)
    user.click("button", "Your data").click("button", "Forget my data")
    expect(user.metric("Genes")).not_to_have_text("20,000")
    assert soon(events / "freed", user)
    user.settle().page.go_back()
    expect(user.page.get_by_text("gone from the server")).to_be_visible()


def test_downloads_never_freeze_a_tab_and_forgetting_reaches_the_other_tabs(visit, upload):
    user = visit().open()
    upload(user)
    expect(user.metric("Genes")).to_have_text("200")
    second = user.settle().another_tab().open("share")
    assert len({second.download("Download the report") for _ in range(8)}) == 8
    second.page.reload()
    saved = second.page.get_by_role("button", name="Save the analysis")
    expect(saved).to_be_visible()
    user.click("button", "Your data").click("button", "Forget my data")
    expect(second.page.get_by_text("gone from the server")).to_be_visible()
    expect(saved).to_have_count(0)


def test_a_read_finishes_through_clicks_and_a_reload_and_holds_up_nobody(visit, upload, events):
    user = visit().open()
    (events / "reading").unlink(missing_ok=True)
    (events / "hold").touch()
    try:
        upload(user)
        assert soon(events / "reading", user)
        user.page.get_by_role("tab", name="Checks").click()
        expect(visit().open("?data=srbct").metric("Genes")).to_have_text("2,308")
        user.page.reload()
        expect(user.page.get_by_role("button", name="Stop reading")).to_be_visible()
    finally:
        (events / "hold").unlink()
    expect(user.metric("Genes")).to_have_text("200")


def test_back_undoes_one_slider_at_a_time_and_then_leaves_the_page(visit):
    user = visit().open().go("Spectral VQ")
    for name in ("Data set", "Validation"):
        expect(user.page.get_by_role("combobox", name=name)).to_be_in_viewport(ratio=1)
    for name in MENUS[""].values():
        expect(user.page.get_by_role("link", name=name, exact=True)).to_be_in_viewport(ratio=1)
    sliders = user.page.get_by_test_id("stMain").get_by_role("slider")
    seen = []
    for slider in (sliders.nth(0), sliders.nth(1)):
        seen.append((user.page.url, slider, slider.get_attribute("aria-valuetext")))
        slider.press("ArrowRight")
        expect(user.page).not_to_have_url(seen[-1][0])
        user.settle()
    for url, slider, value in reversed(seen):
        user.page.go_back()
        expect(slider).to_have_attribute("aria-valuetext", value)
        assert user.settle().page.url == url
    user.page.go_back()
    expect(user.page.locator("h1")).to_have_text("Data")


def status(url, path, **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    connection.request("GET", path, headers=headers)
    return connection.getresponse().status


@pytest.mark.parametrize(("host", "expected"), [("localhost", 101), ("elsewhere.example", 403)])
def test_plain_streamlit_run_opens_a_session_only_under_this_machines_name(server, host, expected):
    handshake = {"Sec-WebSocket-Key": "A" * 22 + "==", "Sec-WebSocket-Version": "13"}
    assert (
        status(server.url, "/_stcore/stream", Host=host, Upgrade="websocket", Connection="Upgrade", **handshake)
        == expected
    )


@contextmanager
def restarted(server):
    """A new server on the port of one that has ended."""
    port = urlsplit(server.url).port
    command = [*STREAMLIT, f"--server.port={port}", "--server.headless=true"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()


def test_after_a_restart_settings_are_kept_and_nothing_stands_in_for_an_upload(visit, upload):
    with serving() as first:
        public, private = visit(first).open("?data=brain&folds=3"), visit(first).open("?data=brain&repeats=2")
        upload(private)
        expect(private.metric("Genes")).to_have_text("200")
        private.settle()
    expect(public.page.locator("[data-test-connection-state=CONNECTED]")).to_have_count(0)
    with restarted(first):
        for user in (public, private):
            expect(user.page.locator("[data-test-connection-state=CONNECTED]")).to_have_count(1)
            user.go("Comparison")
        assert "data=brain&folds=3" in public.page.url and "repeats=2" in private.page.url
        expect(private.page.get_by_text("gone from the server")).to_be_visible()
        expect(private.page.get_by_test_id("stMetric")).to_have_count(0)
        upload(private.go("Data"))
        expect(private.metric("Genes")).to_have_text("200")
