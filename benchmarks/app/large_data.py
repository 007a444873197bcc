"""Every page and tab in Chromium on larger data, each opened for the first time, with the server's peak memory."""

import threading
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
from playwright.sync_api import Page

from ..timing import print_table
from .browser import Timing, chromium, page_link, serving, settle, timed

PAGES = (
    "Data",
    "Kalman filtering",
    "Spectral VQ",
    "Wavelet-ANN",
    "Comparison",
    "Genes",
    "Signature",
    "Predict",
    "Save and share",
)
SIZES = ((55_000, 500), (2_000, 10_000))  # genes and samples


def write_matrix(path: Path, values: np.ndarray, labels: np.ndarray) -> Path:
    names = [f"sample{number}" for number in range(len(values))]
    with path.open("w") as file:
        print("gene", *names, sep="\t", file=file)
        print("class", *labels, sep="\t", file=file)
        genes = [f"{number}_at" for number in range(values.shape[1])]
        pd.DataFrame(values.T, genes).to_csv(file, sep="\t", header=False, float_format="%.3f", lineterminator="\n")
    return path


def simulated(genes: int, samples: int = 500) -> tuple[np.ndarray, np.ndarray]:
    """Log intensities of four classes, each with 50 weak markers."""
    rng = np.random.default_rng(0)
    values, codes = rng.normal(rng.normal(7, 1.5, genes), 0.5, (samples, genes)), np.arange(samples) % 4
    values[:, :200] += 0.25 * (np.arange(200) % 4 == codes[:, None])
    return values, np.array(list("ABCD"))[codes]


def _upload(window: Page, path: Path) -> None:
    window.locator("input[type=file]").first.set_input_files(path)
    window.wait_for_url("**data=private*", timeout=120_000)


def walk(window: Page) -> Iterator[tuple[str, Timing]]:
    """Each page's first screen, and then the slowest of all their other tabs."""
    tabs = []
    for title in PAGES:
        if title != "Data":
            yield title, timed(window, page_link(window, title).click)
        tabs += [timed(window, tab.click) for tab in window.get_by_role("tab").all()[1:]]
    yield "Slowest tab", max(tabs, key=lambda timing: timing.seconds)


def measure(source: Path) -> dict[str, str]:
    """Seconds for each page and tab of an upload. A star means that progress was shown."""
    peak, finished = [0], threading.Event()
    with serving() as server, chromium() as browser:

        def watch_memory() -> None:
            process = psutil.Process(server.pid)
            while not finished.wait(0.02):
                peak[0] = max(peak[0], process.memory_info().rss)

        threading.Thread(target=watch_memory, daemon=True).start()
        window = browser.new_page(viewport={"width": 1280, "height": 720})
        window.goto(server.url)
        settle(window)
        window.wait_for_timeout(3000)  # the browser is still loading Plotly
        bring = partial(_upload, window, source)
        timings = {"Loading, then Data": timed(window, bring), **dict(walk(window))}
        finished.set()
    cells = {where: f"{timing.seconds:.1f}{'*' * timing.showed_progress}" for where, timing in timings.items()}
    return cells | {"Peak memory, MB": f"{peak[0] / 1e6:,.0f}"}


def main() -> None:
    with TemporaryDirectory() as scratch:
        sources = {f"{g:,} × {n:,}": write_matrix(Path(scratch, f"{n}.tsv"), *simulated(g, n)) for g, n in SIZES}
        table = pd.DataFrame({name: measure(source) for name, source in sources.items()})
    print_table(("Seconds; * with progress", *table.columns), table.itertuples())


if __name__ == "__main__":
    main()
