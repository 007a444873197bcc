"""The time and memory of `arraylab run`, on simulated read counts of a small experiment and of large cohorts."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow.csv

from engine import load_dataset

ROOT = Path(__file__).parents[1]
STUDIES = ((20_000, 6, False), (20_000, 300, True), (60_000, 1_000, False))
"""Genes, samples, and whether there is follow-up."""


def write_study(folder: Path, genes: int, samples: int, has_follow_up: bool) -> None:
    random, is_tumour = np.random.default_rng(0), np.arange(samples) % 2 == 1
    symbols = sorted(set(load_dataset("childhood-all").symbols) - {""})  # so that gene sets are tested too
    means = np.exp(random.normal(3, 2.5, genes)).clip(0, 2e5)
    changes = np.where(random.random(genes) < 0.01, random.choice([0.8, 1.25], genes), 1)
    counts = {
        f"S{number:04}": random.poisson(means * changes**own * random.uniform(0.7, 1.4) * random.gamma(5, 0.2, genes))
        for number, own in enumerate(is_tumour)
    }
    ids = [*symbols, *(f"LOC{100_000 + number}" for number in range(genes))][:genes]
    pyarrow.csv.write_csv(pyarrow.table({"gene": ids, **counts}), folder / "counts.csv")
    sheet = pd.DataFrame({"sample": list(counts), "diagnosis": np.where(is_tumour, "tumour", "normal")})
    if has_follow_up:
        sheet["os_months"] = random.exponential(np.where(is_tumour, 30, 60)).round(1) + 1
        sheet["os_event"] = (random.random(samples) < 0.6).astype(int)
    sheet.to_csv(folder / "samples.csv", index=False)


def measure(folder: Path) -> dict[str, float]:
    """The memory is that of the command and its workers together."""
    arguments = ["run", str(folder / "counts.csv"), str(folder / "samples.csv"), "--out", str(folder / "results")]
    program = f"from pages.command import main; main({arguments})"
    started, peak = time.perf_counter(), 0
    with psutil.Popen([sys.executable, "-c", program], cwd=ROOT, stderr=subprocess.DEVNULL) as command:
        while command.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(own.memory_info().rss for own in (command, *command.children())))
            time.sleep(0.05)
    if command.returncode:
        raise RuntimeError("The command failed.")
    return {"Seconds": round(time.perf_counter() - started, 1), "Peak GB": round(peak / 1e9, 2)}


def main() -> None:
    rows = []
    for genes, samples, has_follow_up in STUDIES:
        with tempfile.TemporaryDirectory() as name:
            write_study(Path(name), genes, samples, has_follow_up)
            rows.append({"Genes": genes, "Samples": samples, "Follow-up": has_follow_up, **measure(Path(name))})
    print(pd.DataFrame(rows).to_string(index=False))


if __name__ == "__main__":
    main()
