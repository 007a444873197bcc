import copy
import os

import pytest
from playwright.sync_api import expect

from benchmarks.app.browser import CHROMIUM, chromium, serving, settle
from pages.ui.shell import MENUS

expect.set_options(timeout=60_000)


class Visit:
    """One visitor's browser window, at a projector's size. It notes every request that leaves the server."""

    def __init__(self, browser, url, **options):
        self.url, self.outside = url, []
        context = browser.new_context(viewport={"width": 1280, "height": 720}, **options)
        context.set_default_timeout(60_000)
        context.route(lambda address: not address.startswith((url, "file:", "blob:", "data:")), self._refuse)
        self.page = context.new_page()

    def another_tab(self):
        other = copy.copy(self)
        other.page = self.page.context.new_page()
        return other

    def _refuse(self, route):
        self.outside.append(route.request.url)
        route.abort()

    def settle(self):
        settle(self.page, seconds=60)
        expect(self.page.locator("[data-stale=true], [data-testid=stException]")).to_have_count(0)
        return self

    def open(self, address=""):
        self.page.goto(address if "://" in address else f"{self.url}/{address}")
        return self.settle()

    def go(self, title):
        link = self.page.locator("a:visible").get_by_text(title, exact=True).first
        heading = next(heading for heading, menu in MENUS.items() if title in menu.values())
        if heading and not link.is_visible():
            self.page.get_by_test_id("stHeader").get_by_role("button", name=heading).click()
        link.click()
        expect(self.page.locator("h1")).to_contain_text(title, ignore_case=True)
        return self.settle()

    def click(self, role, name):
        self.page.get_by_role(role, name=name).first.click()
        return self.settle()

    def choose(self, label, option):
        self.page.get_by_role("combobox", name=label).click()
        return self.click("option", option)

    def nudge(self, label, key, times=1):
        for _ in range(times):
            self.page.get_by_role("slider", name=label).press(key)
        return self.settle()

    def download(self, name):
        with self.page.expect_download() as started:
            self.page.get_by_test_id("stDownloadButton").get_by_role("button", name=name).first.click()
        return started.value.path()

    def metric(self, label):
        return self.page.get_by_test_id("stMetric").filter(has_text=label).first.get_by_test_id("stMetricValue")

    @property
    def charts(self):
        return self.page.locator(".js-plotly-plot:visible")


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM and not os.environ.get("CI"):
        pytest.skip("needs Chromium on the PATH, or named by the variable CHROMIUM")
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def server():
    with serving() as running:
        yield running


@pytest.fixture
def visit(browser, request):
    """Opens a new window, on the module's server unless told of another."""
    visits = []

    def start(server=None, **options):
        visits.append(Visit(browser, (server or request.getfixturevalue("server")).url, **options))
        return visits[-1]

    yield start
    for finished in visits:
        finished.page.context.close()
        assert not finished.outside
