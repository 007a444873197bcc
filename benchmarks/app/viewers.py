"""A class of viewers on one server. Each speaks Streamlit's own protocol, so no browser competes for the cores."""

import asyncio
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import parse_qs

import numpy as np
import psutil
from streamlit.proto.Alert_pb2 import Alert
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.asyncio.client import connect

from engine.analysis.settings import DECLARED

from ..timing import print_table
from .browser import Server, chromium, serving, settle
from .large_data import simulated, write_matrix

PAGES = ("reliability", "kalman", "spectral_vq", "wavelet_ann", "genes", "signature", "subtypes")
SECRET = "a-private-upload"
_PAUSE = 5.0
_FINISHED = ForwardMsg.FINISHED_SUCCESSFULLY, ForwardMsg.FINISHED_FRAGMENT_RUN_SUCCESSFULLY

Times = list[tuple[float, float]]
"""For each move, the seconds until the headline and until the whole page."""


def _slid(slider: Any, position: str) -> WidgetState:
    state = WidgetState(id=slider.id)
    state.string_array_value.data.append(position)
    return state


@dataclass
class Viewer:
    """One session. It checks each answer for errors, and for settings or data that are not its own."""

    socket: Any
    page: str
    query: str = ""
    page_hash: str = ""
    elements: list[Any] = field(default_factory=list)
    tabs_id: str = ""
    sliders: dict[str, tuple[Any, str]] = field(default_factory=dict)
    """By label, each with the fragment that it is in."""
    moves: list[tuple[str, str]] = field(default_factory=list)

    async def ask(self, *widgets: WidgetState, fragment: str = "") -> None:
        message = BackMsg()
        message.rerun_script.page_name, message.rerun_script.query_string = self.page, self.query
        message.rerun_script.page_script_hash, message.rerun_script.fragment_id = self.page_hash, fragment
        message.rerun_script.widget_states.widgets.extend(widgets)
        await self.socket.send(message.SerializeToString())

    async def run(self, *widgets: WidgetState) -> float:
        """Seconds until the page has been sent."""
        started = time.perf_counter()
        await self.ask(*widgets)
        await self.receive("new_session")
        await self.receive("end")
        return time.perf_counter() - started

    async def receive(self, until: str) -> None:
        """Take messages up to the first of a kind, the first number of the "headline", or the "end" of the page."""
        while True:
            raw = await self.socket.recv()
            message = ForwardMsg.FromString(raw)
            kind, element = message.WhichOneof("type"), message.delta.new_element
            assert SECRET.encode() not in raw and not element.HasField("exception"), element
            assert element.alert.format != Alert.ERROR, element
            if kind == "new_session":
                self.elements, self.sliders = [], {}
            elif kind == "navigation":
                self.page_hash = message.navigation.page_script_hash
            elif kind == "page_info_changed":
                self.query = message.page_info_changed.query_string
            elif kind == "delta":
                self.elements.append(element)
                self.tabs_id = message.delta.add_block.tab_container.id or self.tabs_id
                if element.slider.options:
                    self.sliders[element.slider.label] = element.slider, message.delta.fragment_id
                kind = "headline" if element.HasField("metric") else kind
            elif kind == "script_finished" and message.script_finished in _FINISHED:
                kind = "end"
            if kind == until:
                return

    def widgets(self, kind: str) -> list[Any]:
        return [getattr(element, kind) for element in self.elements if element.WhichOneof("type") == kind]

    async def move(self, rng: random.Random, pause: float) -> tuple[float, float]:
        """Move a random slider to a random position, and look at the page for `pause` seconds after its headline.

        Returns the seconds until the headline, and until the whole page: infinite if its curve came too late.
        """
        while not self.sliders:  # they may come after the headline
            await self.receive("end")
        slider, fragment = rng.choice(list(self.sliders.values()))
        position = rng.choice([option for option in slider.options if option != slider.options[int(slider.default[0])]])
        self.moves.append((slider.label, position))
        started, whole = time.perf_counter(), float("inf")
        await self.ask(_slid(slider, position), fragment=fragment)
        await self.receive("new_session")
        await self.receive("headline")
        headline = time.perf_counter() - started
        with suppress(TimeoutError):
            await asyncio.wait_for(self.receive("end"), pause)
            whole = time.perf_counter() - started
        await asyncio.sleep(started + headline + pause - time.perf_counter())
        for key, (value,) in parse_qs(self.query).items():
            method, _, name = key.partition(".")
            if name and method in DECLARED:
                setting = DECLARED[method].setting(name)
                assert (setting.label, setting.text(type(setting.default)(value))) in self.moves
        return headline, whole


async def _join(server: Server, page: str, query: str = "") -> Viewer:
    socket = await connect(f"ws{server.url[4:]}/_stcore/stream", subprotocols=["streamlit"], max_size=None, proxy=None)  # type: ignore[list-item]
    viewer = Viewer(socket, page, query)
    await viewer.run()
    return viewer


async def _watch(server: Server, seed: int, seconds: float) -> Times:
    rng, end, times = random.Random(seed), time.monotonic() + seconds, []
    await asyncio.sleep(rng.uniform(0, _PAUSE))
    viewer = await _join(server, PAGES[seed % len(PAGES)])
    await asyncio.sleep(rng.expovariate(1 / _PAUSE))
    while time.monotonic() + (pause := rng.expovariate(1 / _PAUSE)) < end:
        times.append(await viewer.move(rng, pause))
    await viewer.socket.close()
    return times


async def _alone(server: Server, seed: int) -> Times:
    """One viewer at a time, who makes six moves on each page."""
    rng, times = random.Random(seed), []
    for page in PAGES:
        viewer = await _join(server, page)
        for _ in range(6):
            times.append(await viewer.move(rng, 1.0))
        await viewer.socket.close()
    return times


async def _in_class(server: Server, viewers: int, seconds: float) -> tuple[Times, list[float]]:
    """Every response time, and the server's memory in MB at the end of each fifth of the time."""
    lesson, memory = asyncio.gather(*(_watch(server, seed, seconds) for seed in range(viewers))), []
    for _ in range(5):
        await asyncio.sleep(seconds / 5)
        memory.append(psutil.Process(server.pid).memory_info().rss / 1e6)
    return [time for own in await lesson for time in own], memory


async def _permutation_tests(server: Server, viewers: int, seed: int) -> float:
    """Seconds until all the viewers who start the same test together have its result."""

    async def prepared() -> tuple[Viewer, WidgetState, WidgetState]:
        viewer = await _join(server, "comparison", f"data=childhood-all&seed={seed}")
        await viewer.run(tab := WidgetState(id=viewer.tabs_id, string_value="Permutation test"))
        (button,) = (button for button in viewer.widgets("button") if "permutation" in button.label)
        return viewer, tab, WidgetState(id=button.id, trigger_value=True)

    ready = [await prepared() for _ in range(viewers)]
    seconds = max(await asyncio.gather(*(viewer.run(*widgets) for viewer, *widgets in ready)))
    await asyncio.gather(*(viewer.socket.close() for viewer, *_ in ready))
    return seconds


async def _dragging(server: Server) -> tuple[float, float]:
    """The server's processor seconds for one slow position, and for ten passed in a second."""
    viewer = await _join(server, "kalman", "data=childhood-all&repeats=10")
    process, used = psutil.Process(server.pid), []
    slider = next(slider for slider in viewer.widgets("slider") if slider.label.endswith(" q"))
    states = [_slid(slider, text) for text in slider.options if text != "1"]
    for *passed, final in (states[:1], states[1:11]):
        before = sum(process.cpu_times()[:2])
        for state in passed:
            await viewer.ask(state)
            await asyncio.sleep(0.1)
        await viewer.run(final)
        await asyncio.sleep(2)  # for abandoned work to show, if there is any
        used.append(sum(process.cpu_times()[:2]) - before)
    await viewer.socket.close()
    return used[0], used[1]


def _percentiles(times: Times) -> tuple[str, ...]:
    headline, whole = np.array(times).T
    quantiles = (f"{1000 * seconds:.0f}" for seconds in np.quantile(headline, [0.5, 0.95]))
    return str(len(times)), *quantiles, f"{np.mean(whole <= 1):.0%}"


def report(viewers: int = 200, seconds: float = 60) -> None:
    with serving() as server:
        alone = asyncio.run(_alone(server, seed=0))
    with serving() as server:
        one, ten = asyncio.run(_dragging(server))
        single, pair = (asyncio.run(_permutation_tests(server, count, seed=count)) for count in (1, 2))
    with serving() as server, chromium() as browser, TemporaryDirectory() as scratch, ThreadPoolExecutor(1) as thread:
        owner = browser.new_page()  # stays connected throughout, with an upload that no viewer may be sent
        owner.goto(server.url)
        owner.locator("input[type=file]").first.set_input_files(
            write_matrix(Path(scratch, SECRET), *simulated(300, 40))
        )
        owner.get_by_text("300", exact=True).wait_for()
        settle(owner)
        together, memory = thread.submit(asyncio.run, _in_class(server, viewers, seconds)).result()
    cases = {"One viewer": alone, f"{viewers} viewers": together}
    rows = ((name, *_percentiles(times)) for name, times in cases.items())
    print_table(("Time to the headline", "Moves", "Median, ms", "95th percentile, ms", "Whole page within 1 s"), rows)
    print(f"Memory every {seconds / 5:.0f} s: {', '.join(f'{size:.0f}' for size in memory)} MB.")
    print(f"A permutation test: {single:.1f} s for one viewer, {pair:.1f} s for two who start it together.")
    print(f"Processor time: {one:.1f} s for one slow position, {ten:.1f} s for ten passed in a second.\n")


def main() -> None:
    report()


if __name__ == "__main__":
    main()
