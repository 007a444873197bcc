"""Every slider of every page in Chromium, from release to redraw, beside a page that draws the same ready charts."""

import json
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from playwright.sync_api import Locator, Page

from ..timing import print_table
from .browser import ROOT, STREAMLIT, chromium, serving, settle, timed

PAGES = ("reliability", "kalman", "spectral_vq", "wavelet_ann", "comparison", "genes", "signature", "subtypes")
_MOVES = 4
_CHARTS = """() => JSON.stringify(
    [...document.querySelectorAll(".js-plotly-plot")].filter((chart) => chart.offsetWidth).map((chart) =>
        [{data: chart.data, layout: {...chart.layout, template: undefined, width: undefined}}, chart.offsetWidth]),
    (key, value) => (key.startsWith("_") ? undefined : value))"""


@dataclass(frozen=True)
class Place:
    """Where a slider is: its page, what must be clicked to show it, and its label."""

    page: str
    clicks: tuple[tuple[Any, str], ...]
    label: str

    def show(self, window: Page, url: str) -> None:
        window.goto(f"{url}/{self.page}")
        settle(window)
        for role, name in self.clicks:
            window.get_by_role(role).filter(has_text=name).or_(window.get_by_role(role, name=name)).first.click()
            settle(window)
        window.wait_for_timeout(500)


def _labels(window: Page) -> list[str]:
    sliders = window.locator("[data-testid=stSlider]:visible").all()
    return [slider.locator("input").get_attribute("aria-label") or "" for slider in sliders]


def places(window: Page, url: str, pages: Sequence[str]) -> Iterator[Place]:
    """The sliders of each page, in its folded settings and tabs too. The sidebar's are timed on the Comparison page."""
    for page in pages:
        Place(page, (), "").show(window, url)
        ways: list[tuple[tuple[str, str], ...]] = [
            (),
            *((("tab", tab.inner_text()),) for tab in window.get_by_role("tab").all()[1:]),
        ]
        ways += [(("group", "More settings"),)] * window.get_by_text("More settings", exact=True).count()
        ways += [(("button", "Folds and repeats"),)] * (page == "comparison")
        ways += [(("tab", "Filters"), ("combobox", "View"), ("option", "RadViz"))] * (page == "kalman")
        always = _labels(window)
        for clicks in ways:
            Place(page, clicks, "").show(window, url)
            yield from (Place(page, clicks, label) for label in _labels(window) if not clicks or label not in always)


def _range(slider: Locator) -> tuple[int, int]:
    """The slider's present and last positions, counted from 0."""
    least, most, step = (float(slider.locator("input").get_attribute(name) or 1) for name in ("min", "max", "step"))
    return round((float(slider.locator("input").input_value()) - least) / step), round((most - least) / step)


def _move(window: Page, slider: Locator, position: int) -> float:
    """Drag the thumb, and time what follows its release."""
    now, last = _range(slider)
    slider.scroll_into_view_if_needed()
    thumb, track = (slider.locator(f"input >> xpath={up}").bounding_box() for up in ("../..", "../../.."))
    assert thumb and track
    x, y = thumb["x"] + thumb["width"] / 2, thumb["y"] + thumb["height"] / 2
    window.mouse.move(x, y)
    window.mouse.down()
    window.mouse.move(x + (position - now) / last * track["width"], y, steps=2)
    window.wait_for_timeout(50)
    seconds = timed(window, window.mouse.up).seconds
    assert _range(slider)[0] == position
    return seconds


def _slider(window: Page, label: str) -> Locator:
    return window.locator(f'[data-testid=stSlider]:visible:has(input[aria-label="{label}"])')


def measure(window: Page, place: Place, url: str, floor_url: str, folder: Path) -> tuple[float, ...]:
    """Median seconds on the floor, at new positions and at visited ones; then the first move, with any new curve."""
    place.show(window, url)
    slider = _slider(window, place.label)
    start, last = _range(slider)
    positions = [int(at) for at in np.random.default_rng(0).permutation(last + 1) if at != start][:_MOVES]
    new, charts = [], {start: json.loads(window.evaluate(_CHARTS))}
    for position in positions:
        new.append(_move(window, slider, position))
        charts[position] = json.loads(window.evaluate(_CHARTS))
    again = [start, *positions]
    visited = [_move(window, slider, position) for position in again]

    name = str(len(list(folder.glob("*.json"))))
    (folder / f"{name}.json").write_text(json.dumps(charts))
    window.goto(f"{floor_url}/?name={name}&last={last}&start={positions[-1]}")
    settle(window)
    window.wait_for_timeout(500)
    floor = [_move(window, _slider(window, "Position"), position) for position in again]
    return median(floor), median(new), median(visited), new[0]


def rows(pages: Sequence[str] = PAGES) -> Iterator[tuple[str, ...]]:
    figures = []
    with TemporaryDirectory() as scratch, chromium() as browser:
        floor_page = shutil.copy(Path(__file__).with_name("floor.py"), scratch)
        shutil.copytree(ROOT / ".streamlit", Path(scratch, ".streamlit"))
        window = browser.new_page(viewport={"width": 1280, "height": 720})
        with serving() as scout:  # a server of its own, so that looking for the sliders caches nothing
            found = list(places(window, scout.url, pages))
        with serving() as app, serving([*STREAMLIT[:-1], floor_page], env={"FLOOR_CHARTS": scratch}) as floor:
            for place in found:
                least, new, visited, first = measure(window, place, app.url, floor.url, Path(scratch))
                where = ", ".join([place.page, *(name for _, name in place.clicks)])
                figures.append((least, new, visited, first, new / least, visited / least))
                yield where, place.label, *_cells(*figures[-1])
    yield "**Median**", "", *_cells(*np.median(figures, axis=0))


def _cells(*figures: float) -> list[str]:
    return [f"{1000 * seconds:.0f}" for seconds in figures[:4]] + [f"{ratio:.1f}×" for ratio in figures[4:]]


def main() -> None:
    print_table(
        ("Page", "Slider", "Floor, ms", "New, ms", "Visited, ms", "First move, ms", "New ÷ floor", "Visited ÷ floor"),
        rows(),
    )


if __name__ == "__main__":
    main()
