"""Start the app and drive it in Chromium, for the benchmarks and the browser tests."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Browser, Locator, Page, sync_playwright

from pages.ui.shell import MENUS

ROOT = Path(__file__).parents[2]
CHROMIUM = os.environ.get("CHROMIUM") or next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
STREAMLIT = (sys.executable, "-m", "streamlit", "run", str(ROOT / "app.py"))


_WATCH = """() => {
    window.watch?.observer.disconnect();
    const watch = (window.watch = {released: performance.now(), changed: 0, showedProgress: false});
    addEventListener("pointerup", () => (watch.released = performance.now()), {once: true, capture: true});
    watch.observer = new MutationObserver((changes) => {
        watch.showedProgress ||= !!document.querySelector("[role=progressbar], [data-testid=stSpinner]");
        const main = document.querySelector("[data-testid=stMain]");
        if (changes.some((change) => change.type == "attributes" || main?.contains(change.target)))
            requestAnimationFrame(() => (watch.changed = performance.now()));
    });
    const changes = {subtree: true, childList: true, characterData: true, attributeFilter: ["data-test-script-state"]};
    watch.observer.observe(document.body, changes);
}"""
_IS_DONE = """() => watch.changed > watch.released && performance.now() - watch.changed > 400
    && document.querySelector("[data-test-script-state=notRunning]")"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    showed_progress: bool


@dataclass(frozen=True)
class Server:
    url: str
    pid: int


@contextmanager
def serving(
    command: Sequence[str] = STREAMLIT, *, env: Mapping[str, str] | None = None, cwd: Path = ROOT
) -> Iterator[Server]:
    """Run a Streamlit command on a free port of this machine."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    flags = [f"--server.port={port}", "--server.headless=true"]
    with subprocess.Popen(
        [*command, *flags], env={**os.environ, **(env or {})}, cwd=cwd, stdout=subprocess.DEVNULL
    ) as process:
        try:
            _wait_for(port, process)
            yield Server(f"http://127.0.0.1:{port}", process.pid)
        finally:
            process.kill()


def _wait_for(port: int, process: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as client:
            if client.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise RuntimeError("The server did not start.")


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


def settle(page: Page, *, seconds: float = 600) -> None:
    """Wait until the run that was just asked for has ended, and the browser has loaded what draws its elements."""
    page.wait_for_timeout(300)
    page.wait_for_selector("[data-test-script-state=notRunning] h1", timeout=1000 * seconds)
    page.wait_for_function("!document.querySelector('[data-testid=stSkeleton]')", polling=50, timeout=1000 * seconds)


def page_link(page: Page, title: str) -> Locator:
    """The link to a page, with the menu that holds it opened."""
    link = page.locator("a:visible").get_by_text(title, exact=True).first
    heading = next(heading for heading, menu in MENUS.items() if title in menu.values())
    if heading and not link.is_visible():
        page.get_by_test_id("stHeader").get_by_role("button", name=heading).click()
    return link


def timed(page: Page, action: Callable[[], object]) -> Timing:
    """Time an action, from the browser's own events: the release of the mouse, to the last change that follows."""
    page.evaluate(_WATCH)
    action()
    page.wait_for_function(_IS_DONE, polling=100, timeout=120_000)
    return Timing(*page.evaluate("[(watch.changed - watch.released) / 1000, watch.showedProgress]"))
