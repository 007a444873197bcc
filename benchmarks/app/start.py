"""From the command to the first chart in Chromium, beside a Streamlit app that only draws one ready chart.

`python -m benchmarks.app.start FOLDER` also times the checkout in that folder, such as an earlier release.
"""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser

from .browser import ROOT, STREAMLIT, chromium, serving

ROUNDS = 5
FLOOR = 'import streamlit as st\nst.plotly_chart({"data": [{"type": "scatter", "x": [1, 2], "y": [1, 2]}]})\n'


def seconds_to_first_chart(browser: Browser, folder: Path) -> float:
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    started = time.monotonic()
    with serving((*STREAMLIT[:-1], str(folder / "app.py")), cwd=folder, env={"PYTHONDONTWRITEBYTECODE": ""}) as server:
        page.goto(server.url, wait_until="commit")
        page.wait_for_selector(".js-plotly-plot .trace", state="attached", timeout=120_000)
        seconds = time.monotonic() - started
    page.context.close()
    return seconds


def main(*others: str) -> None:
    with tempfile.TemporaryDirectory() as floor, chromium() as browser:
        Path(floor, "app.py").write_text(FLOOR)
        shutil.copytree(ROOT / ".streamlit", Path(floor, ".streamlit"))
        folders = {"One ready chart": Path(floor), "ArrayLab": ROOT, **{other: Path(other) for other in others}}
        rounds = [
            {name: seconds_to_first_chart(browser, folder) for name, folder in folders.items()} for _ in range(ROUNDS)
        ]
    print("| App | Seconds, median | Against ArrayLab in the same round, median |\n|---|---|---|")
    for name in folders:
        seconds = statistics.median(times[name] for times in rounds)
        ratio = statistics.median(times[name] / times["ArrayLab"] for times in rounds)
        print(f"| {name} | {seconds:.1f} | {ratio:.2f}× |")


if __name__ == "__main__":
    main(*sys.argv[1:])
