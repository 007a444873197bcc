"""Time and memory of reading a large matrix, beside a bare `pandas.read_csv`: `python -m benchmarks.reading`."""

import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import chain
from multiprocessing import get_context
from pathlib import Path
from time import thread_time
from typing import Any

import numpy as np
import pandas as pd
import psutil

from engine.data.read import read_expression

from .timing import print_table

GENES, SAMPLES = 55_000, 500

Case = tuple[str, Iterable[str], dict[str, Any]]
"""A title, the lines of a file, and what pandas must be told to read it."""


def rows(
    count: int, width: int, *, sep: str = "\t", first: str = "g{}", style: str = "{:.4f}", missing: float = 0
) -> Iterator[str]:
    """Rows of log intensities, drawn from a pool of cells so that writing them is quick."""
    rng = np.random.default_rng(0)
    pool = np.array(["NA" if rng.random() < missing else style.format(x) for x in rng.normal(8, 2, 50_000)], object)
    for row in range(count):
        yield first.format(row) + sep + sep.join(rng.choice(pool, width))


def cases() -> Iterator[Case]:
    """A matrix in each format, of one size but for the counts."""
    samples, genes = [f"s{i}" for i in range(SAMPLES)], [f"g{i}" for i in range(GENES)]
    header, commas, tabs = "\t".join(["ID_REF", *samples]), ",".join(["id", "Description", *samples]), {"sep": "\t"}
    yield "Tab-separated", chain([header], rows(GENES, SAMPLES)), tabs
    wide = "\t".join(["gene", *(f"s{i}" for i in range(1000))])
    yield "Counts, 60,000 × 1,000", chain([wide], rows(60_000, 1000, style="{:.0f}")), tabs
    yield "17 digits a value", chain([header], rows(GENES, SAMPLES, style="{:.17g}")), tabs
    yield "Windows line endings", (f"{line}\r" for line in chain([header], rows(GENES, SAMPLES))), tabs
    yield "5% missing", chain([header], rows(GENES, SAMPLES, missing=0.05)), tabs
    yield "CSV, quoted text with commas", chain([commas], rows(GENES, SAMPLES, sep=",", first='"g{}","a, b"')), {}
    yield "Every cell quoted", chain([header], rows(GENES, SAMPLES, first='"g{}"', style='"{:.4f}"')), tabs
    top = ["#1.2", f"{GENES}\t{SAMPLES}", commas.replace(",", "\t")]
    yield "GCT", chain(top, rows(GENES, SAMPLES, first="g{}\tna")), {**tabs, "skiprows": 2}
    top, end = ['!Series_title\t"A"', "!series_matrix_table_begin", header], ["!series_matrix_table_end"]
    yield "Series matrix", chain(top, rows(GENES, SAMPLES, first='"g{}"'), end), {**tabs, "skiprows": 2}
    yield "Transposed", chain(["\t".join(["sample", *genes])], rows(SAMPLES, GENES, first="s{}")), tabs
    top = ["@relation r", "@attribute id string", *(f"@attribute {gene} numeric" for gene in genes), "@data"]
    yield "ARFF", chain(top, rows(SAMPLES, GENES, sep=",", first="s{}")), {"skiprows": len(top), "header": None}


def cost(read: Callable[[], Any]) -> tuple[float, float, Any]:
    """The processor seconds, the growth of memory at its peak, and the result. Worker processes count too."""
    me, is_done = psutil.Process(), threading.Event()

    def used() -> tuple[float, float]:
        with suppress(psutil.Error):
            family = [me, *me.children()]
            return sum(sum(own.cpu_times()[:4]) for own in family), sum(own.memory_info().rss for own in family)
        return used()

    def watch() -> float:
        while not is_done.wait(0.1):
            memory.append(used()[1])
        return thread_time()

    started, *memory = used()
    with ThreadPoolExecutor(1) as pool:
        watching = pool.submit(watch)
        try:
            result = read()
        finally:
            is_done.set()
    return used()[0] - started - watching.result(), max(memory) - memory[0], result


def measure(path: Path, options: dict[str, Any]) -> tuple[float, float, float]:
    """Our seconds, their ratio to those of pandas, and our peak memory against the matrix, for a first reading."""
    ours, memory, data = cost(partial(read_expression, path))
    theirs, _, table = cost(partial(pd.read_csv, path, **options))
    if not np.isclose(np.nansum(data.values), np.nansum(table.select_dtypes("number"))):
        raise AssertionError("The values differ from those that pandas reads.")
    return ours, ours / theirs, memory / (8 * data.values.size)


def results() -> Iterator[tuple[str, ...]]:
    """A table row for each case. Each is read in a fresh process, whose memory starts low."""
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        path = Path(folder, "matrix.txt")
        for title, lines, options in cases():
            with path.open("w", newline="") as file:
                file.writelines(f"{line}\n" for line in lines)
            yield title, *(f"{figure:.1f}" for figure in pool.submit(measure, path, options).result())


def main() -> None:
    """Print a Markdown table."""
    print_table((f"{GENES:,} × {SAMPLES}", "Seconds", "÷ pandas", "Peak memory ÷ matrix"), results())


if __name__ == "__main__":
    main()
