"""Time and memory of reading a large matrix, beside a bare `pandas.read_csv`: `python -m benchmarks.reading`."""

import resource
import sys
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from engine.core.expression import ExpressionData
from engine.data.read import read_expression

from .timing import Comparison, compare, print_table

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
    """The same size of matrix in each format. The first is the one that the others are compared with."""
    samples, genes = [f"s{i}" for i in range(SAMPLES)], [f"g{i}" for i in range(GENES)]
    header, commas, tabs = "\t".join(["ID_REF", *samples]), ",".join(["id", "Description", *samples]), {"sep": "\t"}
    yield "Tab-separated", chain([header], rows(GENES, SAMPLES)), tabs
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


def peak_growth(path: Path) -> int:
    """The bytes by which reading a file raises the peak memory of a fresh process."""
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    read_expression(path)
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * (1 if sys.platform == "darwin" else 1024)


def measure(path: Path, options: dict[str, Any]) -> Comparison:
    """Time both readers in turns, once they agree on the sum of the values."""

    def agree(ours: ExpressionData, theirs: pd.DataFrame) -> bool:
        return bool(np.isclose(np.nansum(ours.values), np.nansum(theirs.select_dtypes("number"))))

    ours, theirs = partial(read_expression, path), partial(pd.read_csv, path, **options)
    return compare("reading", "pandas", ours, theirs, agree=agree, rounds=3)


def results() -> Iterator[tuple[str, ...]]:
    """A table row for each case. The work runs in fresh processes, whose peak memory starts low."""
    plain = 0.0
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        path = Path(folder, "matrix.txt")
        for title, lines, options in cases():
            with path.open("w", newline="") as file:
                file.writelines(f"{line}\n" for line in lines)
            memory = pool.submit(peak_growth, path).result() / (8 * GENES * SAMPLES)
            times = pool.submit(measure, path, options).result()
            plain = plain or times.ours
            yield title, *(f"{figure:.2f}" for figure in (times.ours, 1 / times.ratio, times.ours / plain, memory))


def main() -> None:
    """Print a Markdown table."""
    print_table((f"{GENES:,} × {SAMPLES}", "Seconds", "÷ pandas", "÷ tab-separated", "Peak memory ÷ matrix"), results())


if __name__ == "__main__":
    main()
