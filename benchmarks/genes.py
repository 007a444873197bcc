"""Genes and gene sets beside limma: the same figures on real studies, and the time on large ones.

`python -m benchmarks.genes sets` runs one part: "genes", "sets" or "shuffled".
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import process_time
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from engine import ExpressionData, differential_expression, gene_set_test, read_expression
from engine.core.identifiers import GENE_TABLES, human_genes
from engine.genes.enrichment import COLLECTIONS

from .suite import DATA, load
from .timing import print_table

GENES, SAMPLES = 55_000, 500
SET_GENES, SHUFFLES = 20_000, 20
LIMMA = """
suppressMessages({library(limma); library(edgeR)})
arguments <- commandArgs(TRUE)
samples <- read.csv("samples.csv", stringsAsFactors = TRUE)
values <- matrix(readBin("values", "double", file.size("values") / 8), ncol = nrow(samples))
rownames(values) <- readLines("genes")
lines <- strsplit(unlist(lapply(arguments[-(1:2)], readLines), use.names = FALSE) |> as.character(), "\\t")
sets <- setNames(lapply(lines, function(cells) toupper(cells[-(1:2)])), sapply(lines, head, 1))
seconds <- system.time({
  design <- model.matrix(as.formula(arguments[1]), samples)
  block <- samples$donor
  within <- function(values) if (!is.null(block)) duplicateCorrelation(values, design, block = block)$consensus
  if (arguments[2] == "counts") {
    reads <- DGEList(values)
    reads <- calcNormFactors(reads[filterByExpr(reads, group = samples$class), , keep.lib.sizes = FALSE])
    values <- voom(reads, design)
    if (!is.null(block)) values <- voom(reads, design, block = block, correlation = within(values))
  }
  correlation <- within(values)
  if (length(sets)) {
    top <- fry(values, ids2indices(sets, toupper(rownames(values))), design)
    top$P.Value <- top$PValue
  } else {
    fit <- eBayes(lmFit(values, design, block = block, correlation = correlation))
    top <- topTable(fit, grep("^class", colnames(design)), Inf, sort.by = "none")
  }
})
write.csv(top, "top.csv")
cat(seconds[["user.self"]] + seconds[["sys.self"]])
"""


class Case(NamedTuple):
    """A `patient` is a block of the model, and the samples of a `donor` are correlated."""

    title: str
    data: ExpressionData
    scale: str = "log"


def as_case(title: str, values: np.ndarray, samples: pd.DataFrame, scale: str, genes: pd.Series | None = None) -> Case:
    table = pd.DataFrame(values, columns=genes, copy=False).rename(
        index="s{}".format, columns=str if genes is not None else "g{}".format
    )
    annotations = samples.map("x{}".format).set_axis(table.index)
    return Case(title, ExpressionData(table, annotations, pd.DataFrame(index=table.columns), label="class"), scale)


def made_up(*roles: str, missing: float = 0, scale: str = "log", genes: int = GENES) -> Case:
    random, order = np.random.default_rng(0), np.arange(SAMPLES)
    samples = pd.DataFrame({"class": order % 2, "patient": order // 2, "batch": order // 51})
    values = random.normal(size=(SAMPLES, genes)) * random.uniform(0.2, 1, genes) + random.uniform(3, 10, genes)
    values[order % 2 == 1, :500] += 0.3
    values[random.random(values.shape) < missing] = np.nan
    values = random.poisson(2**values).astype(float) if scale == "counts" else values
    symbols = human_genes()["symbol"].drop_duplicates().head(genes) if genes == SET_GENES else None
    title = f"{genes:,} × {SAMPLES}" + f", {missing:.0%} missing" * bool(missing) + ", counts" * (scale == "counts")
    return as_case(title, values, samples[["class", *roles]], scale, symbols)


def real(name: str, *roles: str, scale: str = "log") -> Case:
    values, _, samples = load(name)
    samples = samples.assign(donor=samples.get("patient"))[["class", *roles]]
    return as_case(name, np.rint(values) if scale == "counts" else values, samples, scale)


def by_limma(case: Case, *set_files: Path) -> tuple[pd.DataFrame, float]:
    with tempfile.TemporaryDirectory() as name:
        folder, formula = Path(name), "~" + "+".join(case.data.samples.columns.drop("donor", errors="ignore")[::-1])
        case.data.values.to_numpy().tofile(folder / "values")
        case.data.samples.to_csv(folder / "samples.csv", index=False)
        (folder / "genes").write_text("\n".join(case.data.values.columns) + "\n")
        (folder / "run.R").write_text(LIMMA)
        command = ["Rscript", "run.R", formula, case.scale, *map(str, set_files)]
        done = subprocess.run(command, cwd=folder, capture_output=True, check=True)
        return pd.read_csv(folder / "top.csv", index_col=0), float(done.stdout)


def by_arraylab(case: Case, test: Callable[..., pd.DataFrame]) -> tuple[pd.DataFrame, float]:
    subject, batch = (
        next((own for own in names if own in case.data.samples), "") for names in (("patient", "donor"), ("batch",))
    )
    options = {"replicates": "correlated"} if subject == "donor" else {}
    options["normalise"] = "auto" if case.scale == "counts" else "none"
    started = process_time()
    table = test(case.data, "class", subject=subject, batch=batch, covariates=(), scale=case.scale, **options)
    return table, process_time() - started


def row(case: Case, *, of_sets: bool = False) -> tuple[str, ...]:
    test = partial(gene_set_test, sets=list(COLLECTIONS)) if of_sets else differential_expression
    files = [GENE_TABLES / f"{own.file}.gmt.gz" for own in COLLECTIONS.values() if of_sets]
    (ours, our_seconds), (theirs, their_seconds) = by_arraylab(case, test), by_limma(case, *files)
    gap = np.abs(np.log10(ours["p"] / theirs["P.Value"])).max()
    found = (ours["p"] <= 0.001).sum(), (theirs["P.Value"].reindex(ours.index) <= 0.001).sum()
    model, times = " + ".join(case.data.samples), (f"{our_seconds:.2f}", f"{their_seconds:.2f}")
    return case.title, model, *map("{:,}".format, found), f"{gap:.0e}", *times, f"{their_seconds / our_seconds:.1f}×"


def shuffled_row(name: str, size: int | None) -> tuple[str, ...]:
    """How many Hallmark sets are called on the true labels, and on shuffled ones."""
    data = read_expression(DATA / "counts" / name / "expression.tsv.gz", DATA / "counts" / name / "samples.tsv")
    random, calls = np.random.default_rng(0), []
    for turn in range(SHUFFLES + 1):
        labels = data.samples["class"].sample(frac=1, random_state=random)
        labels = labels.groupby(labels).head(size or len(labels))
        labels[:] = random.permutation(labels) if turn else labels
        own = replace(data, values=data.values.loc[labels.index], samples=labels.to_frame())
        calls.append(int((gene_set_test(own, "class", subject="")["fdr"] <= 0.05).sum()))
    return (
        name,
        str(len(labels)),
        str(calls[0]),
        f"{np.mean(calls[1:]):.1f}",
        f"{np.count_nonzero(calls[1:])} of {SHUFFLES}",
    )


def main() -> None:
    parts = {"genes", "sets", "shuffled"} & set(sys.argv[1:] if __name__ == "__main__" else ()) or {
        "genes",
        "sets",
        "shuffled",
    }
    if not shutil.which("Rscript"):
        raise SystemExit("This benchmark needs R, with limma and edgeR.")
    makers = (
        lambda: real("prostate_paired", "patient"),
        lambda: real("cervical_mirna", "donor", scale="counts"),
        lambda: real("bladder", "batch"),
        lambda: real("vantveer"),
        lambda: real("pickrell_sex", scale="counts"),
        lambda: real("cervical_mirna", "patient", scale="counts"),
        made_up,
    )
    headings = "Data", "Model", "With p < 0.001", "By limma", "Largest gap in log10 p", "Ours, s", "limma, s", "Ratio"
    by_arraylab(real("alon"), differential_expression)  # so that no case pays for loading modules
    with threadpool_limits(1):
        if "genes" in parts:
            print_table(headings, (row(make()) for make in makers))
        if "sets" in parts:
            cases = (made_up(genes=SET_GENES, scale=scale) for scale in ("log", "counts"))
            print_table(headings, (row(case, of_sets=True) for case in cases))
        if "shuffled" in parts:
            columns = "Data", "Samples", "Sets called", "Shuffled, mean", "Shuffles that call any"
            print_table(
                columns, (shuffled_row(name, size) for name in ("tb_london", "tcga_brca_er") for size in (3, None))
            )


if __name__ == "__main__":
    main()
