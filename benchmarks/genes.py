"""Differential expression beside limma: the same figures on real studies, and the time at 55,000 × 500."""

import shutil
import subprocess
import tempfile
from pathlib import Path
from time import process_time
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from engine import ExpressionData
from engine.genes.differential import differential_expression

from .suite import load
from .timing import print_table

GENES, SAMPLES = 55_000, 500
LIMMA = """
suppressMessages({library(limma); library(edgeR)})
arguments <- commandArgs(TRUE)
samples <- read.csv("samples.csv", stringsAsFactors = TRUE)
values <- matrix(readBin("values", "double", file.size("values") / 8), ncol = nrow(samples))
rownames(values) <- seq_len(nrow(values)) - 1
seconds <- system.time({
  design <- model.matrix(as.formula(arguments[1]), samples)
  if (arguments[2] == "counts") {
    reads <- DGEList(values)
    values <- voom(calcNormFactors(reads[filterByExpr(reads, group = samples$class), , keep.lib.sizes = FALSE]), design)
  }
  top <- topTable(eBayes(lmFit(values, design)), grep("^class", colnames(design)), Inf, sort.by = "none")
})
write.csv(top, "top.csv")
cat(seconds[["user.self"]] + seconds[["sys.self"]])
"""


class Case(NamedTuple):
    title: str
    values: np.ndarray
    samples: pd.DataFrame
    scale: str = "log"


def made_up(title: str, *roles: str, missing: float = 0, scale: str = "log") -> Case:
    random, order = np.random.default_rng(0), np.arange(SAMPLES)
    samples = pd.DataFrame({"class": order % 2, "patient": order // 2, "batch": order // 51}).map("x{}".format)
    values = random.normal(size=(SAMPLES, GENES)) * random.uniform(0.2, 1, GENES) + random.uniform(0, 8, GENES)
    values[order % 2 == 1, :500] += 0.3
    values[random.random(values.shape) < missing] = np.nan
    values = random.poisson(2**values).astype(float) if scale == "counts" else values
    return Case(title, values, samples[["class", *roles]], scale)


def real(name: str, *roles: str, scale: str = "log") -> Case:
    values, _, samples = load(name)
    samples = samples[["class", *roles]].map("x{}".format).reset_index(drop=True)
    return Case(name, np.rint(values) if scale == "counts" else values, samples, scale)


def by_limma(case: Case) -> tuple[pd.DataFrame, float]:
    with tempfile.TemporaryDirectory() as name:
        folder, formula = Path(name), "~" + "+".join(case.samples.columns[::-1])
        case.values.tofile(folder / "values")
        case.samples.to_csv(folder / "samples.csv", index=False)
        (folder / "run.R").write_text(LIMMA)
        done = subprocess.run(["Rscript", "run.R", formula, case.scale], cwd=folder, capture_output=True, check=True)
        return pd.read_csv(folder / "top.csv", index_col=0), float(done.stdout)


def by_arraylab(case: Case) -> tuple[pd.DataFrame, float]:
    values = pd.DataFrame(case.values, copy=False).rename(index=str, columns=str)
    data = ExpressionData(values, case.samples.set_axis(values.index), pd.DataFrame(index=values.columns))
    subject, batch = (role if role in case.samples else "" for role in ("patient", "batch"))
    started = process_time()
    table = differential_expression(
        data, "class", subject=subject, batch=batch, covariates=(), split="", scale=case.scale
    )
    return table.reset_index(drop=True), process_time() - started


def row(case: Case) -> tuple[str, ...]:
    (ours, our_seconds), (theirs, their_seconds) = by_arraylab(case), by_limma(case)
    gap = np.abs(np.log10(ours["p"] / theirs["P.Value"])).max()
    found = (ours["fdr"] <= 0.05).sum(), (theirs["adj.P.Val"] <= 0.05).sum()
    model, times = " + ".join(case.samples), (f"{our_seconds:.2f}", f"{their_seconds:.2f}")
    return case.title, model, *map("{:,}".format, found), f"{gap:.0e}", *times, f"{their_seconds / our_seconds:.1f}×"


def main() -> None:
    if not shutil.which("Rscript"):
        raise SystemExit("This benchmark needs R, with limma and edgeR.")
    size = f"{GENES:,} × {SAMPLES}"
    makers = (
        lambda: real("prostate_paired", "patient"),
        lambda: real("bladder", "batch"),
        lambda: real("vantveer"),
        lambda: real("pickrell_sex", scale="counts"),
        lambda: real("cervical_mirna", "patient", scale="counts"),
        lambda: made_up(size),
        lambda: made_up(size, "batch"),
        lambda: made_up(size, "patient"),
        lambda: made_up(f"{size}, 2% missing", "batch", missing=0.02),
        lambda: made_up(f"{size}, counts", "batch", scale="counts"),
    )
    headings = "Data", "Model", "Genes at FDR 5%", "By limma", "Largest gap in log10 p", "Ours, s", "limma, s", "Ratio"
    by_arraylab(real("alon"))  # so that no case pays for loading modules
    with threadpool_limits(1):
        print_table(headings, (row(make()) for make in makers))


if __name__ == "__main__":
    main()
